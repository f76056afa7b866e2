"""Optimal values and policies of a known MDP, and the values of a given policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from epuck_rl.errors import InputError, suggestion
from epuck_rl.learning import sweeps
from epuck_rl.learning.mdp import Mdp
from epuck_rl.learning.sweeps import ROUNDING
from epuck_rl.settings import plain_key

METHODS = ("modified_policy_iteration", "value_iteration", "policy_iteration")
MAX_SWEEPS = 5000
"""Sweeps that have not converged by now hand over to policy iteration."""
BOLD_SWEEPS = 1500
"""Guessing ahead is usually quicker, but only plain sweeps are sure to converge."""
SWEEPS_PER_POLICY = 14

Bound = Callable[[float, np.ndarray], float]
"""The most that values can be in error, given the most that one more look-ahead changes them."""


@dataclass(frozen=True)
class Solution:
    mdp: Mdp = field(repr=False)
    values: np.ndarray
    policy: np.ndarray
    """Each state's best action by one-step look-ahead; 0 in a terminal state."""
    error_bound: float
    """No value is further than this from the optimum. It exceeds the tolerance only where that is
    finer than double precision can certify."""
    iterations: int
    """How often the policy was improved."""

    @cached_property
    def q(self) -> np.ndarray:
        """Q(state, action); minus infinity for an action that is not legal."""
        return sweeps.action_values(self.mdp, self.values)


def solve(mdp: Mdp, tolerance: float = 1e-6, method: str = METHODS[0]) -> Solution:
    """The optimal values, each within `tolerance`, and a policy that earns them."""
    if not 0 < tolerance < math.inf:
        raise InputError(f"tolerance: expected a positive number, not {tolerance!r}")
    if plain_key(method) not in METHODS:
        raise InputError(f"unknown method {method!r}; {suggestion(method, METHODS)}")
    method, bound, policy, rounds = plain_key(method), _error_bound(mdp), None, 0
    if bound and method != "policy_iteration" and (order := _sweep_order(mdp)) is not None:
        values, policy, error, rounds = _sweep(mdp, order, tolerance, bound, method == METHODS[0])
        if error is not None:
            return Solution(mdp, values, policy, float(error), rounds)

    from epuck_rl.learning.policy_iteration import iterate  # scipy's solvers are slow to import

    values, policy, horizon, iterations = iterate(mdp, policy)
    q = sweeps.action_values(mdp, values)
    change = abs(q.max(axis=1) - values)[~mdp.terminal].max(initial=0)
    change += ROUNDING * abs(values).max()
    error = bound(change, values) if bound else change * horizon
    return Solution(mdp, values, policy, float(error), rounds + iterations)


def evaluate_policy(mdp: Mdp, policy: ArrayLike, tolerance: float = 1e-6) -> np.ndarray:
    """The values of a policy, which is an action, or a chance of each action, for each state."""
    from scipy import sparse

    chances, pairs = mdp.action_chances(policy), mdp.legal.size
    mixing = sparse.csr_matrix((chances.ravel(), range(pairs), range(0, pairs + 1, mdp.actions)))
    chain = mixing @ mdp.matrix() + sparse.diags(mdp.terminal * 1.0)
    rewards = (chances * mdp.rewards).sum(axis=1, keepdims=True)
    return solve(Mdp([chain], rewards, mdp.discount), tolerance).values


def _error_bound(mdp: Mdp) -> Bound | None:
    """An error made at each step adds up over the expected number of steps.

    A discount limits that number. So does a cost of at least c on every step that cannot end the
    episode: with a prize of at most B for ending, N steps are worth at most B - c N.
    """
    if mdp.discount < 1:
        return lambda change, values: change / (1 - mdp.discount)
    first, next_state, probability, _ = mdp.dynamics
    last_steps = np.flatnonzero(mdp.terminal[next_state])
    pairs = np.searchsorted(first, last_steps, side="right") - 1
    ending = np.bincount(pairs, probability[last_steps], mdp.legal.size).reshape(mdp.legal.shape)
    going_on = mdp.rewards[mdp.legal & (ending == 0)]
    cost = -going_on.max() if len(going_on) else 1.0
    if cost <= 1e-9 * abs(mdp.rewards).max():
        return None
    prize = ((mdp.rewards[ending > 0] + cost) / ending[ending > 0]).max(initial=0)
    return lambda change, values: (
        change * max(prize - values.min(), cost) / (cost - change) if change < cost else math.inf
    )


def _sweep_order(mdp: Mdp) -> np.ndarray | None:
    """The states that are not terminal, nearest to the goal first, so that one sweep carries its
    value all the way. None if there is no discount and some of them cannot end."""
    goals = mdp.terminal
    if mdp.discount < 1:
        if _mixes_quickly(mdp):  # every goal is near, and the stored order is kinder to the cache
            return np.flatnonzero(~goals).astype(np.uint32)
        paying = (mdp.rewards > max(mdp.rewards.max() / 2, 0)).ravel()
        if 0 < np.count_nonzero(paying) < mdp.states / 10:
            goals = np.bincount(np.flatnonzero(paying) // mdp.actions, minlength=mdp.states) > 0
    order = sweeps.reaching(mdp.dynamics, goals) if goals.any() else np.zeros(0, np.uint32)
    if len(order) < mdp.states:
        if mdp.discount == 1:
            return None
        left = np.ones(mdp.states, bool)
        left[order] = False
        order = np.append(order, np.flatnonzero(left).astype(np.uint32))
    return order[~mdp.terminal[order]]


def _mixes_quickly(mdp: Mdp) -> bool:
    """Whether five steps from one state reach more states than they could on a map."""
    first, next_state = mdp.dynamics.first[:: mdp.actions], mdp.dynamics.next_state
    near = {mdp.states // 2}
    for _ in range(5):
        for state in list(near):
            near.update(next_state[first[state] : first[state + 1]].tolist())
            if len(near) > 300:
                return True
    return False


def _sweep(
    mdp: Mdp, order: np.ndarray, tolerance: float, bound: Bound, evaluating: bool
) -> tuple[np.ndarray, np.ndarray, float | None, int]:
    """Value iteration, with sweeps under a fixed policy in between if `evaluating`.

    Returns the values, the policy, the error bound (None if it has not converged) and the rounds.
    """
    # From below, a state's best action leads to a state that this sweep has already raised.
    worst = min(mdp.rewards.min(), 0.0)
    lowest = worst * (mdp.states if mdp.discount == 1 else 1 / (1 - mdp.discount))
    values, chain = np.where(mdp.terminal, 0.0, lowest), sweeps.Chain.of(mdp.dynamics, order)
    done, rounds, first_change, bold, converged = 0, 0, 0.0, True, False
    while done < MAX_SWEEPS and not converged:
        change, switched = sweeps.improve(mdp.dynamics, mdp.discount, chain, values)
        done, rounds = done + 1, rounds + 1
        noise = ROUNDING * max(values.max(), -values.min())
        error = bound(change + noise, values)
        converged = error <= tolerance or change <= noise
        if evaluating and not converged:
            # The more settled the policy, the more its values are worth.
            share = max(min(2 * switched / len(order), 0.1), tolerance / error / 2)
            first_change = first_change or change
            bold = bold and done < BOLD_SWEEPS and change < 100 * first_change
            done += sweeps.evaluate(chain, values, share * change, SWEEPS_PER_POLICY, bold)
    policy = np.zeros(mdp.states, np.int64)
    policy[order] = chain.action
    return values, policy, error if converged else None, rounds
