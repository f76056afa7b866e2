"""The `braitenberg` node: light and ranges in; commands out. It leads a vehicle's run."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float64

from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import FRESHEST, KEPT, LATEST, RELIABLE
from epuck_rl.nodes.parameters import expose
from epuck_rl.nodes.pilot import SILENT_SECONDS
from epuck_rl.nodes.robot_topics import Commander, SensorReader
from epuck_rl.nodes.turns import SNAPSHOTS, read_snapshots
from epuck_rl.records import Request
from epuck_rl.robot.driver import STOP
from epuck_rl.runs.braitenberg import BraitenbergExperiment, Outings


class BraitenbergNode(RunNode[BraitenbergExperiment]):
    def __init__(self, run: Run[BraitenbergExperiment], address: str) -> None:
        super().__init__(run, address)
        robot, self.lock_step = self.experiment.robot, self.experiment.lock_step
        self.outings = Outings(self.experiment, run.checkpoint)
        self.driving = False
        self.stamp = self.requests = 0
        self.tick = 0 if self.lock_step else None
        self.asked: Request | None = None
        incoming, outgoing = (LATEST, LATEST) if self.lock_step else (FRESHEST, RELIABLE)
        self.sensors = SensorReader(self, robot, True, incoming, self._heard)
        self.unheard = set(self.sensors.topics)
        self.heard_at = dict.fromkeys(self.sensors.topics, -math.inf)
        self.commander = Commander(self, robot, robot.cmd_vel_topic, outgoing)
        self.send_request = self.record_sender("mdp/request")
        self.brightness_publisher = self.create_publisher(Float64, "brightness", RELIABLE)
        self.listen(DiagnosticArray, SNAPSHOTS, self._snapshot, KEPT)
        if not self.lock_step:
            self.every(SILENT_SECONDS / 4, self._stop_if_blind)
        expose(self, self.experiment.wiring, change=self._rewire)

    def start(self) -> None:
        self._next_episode()

    def expects_ticks(self) -> bool:
        return self.lock_step

    def close(self) -> None:
        self.commander.send(self.stamp, *STOP)

    def _rewire(self, **changes: Any) -> None:
        vehicle = self.outings.vehicle
        vehicle.settings = vehicle.settings.changed(**changes)

    def _heard(self, topic: str, stamp: int) -> None:
        period = self.experiment.robot.period
        if self.lock_step:
            self.unheard.discard(topic)
            if not self.unheard:
                self.unheard.update(self.sensors.topics)
                self.tick = stamp
                self._drive(stamp, period)
            return
        self.heard_at[topic] = time.monotonic()
        if topic == self.experiment.robot.odom_topic and not self._blind:
            # A gap in the readings is no time spent driving.
            self._drive(stamp, min(max((stamp - self.stamp) / 1e9, 0), 2 * period))

    @property
    def _blind(self) -> bool:
        return time.monotonic() - min(self.heard_at.values()) > SILENT_SECONDS

    def _stop_if_blind(self) -> None:
        if self._blind or not self.driving:
            self.commander.send(self.stamp, *STOP)

    def _drive(self, stamp: int, seconds: float) -> None:
        self.stamp, outings = stamp, self.outings
        if not self.driving:
            return
        command = outings.step(self.sensors.ranges, self.sensors.light, seconds)
        self.brightness_publisher.publish(Float64(data=outings.vehicle.brightest))
        if not outings.over:
            self.commander.send(stamp, *command)
            return
        self.driving = False
        outings.end()
        if "simulator" in self.run.nodes:
            self.asked = self._request("checkpoint")
        else:
            self.commander.send(stamp, *STOP)
            self._save({})

    def _snapshot(self, message: DiagnosticArray) -> None:
        if self.asked and (body := read_snapshots(message, self.asked)):
            self.asked = None
            self._save(body)

    def _save(self, body: dict[str, Any]) -> None:
        self.outings.save(self.run.folder, body)
        self._next_episode()

    def _next_episode(self) -> None:
        self.run.progress(*self.outings.progress)
        if self.outings.finished:
            self.run.finish(self.outings.summary())
            return
        self.driving = True
        # In lock-step, either of these answers the tick that ended the last episode.
        if start := self.outings.begin():
            self._request("teleport", pose=start)
        else:
            self.commander.send(self.stamp, *STOP)

    def _request(self, kind: Any, **details: Any) -> Request:
        self.requests += 1
        request = Request(self.stamp, self.requests, kind, len(self.outings.log), **details)
        self.send_request(request)
        return request
