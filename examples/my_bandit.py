"""A bandit of your own: `epuck-rl train bandits --allocator examples/my_bandit.py:WinStay`"""

import random


class WinStay:
    """Keeps an arm while it wins, and takes any other when it loses."""

    def __init__(self, arms, seed):
        self.arms, self.random, self.arm = arms, random.Random(seed), 0

    def select(self):
        return self.arm

    def update(self, arm, reward):
        self.arm = arm if reward > 0.5 else self.random.randrange(self.arms)
