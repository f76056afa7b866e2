"""What can go wrong with a real robot, for the embedded simulator to act out."""

import heapq
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from epuck_rl import randomness
from epuck_rl.settings import Listed, Settings
from epuck_rl.simulators.base import Simulator
from epuck_rl.world.mounts import REACH


class Faults(Settings):
    delay: float = Field(0.0, ge=0, le=5)
    """Seconds that each message takes, in either direction."""
    loss: float = Field(0.0, ge=0, le=1)
    """The share of messages that are lost; 1 is a dead link."""
    doubles: float = Field(0.0, ge=0, le=1)
    """The share of messages that come a second time, late."""
    speed_share: float | None = Field(None, gt=0, le=2)
    """The share of a commanded speed that the wheels give; by default as the profile says."""
    silent: Listed[list[str]] = Field([])
    """Topics that fall silent. Here and below, `ps` stands for ps0 to ps7."""
    repeating: Listed[list[str]] = Field([])
    """Topics that repeat their last message, stamp and all."""
    stuck: Listed[list[str]] = Field([])
    """Topics that repeat their last reading under new stamps."""
    nan: Listed[list[str]] = Field([])
    """Topics that send NaN."""
    clock_shift: float = Field(0.0, ge=-1e6, le=1e6)
    """Seconds added to the robot's clock. Change it to make the clock jump."""
    lifted: bool = False
    """Whether the robot is held in the air, where its wheels turn and it sees nothing."""
    clockwise: bool = False
    """Whether scans run clockwise, as a TurtleBot3's do in Webots."""
    wall_shade: float = Field(1.0, ge=0.2, le=1)
    """How well the walls reflect infra-red; a proximity sensor reads the distance divided by it."""


class Link:
    """A network that delays, loses and doubles what is sent over it."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(randomness.stream(seed, "link"))
        self._on_the_way: list[tuple[float, int, Any]] = []
        self._numbers = itertools.count()

    def send(self, now: float, message: Any, faults: Faults) -> None:
        if self._random.random() < faults.loss:
            return
        delays = [faults.delay]
        if self._random.random() < faults.doubles:
            delays.append(faults.delay + self._random.uniform(0, 0.2))
        for delay in delays:
            heapq.heappush(self._on_the_way, (now + delay, next(self._numbers), message))

    def arrivals(self, now: float) -> Iterator[Any]:
        while self._on_the_way and self._on_the_way[0][0] <= now:
            yield heapq.heappop(self._on_the_way)[2]


class FaultyRobot:
    """A simulated robot with its driver's habits, and with the faults of its body."""

    def __init__(self, simulator: Simulator, seed: int) -> None:
        self.simulator, self.robot, self.faults = simulator, simulator.scene.robot, Faults()
        # It has been driven before, so its odometry does not start at zero.
        random = np.random.default_rng(randomness.stream(seed, "odometry"))
        simulator.odometry[0] = random.uniform(-3, 3, 3)
        simulator.step(0)
        self._commanded_at = 0

    def command(self, speed: float, turn: float) -> None:
        share = self.faults.speed_share or self.robot.speed_share
        self.simulator.commands[0] = speed * share, turn * share
        self._commanded_at = self.simulator.stamp

    def step(self) -> np.ndarray:
        """Go on for one period, and return the ranges that the driver would publish."""
        world, robot = self.simulator, self.robot
        if (world.stamp - self._commanded_at) / 1e9 > (robot.cmd_vel_timeout or np.inf):
            world.commands[0] = 0
        pose = world.poses[0].copy()
        world.step()
        ranges = world.ranges[0].copy()
        if self.faults.lifted:
            world.poses[0], ranges[:] = pose, robot.rays[:, REACH]
        elif robot.proximity and self.faults.wall_shade < 1:
            near = slice(len(robot.proximity.mounts))
            ranges[near] = np.minimum(
                ranges[near] / self.faults.wall_shade, robot.rays[near, REACH]
            )
        return ranges
