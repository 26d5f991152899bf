lr: 0.03
optimizer: adam
seed: 1
width: 16
