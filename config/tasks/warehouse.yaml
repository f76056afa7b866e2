# Rows of shelves, generated from the seed to suit --robots. Each robot has its own speed, and
# its own unknown chance of a successful handover at each station.
version: 1
kind: warehouse
chances: [0.2, 0.95]
