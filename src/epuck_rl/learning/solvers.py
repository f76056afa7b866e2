"""Optimal values and policies of a known MDP."""

from typing import NamedTuple

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.learning.mdp import Mdp


class Solution(NamedTuple):
    values: np.ndarray
    policy: np.ndarray
    q: np.ndarray


def solve(mdp: Mdp, tolerance: float = 1e-6, method: str = "modified_policy_iteration") -> Solution:
    matrix, values = mdp.matrix(), np.zeros(mdp.states)
    for _ in range(100_000):
        q = mdp.rewards + mdp.discount * (matrix @ values).reshape(mdp.legal.shape)
        q[~mdp.legal] = -np.inf
        before, values = values, np.where(mdp.terminal, 0, q.max(axis=1))
        if abs(values - before).max() <= tolerance * max(1 - mdp.discount, 1e-4):
            return Solution(values, q.argmax(axis=1), q)
    raise InputError("the values do not converge")
