# Sutton and Barto's cliff walk (example 6.6). A fall costs 100 in all, and the episode goes on.
version: 1
place:
  grid: |
    ............
    ............
    ............
    SCCCCCCCCCCG
into_walls: stay
step_reward: -1
rewards: {C: -99}
back_to_start: C
discount: 1
max_steps: 1000
settings: {alpha: 0.5, episodes: 500}
