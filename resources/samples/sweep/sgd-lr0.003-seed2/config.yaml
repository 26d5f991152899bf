lr: 0.003
optimizer: sgd
seed: 2
width: 16
