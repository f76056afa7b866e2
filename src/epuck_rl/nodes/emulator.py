"""The `emulator` node: the embedded simulator posing as a real robot's driver, faults and all."""

import array
import copy
import math
import string
import time
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Illuminance, LaserScan

from epuck_rl.errors import InputError, suggestion
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import FRESHEST, RELIABLE, as_time, nanoseconds, write_pose
from epuck_rl.nodes.parameters import expose
from epuck_rl.nodes.robot_topics import SensorWriter, command_type, sensor_topics
from epuck_rl.records import Request
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.simulators.faults import Faults, FaultyRobot, Link
from epuck_rl.simulators.scoring import Scorer
from epuck_rl.world.profiles import Sensors

DELIVERY_SECONDS = 0.005


class EmulatorNode(RunNode[RobotExperiment]):
    """It knows nothing of a run but what a robot would, except to score it."""

    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        experiment, self.robot = self.experiment, self.experiment.robot
        self.body = FaultyRobot(experiment.simulator(), self.settings.seed)
        self.scorer, self.link = Scorer(self.body.simulator), Link(self.settings.seed)
        self.speed = self.settings.speed or 1.0
        self.began = time.monotonic()
        self.epoch = time.time_ns() if self.robot.clock == "wall" else 0
        groups = self.robot.sensors
        self.outlets = {
            topic: _Outlet(self, topic, kind, next((g for g in groups if topic in g.topics), None))
            for topic, kind in sensor_topics(self.robot, light=True).items()
        }
        self.writer = SensorWriter(self, self.robot, "", RELIABLE, self.outlets)
        self.clock = None if self.epoch else self.create_publisher(Clock, "/clock", RELIABLE)
        self.truth = self.create_publisher(Odometry, "~/truth", RELIABLE)
        self.listen(command_type(self.robot), self.robot.cmd_vel_topic, self._command, RELIABLE)
        self.listen_for_records(Request, "mdp/request", self._score)

    @property
    def stamp(self) -> int:
        return self.epoch + self.body.simulator.stamp + round(self.body.faults.clock_shift * 1e9)

    def start(self) -> None:
        self.every(self.robot.period / self.speed, self._step)
        self.every(DELIVERY_SECONDS, self._deliver)

    def take_on(self, faults: dict[str, Any]) -> None:
        """Start with these faults, and show them as parameters that can be changed."""
        self._change(**faults)
        expose(self, self.body.faults, change=self._change)

    def _change(self, **changes: Any) -> None:
        faults = self.body.faults.changed(**changes)
        known = {name for outlet in self.outlets.values() for name in outlet.names}
        for name in {*faults.silent, *faults.repeating, *faults.stuck, *faults.nan} - known - {""}:
            raise InputError(f"the robot has no topic {name!r}; {suggestion(name, sorted(known))}")
        self.body.faults = faults

    def score(self) -> dict[str, int]:
        return {name: count for name, (count,) in self.scorer.state_dict().items()}

    def post(self, receive: Any, message: Any) -> None:
        self.link.send(self._seconds(), (receive, message), self.body.faults)

    def _seconds(self) -> float:
        return (time.monotonic() - self.began) * self.speed

    def _deliver(self) -> None:
        for receive, message in self.link.arrivals(self._seconds()):
            receive(message)

    def _command(self, message: Any) -> None:
        self.post(self._obey, message)

    def _obey(self, message: Any) -> None:
        stamp = nanoseconds(message.header.stamp) if hasattr(message, "header") else 0
        # Like ros2_control, a driver with a time-out drops a command that is already too old.
        if not stamp or (self.stamp - stamp) / 1e9 < (self.robot.cmd_vel_timeout or math.inf):
            twist = getattr(message, "twist", message)
            self.body.command(twist.linear.x, twist.angular.z)

    def _score(self, request: Request) -> None:
        if request.kind == "act":
            self.scorer.check(request.state, self.body.simulator.poses[0].tolist())

    def _step(self) -> None:
        world = self.body.simulator
        ranges = self.body.step()
        now = as_time(max(self.stamp, 0))
        if self.clock:
            self.clock.publish(Clock(clock=now))
        light = world.light[0] if self.writer.light_is_wanted() else None
        self.writer.publish(nanoseconds(now), world.odometry[0], world.velocity[0], ranges, light)
        truth = Odometry()
        truth.header.stamp, truth.header.frame_id = now, "map"
        write_pose(truth.pose.pose, *world.poses[0].tolist())
        truth.twist.twist.linear.x, truth.twist.twist.angular.z = world.velocity[0].tolist()
        self.truth.publish(truth)
        self._deliver()


class _Outlet:
    """Takes a publisher's place, and spoils what passes as the faults say."""

    def __init__(self, node: EmulatorNode, topic: str, kind: type, group: Sensors | None) -> None:
        qos = FRESHEST if group and group.best_effort else RELIABLE
        self.node, self.publisher = node, node.create_publisher(kind, topic, qos)
        self.get_subscription_count = self.publisher.get_subscription_count
        self.names = {topic, topic.rstrip(string.digits)}
        self.every = max(round(((group and group.period) or 0) / node.robot.period), 1)
        self.held: Any = None

    def publish(self, message: Any) -> None:
        faults: Faults = self.node.body.faults
        if self.node.body.simulator.ticks % self.every or self.names & {*faults.silent}:
            return
        if isinstance(message, bytes):
            message = deserialize_message(message, self.publisher.msg_type)
        if self.names & {*faults.repeating, *faults.stuck}:
            self.held = self.held or copy.deepcopy(message)
            if self.names & {*faults.stuck}:
                self.held.header.stamp = message.header.stamp
            message = self.held
        else:
            self.held = None
        if isinstance(message, LaserScan):
            message = _as_the_lidar_sends_it(message, faults.clockwise)
        if self.names & {*faults.nan}:
            message = _with_nan(copy.deepcopy(message))
        self.node.post(self.publisher.publish, serialize_message(message))


def _as_the_lidar_sends_it(scan: LaserScan, clockwise: bool) -> LaserScan:
    """An LDS-01 writes 0 where it has no echo."""
    scan, ranges = copy.deepcopy(scan), np.nan_to_num(scan.ranges, posinf=0)
    scan.ranges = array.array("f", ranges[:: -1 if clockwise else 1].tobytes())
    if clockwise:
        scan.angle_min, scan.angle_max = scan.angle_max, scan.angle_min
        scan.angle_increment = -scan.angle_increment
    return scan


def _with_nan(message: Any) -> Any:
    if isinstance(message, Odometry):
        message.pose.pose.position.x = math.nan
    elif isinstance(message, LaserScan):
        message.ranges = array.array("f", [math.nan] * len(message.ranges))
    else:
        setattr(message, "illuminance" if isinstance(message, Illuminance) else "range", math.nan)
    return message
