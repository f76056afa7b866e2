# Ten win-or-lose arms whose chances are drawn uniformly, anew for each problem.
kind: bandit
arms: 10
pulls: 1000
problems: 300
