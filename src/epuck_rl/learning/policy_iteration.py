"""Policy iteration: solve one policy's linear equations, improve the policy, and repeat."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu

from epuck_rl.errors import InputError
from epuck_rl.learning.mdp import Dynamics, Mdp
from epuck_rl.learning.sweeps import ROUNDING, action_values, reaching

KRYLOV_STEPS = 100
SMALL = 500


def iterate(mdp: Mdp, policy: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, float, int]:
    """The values, the policy, the most steps that it counts on, and the number of evaluations.

    Without a discount, every policy on the way ends its episodes, or rests where that is free.
    """
    matrix, states, undiscounted = mdp.matrix(), np.arange(mdp.states), mdp.discount == 1
    free = _free_for_ever(mdp, matrix) if undiscounted else np.zeros_like(mdp.legal)
    resting = mdp.terminal.copy()
    if policy is None or undiscounted:
        resting |= free.any(axis=1)
        resting[reaching(mdp.dynamics, mdp.terminal)] = False
        resting |= mdp.terminal
        policy = _towards(mdp, matrix, resting)
    total, direct, iterations = -np.inf, mdp.states < SMALL, 0
    while True:
        iterations += 1
        chain = (sparse.diags(~resting * 1.0) @ matrix[states * mdp.actions + policy]).tocsr()
        if undiscounted:
            _check_ends(chain, resting)
        equations = sparse.identity(mdp.states, format="csr") - mdp.discount * chain
        sides = np.column_stack([~resting * mdp.rewards[states, policy], ~resting])
        solved, direct = _solve_linear(equations, sides, direct)
        values, horizon = solved[:, 0].copy(), max(solved[:, 1].max(), 1.0)
        noise = abs(equations @ values - sides[:, 0]).max() + ROUNDING * abs(values).max()
        noise *= 2 * horizon if undiscounted else 2  # a false gain could close a loop
        q = action_values(mdp, values)
        better = q.max(axis=1) > values + noise
        rest = free.any(axis=1) & (values < -noise) & ~better
        if not (better | rest).any() or values.sum() <= total:
            return values, np.where(resting, free.argmax(axis=1), policy), horizon, iterations
        policy, resting = np.where(better, q.argmax(axis=1), policy), (resting & ~better) | rest
        total = values.sum()


def _solve_linear(equations: Any, sides: np.ndarray, direct: bool) -> tuple[np.ndarray, bool]:
    """Where states mix quickly, a factorisation fills in but an iteration is quick. Where they mix
    slowly it is the other way round. Also returns whether it took the factorisation."""
    if not direct:
        with np.errstate(all="ignore"):
            tries = [bicgstab(equations, b, rtol=1e-14, maxiter=KRYLOV_STEPS)[0] for b in sides.T]
        solved = np.column_stack(tries)
        if (abs(equations @ solved - sides).max(axis=0) <= 1e-12 * abs(solved).max(axis=0)).all():
            return solved, False
    try:
        return splu(equations.tocsc()).solve(sides), True
    except RuntimeError:
        raise InputError("episodes last too long for their values to be computed") from None


def _towards(mdp: Mdp, matrix: Any, targets: np.ndarray) -> np.ndarray:
    """For each state, the action likeliest to bring it nearer to one of the targets."""
    rank, order = np.full(mdp.states, mdp.states), reaching(mdp.dynamics, targets)
    rank[order] = np.arange(len(order))
    entries = matrix.tocoo()
    nearer = rank[entries.col] < rank[entries.row // mdp.actions]
    chances = np.bincount(entries.row, entries.data * nearer, matrix.shape[0])
    return np.where(mdp.legal, chances.reshape(mdp.legal.shape), -1).argmax(axis=1)


def _free_for_ever(mdp: Mdp, matrix: Any) -> np.ndarray:
    """The actions that pay nothing, and after which one can go on like that."""
    free, count = mdp.legal & (mdp.rewards == 0), -1
    while free.sum() != count:
        count = free.sum()
        free &= (matrix @ ~(free.any(axis=1) | mdp.terminal) == 0).reshape(free.shape)
    return free


def _check_ends(chain: Any, resting: np.ndarray) -> None:
    rows = chain.indptr.astype(np.uint32), chain.indices.astype(np.uint32), chain.data
    ending = reaching(Dynamics(*rows, np.zeros((len(resting), 1))), resting)
    if len(ending) < len(resting):
        state = np.setdiff1d(np.arange(len(resting)), ending)[0]
        raise InputError(
            f"the values do not converge: from state {state} an episode can go on for ever "
            "while its rewards add up, so the discount must be below 1"
        )
