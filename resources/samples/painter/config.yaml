lr: 0.002
width: 32
