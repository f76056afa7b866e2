"""Robots in Webots, whose motion, encoders and sensors are all Webots' own."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from epuck_rl.errors import RunError
from epuck_rl.simulators.embedded import count_wheels, wheel_speeds
from epuck_rl.simulators.external import ExternalSimulator, Line, Moves
from epuck_rl.simulators.webots import launching
from epuck_rl.simulators.webots.models import model_for, readings
from epuck_rl.simulators.webots.plugin import PATIENCE

SECONDS_TO_END = 15


class WebotsSimulator(ExternalSimulator):
    def _start(self, held: ExitStack, scratch: Path, world: Path | None, gui: bool) -> None:
        self.model, log, launch = model_for(self.scene.robot), scratch / "log", None
        if not (address := os.environ.get(launching.LAUNCHED)):
            robots = list(zip(self.namespaces, self.poses.tolist(), strict=True))
            plan = launching.prepare(self.scene, robots, world, gui, scratch)
            address, launch = plan.socket, held.enter_context(_launched(plan, log))
        found = {}
        with socket.create_server(
            address, family=socket.AF_UNIX, backlog=len(self.poses)
        ) as server:
            for _ in self.poses:
                line = Line(_accept(server, launch, log), "Webots", log, may_pause=gui)
                hello = held.enter_context(closing(line)).receive()
                found[hello["number"]] = line, hello["scales"]
        self.lines, self.scales = zip(*(found[n] for n in range(len(found))), strict=True)
        self.wheels = np.array([line.receive()[2] for line in self.lines])

    def _tick(self, moves: Moves) -> None:
        robot, model = self.scene.robot, self.model
        lamps = {name: pose for name, pose in moves.items() if name.startswith("lamp")}
        for number, line in enumerate(self.lines):
            speed, turn = self.commands[number]
            rims = wheel_speeds(speed, turn, model.axle, robot.max_speed)
            own = {name: pose for name, pose in moves.items() if name == f"robot_{number}"}
            line.send([[rim / model.wheel_radius for rim in rims], own if number else own | lamps])
        positions, turns, wheels, raw = zip(*(line.receive() for line in self.lines), strict=True)
        self._follow(np.array([[*at, *_angles(r)] for at, r in zip(positions, turns, strict=True)]))
        speeds = (np.array(wheels) - self.wheels) * model.wheel_radius / robot.period
        self.wheels[:] = wheels
        for number, (left, right) in enumerate(speeds):
            count_wheels(self.table, number, left, right, model.axle, robot.period)
            self.readings[number] = readings(robot, raw[number], self.scales[number])


def _angles(matrix: list[float]) -> tuple[float, float, float]:
    """Roll, pitch and heading from a rotation matrix, given row after row."""
    pitch = math.atan2(-matrix[6], math.hypot(matrix[7], matrix[8]))
    return math.atan2(matrix[7], matrix[8]), pitch, math.atan2(matrix[3], matrix[0])


def _accept(server: socket.socket, launch: Any, log: Path) -> socket.socket:
    server.settimeout(0.2)
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and not (launch and launch.poll() is not None):
        with suppress(TimeoutError):
            return server.accept()[0]
    if log.exists():
        sys.stderr.write(log.read_text(errors="replace"))
    raise RunError("Webots or a robot's driver did not start; see their output above")


@contextmanager
def _launched(plan: launching.Plan, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output:
        launch = subprocess.Popen(
            [sys.executable, "-m", launching.__name__, json.dumps(plan)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C is for us, so that the run can save itself first
        )
    try:
        yield launch
    finally:
        with suppress(subprocess.TimeoutExpired):
            launch.communicate(timeout=SECONDS_TO_END)
        with suppress(ProcessLookupError):  # launch signals only the scripts that wrap them
            os.killpg(launch.pid, signal.SIGKILL)
        launch.wait()
