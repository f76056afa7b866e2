"""Drawing episodes from an MDP, with a compiled learner in the loop."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.learning.compiled import as_int, helper, inlined, kernel
from epuck_rl.learning.mdp import Mdp
from epuck_rl.learning.tables import Tables
from epuck_rl.randomness import normal, uniform

EPISODE = np.dtype(
    [
        ("reward", "f8"),
        ("length", "i8"),
        ("policy_entropy", "f8"),  # summed over the steps, like the surprisal
        ("surprisal", "f8"),
        ("error", "f8"),
        ("terminated", "?"),
    ],
    align=True,
)
CURSOR = np.dtype([("episodes", "i8"), ("steps", "i8"), ("state", "i8")], align=True)
STATES_PER_STEP = 64


class World(NamedTuple):
    """An MDP in the form that is quick to draw from."""

    first: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    reward_noise: np.ndarray
    terminal: np.ndarray
    starts: np.ndarray
    start_below: np.ndarray
    """The chance of starting in `starts[i]` or an earlier one."""
    actions: int

    @classmethod
    def of(cls, mdp: Mdp) -> "World":
        starts = np.flatnonzero(mdp.start)
        outcomes = *mdp.dynamics[:3], mdp.outcome_reward, mdp.reward_noise
        return cls(*outcomes, mdp.terminal, starts, mdp.start[starts].cumsum(), mdp.actions)


class Session(NamedTuple):
    """Where a run stands, where it is written down, and where to stop."""

    cursor: Any
    """Its `state` is -1 between episodes."""
    log: Any
    visits: np.ndarray
    true_values: np.ndarray
    """NaN for a state that does not count towards the error."""
    stream: np.ndarray
    max_steps: int
    until_episode: int
    until_step: int


@kernel
def draw_start(starts: np.ndarray, start_below: np.ndarray, stream: np.ndarray) -> int:
    chance, low, high = uniform(stream), 0, len(starts) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if chance < start_below[middle] else (middle + 1, high)
    return starts[low]


@kernel
def draw_step(world: World, stream: np.ndarray, state: int, action: int) -> tuple[float, int]:
    """The reward and the next state."""
    pair = state * world.actions + action
    outcome, last = as_int(world.first[pair]), as_int(world.first[pair + 1]) - 1
    if outcome < last:
        left = uniform(stream) - world.probability[outcome]
        while left >= 0 and outcome < last:
            outcome += 1
            left -= world.probability[outcome]
    reward = world.reward[outcome]
    if len(world.reward_noise) and world.reward_noise[outcome] != 0:
        reward += world.reward_noise[outcome] * normal(stream)
    return reward, as_int(world.next_state[outcome])


@inlined
def error_is_due(states: int, episode: int, length: int) -> bool:
    """The error takes a pass over all states, so short episodes in a large world skip some."""
    return episode < 100 or episode % (1 + states // (STATES_PER_STEP * length)) == 0


@inlined
def play_episodes(
    act: Callable, learn: Callable, t: Tables, world: World, session: Session
) -> None:
    """Act and learn until the session's limits, or until the model needs more room."""
    agent, cursor = t.agent[0], session.cursor[0]
    while (
        cursor.episodes < session.until_episode
        and cursor.steps < session.until_step
        and agent.outcomes + 1 < len(t.outcomes)
    ):
        if cursor.state < 0:
            cursor.state = draw_start(world.starts, world.start_below, session.stream)
        state = cursor.state
        action = act(t, state)
        reward, next_state = draw_step(world, session.stream, state, action)
        terminated = world.terminal[next_state]
        learn(t, state, action, reward, next_state, terminated)

        episode = session.log[cursor.episodes]
        episode.reward += reward
        episode.length += 1
        episode.policy_entropy += agent.policy_entropy
        episode.surprisal -= math.log2(agent.chance_of_step)
        session.visits[state] += 1
        cursor.steps += 1
        cursor.state = next_state
        if terminated or episode.length >= session.max_steps:
            due = error_is_due(len(t.states), cursor.episodes, episode.length)
            episode.error = _rms_error(t.states, session.true_values) if due else math.nan
            episode.terminated = terminated
            cursor.episodes += 1
            cursor.state = agent.position = -1


@helper
def _rms_error(states: Any, true_values: np.ndarray) -> float:
    total, counted = 0.0, 0
    for state in range(len(states)):
        if not math.isnan(true_values[state]):
            total += (states[state].value - true_values[state]) ** 2
            counted += 1
    return math.sqrt(total / counted)
