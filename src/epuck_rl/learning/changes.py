"""How the default learner tells a change in the world from bad luck.

No test here needs the size of the rewards, and each grows stricter with time, so that a world which
is noisy but steady raises few alarms however long the run.
"""

from epuck_rl.learning.compiled import as_int, helper
from epuck_rl.learning.tables import NONE, Tables

STEADY_TRIES = 4
"""A reward that was the same this often, in a world without noise, is expected to stay so."""
EARLY_TRIES = 6
DRIFT_RATE = 1 / 8
DRIFT_ALARM = 0.45
"""The share of a reward's largest deviation ever that its recent mean deviation may reach."""
FALSE_ALARMS = 1e-3
"""A run of misses is a change if its chance is below this, divided by the number of tries."""
SERIOUS_LOSS = 0.1


@helper
def examine(t: Tables, row: int, reward: float) -> None:
    """Before an outcome is counted: if it shows a change, forget what its action used to do."""
    agent, outcome = t.agent[0], t.outcomes[row]
    pair = t.pairs[outcome.state, outcome.action]
    deviation = reward - outcome.reward if outcome.count else 0.0
    if pair.count == 0:
        agent.tried += 1
        changed = True
    elif is_doubted(t, pair.tried_at) and (outcome.count == 0 or abs(deviation) > pair.deviation):
        changed = True  # part of the change that is already known
    else:
        changed = _moves_elsewhere(t, row) or _pays_otherwise(t, row, deviation)
        if changed:
            _doubt_everything(t)
    if changed:
        _forget(t, row)
    pair.tried_at = agent.steps


@helper
def is_doubted(t: Tables, tried_at: int) -> bool:
    return tried_at < t.agent[0].changed_at


@helper
def should_recheck(t: Tables) -> bool:
    """Doubted actions are tried at once while the change costs much, and otherwise later."""
    agent = t.agent[0]
    loss = agent.value_before - t.states[agent.start_before].value
    hurt = loss > SERIOUS_LOSS * abs(agent.value_before)
    return agent.changed_at > 0 and (hurt or agent.steps >= agent.recheck_at)


@helper
def miss_rate(t: Tables) -> float:
    """How often an action does not lead where it usually does.

    Only early tries count, or one reliable favourite would vouch for all other actions.
    """
    return (t.agent[0].early_misses + 0.5) / (t.agent[0].early_repeats + 1)


@helper
def _moves_elsewhere(t: Tables, row: int) -> bool:
    """Whether the usual outcome has now stayed away for longer than chance explains."""
    agent, outcome = t.agent[0], t.outcomes[row]
    pair = t.pairs[outcome.state, outcome.action]
    agent.repeats += 1
    if pair.count <= EARLY_TRIES:
        agent.early_repeats += 1
        agent.early_misses += row != pair.usual
    if row == pair.usual:
        pair.misses = 0
        return False
    agent.misses += 1
    pair.misses += 1
    usual = t.outcomes[pair.usual].count
    before = pair.count + 1 - pair.misses
    chance = max(miss_rate(t), 1 - usual / (before + 1) if usual < before else 0.0)
    if pair.misses > 1 and chance**pair.misses < FALSE_ALARMS / agent.repeats:
        agent.misses -= pair.misses
        return True
    if outcome.count > usual + 1:
        pair.usual, pair.misses = row, 0
    return False


@helper
def _pays_otherwise(t: Tables, row: int, deviation: float) -> bool:
    """Whether a steady reward has changed, or a noisy one keeps falling on one side of its mean."""
    agent, outcome = t.agent[0], t.outcomes[row]
    pair = t.pairs[outcome.state, outcome.action]
    if deviation != 0 and not agent.noisy and outcome.count >= STEADY_TRIES:
        return True
    agent.noisy |= deviation != 0
    pair.deviation = max(pair.deviation, abs(deviation))
    pair.drift += DRIFT_RATE * (deviation - pair.drift)
    return abs(pair.drift) > DRIFT_ALARM * pair.deviation


@helper
def _doubt_everything(t: Tables) -> None:
    agent = t.agent[0]
    agent.recheck_at = agent.steps + (agent.steps - agent.changed_at) // 4
    agent.changed_at, agent.rechecking = agent.steps, False
    agent.start_before, agent.value_before = agent.start, t.states[agent.start].value


@helper
def _forget(t: Tables, row: int) -> None:
    """Start the record of this outcome's action afresh."""
    pair = t.pairs[t.outcomes[row].state, t.outcomes[row].action]
    pair.count, pair.usual, pair.misses, pair.drift, pair.deviation = 0, row, 0, 0.0, 0.0
    row = as_int(pair.way_out)
    while row != NONE:
        t.outcomes[row].count, t.outcomes[row].reward = 0, 0.0
        row = as_int(t.outcomes[row].next_out)
