lr: 0.03
optimizer: sgd
seed: 1
width: 16
