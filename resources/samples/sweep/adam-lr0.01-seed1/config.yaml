lr: 0.01
optimizer: adam
seed: 1
width: 16
