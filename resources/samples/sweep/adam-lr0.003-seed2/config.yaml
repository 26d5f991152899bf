lr: 0.003
optimizer: adam
seed: 2
width: 16
