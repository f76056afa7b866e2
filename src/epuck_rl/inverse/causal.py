"""Maximum causal entropy (Ziebart, Bagnell and Dey, 2010) on any MDP, exact and sparse.

The demonstrator takes action a with probability exp(Q(s,a) - V(s)), where
    Q(s,a) = sum over s' of P(s'|s,a) (reward(s') + discount V(s')),    V(s) = log sum exp Q(s,a).
An episode ends in a terminal state or, if it has a goal, by the extra action of stopping there.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from epuck_rl.inverse.grid import Grid
from epuck_rl.learning.compiled import kernel
from epuck_rl.learning.mdp import Mdp

NO_GOAL = -1
TOLERANCE = 1e-9
MAX_SWEEPS = 20_000
# What a terminal state is worth to a demonstrator whose goal is elsewhere.
MISSED = -1000.0
# Values start here, since from below they spread out from the goal in a few sweeps. They stay here
# in states from which no episode ends.
LOWEST = -1e5


class Episode(NamedTuple):
    states: np.ndarray
    actions: np.ndarray
    """One fewer than the states."""
    goal: int = NO_GOAL


class CausalLikelihood:
    """The log-likelihood of the demonstrated actions, and its gradient in the states' rewards."""

    def __init__(self, mdp: Mdp, episodes: Sequence[Episode], discount: float = 1.0) -> None:
        self.mdp, self.discount, self.matrix = mdp, float(discount), mdp.matrix()
        self.by_goal: dict[int, list[Episode]] = {}
        for episode in episodes:
            self.by_goal.setdefault(episode.goal, []).append(episode)
        # Each solution starts from the last, since an optimiser's steps are small.
        self.values: dict[int, np.ndarray] = {}

    def policy(self, rewards: np.ndarray, goal: int = NO_GOAL) -> np.ndarray:
        """The probability of each action in each state."""
        chances = np.zeros((self.mdp.states, self.mdp.actions))
        values = self.values.setdefault(goal, np.full(self.mdp.states, LOWEST))
        _soft_value_iteration(
            *self.mdp.dynamics[:3], self.mdp.legal, rewards, self.discount, goal, values, chances
        )
        return chances

    def __call__(self, rewards: np.ndarray) -> tuple[float, np.ndarray]:
        mdp, total, gradient = self.mdp, 0.0, np.zeros(self.mdp.states)
        for goal, episodes in self.by_goal.items():
            chances = self.policy(rewards, goal)
            pairs = np.concatenate([e.states[:-1] * mdp.actions + e.actions for e in episodes])
            entered = self.matrix.T @ np.bincount(pairs, minlength=chances.size)
            decided = np.bincount(pairs // mdp.actions, minlength=mdp.states)
            if goal != NO_GOAL:
                decided[goal] += len(episodes)
            # The sum of Q(s,a) - V(s) over the decisions is linear in the rewards and the values,
            # and a value's gradient is the policy's discounted count of the states it enters.
            weights = self.discount * entered - decided
            total += entered @ rewards + weights @ self.values[goal]
            gradient += entered
            _add_entries(*mdp.dynamics[:3], chances, self.discount, weights, gradient)
        return total, gradient


@kernel
def _soft_value_iteration(
    first: np.ndarray,
    next_state: np.ndarray,
    probability: np.ndarray,
    legal: np.ndarray,
    rewards: np.ndarray,
    discount: float,
    goal: int,
    values: np.ndarray,
    chances: np.ndarray,
) -> None:
    states, actions = chances.shape
    for sweep in range(MAX_SWEEPS):
        change = 0.0
        for index in range(states):
            state = states - 1 - index if sweep % 2 else index
            stop = 0.0 if state == goal else -math.inf
            best = stop
            for action in range(actions):
                pair = state * actions + action
                q = 0.0 if legal[state, action] else -math.inf
                for outcome in range(first[pair], first[pair + 1]):
                    to = next_state[outcome]
                    q += probability[outcome] * (rewards[to] + discount * values[to])
                chances[state, action] = q
                best = max(best, q)
            if best == -math.inf:  # a terminal state
                best = stop = 0.0 if goal == NO_GOAL else MISSED
            total = math.exp(stop - best)
            for action in range(actions):
                chances[state, action] = math.exp(chances[state, action] - best)
                total += chances[state, action]
            for action in range(actions):
                chances[state, action] /= total
            value = max(best + math.log(total), LOWEST)
            change = max(change, abs(value - values[state]))
            values[state] = value
        if change < TOLERANCE:
            return


@kernel
def _add_entries(
    first: np.ndarray,
    next_state: np.ndarray,
    probability: np.ndarray,
    chances: np.ndarray,
    discount: float,
    waiting: np.ndarray,
    entries: np.ndarray,
) -> None:
    """Let the weights that are `waiting` follow the policy, and count them into each state."""
    states, actions = chances.shape
    for sweep in range(MAX_SWEEPS):
        moved = False
        for index in range(states):
            state = states - 1 - index if sweep % 2 else index
            weight = waiting[state]
            if abs(weight) < TOLERANCE:
                continue
            waiting[state], moved = 0.0, True
            for action in range(actions):
                pair = state * actions + action
                for outcome in range(first[pair], first[pair + 1]):
                    flow = weight * chances[state, action] * probability[outcome]
                    entries[next_state[outcome]] += flow
                    waiting[next_state[outcome]] += discount * flow
        if not moved:
            return


def _with_transitions(matrix: sparse.csr_matrix, terminal: np.ndarray, discount: float) -> Mdp:
    """An MDP without rewards, from a matrix with one row for each state and action."""
    outcomes, states = matrix.tocoo(), len(terminal)
    actions = matrix.shape[0] // states
    return Mdp.from_outcomes(
        states,
        actions,
        discount,
        state=outcomes.row // actions,
        action=outcomes.row % actions,
        next_state=outcomes.col,
        probability=outcomes.data,
        reward=np.zeros(outcomes.nnz),
        terminal=terminal,
        start=np.full(states, 1 / states),
    )


def grid_mdp(grid: Grid) -> Mdp:
    """The grid on which every move succeeds."""
    to = grid.neighbours().ravel()
    pairs = np.flatnonzero(to >= 0)
    matrix = sparse.csr_matrix((np.ones(len(pairs)), (pairs, to[pairs])), (len(to), grid.size))
    return _with_transitions(matrix, np.zeros(grid.size, bool), 1.0)


def estimated_mdp(assumed: Mdp, episodes: Sequence[Episode]) -> Mdp:
    """The frequencies of the demonstrated outcomes. The assumed ones count as one more try."""
    pairs = np.concatenate([e.states[:-1] * assumed.actions + e.actions for e in episodes])
    reached = np.concatenate([episode.states[1:] for episode in episodes])
    matrix = assumed.matrix()
    counts = matrix + sparse.csr_matrix((np.ones(len(pairs)), (pairs, reached)), matrix.shape)
    tries = 1 + np.bincount(pairs, minlength=matrix.shape[0])
    return _with_transitions(sparse.diags(1 / tries) @ counts, assumed.terminal, assumed.discount)


def intended_moves(grid: Grid, walk: np.ndarray) -> Episode:
    """A walk with the move that was meant at each step: the one that most of the next three make.

    Where the hand went another way than that, it slipped.
    """
    neighbours = grid.neighbours()[walk[:-1]]
    made = (neighbours == walk[1:, None]).astype(float)
    ahead = np.pad(made, [(0, 2), (0, 0)])
    votes = 1.5 * made + ahead[1:-1] + ahead[2:]
    return Episode(walk, (votes * (neighbours >= 0)).argmax(axis=1), int(walk[-1]))
