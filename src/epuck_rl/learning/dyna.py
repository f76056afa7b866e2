"""Dyna-Q and prioritised sweeping (Sutton and Barto, sections 8.2 and 8.4).

The book's model keeps the last outcome of each action. This one keeps them all, which is the same
where nothing is left to chance and stays right where something is.
"""

from pydantic import Field

from epuck_rl.learning import heap
from epuck_rl.learning.compiled import as_int, helper, kernel
from epuck_rl.learning.episodes import Session, World, play_episodes
from epuck_rl.learning.exploration import act
from epuck_rl.learning.tables import (
    NONE,
    Tables,
    count_outcome,
    expected_target,
    find_outcome,
    target,
)
from epuck_rl.learning.tabular import Kernels, TabularLearner
from epuck_rl.learning.temporal_difference import TdSettings, move_q
from epuck_rl.randomness import below

DYNA_Q, SWEEPING = range(2)


class DynaSettings(TdSettings):
    plans: int = Field(50, ge=0, le=1_000_000)
    """Updates from the model after each real step."""


class SweepingSettings(DynaSettings):
    threshold: float = Field(1e-4, ge=0)
    """Theta: the least error that earns a pair a place in the queue."""


@helper
def _replay(t: Tables) -> None:
    """Learn from a random visited state and a random action that has been taken there."""
    agent, actions = t.agent[0], t.pairs.shape[1]
    state = as_int(t.heap[below(t.stream, agent.heaped)].item)
    action = below(t.stream, actions)
    while t.pairs[state, action].count == 0:
        action = below(t.stream, actions)
    pair = t.pairs[state, action]
    outcome, left = t.outcomes[pair.way_out], below(t.stream, pair.count)
    while left >= outcome.count:
        left -= outcome.count
        outcome = t.outcomes[outcome.next_out]
    move_q(t, state, action, target(t, outcome.reward, outcome.next_state, outcome.terminated))


@helper
def _prioritise(t: Tables, state: int, action: int) -> None:
    error = abs(expected_target(t, state, action) - t.pairs[state, action].q)
    if error > t.agent[0].threshold:
        heap.push(t, state * t.pairs.shape[1] + action, -error)


@helper
def _sweep(t: Tables) -> None:
    """Update the pair with the largest error, and queue those that lead to its state."""
    state, action = divmod(heap.pop(t), t.pairs.shape[1])
    move_q(t, state, action, expected_target(t, state, action))
    row = t.states[state].way_in
    while row != NONE:
        _prioritise(t, as_int(t.outcomes[row].state), as_int(t.outcomes[row].action))
        row = t.outcomes[row].next_in


@kernel
def _learn(
    t: Tables, state: int, action: int, reward: float, next_state: int, terminated: bool
) -> None:
    agent, towards = t.agent[0], target(t, reward, next_state, terminated)
    count_outcome(t, find_outcome(t, state, action, next_state, terminated), reward)
    agent.td_error = towards - t.pairs[state, action].q
    if agent.method == SWEEPING:
        _prioritise(t, state, action)
        for _ in range(agent.plans):
            if agent.heaped == 0:
                break
            _sweep(t)
        return
    move_q(t, state, action, towards)
    if not t.states[state].visited:  # Dyna-Q's heap is only a list of the visited states
        t.states[state].visited, t.heap[agent.heaped].item = True, state
        agent.heaped += 1
    for _ in range(agent.plans):
        _replay(t)


@kernel
def _play(t: Tables, world: World, session: Session) -> None:
    play_episodes(act, _learn, t, world, session)


class DynaQ(TabularLearner):
    """Q-learning that also learns from steps drawn at random from its model."""

    Settings = DynaSettings
    kernels, method = Kernels(act, _learn, _play), DYNA_Q

    def _heap_size(self) -> int:
        return self.states


class PrioritisedSweeping(DynaQ):
    """Plans backwards from where the values changed most."""

    Settings = SweepingSettings
    method = SWEEPING

    def _heap_size(self) -> int:
        return self.states * self.actions
