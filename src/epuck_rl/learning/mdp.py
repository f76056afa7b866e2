"""A finite Markov decision process, stored sparsely."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from epuck_rl.errors import InputError
from epuck_rl.learning.compiled import kernel

ROW_SUM_SLACK = 1e-6  # single-precision tables pass; rows are then scaled to sum to 1
MAX_REWARD = 1e100


class Dynamics(NamedTuple):
    """The outcomes of pair `state * actions + action` are `first[pair]` up to `first[pair + 1]`."""

    first: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    rewards: np.ndarray
    """The expected reward of each state and action."""


class Mdp:
    """States, actions, transition probabilities, rewards and a discount.

    `transitions` is one S x S matrix per action, dense or sparse, and `rewards` is S x A. A state
    that every action leaves unchanged at no reward is terminal. Episodes begin in state 0 unless
    `start` gives a probability for each state.
    """

    def __init__(
        self,
        transitions: Sequence[Any] | np.ndarray,
        rewards: ArrayLike,
        discount: float,
        start: ArrayLike | None = None,
    ) -> None:
        matrices = _matrices(transitions)
        states, actions = matrices[0].shape[0], len(matrices)
        table = _numbers(rewards, "rewards")
        if table.shape != (states, actions):
            raise InputError(f"rewards: expected {states} x {actions}, not shape {table.shape}")
        first = _offsets(np.column_stack([np.diff(matrix.indptr) for matrix in matrices]))
        next_state, probability = np.empty(first[-1], np.uint32), np.empty(first[-1])
        terminal = ~table.any(axis=1)
        for action, matrix in enumerate(matrices):
            rows = matrix.indptr, matrix.indices, matrix.data
            _interleave(*rows, first[action::actions], next_state, probability, terminal)
        self._keep(Dynamics(first, next_state, probability, table.copy()), discount, start)
        self._check_outcomes(np.ones_like(table, bool))
        self.terminal = terminal
        self.legal = np.repeat(~terminal[:, None], actions, axis=1)
        self.reward_noise = np.zeros(0)

    @classmethod
    def from_outcomes(
        cls,
        states: int,
        actions: int,
        discount: float,
        *,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike,
        reward: ArrayLike,
        terminal: ArrayLike,
        start: ArrayLike,
        reward_noise: ArrayLike | None = None,
    ) -> "Mdp":
        """An MDP from parallel arrays, with an entry for each thing that an action can lead to.

        An action with no outcome is illegal. Entering a `terminal` state ends the episode.
        `reward_noise` is the standard deviation of each outcome's reward.
        """
        mdp = cls.__new__(cls)
        mdp.terminal = np.array(terminal, bool)
        if mdp.terminal.shape != (states,):
            raise InputError(f"terminal: expected one flag for each of {states} states")
        source = _indices(state, states, "state")
        columns = [
            _indices(action, actions, "action"),
            _indices(next_state, states, "next state").astype(np.uint32),
            _numbers(probability, "probability"),
            _numbers(reward, "reward"),
            *([] if reward_noise is None else [_numbers(reward_noise, "reward noise")]),
        ]
        if any(column.shape != source.shape for column in columns):
            raise InputError("every outcome needs a state, action, next state, chance and reward")
        pair = source * np.int64(actions) + columns.pop(0)
        order = np.argsort(pair, kind="stable")
        order = order[~mdp.terminal[source[order]]]
        pair = pair[order]
        target, chance, mdp.outcome_reward, *noise = (column[order] for column in columns)
        counts = np.bincount(pair, minlength=states * actions).reshape(states, actions)
        mdp.legal = counts > 0
        mdp.reward_noise = noise[0] if noise else np.zeros(0)
        mdp._keep(
            Dynamics(_offsets(counts), target, chance, np.zeros(counts.shape)), discount, start
        )
        mdp._check_outcomes(mdp.legal)
        mdp.rewards.flat[:] = np.bincount(pair, chance * mdp.outcome_reward, states * actions)
        stuck = np.flatnonzero(~mdp.legal.any(axis=1) & ~mdp.terminal)
        if len(stuck):
            raise InputError(f"state {stuck[0]} has no action, but is not terminal")
        return mdp

    @cached_property
    def outcome_reward(self) -> np.ndarray:
        """The mean reward of each outcome in `dynamics`."""
        return np.repeat(self.rewards.ravel(), np.diff(self.dynamics.first))

    def matrix(self) -> Any:
        """All transition probabilities as one sparse matrix, with a row for each pair."""
        from scipy.sparse import csr_matrix

        first, next_state, probability, _ = self.dynamics
        shape = (self.states * self.actions, self.states)
        return csr_matrix((probability, next_state.view(np.int32), first), shape)

    def action_chances(self, policy: ArrayLike) -> np.ndarray:
        """A policy, given as one action or as one distribution per state, as a checked table."""
        return action_chances(policy, self.legal)

    def _keep(self, dynamics: Dynamics, discount: float, start: ArrayLike | None) -> None:
        self.dynamics, self.rewards = dynamics, dynamics.rewards
        self.states, self.actions = dynamics.rewards.shape
        self.discount = checked_discount(discount)
        self.start = np.eye(1, self.states)[0] if start is None else _numbers(start, "start")
        if self.start.shape != (self.states,) or not _are_distributions(self.start):
            raise InputError(f"start: expected {self.states} probabilities that sum to 1")

    def _check_outcomes(self, required: np.ndarray) -> None:
        first, _, probability, _ = self.dynamics
        pair = _normalise(first, probability, required.ravel())
        if pair >= 0:
            row = probability[first[pair] : first[pair + 1]]
            cause = (
                f"sum to {row.sum():.9g}, not 1" if all(row >= 0) else "include a negative or NaN"
            )
            state, action = divmod(pair, self.actions)
            raise InputError(f"the probabilities of action {action} in state {state} {cause}")


def checked_discount(discount: float) -> float:
    value = _numbers(discount, "discount")
    if value.shape or not 0 <= value <= 1:
        raise InputError(f"discount: expected a number from 0 to 1, not {discount!r}")
    return float(value)


def action_chances(policy: ArrayLike, legal: np.ndarray) -> np.ndarray:
    """The S x A table of a policy. Rows of states that have no legal action are zero."""
    states, actions = legal.shape
    given, acting = _numbers(policy, "policy"), legal.any(axis=1)
    if given.shape == (states,):
        given = np.eye(actions)[_indices(np.where(acting, given, 0), actions, "policy: action")]
    if given.shape != legal.shape or not _are_distributions(given[acting]):
        raise InputError(
            f"policy: expected an action, or {actions} probabilities, for each of {states} states"
        )
    chances = given * acting[:, None]
    if chances[~legal].any():
        state, action = np.argwhere((chances > 0) & ~legal)[0]
        raise InputError(f"policy: action {action} is not legal in state {state}")
    return chances


def _are_distributions(rows: np.ndarray) -> bool:
    return bool((rows >= 0).all() and (abs(rows.sum(axis=-1) - 1) <= ROW_SUM_SLACK).all())


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected an array of numbers") from None
    if array.size and not -MAX_REWARD <= array.min() <= array.max() <= MAX_REWARD:
        place = np.argwhere(~(abs(array) <= MAX_REWARD))[0].tolist()
        found = f"{array[tuple(place)]}{f' at {place}' if place else ''}"
        raise InputError(f"{name}: expected finite numbers up to {MAX_REWARD:g}, not {found}")
    return array


def _indices(values: ArrayLike, count: int, name: str) -> np.ndarray:
    array = np.asarray(values)
    wrong = ~((array >= 0) & (array < count))
    if array.dtype.kind not in "iu":
        wrong |= array != np.floor(array)
    if wrong.any():
        raise InputError(f"{name} {array[wrong][0]:g} is not one of 0 to {count - 1}")
    return array.astype(np.int32, copy=False)


def _offsets(counts: np.ndarray) -> np.ndarray:
    first = np.zeros(counts.size + 1, np.uint32)
    np.cumsum(counts, out=first[1:], dtype=np.uint32)
    return first


def _matrices(transitions: Sequence[Any] | np.ndarray) -> list[Any]:
    from scipy.sparse import csr_matrix

    expected = "transitions: expected one square matrix per action, all of one size"
    try:
        matrices = [csr_matrix(matrix, dtype=float) for matrix in transitions]
    except (TypeError, ValueError):
        raise InputError(expected) from None
    shapes = sorted({matrix.shape for matrix in matrices})
    if len(shapes) != 1 or not 0 < shapes[0][0] == shapes[0][1]:
        raise InputError(f"{expected}, not {len(matrices)} of shape {shapes}")
    for matrix in matrices:
        _indices(matrix.indices, matrix.shape[0], "transitions: next state")
    return matrices


@kernel
def _interleave(
    row_first: np.ndarray,
    columns: np.ndarray,
    data: np.ndarray,
    first: np.ndarray,
    next_state: np.ndarray,
    probability: np.ndarray,
    terminal: np.ndarray,
) -> None:
    """Copy one action's matrix into place. A state that the action can leave is not terminal."""
    for state in range(len(terminal)):
        place = np.int64(first[state])
        for entry in range(row_first[state], row_first[state + 1]):
            next_state[place], probability[place] = columns[entry], data[entry]
            place += 1
            if columns[entry] != state and data[entry] != 0:
                terminal[state] = False


@kernel
def _normalise(first: np.ndarray, probability: np.ndarray, required: np.ndarray) -> int:
    """Scale away rounding. Returns the first pair whose row is no distribution, or -1."""
    for pair in range(len(required)):
        total = 0.0
        for outcome in range(first[pair], first[pair + 1]):
            total += probability[outcome] if probability[outcome] >= 0 else np.nan
        if required[pair] and not abs(total - 1) <= ROW_SUM_SLACK:
            return pair
        if abs(total - 1) > 1e-15:
            for outcome in range(first[pair], first[pair + 1]):
                probability[outcome] /= total
    return -1
