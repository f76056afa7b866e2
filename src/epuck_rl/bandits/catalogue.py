"""Bandits by name."""

from typing import Any

from epuck_rl.bandits import bandit
from epuck_rl.plugins import load_class
from epuck_rl.settings import plain_key

BANDITS: dict[str, type[bandit.BanditSettings]] = {
    "default": bandit.Default,
    "epsilon_greedy": bandit.EpsilonGreedy,
    "epsilon_decreasing": bandit.EpsilonDecreasing,
    "softmax": bandit.Softmax,
    "ucb1": bandit.Ucb1,
    "kl_ucb": bandit.KlUcb,
    "thompson": bandit.Thompson,
    "gittins": bandit.Gittins,
}


def make_bandit(name: str = "default", arms: int = 2, seed: int = 0, **settings: Any) -> Any:
    """A built-in bandit, or the user's `file.py:Class`, which is given the other arguments."""
    if plain_key(name) in BANDITS:
        return bandit.Bandit(BANDITS[plain_key(name)].parse(settings, name), arms, seed)
    return load_class(name, "bandit", BANDITS)(arms=arms, seed=seed, **settings)
