"""Robots that Gazebo's physics moves. Their sensors are computed from Gazebo's true poses."""

import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.errors import RunError
from epuck_rl.simulators.base import (
    COLLISIONS,
    COMMAND,
    ERRORS,
    POSE,
    TOUCHING,
    Simulator,
    SimulatorSettings,
)
from epuck_rl.simulators.embedded import count_wheels, wheel_speeds
from epuck_rl.simulators.gazebo.process import GazeboProcess
from epuck_rl.simulators.gazebo.world import RESTING_Z, write_sdf
from epuck_rl.simulators.scenery import sensor_height
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene, naming
from epuck_rl.world.walls import Walls, clearance, file_walls

CONTACT = 0.005  # the gap, in robot radii, below which two things touch
FALLEN = 0.5  # radians of roll or pitch


class GazeboSimulator(Simulator):
    def __init__(
        self,
        scene: Scene,
        poses: Sequence[Pose],
        settings: SimulatorSettings,
        seed: int,
        world: Path | None = None,
        gui: bool = False,
    ) -> None:
        """`world` is an SDF file to run in place of the one that the scene gives."""
        super().__init__(scene, poses, settings, seed)
        self.walls = scene.place.walls
        scratch = tempfile.TemporaryDirectory(prefix="epuck_rl_gazebo_")
        path = world or write_sdf(scene, poses, Path(scratch.name))
        self.gazebo = GazeboProcess(path, len(poses), scene.robot.period, gui, Path(scratch.name))
        self._release = weakref.finalize(self, _release, self.gazebo, scratch)
        try:
            found = self.gazebo.receive()
            if world:
                with naming(str(world)):
                    self._adopt(found)
            self.gazebo.receive()
        except BaseException:
            self.close()
            raise
        self._speeds = np.zeros((len(poses), 2))
        # Where Gazebo has things. Whatever differs from this at a step has been moved by hand.
        self._poses, self._lamps = np.full_like(self.poses, np.nan), self.lamps.copy()
        self._lamp_models = found["models"]

    def step(self, ticks: int = 1) -> None:
        robot = self.scene.robot
        for _ in range(ticks):
            _turn_wheels(self.table, self._speeds, robot.axle, robot.max_speed, robot.period)
            self.gazebo.send([(self._speeds.ravel() / robot.wheel_radius).tolist(), self._moves()])
            truth = np.array(self.gazebo.receive())
            if not _follow(self.table, truth, self.walls, robot.radius):
                raise RunError("a robot has fallen over in Gazebo; check what it drove into")
            self._poses[:] = self.poses
            self.sense(self.poses, self.readings)
            self.ticks += 1

    def close(self) -> None:
        self._release()

    def _moves(self) -> dict[str, list[float]]:
        moves = {}
        for number in (self.poses != self._poses).any(1).nonzero()[0]:
            x, y, heading = self.poses[number]
            moves[f"robot_{number}"] = [x, y, RESTING_Z, heading]
        for number in (self.lamps != self._lamps).any(1).nonzero()[0]:
            x, y, height, _ = self._lamps[number] = self.lamps[number]
            if f"lamp_{number}" in self._lamp_models:
                moves[f"lamp_{number}"] = [x, y, height + sensor_height(self.scene), 0.0]
        return moves

    def _adopt(self, found: dict[str, Any]) -> None:
        """Let the sensors see the walls and lamps of the file, and not those of the task."""
        from epuck_rl.simulators.gazebo.obstacles import outlines

        height = sensor_height(self.scene)
        self.walls = file_walls(outlines(found["shapes"], height), self.scene.place.walls.size)
        for number, lamp in enumerate(self.lamps):
            if at := found["models"].get(f"lamp_{number}"):
                lamp[:3] = at[0], at[1], at[2] - height
            else:
                lamp[3] = 0


def _release(gazebo: GazeboProcess, scratch: tempfile.TemporaryDirectory) -> None:
    gazebo.close()
    scratch.cleanup()


@njit(cache=True, error_model="numpy")
def _turn_wheels(
    table: np.ndarray, speeds: np.ndarray, axle: float, max_speed: float, period: float
) -> None:
    """Count the wheels' turns, and fill `speeds` with what this robot's flaws make of them.

    The flaws are put into the speeds and not into the model, so that one world serves every seed.
    """
    for robot in range(len(table)):
        speed, turn = table[robot, COMMAND], table[robot, COMMAND + 1]
        left, right = wheel_speeds(speed, turn, axle, max_speed)
        count_wheels(table, robot, left, right, axle, period)
        left *= 1 + table[robot, ERRORS] / 2
        right *= 1 - table[robot, ERRORS] / 2
        apart = (right - left) / 2 / (1 + table[robot, ERRORS + 1])
        speeds[robot, 0], speeds[robot, 1] = (left + right) / 2 - apart, (left + right) / 2 + apart


@njit(cache=True, error_model="numpy")
def _follow(table: np.ndarray, truth: np.ndarray, walls: Walls, radius: float) -> bool:
    """Take over Gazebo's poses and count new contacts. False if a robot is not on its wheels."""
    for robot in range(len(table)):
        x, y = truth[robot, 0], truth[robot, 1]
        if not abs(truth[robot, 3]) + abs(truth[robot, 4]) < FALLEN:
            return False
        table[robot, POSE], table[robot, POSE + 1] = x, y
        # As in the embedded simulator, a heading keeps counting past a full turn.
        turn = truth[robot, 5] - table[robot, POSE + 2]
        table[robot, POSE + 2] += (turn + np.pi) % (2 * np.pi) - np.pi
        gap = clearance(walls, x, y, 2 * radius) - radius
        for other in range(len(table)):
            if other != robot:
                gap = min(gap, np.hypot(truth[other, 0] - x, truth[other, 1] - y) - 2 * radius)
        # A robot that pushes on something rattles, so one contact lasts until it is well clear.
        touching = gap < CONTACT * radius * (10 if table[robot, TOUCHING] else 1)
        table[robot, COLLISIONS] += touching and not table[robot, TOUCHING]
        table[robot, TOUCHING] = touching
    return True
