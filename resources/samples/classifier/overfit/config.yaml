width: 64
optimizer: adam
lr: 0.002
