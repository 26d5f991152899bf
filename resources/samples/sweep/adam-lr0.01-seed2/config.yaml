lr: 0.01
optimizer: adam
seed: 2
width: 16
