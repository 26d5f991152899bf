lr: 0.01
optimizer: sgd
seed: 2
width: 16
