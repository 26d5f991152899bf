lr: 0.003
optimizer: sgd
seed: 1
width: 16
