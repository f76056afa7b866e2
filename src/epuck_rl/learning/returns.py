"""The exact expected return of a policy over one episode."""

import numpy as np
from numpy.typing import ArrayLike

from epuck_rl.learning.compiled import kernel
from epuck_rl.learning.mdp import Dynamics, Mdp

NEGLIGIBLE = 1e-18


def expected_return(mdp: Mdp, policy: ArrayLike, max_steps: int) -> float:
    """The mean undiscounted return from `mdp.start` of an episode cut off after `max_steps`."""
    chances = mdp.action_chances(policy)
    mass, occupied = np.zeros((2, mdp.states)), np.zeros((2, mdp.states), np.int64)
    starts = np.flatnonzero(mdp.start)
    mass[0], occupied[0, : len(starts)] = mdp.start, starts
    return _follow(mdp.dynamics, chances, mass, occupied, len(starts), max_steps)


@kernel
def _follow(
    dynamics: Dynamics,
    chances: np.ndarray,
    mass: np.ndarray,
    occupied: np.ndarray,
    count: int,
    steps: int,
) -> float:
    """Push the distribution of states forward, visiting only the states that it occupies."""
    first, next_state, probability, rewards = dynamics
    actions, total = rewards.shape[1], 0.0
    for step in range(steps):
        now, then, reached = step % 2, 1 - step % 2, 0
        for place in range(count):
            state = occupied[now, place]
            for action in range(actions):
                share, pair = mass[now, state] * chances[state, action], state * actions + action
                if share < NEGLIGIBLE:
                    continue
                total += share * rewards[state, action]
                for outcome in range(first[pair], first[pair + 1]):
                    target, moved = next_state[outcome], share * probability[outcome]
                    if mass[then, target] == 0 and moved > 0:
                        occupied[then, reached] = target
                        reached += 1
                    mass[then, target] += moved
            mass[now, state] = 0
        count = reached
        if count == 0:
            break
    return total
