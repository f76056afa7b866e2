version: 1
place:
  grid: |
    S..#.c
    .#.#..
    .#....
    ...#.G
rewards: {G: 10, c: 3}
ends: [c]
step_reward: -1
slip: 0.1
changes:
  - {after: 40, rewards: {c: 20}}
settings: {episodes: 80}
