"""What Gazebo and Webots have in common: physics in another process, held in lock-step."""

import json
import re
import socket
import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.errors import InputError, RunError
from epuck_rl.simulators.base import COLLISIONS, POSE, TOUCHING, Simulator, SimulatorSettings
from epuck_rl.simulators.scenery import sensor_height
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene
from epuck_rl.world.walls import Walls, clearance

PATIENCE = 120.0  # seconds for one answer
CONTACT = 0.005  # the gap, in robot radii, below which two things touch
FALLEN = 0.5  # radians of roll and pitch

Moves = dict[str, list[float]]


class Line:
    """Lines of JSON to and from a simulator's process."""

    def __init__(
        self, connection: socket.socket, name: str, log: Path, may_pause: bool = False
    ) -> None:
        connection.settimeout(None if may_pause else PATIENCE)
        self.connection, self.answers = connection, connection.makefile("rb")
        self.name, self.log = name, log

    def send(self, message: Any) -> None:
        try:
            self.connection.sendall(json.dumps(message).encode() + b"\n")
        except ConnectionError:
            raise failure(f"{self.name} stopped", self.log) from None

    def receive(self) -> Any:
        try:
            message = json.loads(self.answers.readline())
        except TimeoutError:
            raise failure(f"{self.name} gave no answer in {PATIENCE:g} s", self.log) from None
        except (ConnectionError, json.JSONDecodeError):
            raise failure(f"{self.name} stopped", self.log) from None
        if isinstance(message, dict) and "problem" in message:
            raise InputError(f"{self.name}: {message['problem']}")
        return message

    def close(self) -> None:
        self.answers.close()
        self.connection.close()


def failure(what: str, log: Path) -> RunError:
    """An error that ends with the last words of the simulator's log."""
    text = log.read_text(errors="replace") if log.exists() else ""
    lines = re.sub(r"\x1b\[[\d;]*m", "", text).strip().splitlines()
    return RunError(": ".join([what, *lines[-1:]]))


class ExternalSimulator(Simulator):
    resting_z = 0.0
    """The height at which a robot is put down."""

    def __init__(
        self,
        scene: Scene,
        poses: Sequence[Pose],
        settings: SimulatorSettings,
        seed: int,
        world: Path | None = None,
        gui: bool = False,
        namespaces: Sequence[str] = (),
    ) -> None:
        """`world` is a file to run in place of the one that the scene gives."""
        super().__init__(scene, poses, settings, seed)
        self.namespaces = namespaces or [""] * len(poses)
        with ExitStack() as held:
            scratch = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="epuck_rl_")))
            self._start(held, scratch, world, gui)
            self._release = weakref.finalize(self, held.pop_all().close)
        # Where the other side has things. What differs from this at a step was moved by hand.
        self._poses, self._lamps = np.full_like(self.poses, np.nan), self.lamps.copy()

    @abstractmethod
    def _start(self, held: ExitStack, scratch: Path, world: Path | None, gui: bool) -> None:
        """Start the simulator, and put whatever must be released on `held`."""

    @abstractmethod
    def _tick(self, moves: Moves) -> None:
        """Put the named things at x, y, z and heading, drive one period, `_follow`, and sense."""

    def step(self, ticks: int = 1) -> None:
        for _ in range(ticks):
            self._tick(self._moves())
            self.ticks += 1

    def close(self) -> None:
        self._release()

    def _follow(self, truth: np.ndarray) -> None:
        """Take over each robot's true x, y, z, roll, pitch and heading."""
        if not _take_over(self.table, truth, self.walls, self.scene.robot.radius):
            raise RunError("a robot has fallen over; see what it drove into with --gui")
        self._poses[:] = self.poses

    def _moves(self) -> Moves:
        moves = {}
        for number in (self.poses != self._poses).any(1).nonzero()[0]:
            x, y, heading = self.poses[number]
            moves[f"robot_{number}"] = [x, y, self.resting_z, heading]
        for number in (self.lamps != self._lamps).any(1).nonzero()[0]:
            x, y, height, _ = self._lamps[number] = self.lamps[number]
            moves[f"lamp_{number}"] = [x, y, height + sensor_height(self.scene), 0.0]
        return moves


@njit(cache=True, error_model="numpy")
def _take_over(table: np.ndarray, truth: np.ndarray, walls: Walls, radius: float) -> bool:
    """Copy the poses and count new contacts. False if a robot is not on its wheels."""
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
