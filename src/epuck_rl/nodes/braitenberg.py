"""The `braitenberg` node: light and ranges in; commands out. It leads a vehicle's run."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float64

from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.live_sensors import LiveSensors
from epuck_rl.nodes.messages import KEPT, LATEST, RELIABLE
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
        self.driven_at = -math.inf
        self.live = None if self.lock_step else LiveSensors(self, True, self._moved)
        if self.live:
            self.sensors = self.live.reader
            self.every(SILENT_SECONDS / 4, self._stop_unless_driven)
        else:
            self.sensors = SensorReader(self, robot, True, LATEST, self._heard)
        self.unheard = set(self.sensors.topics)
        qos = LATEST if self.lock_step else RELIABLE
        self.commander = Commander(self, robot, robot.cmd_vel_topic, qos)
        self.send_request = self.record_sender("mdp/request")
        self.brightness_publisher = self.create_publisher(Float64, "brightness", RELIABLE)
        self.listen(DiagnosticArray, SNAPSHOTS, self._snapshot, KEPT)
        expose(self, self.experiment.wiring, change=self._rewire)

    def ready(self) -> bool:
        real = self.live if self.settings.backend == "robot" else None
        return self.commander.ready() and (not real or real.ready)

    def start(self) -> None:
        self._next_episode()

    def expects_ticks(self) -> bool:
        return self.lock_step

    def close(self) -> None:
        self.commander.close()

    def _rewire(self, **changes: Any) -> None:
        vehicle = self.outings.vehicle
        vehicle.settings = vehicle.settings.changed(**changes)

    def _heard(self, topic: str, stamp: int) -> None:
        self.unheard.discard(topic)
        if not self.unheard:
            self.unheard.update(self.sensors.topics)
            self.tick = stamp
            self._drive(stamp, self.experiment.robot.period)

    def _moved(self, seconds: float) -> None:
        assert self.live
        if not self.live.timeline.silent:
            self._drive(self.live.stamp, seconds)

    def _stop_unless_driven(self) -> None:
        if time.monotonic() - self.driven_at > SILENT_SECONDS:
            self.commander.send(self.stamp, *STOP)

    def _drive(self, stamp: int, seconds: float) -> None:
        self.stamp, outings = stamp, self.outings
        if not self.driving:
            return
        command = outings.step(self.sensors.ranges, self.sensors.light, seconds)
        self.brightness_publisher.publish(Float64(data=outings.vehicle.brightest))
        if not outings.over:
            self.driven_at = time.monotonic()
            self.commander.send(stamp, *command)
            return
        self.driving = False
        outings.end()
        if self.live:
            self.commander.send(stamp, *STOP)
        if "simulator" in self.run.nodes:
            self.asked = self._request("checkpoint")
        else:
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
        # In lock-step, time stands still until a request.
        if start := self.outings.begin():
            self._request("teleport", pose=start)
        elif self.lock_step:
            self._request("look")

    def _request(self, kind: Any, **details: Any) -> Request:
        self.requests += 1
        request = Request(self.stamp, self.requests, kind, len(self.outings.log), **details)
        self.send_request(request)
        return request
