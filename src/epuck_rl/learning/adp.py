"""Adaptive dynamic programming (Russell and Norvig, 3rd edition, sections 21.2.2 and 21.3.1).

These learners count what each action leads to, and solve that model again after every step.
"""

from typing import Any

from pydantic import Field

from epuck_rl.learning.compiled import kernel
from epuck_rl.learning.episodes import Session, World, play_episodes
from epuck_rl.learning.exploration import ExplorationSettings, Rule, act
from epuck_rl.learning.passive import PassiveLearner, PassiveSettings
from epuck_rl.learning.planning import note_step, plan
from epuck_rl.learning.tables import Tables, count_outcome, find_outcome
from epuck_rl.learning.tabular import Kernels, TabularLearner
from epuck_rl.settings import Settings, Word

PRECISION = 1e-7


class PlanningSettings(Settings):
    backups: int = Field(10_000, ge=0, le=10**8)
    """The most states that value iteration updates after one step; the rest wait for the next."""


class AdpSettings(ExplorationSettings, PlanningSettings):
    exploration: Word[Rule] = "greedy"
    """As for q_learning."""


@kernel
def _learn(
    t: Tables, state: int, action: int, reward: float, next_state: int, terminated: bool
) -> None:
    count_outcome(t, find_outcome(t, state, action, next_state, terminated), reward)
    note_step(t, state, reward)
    plan(t, t.agent[0].backups, PRECISION)


@kernel
def _play(t: Tables, world: World, session: Session) -> None:
    play_episodes(act, _learn, t, world, session)


class Adp(TabularLearner):
    """Does what is best in its model, and so may never find out that the model is wrong."""

    Settings = AdpSettings
    kernels = Kernels(act, _learn, _play)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.settings.exploration == "optimistic":
            self.tables.states["value"] = self.settings.r_plus * self.acting


class ExploringAdp(Adp):
    """Plans with f(u, n) = R+ if n < Ne, else u, so that distant untried actions draw it too."""

    class Settings(AdpSettings):
        exploration: Word[Rule] = "optimistic"
        """As for q_learning."""


class ValueIteration(Adp):
    """Value iteration on the model that it learns, with ever fewer random actions."""

    class Settings(AdpSettings):
        exploration: Word[Rule] = "glie"
        """As for q_learning."""


class PassiveAdp(PassiveLearner):
    """Evaluates a fixed policy on the model that it learns."""

    class Settings(PassiveSettings, PlanningSettings):
        pass

    kernels = Adp.kernels
