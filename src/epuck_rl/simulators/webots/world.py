"""A scene as a Webots world, and the description that webots_ros2's driver needs of a robot."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from epuck_rl.errors import InputError
from epuck_rl.files import read_text
from epuck_rl.simulators.scenery import Scenery, fill_in
from epuck_rl.simulators.webots.installation import RELEASE
from epuck_rl.simulators.webots.models import devices, model_for
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Profile
from epuck_rl.world.scene import Scene

LONGEST_STEP = 20  # milliseconds, as in the worlds that come with webots_ros2
MAX_WORLD_BYTES = 200_000_000
PLUGIN_MODULE = "epuck_rl_webots_plugin"


def write_wbt(scene: Scene, poses: Sequence[Pose], folder: Path) -> Path:
    model, period = model_for(scene.robot), milliseconds(scene.robot)
    step = max(step for step in range(1, LONGEST_STEP + 1) if period % step == 0)
    values = {"release": RELEASE, "model": model, "step": step}
    return Scenery(scene, poses).write("world.wbt", folder / "world.wbt", **values)


def write_urdf(robot: Profile, number: int, socket: Path) -> Path:
    """Write it beside the socket at which the simulator waits for the robot's plugin."""
    values = {"module": PLUGIN_MODULE, "devices": devices(robot), "period": milliseconds(robot)}
    path = socket.with_name(f"robot_{number}.urdf")
    return fill_in("robot.urdf", path, number=number, socket=socket, **values)


def check_robots(world: Path, robots: int) -> None:
    """Webots would wait for ever for a robot with no driver, and a driver for a missing robot."""
    text = re.sub(r"(?m)^\s*#.*", "", read_text(world, MAX_WORLD_BYTES))
    found = sorted(map(int, re.findall(r'\bname\s+"robot_(\d+)"', text)))
    if found != list(range(robots)):
        raise InputError(
            f"{world}: the run has {robots} robot(s), to be named from robot_0 on, and the file "
            f"has {len(found)}; start from `export`"
        )


def milliseconds(robot: Profile) -> int:
    period = round(1000 * robot.period)
    if not math.isclose(period, 1000 * robot.period):
        raise InputError(f"period: Webots needs whole milliseconds, not {robot.period:g} s")
    return period
