"""Reading a robot that waits for no one, and saying why when it cannot be read."""

import math
from collections.abc import Callable
from typing import Any

from epuck_rl.errors import RunError
from epuck_rl.nodes.base import RunNode
from epuck_rl.nodes.messages import FRESHEST
from epuck_rl.nodes.robot_topics import SensorReader
from epuck_rl.nodes.topic_faults import sensor_fault
from epuck_rl.robot.timeline import Timeline

# In rounds of a timer, so that time in which this process was busy is not held against the robot.
ROUND_SECONDS, PATIENCE_AT_START, PATIENCE = 0.25, 24, 12


class LiveSensors:
    def __init__(self, node: RunNode[Any], light: bool, moved: Callable[[float], None]) -> None:
        """`moved(seconds)` is called for each new odometry message, so long after the last."""
        self.node, self.robot, self.moved = node, node.experiment.robot, moved
        self.reader = SensorReader(node, self.robot, light, FRESHEST, self._heard)
        self.timeline = Timeline(self.robot, list(self.reader.topics)[1:])
        self.stamp = 0
        self.ready = False
        """Whether every sensor has been heard."""
        self._patience = PATIENCE_AT_START
        if node.settings.backend == "robot":
            node.every(ROUND_SECONDS, self._lose_patience)

    def _heard(self, topic: str, stamp: int) -> None:
        reader, timeline = self.reader, self.timeline
        if topic != self.robot.odom_topic:
            rays = reader.rays.get(topic)
            values = reader.ranges[rays] if rays else reader.light[reader.eyes[topic], None]
            timeline.reading(topic, stamp / 1e9, values, rays)
            return
        before = timeline.now
        try:
            if not timeline.odometry(stamp / 1e9, reader.odometry):
                return
        except RunError as error:
            raise RunError(self._fault(topic) or f"{error}. Go on with --resume") from None
        self.stamp = stamp
        if not timeline.silent:
            self.ready, self._patience = True, PATIENCE
        # A gap in the readings is no time spent driving.
        self.moved(min(timeline.now - before, 3 * self.robot.period))

    def _lose_patience(self) -> None:
        self._patience -= 1
        if self._patience < 0:
            silent = self.timeline.silent if self.timeline.now > -math.inf else []
            topics = silent or [self.robot.odom_topic]
            stale = f"nothing new or usable comes on {', '.join(topics)}"
            raise RunError(f"{self._fault(topics[0]) or stale}; see `epuck-rl doctor`")

    def _fault(self, topic: str) -> str:
        return sensor_fault(self.node, topic, self.reader.topics[topic])
