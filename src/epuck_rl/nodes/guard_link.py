"""Commanding a real robot through the guard, which runs in a process of its own."""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from epuck_rl.errors import RunError
from epuck_rl.nodes import guard
from epuck_rl.nodes.base import RunNode
from epuck_rl.nodes.topic_faults import command_fault, sensor_fault
from epuck_rl.world.profiles import Profile

# In rounds of a timer, so that time in which this process was busy is not held against the robot.
ROUND_SECONDS = 0.05
SETTLE, PATIENCE, PATIENCE_AT_START, GUARD_START = 20, 80, 160, 1200


def guard_arguments(robot: Profile, namespace: str) -> list[str]:
    """What follows `python3 guard.py` for this robot."""
    values = {
        "odom_topic": robot.odom_topic,
        "cmd_vel_topic": robot.cmd_vel_topic,
        "cmd_vel_type": robot.cmd_vel_type,
        "range_topics": ",".join(t for g in (robot.proximity, robot.tof) if g for t in g.topics),
        "scan_topics": robot.lidar.topic if robot.lidar else "",
    }
    given = [f"{name}:='{text}'" for name, text in values.items() if text != guard.DEFAULTS[name]]
    return ["--ros-args", "-r", f"__ns:={namespace}", *(w for pair in given for w in ("-p", pair))]


class GuardLink:
    def __init__(
        self, node: RunNode[Any], robot: Profile, kind: type, stop: Callable[[], None]
    ) -> None:
        """`kind` is the type of the robot's commands, and `stop()` sends it zero directly."""
        self.node, self.robot, self.kind, self.stop = node, robot, kind, stop
        arguments = [*guard_arguments(robot, node.get_namespace()), "-p", "end_with_input:=true"]
        # Its input closes even if we are killed, and in its own session no Ctrl-C reaches it.
        # Run as a module, the files beside it cannot shadow those of the standard library.
        self.process = subprocess.Popen(
            [sys.executable, "-m", guard.__name__, *arguments],
            stdin=subprocess.PIPE,
            stdout=2,
            start_new_session=True,
        )
        self.message = Twist()
        self.publisher = node.create_publisher(Twist, guard.COMMANDS, 1)
        self.status, self.heard_at = "", -math.inf
        self.ready = False
        self.good_rounds = self.bad_rounds = 0
        node.listen(String, guard.STATUS, self._hear, guard.FRESHEST)
        node.every(ROUND_SECONDS, self._check)

    def send(self, speed: float, turn: float) -> None:
        self.message.linear.x, self.message.angular.z = (speed, turn) if self.ready else (0.0, 0.0)
        self.publisher.publish(self.message)

    def close(self) -> None:
        """Wait until the robot stands; if the guard cannot see to that, do it from here."""
        assert self.process.stdin
        self.send(0.0, 0.0)
        self.process.stdin.close()
        deadline = time.monotonic() + 2 * guard.LAST_SECONDS
        for _ in range(6 if self.ready else 0):
            self.stop()
            time.sleep(ROUND_SECONDS)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(deadline - time.monotonic())
        self.process.kill()
        self.process.wait()

    def _hear(self, message: String) -> None:
        self.status, self.heard_at = message.data, time.monotonic()

    def _check(self) -> None:
        if self.process.poll() is not None:
            raise RunError(f"the guard has ended, with exit code {self.process.returncode}")
        fault = "" if self.status == guard.OK else self.status or "the guard did not start"
        if not self.ready:
            self.send(0.0, 0.0)
            fault = self._wiring_fault() or fault
        elif time.monotonic() - self.heard_at > guard.SILENT_SECONDS:
            self.stop()
            fault = "the guard does not answer"
        self.good_rounds, self.bad_rounds = (
            (0, self.bad_rounds + 1) if fault else (self.good_rounds + 1, 0)
        )
        # A second robot may take a moment longer than the first to be discovered.
        self.ready |= self.good_rounds >= SETTLE
        patience = PATIENCE if self.ready else PATIENCE_AT_START if self.status else GUARD_START
        if self.bad_rounds > patience:
            raise RunError(f"{self._wiring_fault() or fault}; see `epuck-rl doctor`")

    def _wiring_fault(self) -> str:
        odometry = sensor_fault(self.node, self.robot.odom_topic, Odometry)
        return odometry or command_fault(self.node, self.robot.cmd_vel_topic, self.kind)
