"""Steering by where the robot will be once the commands that are on their way have taken effect."""

import math

import numpy as np

from epuck_rl.records import Request, Status
from epuck_rl.robot.driver import Command
from epuck_rl.robot.pilot import Pilot
from epuck_rl.world.poses import Pose, compose, wrap
from epuck_rl.world.profiles import Profile
from epuck_rl.world.scene import Scene

LONGEST_DELAY = 0.8
MEMORY_SECONDS = 10.0
BRAKING, CREEP = 1.5, 0.3  # per second, and in radii a second


class Foresight:
    """Finds the delay that best explains the robot's turns by the commands that went before."""

    def __init__(self, robot: Profile) -> None:
        self.period = robot.period
        self._sent = np.zeros((round(LONGEST_DELAY / robot.period), 2))  # the latest first
        self._misfits = np.zeros(len(self._sent))
        self._heading: float | None = None

    @property
    def periods_late(self) -> int:
        return int(self._misfits.argmin())

    def ahead(self, pose: Pose, room_ahead: float, seconds: float) -> tuple[Pose, float]:
        """The pose and the room ahead that a command sent now will meet."""
        periods = min(max(round(seconds / self.period), 1), len(self._sent) - 1)
        for _ in range(periods - 1):  # where readings were lost, the last command stayed in force
            self.note(self._sent[0].tolist())
        if self._heading is not None and periods == 1:
            turn = wrap(pose[2] - self._heading) / self.period
            self._misfits *= 1 - self.period / MEMORY_SECONDS
            self._misfits += np.minimum(np.abs(turn - self._sent[:, 1]), 1)
        self._heading = pose[2]
        way, angle = (self._sent[: self.periods_late].sum(0) * self.period).tolist()
        move = (way * math.cos(angle / 2), way * math.sin(angle / 2), angle)
        return compose(pose, move), room_ahead - way

    def note(self, command: Command) -> None:
        """Call this with the command that answers each `ahead`."""
        self._sent[1:], self._sent[0] = self._sent[:-1].copy(), command


class RemotePilot(Pilot):
    """A pilot whose robot is at the far end of a network."""

    def __init__(self, scene: Scene, seed: int, pace: float = 1.0) -> None:
        super().__init__(scene, seed, pace)
        self.foresight = Foresight(scene.robot)
        self._ending: Status | None = None
        self._settling = 0.0

    def begin(self, request: Request) -> None:
        super().begin(request)
        self._ending = None

    def step(
        self, pose: Pose, room_ahead: float, seconds: float, doubt: float = 0.0
    ) -> tuple[Command, Status | None]:
        """The status comes once the last command has taken effect, and the robot is there."""
        command, status = super().step(
            *self.foresight.ahead(pose, room_ahead, seconds), seconds, doubt
        )
        if (job := self._check or self._job) and job.driver:
            # It slows early, since the delay is unknown at first, and a link can stall.
            gentle = max(BRAKING * job.driver.to_stop, CREEP * self.robot.radius)
            command = min(command[0], gentle), command[1]
        self.foresight.note(command)
        self._settling -= seconds
        if status:
            self._ending, self._settling = status, self.foresight.periods_late * self.robot.period
        if not self._ending or self._settling > 0:
            return command, None
        status, self._ending = self._ending, None
        return command, "lost" if doubt >= 1 else status
