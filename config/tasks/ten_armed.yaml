# The 10-armed testbed of Sutton and Barto, section 2.3: standard normal means, unit noise.
kind: bandit
arms: 10
noise: 1
pulls: 1000
problems: 2000
