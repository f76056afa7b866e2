# Russell and Norvig's 4x3 world.
version: 1
place:
  grid: |
    ...+
    .#.-
    S...
into_walls: stay
slip: 0.2
step_reward: -0.04
rewards: {"+": 1, "-": -1}
ends: ["+", "-"]
discount: 1
settings: {episodes: 200}
