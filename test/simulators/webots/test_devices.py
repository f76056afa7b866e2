"""Raw values and calls, against the tables of Webots' e-puck and its controller library."""

import json
import math
import socket
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from epuck_rl.simulators.webots.models import readings
from epuck_rl.simulators.webots.plugin import Plugin
from epuck_rl.world.profiles import load_profile

PS = [0, 4095, 0.002, 0.02, 383.84, 0.01472, 0.03, 234.93, 0.0241, 0.07, 67.19, 0.04897]
TOF = [0, 19.8, 0.126, 0.1, 111, 0.019, 0.2, 218.9, 0.009, 2.0, 2000, 0]
LS = [1, 4095, 0.01, 2, 0, 0.01]


def test_raw_counts_become_metres_and_brightness():
    raw = [4200, 383.84, (383.84 + 234.93) / 2, *[60] * 5, 218.9, 4130, 4095 / 4, *[0] * 6]
    found = readings(load_profile("epuck"), raw, [PS] * 8 + [TOF] + [LS] * 8)
    assert found == pytest.approx([0, 0.02, 0.025, *[0.07] * 5, 0.2, 0, 0.75, *[1] * 6])


def test_a_scan_from_left_to_right_goes_anticlockwise_from_ahead():
    scan = np.linspace(math.pi, -math.pi, 360) / 10 + 1  # each beam tells its own bearing
    scan[0] = scan[-1] = math.inf
    found = readings(load_profile("turtlebot3"), [scan.tolist()], [math.tau])
    assert found[[0, 90, 270]] == pytest.approx([1, 1.157, 0.843], abs=0.002)
    assert found[180] == 3.5


@pytest.fixture
def plugged(tmp_path):
    """A plugin whose calls to Webots are recorded, and our end of its line."""
    motor = {"spec": ["setPosition", "setVelocity", "getMaxVelocity"]}
    sensor = {"spec": ["enable", "getValue", "getLookupTable"]}
    devices = {
        f"{side} wheel {kind}": Mock(**spec)
        for side in ("left", "right")
        for kind, spec in (("motor", motor), ("sensor", sensor))
    } | {"tof": Mock(**sensor)}
    for device in devices.values():
        for call, result in (("getMaxVelocity", 7.5), ("getValue", 1.5), ("getLookupTable", TOF)):
            if hasattr(device, call):
                getattr(device, call).return_value = result
    body = Mock(getPosition=lambda: [1, 2, 0], getOrientation=lambda: [0] * 9)
    robot = Mock(getDevice=devices.get, getSelf=lambda: body, getName=lambda: "robot_1")
    robot.getBasicTimeStep.return_value = 16.0

    def plug(**changes):
        properties = {"number": "1", "socket": address, "period": "64", "sensors": "tof"}
        (plugin := Plugin()).init(SimpleNamespace(robot=robot), properties | changes)
        with server.accept()[0] as connection:
            connection.settimeout(5)
            return plugin, connection.makefile("rw"), devices, body

    with socket.create_server(address := str(tmp_path / "s"), family=socket.AF_UNIX) as server:
        yield plug


def test_the_plugin_exchanges_once_a_period(plugged):
    plugin, line, devices, body = plugged()
    assert json.loads(line.readline()) == {"number": 1, "scales": [TOF]}
    devices["tof"].enable.assert_called_once_with(16)
    devices["left wheel motor"].setPosition.assert_called_once_with(math.inf)
    print(json.dumps([[2.0, -99.0], {"robot_1": [0.1, 0.2, 0.0, 3.0]}]), file=line, flush=True)
    for _ in range(3):
        plugin.step()
    devices["left wheel motor"].setVelocity.assert_called_once_with(0.0)
    plugin.step()
    assert json.loads(line.readline()) == [[1, 2, 0], [0] * 9, [1.5, 1.5], [1.5]]
    devices["left wheel motor"].setVelocity.assert_called_with(2.0)
    devices["right wheel motor"].setVelocity.assert_called_with(-7.5)
    # Webots takes lists alone, and ignores a tuple.
    body.getField().setSFVec3f.assert_called_once_with([0.1, 0.2, 0.0])
    body.getField().setSFRotation.assert_called_once_with([0, 0, 1, 3.0])
    body.resetPhysics.assert_called_once()
    line.close()
    for _ in range(5):
        plugin.step()
    assert plugin.line is None


@pytest.mark.parametrize(
    ("changes", "problem"),
    [({"sensors": "ps9"}, "robot_1 has no 'ps9'"), ({"period": "50"}, "basicTimeStep must go")],
)
def test_the_plugin_reports_what_the_driver_would_ignore(plugged, changes, problem):
    _, line, *_ = plugged(**changes)
    with line:
        assert problem in json.loads(line.readline())["problem"]
