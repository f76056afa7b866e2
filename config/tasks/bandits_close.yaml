# A hard case: the best arm is only a little better than nine others.
kind: bandit
means: [0.55, 0.45, 0.45, 0.45, 0.45, 0.45, 0.45, 0.45, 0.45, 0.45]
pulls: 10000
problems: 100
