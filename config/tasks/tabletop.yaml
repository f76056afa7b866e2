# A warehouse for six e-pucks on a table: 9 by 7 cells of 0.115 m, inside walls.
# Put each robot in the middle of its numbered cell, facing right.
version: 1
kind: warehouse
place:
  grid: |
    . . . . a . . . .
    1 . . . . . . . 4
    . . # # . # # . .
    2 . x x . x x . 5
    . . # # . # # . .
    3 . . . . . . . 6
    . . . . b . . . .
stations: {north: a, south: b}
shelves: [x]
fleet:
  epuck_1: {start: "1"}
  epuck_2: {start: "2"}
  epuck_3: {start: "3"}
  epuck_4: {start: "4"}
  epuck_5: {start: "5"}
  epuck_6: {start: "6"}
settings: {jobs: 20}
