"""A task as a Gymnasium environment."""

import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import InvalidAction, ResetNeeded

from epuck_rl.envs.base import METADATA, TaskEnvironment


class RobotEnv(TaskEnvironment, gymnasium.Env):
    metadata = METADATA

    def __init__(self, **settings: Any) -> None:
        super().__init__(1, settings)
        self.observation_space, self.action_space = self.spaces()
        self._actions = np.zeros(1, np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if self.spec and not self.copies.repeatable:
            self.spec.nondeterministic = True
        self.begin(seed, self.np_random)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        copies = self.copies
        if not self._begun or copies.terminated[0]:
            raise ResetNeeded("no episode is under way; call reset()")
        if not 0 <= operator.index(action) < len(self.task.actions):
            raise InvalidAction(f"action {action} is not in {self.action_space}")
        self._actions[0] = action
        copies.step(self._actions)
        observation, info = self._observe()
        ending = copies.terminated.item(), copies.truncated.item()
        return observation, copies.rewards.item(), *ending, info

    def render(self) -> Any:
        return self.frame(0) if self.render_mode else None

    def close(self) -> None:
        self.copies.close()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        state = self.copies.states.item()
        info = {"state": state, "action_mask": self._masks[state].copy()}
        return self.copies.sensors[0].copy() if self.sensing else state, info
