"""Playing a bandit against arms whose true means are known, to measure its regret."""

from typing import Any

import numpy as np
from numba import njit

from epuck_rl.bandits import rules
from epuck_rl.bandits.bandit import Bandit
from epuck_rl.errors import RunError
from epuck_rl.randomness import normal, uniform


def play(
    bandit: Any, means: np.ndarray, noise: float, pulls: int, luck: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The arms pulled and their rewards: normal with s.d. `noise`, or win-or-lose if that is 0.

    `luck` holds one random stream for each arm, so that an arm's n-th pull pays every rule alike.
    """
    arms, rewards = np.empty(pulls, np.int64), np.empty(pulls)
    if type(bandit) is Bandit:
        parts = bandit.table, bandit.knobs, bandit.stream, bandit.memo
        _play(*parts, bandit.select(), bandit.low, bandit.high, means, noise, luck, arms, rewards)
        return arms, rewards
    for pull in range(pulls):
        arm = bandit.select()
        if arm not in range(len(means)):
            raise RunError(f"the bandit chose {arm!r}, not one of the arms 0 to {len(means) - 1}")
        arms[pull], rewards[pull] = arm, _pay(means[arm], noise, luck[arm])
        bandit.update(arm, rewards[pull])
    return arms, rewards


@njit(cache=True)
def _pay(mean: float, noise: float, luck: np.ndarray) -> float:
    if noise:
        return mean + noise * normal(luck)
    return 1.0 if uniform(luck) < mean else 0.0


@njit(cache=True)
def _play(
    table: np.ndarray,
    knobs: np.ndarray,
    stream: np.ndarray,
    memo: np.ndarray,
    arm: int,
    low: float,
    high: float,
    means: np.ndarray,
    noise: float,
    luck: np.ndarray,
    arms: np.ndarray,
    rewards: np.ndarray,
) -> None:
    for pull in range(len(arms)):
        arms[pull], rewards[pull] = arm, _pay(means[arm], noise, luck[arm])
        seen = min(max(rewards[pull], low), high)
        arm = rules.learn_and_choose(table, knobs, stream, memo, arm, seen)
