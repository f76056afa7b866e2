"""Many copies of a task as one Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from epuck_rl.envs.base import METADATA, TaskEnvironment
from epuck_rl.envs.copies import BEGIN
from epuck_rl.errors import InputError


class RobotVectorEnv(TaskEnvironment, VectorEnv):
    """A copy whose episode has ended ignores its next action, and begins a new episode."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, **settings: Any) -> None:
        super().__init__(num_envs, settings)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options:
            raise InputError(f"reset takes no options, and always resets every copy: {[*options]}")
        super().reset(seed=seed)
        self.begin(seed, self.np_random)
        return self._observe()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Any]:
        copies, actions = self.copies, np.asarray(actions)
        if not self._begun:
            raise ResetNeeded("no episode is under way; call reset()")
        whole = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        if not (whole and actions.min() >= 0 and actions.max() < len(self.task.actions)):
            raise InvalidAction(f"expected {self.num_envs} actions in {self.single_action_space}")
        copies.step(np.where(copies.terminated | copies.truncated, BEGIN, actions.astype(np.int64)))
        observations, info = self._observe()
        ending = copies.terminated.copy(), copies.truncated.copy()
        return observations, copies.rewards.copy(), *ending, info

    def render(self) -> Any:
        return tuple(map(self.frame, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self.copies.close()

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        states = self.copies.states
        info = {
            "state": states.copy(),
            "action_mask": self._masks.take(states, 0),
        }
        info |= {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return (self.copies.sensors if self.sensing else states).copy(), info
