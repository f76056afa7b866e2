"""What every learner is."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from epuck_rl import settings as declared


class Learner(ABC):
    """Chooses actions, and learns from what follows. Only the abstract methods are required."""

    Settings: ClassVar[type[declared.Settings]] = declared.Settings
    """What `--set` may change."""
    reads_sensors: ClassVar[bool] = False
    """Whether a state is a vector of `states` floats, and not a number below `states`."""

    def __init__(
        self,
        states: int,
        actions: int,
        discount: float,
        seed: int,
        legal: np.ndarray | None,
        settings: Any,
    ) -> None:
        self.states, self.actions, self.discount, self.seed = states, actions, discount, seed
        self.legal = np.ones((states, actions), bool) if legal is None else legal
        self.settings = settings

    @abstractmethod
    def act(self, state: Any) -> int:
        """The action to take now, which may be an exploring one."""

    @abstractmethod
    def learn(
        self, state: Any, action: int, reward: float, next_state: Any, terminated: bool
    ) -> None:
        """Take in one step. After a time-out, `terminated` is false."""

    @abstractmethod
    def greedy(self, state: Any) -> int:
        """The action that it believes best. Asking changes nothing."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """All that a resumed run needs, as numbers, text, arrays, lists and dictionaries."""

    @abstractmethod
    def load_state_dict(self, tree: dict[str, Any]) -> None:
        """Go on from what `state_dict` returned."""

    def end_episode(self) -> None:  # noqa: B027
        """Called after every episode, however it ended."""

    def rehearse(self, real_time: bool = False) -> None:  # noqa: B027
        """Called while the robot carries out an action. It must not change what is learned."""

    def configure(self, **changes: Any) -> None:
        """Change settings in the middle of a run."""
        self.settings = self.settings.changed(**changes)

    def policy(self) -> np.ndarray:
        """The greedy action of each state; 0 where no action is legal."""
        acting = self.legal.any(axis=1)
        return np.array([self.greedy(s) if acting[s] else 0 for s in range(self.states)])

    def action_values(self) -> np.ndarray:
        """Its table of Q(state, action); NaN where it has none."""
        return np.full((self.states, self.actions), np.nan)

    def values(self) -> np.ndarray:
        """Its estimate of each state's value; NaN if it keeps none."""
        best = np.where(self.legal, self.action_values(), -np.inf).max(axis=1)
        return np.where(self.legal.any(axis=1), best, 0.0)

    def beliefs(self) -> dict[str, float]:
        """Of the last step, in bits: `surprisal`, `transition_entropy` and `policy_entropy`."""
        return {}

    def predict(self, state: int, steps: int) -> np.ndarray:
        """The chance of each state after `steps` greedy actions; NaN if it keeps no model."""
        return np.full(self.states, np.nan)
