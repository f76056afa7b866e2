"""Launching Webots and a driver for each robot, with webots_ros2's own launch actions.

A launch file takes `webots_actions` into its description. Without one, the simulator runs this
module as a program, which launches the same actions until its standard input closes.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from epuck_rl.simulators.webots.installation import find_webots
from epuck_rl.simulators.webots.world import PLUGIN_MODULE, check_robots, write_urdf, write_wbt
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene

LAUNCHED = "EPUCK_RL_WEBOTS_SOCKET"
"""Set for the processes of a launch file that has started Webots itself."""


class Plan(NamedTuple):
    world: str
    socket: str
    drivers: list[tuple[str, str]]
    """Each robot's namespace and URDF file."""
    gui: bool


def prepare(
    scene: Scene,
    robots: Sequence[tuple[str, Pose]],
    world: Path | None,
    gui: bool,
    folder: Path,
) -> Plan:
    """Write what Webots and the drivers need. `robots` has each one's namespace and pose."""
    find_webots()
    shutil.copyfile(Path(__file__).with_name("plugin.py"), folder / f"{PLUGIN_MODULE}.py")
    if world:
        check_robots(world, len(robots))
    world = world or write_wbt(scene, [pose for _, pose in robots], folder)
    drivers = [
        (namespace.strip("/"), str(write_urdf(scene.robot, number, folder / "socket")))
        for number, (namespace, _) in enumerate(robots)
    ]
    return Plan(str(world.absolute()), str(folder / "socket"), drivers, gui)


def webots_actions(
    scene: Scene, starts: Mapping[str, Pose], namespace: str, world: Path | None, gui: bool
) -> list[Any]:
    """For a launch description, ahead of the process that holds the `simulator` node."""
    from launch.actions import OpaqueFunction, RegisterEventHandler, SetEnvironmentVariable
    from launch.event_handlers import OnShutdown

    folder = tempfile.TemporaryDirectory(prefix="epuck_rl_")
    robots = [(f"{namespace}/{name}", pose) for name, pose in starts.items()]
    plan = prepare(scene, robots, world, gui, Path(folder.name))
    tidy = OnShutdown(on_shutdown=[OpaqueFunction(function=lambda _: folder.cleanup())])
    return [
        SetEnvironmentVariable(LAUNCHED, plan.socket),
        RegisterEventHandler(tidy),
        *actions(plan),
    ]


def actions(plan: Plan) -> list[Any]:
    from launch.actions import SetEnvironmentVariable, Shutdown
    from webots_ros2_driver.webots_controller import WebotsController
    from webots_ros2_driver.webots_launcher import WebotsLauncher

    # Even with no window, Webots needs a display.
    if not (plan.gui or os.environ.get("DISPLAY")) and shutil.which("xvfb-run"):
        os.environ["WEBOTS_OFFSCREEN"] = "1"
    port = _free_port()
    # The simulator sets the pace, by holding each step.
    webots = WebotsLauncher(
        world=plan.world, gui=plan.gui, mode="fast", port=port, on_exit=Shutdown()
    )
    drivers = [
        WebotsController(
            robot_name=f"robot_{number}",
            namespace=namespace,
            parameters=[{"robot_description": urdf}],
            port=port,
            on_exit=Shutdown(),
        )
        for number, (namespace, urdf) in enumerate(plan.drivers)
    ]
    path = filter(None, [str(Path(plan.socket).parent), os.environ.get("PYTHONPATH")])
    return [webots, SetEnvironmentVariable("PYTHONPATH", os.pathsep.join(path)), *drivers]


def _free_port() -> str:
    """On the usual port, a driver could end up in another run's Webots."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def main(plan: Plan) -> None:
    from launch.launch_description import LaunchDescription
    from launch.launch_service import LaunchService

    def end_with_parent() -> None:
        os.read(0, 1)
        service.shutdown()

    # Without a terminal to do it, launch itself must pass SIGINT on to what it started.
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription(actions(plan)))
    threading.Thread(target=end_with_parent, daemon=True).start()
    service.run()


if __name__ == "__main__":
    main(Plan(*json.loads(sys.argv[1])))
