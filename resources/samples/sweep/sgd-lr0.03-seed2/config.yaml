lr: 0.03
optimizer: sgd
seed: 2
width: 16
