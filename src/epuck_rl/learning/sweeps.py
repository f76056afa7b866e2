"""The compiled passes over an MDP that the solvers are made of.

Sweeps update values in place (Gauss-Seidel), and solve for an action's chance of staying where it
is in one go: Q = (r + gamma sum of p V over the other states) / (1 - gamma p_stay).
"""

import math
from typing import NamedTuple

import numpy as np

from epuck_rl.learning.compiled import as_int, helper, inlined, kernel
from epuck_rl.learning.mdp import Dynamics, Mdp

ROUNDING = 4 * float(np.finfo(float).eps)
"""A change below this share of the values may be no change at all."""
SAMPLE = 256
LEAP_EVERY = 6
ALIKE = 0.4
ONE = np.uint64(1)  # numba checks every signed index for being negative


class Chain(NamedTuple):
    """One policy's equations V(s) = reward + sum of weight V(s'), in the order of the sweeps."""

    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    change: np.ndarray
    first: np.ndarray
    """Where each equation's terms begin. It has room for those of any action."""
    next_state: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, dynamics: Dynamics, order: np.ndarray) -> "Chain":
        first = np.zeros(len(order) + 1, np.uint32)
        _make_room(dynamics, order, first)
        terms = np.empty(first[-1], np.uint32), np.empty(first[-1])
        reward, change = np.zeros((2, len(order)))
        return cls(order, np.full(len(order), -1), reward, change, first, *terms)


@kernel
def _make_room(dynamics: Dynamics, order: np.ndarray, room: np.ndarray) -> None:
    first, actions = dynamics.first, dynamics.rewards.shape[1]
    for place in range(len(order)):
        most = 0
        for pair in range(order[place] * actions, (order[place] + 1) * actions):
            most = max(most, as_int(first[pair + 1]) - as_int(first[pair]))
        room[place + 1] = room[place] + most


@kernel
def improve(
    dynamics: Dynamics, discount: float, chain: Chain, values: np.ndarray
) -> tuple[float, int]:
    """V(s) <- max Q(s, a). Returns the largest change, and how many states changed their action."""
    first, next_state, probability, rewards = dynamics
    actions, change, switched = np.uint64(rewards.shape[1]), 0.0, 0
    for place in range(len(chain.state)):
        state = chain.state[place]
        best, choice, outcome = -math.inf, 0, np.uint64(first[state * actions])
        for action in range(actions):
            ahead, stay = 0.0, 0.0
            end = first[state * actions + action + ONE]
            q = rewards[state, action] if outcome < end else -math.inf
            while outcome < end:
                if next_state[outcome] == state:
                    stay += probability[outcome]
                else:
                    ahead += probability[outcome] * values[next_state[outcome]]
                outcome += ONE
            q += discount * ahead
            if stay > 0:
                q /= max(1 - discount * stay, 0.0)
            best, choice = (q, as_int(action)) if q > best else (best, choice)
        change = max(change, abs(best - values[state]))
        values[state] = best
        if choice != chain.action[place]:
            _write_equation(dynamics, discount, chain, place, choice)
            switched += 1
    return change, switched


@inlined
def _write_equation(
    dynamics: Dynamics, discount: float, chain: Chain, place: int, action: int
) -> None:
    first, next_state, probability, rewards = dynamics
    state, term, stay = chain.state[place], np.uint64(chain.first[place]), 0.0
    pair = state * rewards.shape[1] + action
    for outcome in range(np.uint64(first[pair]), np.uint64(first[pair + 1])):
        if next_state[outcome] == state:
            stay += probability[outcome]
        else:
            chain.next_state[term] = next_state[outcome]
            chain.weight[term] = discount * probability[outcome]
            term += ONE
    chain.action[place], chain.reward[place] = action, rewards[state, action]
    if stay > 0:
        chain.reward[place] /= 1 - discount * stay
        for earlier in range(np.uint64(chain.first[place]), term):
            chain.weight[earlier] /= 1 - discount * stay
    while term < chain.first[place + 1]:
        chain.next_state[term], chain.weight[term] = state, 0.0
        term += ONE


@kernel
def evaluate(chain: Chain, values: np.ndarray, enough: float, most: int, bold: bool) -> int:
    """Sweep under one policy until no value changes by more than `enough`; returns how often.

    If `bold`, it guesses where the slowest part of the error is heading, and goes there at once.
    """
    state, _, reward, changes, first, next_state, weight = chain
    for sweep in range(1, most + 1):
        if bold and len(state) == len(values):
            _shift(chain, values)
        noting = bold and (sweep + 1) % LEAP_EVERY < 2
        term, largest, along, apart = np.uint64(0), 0.0, 0.0, 0.0
        for place in range(len(state)):
            value = reward[place]
            while term < first[place + 1]:
                value += weight[term] * values[next_state[term]]
                term += ONE
            change = value - values[state[place]]
            values[state[place]], largest = value, max(largest, abs(change))
            if noting:
                slowing, changes[place] = changes[place] - change, change
                along, apart = along + change * slowing, apart + slowing * slowing
        if largest <= enough:
            return sweep
        if bold and sweep % LEAP_EVERY == 0 and along > 0 < apart:
            # Changes that shrink by a steady ratio sum to a geometric series (Aitken).
            for place in range(len(state)):
                values[state[place]] += min(along / apart, 1e4) * changes[place]
    return most


@helper
def _shift(chain: Chain, values: np.ndarray) -> None:
    """Where states mix quickly and never end, soon all values are wrong by the same amount."""
    count, total, square, leak = 0, 0.0, 0.0, 0.0
    for place in range(0, len(chain.state), 1 + len(chain.state) // SAMPLE):
        residual, kept = chain.reward[place] - values[chain.state[place]], 0.0
        for term in range(np.uint64(chain.first[place]), np.uint64(chain.first[place + 1])):
            residual += chain.weight[term] * values[chain.next_state[term]]
            kept += chain.weight[term]
        count, total, square = count + 1, total + residual, square + residual * residual
        leak += 1 - kept
    if total * total > ALIKE * count * square and leak > 0:
        for state in range(len(values)):
            values[state] += total / leak


@kernel
def _look_ahead(dynamics: Dynamics, discount: float, values: np.ndarray, q: np.ndarray) -> None:
    first, next_state, probability, rewards = dynamics
    pair = 0
    for state in range(rewards.shape[0]):
        for action in range(rewards.shape[1]):
            ahead = 0.0 if first[pair] < first[pair + 1] else -math.inf
            for outcome in range(np.uint64(first[pair]), np.uint64(first[pair + 1])):
                ahead += discount * probability[outcome] * values[next_state[outcome]]
            q[state, action] = rewards[state, action] + ahead
            pair += 1


@kernel
def _spread_back(
    dynamics: Dynamics,
    reached: np.ndarray,
    order: np.ndarray,
    latest: np.ndarray,
    links: np.ndarray,
) -> int:
    """Breadth-first search against the arrows, from the states that are marked as reached.

    Fills `order`, and returns how many states are in it. `latest` (zeros) and `links` are room for
    a linked list of the states that lead to each state.
    """
    first, next_state, probability, rewards = dynamics
    (states, actions), used, count = rewards.shape, 0, 0
    for state in range(states):
        if reached[state]:
            order[count] = state
            count += 1
        own = used
        begin, end = np.uint64(first[state * actions]), np.uint64(first[(state + 1) * actions])
        for outcome in range(begin, end):
            target = next_state[outcome]
            if latest[target] <= own and probability[outcome] > 0:
                used += 1
                links[used, 0], links[used, 1], latest[target] = state, latest[target], used
    place = 0
    while place < count < states:
        link = latest[order[place]]
        while link:
            state, link = links[link, 0], links[link, 1]
            if not reached[state]:
                reached[state], order[count] = True, state
                count += 1
        place += 1
    return count


def reaching(dynamics: Dynamics, marked: np.ndarray) -> np.ndarray:
    """The marked states, then all that can lead to one of them, nearest first."""
    order, latest = np.zeros((2, len(marked)), np.uint32)
    links = np.empty((len(dynamics.next_state) + 1, 2), np.uint32)
    return order[: _spread_back(dynamics, marked.copy(), order, latest, links)]


def action_values(mdp: Mdp, values: np.ndarray) -> np.ndarray:
    """Q(s, a) = r + gamma sum of p V(s'), or minus infinity for an action that is not legal."""
    q = np.empty(mdp.legal.shape)
    _look_ahead(mdp.dynamics, mdp.discount, values, q)
    return q
