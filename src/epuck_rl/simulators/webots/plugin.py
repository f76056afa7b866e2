"""All of ours that runs inside webots_ros2's driver: raw values out, wheel speeds in.

The driver's Python need not be ours, so this file imports nothing from epuck_rl. While `step`
waits for its answer, Webots' time stands still.
"""

import json
import socket
import time
from contextlib import suppress
from typing import Any

SIDES = ("left", "right")
PATIENCE = 300  # seconds for the simulator to start listening


class Plugin:
    line: Any = None

    def init(self, webots_node: Any, properties: dict[str, str]) -> None:
        self.robot = webots_node.robot
        self.line = _connect(properties["socket"]).makefile("rw")
        try:
            scales = self._find_devices(properties["sensors"].split(","), int(properties["period"]))
            self._send({"number": int(properties["number"]), "scales": scales})
        except Exception as error:  # the driver would print it, and carry on
            self._give_up(error)

    def step(self) -> None:
        if not self.line:
            time.sleep(0.1)  # the run is over, and Webots is about to be closed
            return
        self.steps_left -= 1
        try:
            if not self.steps_left:
                self._exchange()
        except Exception as error:
            self._give_up(error)

    def stop(self) -> None:
        self.robot.simulationQuit(0)  # under xvfb-run, no signal from launch would reach Webots

    def _find_devices(self, names: list[str], period: int) -> list[Any]:
        step = self.robot.getBasicTimeStep()
        if step % 1 or period % step:
            raise ValueError(f"basicTimeStep must go evenly into the robot's period of {period} ms")
        self.steps = self.steps_left = period // int(step)
        self.body = self.robot.getSelf()
        self.motors = [self._device(f"{side} wheel motor") for side in SIDES]
        self.encoders = [self._device(f"{side} wheel sensor") for side in SIDES]
        sensors = [self._device(name) for name in names]
        for motor in self.motors:
            motor.setPosition(float("inf"))
            motor.setVelocity(0.0)
        for sensor in self.encoders + sensors:
            sensor.enable(int(step))
        self.readers = [getattr(s, "getRangeImage", None) or s.getValue for s in sensors]
        return [s.getFov() if hasattr(s, "getFov") else s.getLookupTable() for s in sensors]

    def _device(self, name: str) -> Any:
        if (device := self.robot.getDevice(name)) is None:
            raise ValueError(f"{self.robot.getName()} has no {name!r}; start from `export`")
        return device

    def _exchange(self) -> None:
        wheels, raw = [e.getValue() for e in self.encoders], [read() for read in self.readers]
        self._send([self.body.getPosition(), self.body.getOrientation(), wheels, raw])
        speeds, moves = json.loads(self.line.readline())
        for motor, speed in zip(self.motors, speeds, strict=True):
            motor.setVelocity(max(min(speed, motor.getMaxVelocity()), -motor.getMaxVelocity()))
        for name, (x, y, z, heading) in moves.items():
            if node := self.body if name == self.robot.getName() else self.robot.getFromDef(name):
                node.getField("translation").setSFVec3f([x, y, z])
                node.getField("rotation").setSFRotation([0.0, 0.0, 1.0, heading])
                if node is self.body:
                    node.resetPhysics()
        self.steps_left = self.steps

    def _send(self, message: Any) -> None:
        print(json.dumps(message), file=self.line, flush=True)

    def _give_up(self, error: Exception) -> None:
        with suppress(OSError), self.line:
            self._send({"problem": str(error)})
        self.line = None


def _connect(path: str) -> socket.socket:
    connection, deadline = socket.socket(socket.AF_UNIX), time.monotonic() + PATIENCE
    while connection.connect_ex(path):
        if time.monotonic() > deadline:
            raise SystemExit(f"epuck_rl's simulator is not listening at {path}")
        time.sleep(0.1)
    return connection
