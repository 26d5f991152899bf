lr: 0.01
optimizer: sgd
seed: 1
width: 16
