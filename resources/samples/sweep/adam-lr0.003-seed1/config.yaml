lr: 0.003
optimizer: adam
seed: 1
width: 16
