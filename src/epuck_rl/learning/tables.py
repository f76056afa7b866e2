"""What a tabular learner remembers, as arrays of records that compiled code can work on.

Every such learner counts what its actions have led to. That model is what it predicts from; only
the model-based ones also plan with it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.learning.compiled import as_int, helper

NONE = 0
"""Ends a list of outcomes; row 0 of `outcomes` is never used."""


# All learners share these records, so that what they have in common is compiled once.
AGENT = np.dtype(
    [
        ("discount", "f8"),
        ("steps", "i8"),
        ("outcomes", "i8"),  # how many rows of `outcomes` are in use
        ("position", "i8"),  # where the last step ended, or -1 between episodes
        ("chance_of_step", "f8"),  # what the model gave the last step, before it happened
        ("policy_entropy", "f8"),  # of the last choice, in bits
        ("td_error", "f8"),  # of the last step; NaN for a learner that has none
        ("method", "i8"),  # which of its module's learners this is
        ("next_action", "i8"),  # what SARSA has already chosen to do at `position`
        ("next_entropy", "f8"),
        # Settings, under their own names.
        *((name, "i8") for name in ("exploration", "tries", "plans", "backups")),
        *((name, "f8") for name in ("epsilon", "beta", "r_plus", "confidence")),
        *((name, "f8") for name in ("alpha", "alpha_visits", "threshold")),
        # Planning.
        ("heaped", "i8"),  # the size of the heap
        ("queued", "i8"),  # the length of the queue of states whose value is out of date
        ("queue_front", "i8"),
        ("queue_back", "i8"),
        ("worst_reward", "f8"),
        ("length", "i8"),  # of the episode under way
        ("longest", "i8"),  # of any episode
        # The default learner's view of how much is left to chance.
        ("tried", "i8"),  # pairs
        ("repeats", "i8"),  # tries other than the first of a pair
        ("misses", "i8"),  # those that did not lead where they usually do
        ("early_repeats", "i8"),  # the same, of each pair's first few tries only
        ("early_misses", "i8"),
        ("noisy", "?"),  # whether one outcome has paid different rewards
        ("last_reward", "f8"),
        ("rewards_differ", "?"),
        ("has_ended", "?"),  # whether any episode has
        ("tries_due", "i8"),  # what a pair that may have slipped is owed by now
        ("noisy_tries_due", "i8"),  # likewise, if its reward may be noisy
        # Its memory of the last change in the world.
        ("start", "i8"),  # of the episode under way
        ("changed_at", "i8"),  # the step
        ("recheck_at", "i8"),  # the step from which doubted pairs are tried, whatever they promise
        ("rechecking", "?"),
        ("start_before", "i8"),
        ("value_before", "f8"),
        # Its way to the nearest pair that is owed a try.
        ("searches", "i8"),
        ("barren", "i8"),  # a search that found none
        ("route", "i8"),  # the search that began the route
        ("route_until", "i8"),  # the step at which the route is given up
        ("travelled", "i8"),  # steps since the last such try
        ("patience", "f8"),  # how many are worth it
        ("give_ups", "i8"),
        ("rest_until", "i8"),
    ],
    align=True,
)
STATE = np.dtype(
    [
        ("value", "f8"),
        ("announced", "f8"),  # the value that the states before it last heard of
        ("search", "i8"),  # the last one that reached it
        ("route", "i8"),  # the last one that it lay on
        ("came_by", "i4"),  # the outcome by which that search reached it
        ("onward", "i4"),  # the route's action here
        ("way_in", "i4"),  # the first of the outcomes that lead here
        ("behind", "i4"),  # the next state in the queue
        ("queued", "?"),
        ("visited", "?"),
    ],
    align=True,
)
PAIR = np.dtype(
    [
        ("q", "f8"),
        ("chance", "f8"),  # of choosing this action
        ("count", "i8"),
        ("tried_at", "i8"),  # the step
        ("drift", "f8"),  # the recent mean deviation of its reward
        ("deviation", "f8"),  # the largest ever
        ("way_out", "i4"),  # the first of its outcomes
        ("usual", "i4"),  # the likeliest of them
        ("misses", "i4"),  # how often in a row it has had another
        ("legal", "?"),
    ],
    align=True,
)
HEAP = np.dtype(
    [
        ("item", "i4"),  # the one at this place in the heap
        ("place", "i4"),  # of the item with this number, from 1; 0 if it is not in the heap
        ("key", "f8"),  # of the item with this number
    ],
    align=True,
)
OUTCOME = np.dtype(
    [
        ("count", "i8"),
        ("reward", "f8"),  # the mean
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
    heap: Any
    stream: np.ndarray


@helper
def find_outcome(t: Tables, state: int, action: int, next_state: int, terminated: bool) -> int:
    """The row of `outcomes` for this step, which is added if it has never happened."""
    agent, pair = t.agent[0], t.pairs[state, action]
    row = as_int(pair.way_out)
    while row != NONE:
        outcome = t.outcomes[row]
        if outcome.next_state == next_state and outcome.terminated == terminated:
            return row
        row = as_int(outcome.next_out)
    agent.outcomes += 1
    row = agent.outcomes
    outcome = t.outcomes[row]
    outcome.state, outcome.action = state, action
    outcome.next_state, outcome.terminated = next_state, terminated
    outcome.next_out, outcome.next_in = pair.way_out, t.states[next_state].way_in
    pair.way_out = t.states[next_state].way_in = row
    return row


@helper
def chance_of(t: Tables, row: int) -> float:
    """One imagined try, spread over all states, keeps the surprisal of a new outcome finite."""
    outcome = t.outcomes[row]
    return (outcome.count + 1 / len(t.states)) / (t.pairs[outcome.state, outcome.action].count + 1)


@helper
def count_outcome(t: Tables, row: int, reward: float) -> None:
    agent, outcome = t.agent[0], t.outcomes[row]
    pair = t.pairs[outcome.state, outcome.action]
    agent.chance_of_step = chance_of(t, row)
    agent.steps += 1
    agent.length = 1 if agent.position < 0 else agent.length + 1
    agent.position = -1 if outcome.terminated else outcome.next_state
    pair.count += 1
    outcome.count += 1
    if reward != outcome.reward:
        outcome.reward += (reward - outcome.reward) / outcome.count


@helper
def target(t: Tables, reward: float, next_state: int, terminated: bool) -> float:
    """r + gamma V(s'). Nothing follows the end of an episode."""
    return reward if terminated else reward + t.agent[0].discount * t.states[next_state].value


@helper
def expected_target(t: Tables, state: int, action: int) -> float:
    """The mean of r + gamma V(s') under the model, for an action that has been tried."""
    total, count, row = 0.0, t.pairs[state, action].count, t.pairs[state, action].way_out
    while row != NONE:
        outcome = t.outcomes[row]
        mean = target(t, outcome.reward, outcome.next_state, outcome.terminated)
        if outcome.count == count:  # no rounding, so that equal routes stay equal
            return mean
        total += outcome.count * mean
        row = outcome.next_out
    return total / count


@helper
def best_q(t: Tables, state: int) -> float:
    best = -math.inf
    for action in range(t.pairs.shape[1]):
        pair = t.pairs[state, action]
        if pair.legal and pair.q > best:
            best = pair.q
    return best
