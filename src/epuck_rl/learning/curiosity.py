"""Which actions the default learner still owes a try, and its way to the nearest of them."""

import math

from epuck_rl.learning import heap
from epuck_rl.learning.changes import is_doubted, miss_rate, should_recheck
from epuck_rl.learning.compiled import as_int, helper
from epuck_rl.learning.tables import NONE, Tables

DETOUR = 3
"""A journey may take this many times its expected steps."""
MAX_MISS_RATE = 0.5
POWER = 0.75


@helper
def review_debts(t: Tables) -> None:
    """How many tries each action is owed: more where more is left to chance, and more as time goes
    by, but an ever smaller share of it."""
    agent, rate = t.agent[0], min(miss_rate(t), MAX_MISS_RATE)
    age = max(agent.steps / agent.tried, 1.0)
    # At first the chance that all tries misled falls as a power of the age. Later, spare time
    # goes to what is rarer than an ordinary slip.
    tries = 1 + int(-POWER * math.log(age) / math.log(rate))
    tries = max(tries, 2 * int(math.sqrt(rate * age)) - 1, agent.tries_due)
    if agent.barren and agent.misses and _nothing_found(t):
        tries = agent.tries_due + 1
    noisy_tries = 2 + int(math.log2(age)) if agent.noisy else 0
    rechecking = should_recheck(t)
    if (
        tries > agent.tries_due
        or noisy_tries > agent.noisy_tries_due
        or rechecking != agent.rechecking
    ):
        agent.tries_due, agent.noisy_tries_due, agent.rechecking = tries, noisy_tries, rechecking
        agent.barren = agent.route_until = 0


@helper
def _nothing_found(t: Tables) -> bool:
    """Whether no policy is better than another so far, so that looking further costs nothing."""
    agent = t.agent[0]
    return not agent.has_ended and (agent.discount == 1 or not agent.rewards_differ)


@helper
def is_owed(t: Tables, state: int, action: int) -> bool:
    agent, pair = t.agent[0], t.pairs[state, action]
    if pair.count == 0:
        return pair.legal
    may_be_noisy = pair.deviation > 0 or t.outcomes[pair.usual].terminated
    return (
        (pair.count < agent.tries_due and _may_have_slipped(t, state, action))
        or 2 * pair.count < agent.tries_due
        or (may_be_noisy and pair.count < agent.noisy_tries_due)
        or (agent.rechecking and is_doubted(t, pair.tried_at))
    )


@helper
def _may_have_slipped(t: Tables, state: int, action: int) -> bool:
    """A slip does what another action does. An action that seems to gets twice the tries."""
    there, alike = t.outcomes[t.pairs[state, action].usual].next_state, 0
    for other in range(t.pairs.shape[1]):
        pair = t.pairs[state, other]
        alike += pair.count > 0 and t.outcomes[pair.usual].next_state == there
    return alike > 1


@helper
def arrive(t: Tables) -> None:
    """An action that is owed a try is at hand, so the journey is over."""
    agent = t.agent[0]
    agent.route_until = agent.travelled = agent.give_ups = 0
    agent.patience = 0.0


@helper
def way_onward(t: Tables, state: int) -> int:
    """The next action towards the nearest one that is owed a try, or -1 if none is within reach."""
    agent, here = t.agent[0], t.states[state]
    if agent.steps < agent.rest_until or here.search == agent.barren > 0:
        return -1
    if agent.travelled > agent.patience:
        # Time-outs or bad luck stand in the way. Rest for twice as long each time.
        agent.give_ups += 1
        agent.rest_until = agent.steps + (agent.travelled << agent.give_ups)
        agent.travelled, agent.patience = 0, 0.0
        return -1
    if not _on_route(t, state) and not _find_route(t, state):
        return -1
    agent.travelled += 1
    return as_int(here.onward)


@helper
def _on_route(t: Tables, state: int) -> bool:
    agent = t.agent[0]
    return agent.steps < agent.route_until and t.states[state].route == agent.route


@helper
def _find_route(t: Tables, start: int) -> bool:
    """Dijkstra's search, in expected steps. After a slip it only looks for the way back."""
    agent = t.agent[0]
    agent.searches += 1
    t.states[start].search = agent.searches
    heap.push(t, start, 0.0)
    while agent.heaped:
        state = heap.pop(t)
        distance, found = t.heap[state].key, _on_route(t, state)
        for action in range(t.pairs.shape[1]):
            found = found or is_owed(t, state, action)
            if not found:
                _reach_on(t, state, action, distance)
        if found:
            heap.clear(t)
            _mark_route(t, start, state, distance)
            return True
    agent.barren, agent.travelled = agent.searches, 0
    return False


@helper
def _reach_on(t: Tables, state: int, action: int, distance: float) -> None:
    searches, pair = t.agent[0].searches, t.pairs[state, action]
    row = pair.way_out
    while row != NONE:
        outcome = t.outcomes[row]
        there, item = t.states[outcome.next_state], as_int(outcome.next_state)
        unsettled = there.search != searches or t.heap[item].place > 0
        if outcome.count > 0 and unsettled and not outcome.terminated:
            there.search = searches
            if heap.push(t, item, distance + pair.count / outcome.count):
                there.came_by = row
        row = outcome.next_out


@helper
def _mark_route(t: Tables, start: int, end: int, distance: float) -> None:
    agent = t.agent[0]
    agent.barren = 0
    if not _on_route(t, end):
        allowed = DETOUR * (distance + 2)
        agent.route, agent.route_until = agent.searches, agent.steps + int(allowed)
        # A long journey may be cut short by a time-out, and then begins again.
        agent.patience = max(agent.patience, min(allowed, DETOUR * (agent.tried + 2)))
    while end != start:
        outcome = t.outcomes[t.states[end].came_by]
        end = as_int(outcome.state)
        t.states[end].route, t.states[end].onward = agent.route, outcome.action
