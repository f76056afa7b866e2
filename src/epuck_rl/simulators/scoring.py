"""Scoring a run against the ground truth, which nothing on board ever sees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from epuck_rl.robot.states import StateReader
from epuck_rl.simulators.base import Simulator


class Scorer:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.reader = simulator, StateReader(simulator.scene)
        self.state_errors = 0
        self._readings = np.zeros_like(simulator.readings[:1])

    def check(self, state: int, true_pose: Sequence[float]) -> None:
        """Count an error if the true pose and noiseless sensors would have changed this state."""
        if self.reader.senses:
            self.simulator.sense(np.array([true_pose]), self._readings, noisy=False)
        rays = self.simulator.ranges.shape[1]
        self.reader.assume(state, true_pose)
        self.reader.update(true_pose, self._readings[0, :rays], self._readings[0, rays:])
        self.state_errors += self.reader.state != state

    def state_dict(self) -> dict[str, Any]:
        collisions = int(self.simulator.collisions.sum())
        return {"state_errors": [self.state_errors], "collisions": [collisions]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        (self.state_errors,) = saved["state_errors"]
