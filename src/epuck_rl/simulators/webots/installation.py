"""Whether Webots and webots_ros2 are there. Upstream's launcher would ask on the terminal."""

import contextlib
import importlib.util
import sys
from pathlib import Path

from epuck_rl.errors import InputError

RELEASE = "R2025a"
GET_WEBOTS = (
    f"install Webots {RELEASE} from https://github.com/cyberbotics/webots/releases/tag/{RELEASE} "
    "and set WEBOTS_HOME to its folder"
)


def find_webots() -> Path:
    """The folder of Webots; or the one that it shares with us, if it runs on another system."""
    if not all(map(importlib.util.find_spec, ("webots_ros2_driver", "launch", "launch_ros"))):
        raise InputError(
            "webots_ros2 was not found: source a ROS 2 installation, run "
            f"`sudo apt install ros-$ROS_DISTRO-webots-ros2-driver`, {GET_WEBOTS}"
        )
    from webots_ros2_driver import utils

    if utils.has_shared_folder():
        return Path(utils.container_shared_folder())
    with contextlib.redirect_stdout(sys.stderr):
        home = utils.get_webots_home()
    if home is None:
        raise InputError(f"Webots was not found: {GET_WEBOTS}")
    if (version := utils.WebotsVersion.from_path(home)) < utils.WebotsVersion(RELEASE):
        raise InputError(f"Webots {version} in {home} is too old: {GET_WEBOTS}")
    return Path(home)
