"""Robots that Gazebo's physics moves. Their sensors are computed from Gazebo's true poses."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.simulators.base import COMMAND, ERRORS
from epuck_rl.simulators.embedded import count_wheels, wheel_speeds
from epuck_rl.simulators.external import ExternalSimulator, Moves
from epuck_rl.simulators.gazebo.process import running
from epuck_rl.simulators.gazebo.world import RESTING_Z, write_sdf
from epuck_rl.simulators.scenery import sensor_height
from epuck_rl.world.scene import naming
from epuck_rl.world.walls import file_walls


class GazeboSimulator(ExternalSimulator):
    resting_z = RESTING_Z

    def _start(self, held: ExitStack, scratch: Path, world: Path | None, gui: bool) -> None:
        path = world or write_sdf(self.scene, self.poses.tolist(), scratch)
        self.line = held.enter_context(running(self.scene, path, len(self.poses), gui, scratch))
        if world:
            with naming(str(world)):
                self._adopt(self.line.receive())
        else:
            self.line.receive()
        self.line.receive()

    def _tick(self, moves: Moves) -> None:
        robot = self.scene.robot
        speeds = _turn_wheels(self.table, robot.axle, robot.max_speed, robot.period)
        self.line.send([(speeds.ravel() / robot.wheel_radius).tolist(), moves])
        self._follow(np.array(self.line.receive()))
        self.sense(self.poses, self.readings)

    def _adopt(self, found: dict[str, Any]) -> None:
        """Let the sensors see the walls and lamps of the file, and not those of the task."""
        from epuck_rl.simulators.gazebo.obstacles import outlines

        height = sensor_height(self.scene)
        self.walls = file_walls(outlines(found["shapes"], height), self.walls.size)
        for number, lamp in enumerate(self.lamps):
            if at := found["models"].get(f"lamp_{number}"):
                lamp[:3] = at[0], at[1], at[2] - height
            else:
                lamp[3] = 0


@njit(cache=True, error_model="numpy")
def _turn_wheels(table: np.ndarray, axle: float, max_speed: float, period: float) -> np.ndarray:
    """Count the wheels' turns, and return the rim speeds that each robot's flaws make of them.

    The flaws are put into the speeds and not into the model, so that one world serves every seed.
    """
    speeds = np.empty((len(table), 2))
    for robot in range(len(table)):
        speed, turn = table[robot, COMMAND], table[robot, COMMAND + 1]
        left, right = wheel_speeds(speed, turn, axle, max_speed)
        count_wheels(table, robot, left, right, axle, period)
        left *= 1 + table[robot, ERRORS] / 2
        right *= 1 - table[robot, ERRORS] / 2
        apart = (right - left) / 2 / (1 + table[robot, ERRORS + 1])
        speeds[robot, 0], speeds[robot, 1] = (left + right) / 2 - apart, (left + right) / 2 + apart
    return speeds
