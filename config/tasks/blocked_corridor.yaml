# After 20 episodes the short way, through B, closes. The long way round is still open.
version: 1
place:
  grid: |
    ........G
    .#######B
    .........
    .........
    ...S.....
changes: [{after: 20, blocked: B}]
settings: {episodes: 40}
