lr: 0.03
optimizer: adam
seed: 2
width: 16
