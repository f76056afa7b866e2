# Five positions on an assembly line, from Vernon's lecture: a part at one end, a robot at the other.
version: 1
place:
  grid: |
    -.S.+
actions: [left, right]
rewards: {"-": -10, "+": 10}
discount: 0.5
max_steps: 20
settings: {alpha: 1}
