"""The `simulator` node: any simulator that we step ourselves, behind its robots' topics."""

import math
import time
from functools import partial

from geometry_msgs.msg import PointStamped
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Int32, String

from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import FRESHEST, LATEST, RELIABLE, as_time
from epuck_rl.nodes.packed import command_numbers
from epuck_rl.nodes.parameters import expose
from epuck_rl.nodes.robot_topics import SensorWriter, command_type, within
from epuck_rl.nodes.turns import take_requests
from epuck_rl.records import Request
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.simulators.scoring import Scorer

COMMAND_SECONDS = 0.5  # as with ros2_control's drive controller, an old command lapses


class SimulatorNode(RunNode[RobotExperiment]):
    """In lock-step, a tick ends when each robot has answered it, with a command or a request."""

    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        experiment, robot = self.experiment, self.experiment.robot
        self.lock_step, names = experiment.lock_step, list(experiment.starts())
        self.simulator = experiment.simulator()
        self.simulator.step(0)
        self.scorer = Scorer(self.simulator)
        qos, command_qos = (LATEST, LATEST) if self.lock_step else (RELIABLE, FRESHEST)
        self.clock_publisher = self.create_publisher(Clock, "clock", RELIABLE)
        self.writers = [SensorWriter(self, robot, name, qos) for name in names]
        kind = command_type(robot)
        self.stamped = hasattr(kind, "header")
        for number, name in enumerate(names):
            topic = within(name, robot.cmd_vel_topic)
            obey = partial(self._command, number)
            self.listen_for_numbers(kind, command_numbers(kind), topic, obey, command_qos)
        take_requests(self, {"simulator": self.simulator, "score": self.scorer}, self._request)
        for topic in ("lamp", "clicked_point"):
            self.listen(PointStamped, topic, self._move_lamp, RELIABLE)
        self.powered = set(range(len(names)))
        for topic, on in (("switch_on", True), ("switch_off", False)) if len(names) > 1 else ():
            self.listen(String, topic, partial(self._switch, names, on), RELIABLE)
        self.collision_publisher = self.create_publisher(Int32, "collisions", LATEST)
        self.collisions = -1
        self.lit = experiment.needs_light
        self.unanswered = set(range(len(names)))
        self.commanded_at = [0] * len(names)
        speed = self.settings.speed or (math.inf if self.lock_step else 1.0)
        self.tick_seconds, self.due = robot.period / speed, 0.0
        expose(self, experiment.simulation)
        expose(self, self.settings, ("speed", "paced"))

    def start(self) -> None:
        if not self.lit:  # as in Webots, light is published only for those who listen
            self.every(0.5, self._look_for_listeners)
        if not self.lock_step:
            self.every(self.tick_seconds, self._step_on_the_clock)
        elif not self.experiment.takes_turns:
            self._step()

    def close(self) -> None:
        self.simulator.close()

    def _command(self, robot: int, stamp: int, speed: float, turn: float) -> None:
        stale = self.lock_step and self.stamped and stamp != self.simulator.stamp
        if stale or robot not in self.powered:
            return
        self.simulator.commands[robot] = speed, turn
        self.commanded_at[robot] = self.simulator.stamp
        self._answered(robot)

    def _request(self, request: Request) -> None:
        if request.kind == "act":
            self.scorer.check(request.state, self.simulator.poses[0].tolist())
        elif request.kind == "teleport":
            self.simulator.teleport(0, request.pose)
        if self.lock_step and self.experiment.takes_turns:
            self.simulator.commands[0] = 0
            self._answered(0)

    def _switch(self, names: list[str], on: bool, name: String) -> None:
        """A robot of a fleet that is switched off stands where it is, and says nothing."""
        if name.data not in names:
            self.get_logger().warning(f"there is no robot {name.data!r:.60}")
        elif on:
            self.powered.add(names.index(name.data))
        elif self.powered - {robot := names.index(name.data)}:  # one must stay, to answer ticks
            self.powered.discard(robot)
            self.simulator.commands[robot] = 0
            if robot in self.unanswered and self.simulator.ticks:
                self._answered(robot)

    def _answered(self, robot: int) -> None:
        self.unanswered.discard(robot)
        if self.lock_step and not self.unanswered:
            if self.tick_seconds:
                # Never catch up on more than a tick, so that a pause is not followed by a rush.
                self.due = max(self.due, time.monotonic() - self.tick_seconds) + self.tick_seconds
                time.sleep(max(self.due - time.monotonic(), 0))
            self._step()

    def _step_on_the_clock(self) -> None:
        for robot, stamp in enumerate(self.commanded_at):
            if self.simulator.stamp - stamp > COMMAND_SECONDS * 1e9:
                self.simulator.commands[robot] = 0
        self._step()

    def _step(self) -> None:
        world = self.simulator
        world.step()
        self.unanswered = set(self.powered)
        self.tick = world.stamp if self.lock_step else None
        now = world.stamp
        self.clock_publisher.publish(Clock(clock=as_time(now)))
        if (collisions := int(world.collisions.sum())) != self.collisions:
            self.collisions = collisions
            self.collision_publisher.publish(Int32(data=collisions))
        for n in sorted(self.powered):
            writer, light = self.writers[n], world.light[n] if self.lit else None
            writer.publish(now, world.odometry[n], world.velocity[n], world.ranges[n], light)

    def _look_for_listeners(self) -> None:
        self.lit = any(writer.light_is_wanted() for writer in self.writers)

    def _move_lamp(self, message: PointStamped) -> None:
        """The nearest lamp goes to the point."""
        lamps, point = self.simulator.lamps, (message.point.x, message.point.y)
        if len(lamps) and math.isfinite(sum(point)):
            lamps[((lamps[:, :2] - point) ** 2).sum(1).argmin(), :2] = point
