"""Value iteration on a learned model, which visits only the states whose value is out of date."""

import math

from epuck_rl.learning.compiled import as_int, helper
from epuck_rl.learning.exploration import FIXED_POLICY, OPTIMISTIC
from epuck_rl.learning.tables import NONE, Tables, expected_target

SMALL_WORLD = 1000


@helper
def note_step(t: Tables, state: int, reward: float) -> None:
    """After a step has been counted: its state is the first to be brought up to date."""
    agent = t.agent[0]
    agent.worst_reward = min(agent.worst_reward, reward)
    agent.longest = max(agent.longest, agent.length)
    _back_up(t, state, 0.0)


@helper
def plan(t: Tables, backups: int, precision: float) -> None:
    """Go on until no value changes by this share of itself, or the backups are used up."""
    agent = t.agent[0]
    for _ in range(backups):
        if agent.queued == 0:
            break
        state = agent.queue_front
        agent.queue_front, t.states[state].queued = t.states[state].behind, False
        agent.queued -= 1
        _back_up(t, state, precision)


@helper
def hopeless_value(t: Tables) -> float:
    """The value of paying the worst reward for ever.

    Without a discount that is minus infinity, towards which values would count down without end
    until a way out is found. They stop at twice the cost of the longest route or episode.
    Each move of that floor sets them counting again, so in a large world episodes do not move it.
    """
    agent = t.agent[0]
    if agent.discount < 1:
        return agent.worst_reward / (1 - agent.discount)
    return agent.worst_reward * 2 * max(len(t.states), min(agent.longest, SMALL_WORLD))


@helper
def _back_up(t: Tables, state: int, precision: float) -> None:
    """V(s) <- max Q(s, a), where Q(s, a) = sum of T(s, a, s') (R(s, a, s') + gamma V(s'))"""
    agent, here = t.agent[0], t.states[state]
    best, followed = -math.inf, 0.0
    for action in range(t.pairs.shape[1]):
        pair = t.pairs[state, action]
        if pair.count > 0:
            pair.q = expected_target(t, state, action)
        if pair.legal:
            untested = agent.exploration == OPTIMISTIC and pair.count < agent.tries
            best = max(best, agent.r_plus if untested else pair.q)
            followed += pair.chance * pair.q
    here.value = followed if agent.exploration == FIXED_POLICY else best
    if agent.discount == 1:
        here.value = max(here.value, hopeless_value(t))
    if abs(here.value - here.announced) > precision * abs(here.value):
        here.announced = here.value
        row = here.way_in
        while row != NONE:
            _enqueue(t, as_int(t.outcomes[row].state))
            row = t.outcomes[row].next_in


@helper
def _enqueue(t: Tables, state: int) -> None:
    agent = t.agent[0]
    if t.states[state].queued:
        return
    if agent.queued == 0:
        agent.queue_front = state
    else:
        t.states[agent.queue_back].behind = state
    agent.queue_back, t.states[state].queued = state, True
    agent.queued += 1
