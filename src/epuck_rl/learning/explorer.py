"""The default learner: it tries what it is unsure of, and otherwise does what its model advises.

`curiosity` says what it is unsure of, `changes` when the world has surprised it, and `planning`
keeps the values up to date. Exploring is a search for the nearest open question and not a bonus on
the reward, so it needs no idea of how large a reward can be.
"""

import math

from epuck_rl.learning.changes import examine, miss_rate
from epuck_rl.learning.compiled import helper, kernel
from epuck_rl.learning.curiosity import arrive, is_owed, review_debts, way_onward
from epuck_rl.learning.episodes import Session, World, play_episodes
from epuck_rl.learning.exploration import draw_action
from epuck_rl.learning.planning import hopeless_value, note_step, plan
from epuck_rl.learning.tables import NONE, Tables, chance_of, count_outcome, find_outcome, target
from epuck_rl.learning.tabular import Kernels, TabularLearner

# Backups after one step. The most take about a millisecond.
WHILE_EXPLORING, WHILE_LUCK_MATTERS, AT_MOST = 32, 256, 10_000
EXACT, CLOSE = 1e-14, 1e-7
LUCKY_TRIES = 2.5


@kernel
def _act(t: Tables, state: int) -> int:
    agent, actions, owed = t.agent[0], t.pairs.shape[1], 0
    for action in range(actions):
        t.pairs[state, action].chance = is_owed(t, state, action)
        owed += is_owed(t, state, action)
    if owed:
        for action in range(actions):
            t.pairs[state, action].chance /= owed
        arrive(t)
        return draw_action(t, state)
    agent.policy_entropy = 0.0
    action = way_onward(t, state)
    return action if action >= 0 else _best_action(t, state)


@helper
def _best_action(t: Tables, state: int) -> int:
    """The best, if each action is given a few imagined tries with the best luck ever seen here.

    Of equals, the least tried: with nothing to gain, it goes on looking.
    """
    luck, visits = -math.inf, 0
    for action in range(t.pairs.shape[1]):
        visits += t.pairs[state, action].count
        row = t.pairs[state, action].way_out
        while row != NONE:
            seen = t.outcomes[row]
            if seen.count > 0:
                luck = max(luck, target(t, seen.reward, seen.next_state, seen.terminated))
            row = seen.next_out
    imagined = LUCKY_TRIES * miss_rate(t) * math.log(visits)
    best, best_q, fewest = 0, -math.inf, 0
    for action in range(t.pairs.shape[1]):
        pair = t.pairs[state, action]
        if pair.legal:
            q = pair.q + (luck - pair.q) * imagined / (imagined + pair.count)
            if q > best_q or (q == best_q and pair.count < fewest):
                best, best_q, fewest = action, q, pair.count
    return best


@kernel
def _learn(
    t: Tables, state: int, action: int, reward: float, next_state: int, terminated: bool
) -> None:
    agent = t.agent[0]
    exploring = agent.travelled > 0 or is_owed(t, state, action)
    if agent.position < 0:
        agent.start = state
    if agent.discount == 1 and reward >= 0 and not terminated:
        # Where dawdling is free, every action that loses nothing ties. Sooner must be better.
        agent.discount = 1 - 1 / max(1000, 2 * len(t.states))
    agent.rewards_differ |= agent.steps > 0 and reward != agent.last_reward
    agent.has_ended |= terminated
    agent.last_reward, agent.worst_reward = reward, min(agent.worst_reward, reward)
    _first_guess(t, state, hopeless_value(t))
    if agent.discount == 1 and not agent.has_ended:
        _first_guess(t, next_state, hopeless_value(t))
    elif not terminated:
        _first_guess(t, next_state, min(reward, 0.0) + agent.discount * t.states[state].value)

    row = find_outcome(t, state, action, next_state, terminated)
    chance = chance_of(t, row)
    examine(t, row, reward)
    count_outcome(t, row, reward)
    agent.chance_of_step = chance  # by the model that was surprised, not the one that forgot
    note_step(t, state, reward)
    if terminated or not (exploring or agent.misses or agent.noisy):
        backups = AT_MOST
    else:
        backups = WHILE_EXPLORING if exploring else WHILE_LUCK_MATTERS
    plan(t, backups, CLOSE if agent.misses else EXACT)
    review_debts(t)


@helper
def _first_guess(t: Tables, state: int, value: float) -> None:
    """A new state starts low, as if it had to go back: planning raises values far faster than it
    lowers them."""
    here = t.states[state]
    if not here.visited:
        here.visited, here.value, here.announced = True, value, value
        for action in range(t.pairs.shape[1]):
            t.pairs[state, action].q = value


@kernel
def _play(t: Tables, world: World, session: Session) -> None:
    play_episodes(_act, _learn, t, world, session)


class Explorer(TabularLearner):
    """Needs no tuning: explores what it is unsure of, plans, and looks again after a surprise."""

    kernels = Kernels(_act, _learn, _play)

    def _heap_size(self) -> int:
        return self.states
