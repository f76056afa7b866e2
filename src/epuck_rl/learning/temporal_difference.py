"""Q-learning and SARSA (Sutton and Barto, Reinforcement Learning, 2nd edition, chapter 6)."""

from pydantic import Field

from epuck_rl.learning.compiled import helper, kernel
from epuck_rl.learning.episodes import Session, World, play_episodes
from epuck_rl.learning.exploration import EXPLORATION, ExplorationSettings, choose
from epuck_rl.learning.tables import (
    COMMON,
    Layout,
    Tables,
    best_q,
    count_outcome,
    find_outcome,
    target,
)
from epuck_rl.learning.tabular import Kernels, TabularLearner
from epuck_rl.settings import Settings

TD = COMMON.extended(EXPLORATION, Layout([("alpha", "f8"), ("alpha_visits", "f8")], [], []))


class StepSettings(Settings):
    alpha: float = Field(0.1, gt=0, le=1)
    """The step size."""
    alpha_visits: float = Field(0, ge=0)
    """With K here, the step size on visit n is alpha K / (K + n - 1). 0 keeps it constant."""


class TdSettings(ExplorationSettings, StepSettings):
    pass


@helper
def step_size(t: Tables, visits: int) -> float:
    agent = t.agent[0]
    if agent.alpha_visits == 0:
        return agent.alpha
    return agent.alpha * agent.alpha_visits / (agent.alpha_visits + visits - 1)


@helper
def move_q(t: Tables, state: int, action: int, towards: float) -> None:
    """Q(s, a) <- Q(s, a) + alpha (target - Q(s, a))"""
    pair = t.pairs[state, action]
    pair.q += step_size(t, pair.count) * (towards - pair.q)
    t.states[state].value = best_q(t, state)


@kernel
def act(t: Tables, state: int) -> int:
    return choose(t, state)


@kernel
def _q_learn(
    t: Tables, state: int, action: int, reward: float, next_state: int, terminated: bool
) -> None:
    count_outcome(t, find_outcome(t, state, action, next_state, terminated), reward)
    move_q(t, state, action, target(t, reward, next_state, terminated))


@kernel
def _q_play(t: Tables, world: World, session: Session) -> None:
    play_episodes(act, _q_learn, t, world, session)


class QLearning(TabularLearner):
    """Moves Q(s, a) towards r + gamma max Q(s', a')."""

    Settings = TdSettings
    kernels = Kernels(TD, act, _q_learn, _q_play)
