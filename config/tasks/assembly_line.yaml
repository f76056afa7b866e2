# Five positions on an assembly line, from Vernon's lecture: a part at one end, a robot at the other.
version: 1
place:
  junctions: {1: [0, 0], 2: [1, 0], 3: [2, 0], 4: [3, 0], 5: [4, 0]}
  corridors: [[1, 2, 3, 4, 5]]
start: 3
state: [junction]
actions: [left, right]
rewards: {1: -10, 5: 10}
discount: 0.5
max_steps: 20
settings: {alpha: 1}
