"""What a tabular learner remembers, as arrays of records that compiled code can work on.

Every such learner counts what its actions have led to. That model is what it predicts from; only
the model-based ones also plan with it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.learning.compiled import helper

Fields = list[tuple[str, str]]
NONE = 0
"""Ends a list of outcomes; row 0 of `outcomes` is never used."""


class Layout(NamedTuple):
    """The fields that a learner keeps once, for each state, and for each state and action."""

    agent: Fields
    state: Fields
    pair: Fields

    def extended(self, *others: "Layout") -> "Layout":
        agent, state, pair = (
            [field for fields in part for field in fields]
            for part in zip(self, *others, strict=True)
        )
        return Layout(agent, state, pair)


COMMON = Layout(
    agent=[
        ("discount", "f8"),
        ("steps", "i8"),
        ("outcomes", "i8"),  # how many rows of `outcomes` are in use
        ("position", "i8"),  # where the last step ended, or -1 between episodes
        ("chance_of_step", "f8"),  # what the model gave the last step, before it happened
        ("policy_entropy", "f8"),  # of the last choice, in bits
    ],
    state=[("value", "f8"), ("way_in", "i4")],
    pair=[
        ("q", "f8"),
        ("chance", "f8"),  # of choosing this action
        ("count", "i8"),
        ("way_out", "i4"),
        ("legal", "?"),
    ],
)
OUTCOME = np.dtype(
    [
        ("count", "i8"),
        ("reward", "f8"),  # the mean
        ("scatter", "f8"),  # the sum of squared deviations from it
        ("state", "i4"),
        ("action", "i4"),
        ("next_state", "i4"),
        ("next_out", "i4"),  # another outcome of the same state and action
        ("next_in", "i4"),  # another outcome with the same next state
        ("terminated", "?"),
    ],
    align=True,
)


class Tables(NamedTuple):
    agent: Any
    """One record: the settings, and whatever else is kept once."""
    states: Any
    pairs: Any
    outcomes: Any
    stream: np.ndarray


@helper
def find_outcome(t: Tables, state: int, action: int, next_state: int, terminated: bool) -> int:
    """The row of `outcomes` for this step, which is added if it has never happened."""
    agent, pair = t.agent[0], t.pairs[state, action]
    row = np.int64(pair.way_out)
    while row != NONE:
        outcome = t.outcomes[row]
        if outcome.next_state == next_state and outcome.terminated == terminated:
            return row
        row = np.int64(outcome.next_out)
    agent.outcomes += 1
    row = agent.outcomes
    outcome = t.outcomes[row]
    outcome.state, outcome.action = state, action
    outcome.next_state, outcome.terminated = next_state, terminated
    outcome.next_out, outcome.next_in = pair.way_out, t.states[next_state].way_in
    pair.way_out = t.states[next_state].way_in = row
    return row


@helper
def count_outcome(t: Tables, row: int, reward: float) -> None:
    agent, outcome = t.agent[0], t.outcomes[row]
    pair = t.pairs[outcome.state, outcome.action]
    # One imagined try, spread over all states, keeps the surprisal of a new outcome finite.
    agent.chance_of_step = (outcome.count + 1 / len(t.states)) / (pair.count + 1)
    agent.steps += 1
    agent.position = -1 if outcome.terminated else outcome.next_state
    pair.count += 1
    outcome.count += 1
    deviation = reward - outcome.reward
    if deviation != 0:
        outcome.reward += deviation / outcome.count
        outcome.scatter += deviation * (reward - outcome.reward)


@helper
def target(t: Tables, reward: float, next_state: int, terminated: bool) -> float:
    """r + gamma V(s'). Nothing follows the end of an episode."""
    return reward if terminated else reward + t.agent[0].discount * t.states[next_state].value


@helper
def expected_target(t: Tables, state: int, action: int) -> float:
    """The mean of r + gamma V(s') under the model, for an action that has been tried."""
    total, row = 0.0, t.pairs[state, action].way_out
    while row != NONE:
        outcome = t.outcomes[row]
        total += outcome.count * target(t, outcome.reward, outcome.next_state, outcome.terminated)
        row = outcome.next_out
    return total / t.pairs[state, action].count


@helper
def best_q(t: Tables, state: int) -> float:
    best = -math.inf
    for action in range(t.pairs.shape[1]):
        pair = t.pairs[state, action]
        if pair.legal and pair.q > best:
            best = pair.q
    return best
