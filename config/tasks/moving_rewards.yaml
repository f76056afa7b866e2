# The double-T maze, whose 5-point and 3-point rewards move to the empty ends after trial 50.
version: 1
place:
  junctions:  # in corridor widths
    first: [0, 0]
    left: [0, 2.6]
    right: [0, -2.6]
    left_left: [-1.6, 2.6]
    left_right: [2, 2.6]
    right_left: [2, -2.6]
    right_right: [-1.6, -2.6]
  corridors:
    - [[-1.6, 0], first]
    - [left, first, right]
    - [left_left, left, left_right]
    - [right_right, right, right_left]
start: [-1.6, 0]
state: [junction]
actions: [turn_left, turn_right]
rewards: {left_left: 0, left_right: 3, right_left: 5, right_right: 0}
ends: [left_left, left_right, right_left, right_right]
discount: 0.9
changes:
  - after: 50
    rewards: {left_left: 5, left_right: 0, right_left: 0, right_right: 3}
settings: {alpha: 0.5, episodes: 60}
