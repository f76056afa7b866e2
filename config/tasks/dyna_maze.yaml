# Sutton and Barto's Dyna maze (example 8.1). The shortest route takes 14 moves.
version: 1
place:
  grid: |
    .......#G
    ..#....#.
    S.#....#.
    ..#......
    .....#...
    .........
into_walls: stay
rewards: {G: 1}
discount: 0.95
max_steps: 10000
