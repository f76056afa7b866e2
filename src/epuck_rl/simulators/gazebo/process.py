"""Starting and ending the process in which Gazebo runs."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from epuck_rl.errors import InputError
from epuck_rl.simulators.external import Line
from epuck_rl.simulators.gazebo.installation import find_gazebo
from epuck_rl.simulators.scenery import extent, fill_in
from epuck_rl.world.scene import Scene

SERVER = Path(__file__).with_name("server.py")
# What a sourced ROS or another Gazebo sets, and which would load their libraries into this one.
FOREIGN = re.compile(r"PYTHON(PATH|HOME)|LD_LIBRARY_PATH|GZ_CONFIG_PATH|GZ_\w*(PLUGIN|ENGINE)_PATH")


@contextmanager
def running(scene: Scene, world: Path, robots: int, gui: bool, scratch: Path) -> Iterator[Line]:
    python = find_gazebo()
    environment = environment_for(python)
    config = fill_in("server.config", scratch / "server.config", gui=gui)
    environment["GZ_SIM_SERVER_CONFIG_PATH"] = str(config)
    models = filter(None, [str(world.parent), environment.get("GZ_SIM_RESOURCE_PATH")])
    environment["GZ_SIM_RESOURCE_PATH"] = os.pathsep.join(models)  # for an <include> beside it
    window = _window_command(scene, environment, scratch) if gui else []
    ours, theirs = socket.socketpair()
    with closing(Line(ours, "Gazebo", scratch / "log")) as line:
        with theirs, line.log.open("wb") as log:
            child = subprocess.Popen(
                [python, SERVER, world, str(robots), str(scene.robot.period), *window],
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,  # Ctrl-C is for us, so that the run can save itself first
            )
        try:
            yield line
        finally:
            os.killpg(child.pid, signal.SIGKILL)  # neither it nor its window has anything to save
            child.wait()


def environment_for(python: Path) -> dict[str, str]:
    environment = dict(os.environ)
    prefix = python.parent.parent
    if (prefix / "conda-meta").is_dir() and prefix != Path(sys.prefix):
        environment = {key: text for key, text in environment.items() if not FOREIGN.fullmatch(key)}
        environment["PATH"] = os.pathsep.join([str(python.parent), *os.get_exec_path()])
    # Gazebo finds its peers by multicast. Keep that on this machine, and apart from other runs.
    return environment | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"epuck_rl_{secrets.token_hex(8)}"}


def _window_command(scene: Scene, environment: dict[str, str], scratch: Path) -> list[str]:
    if not (environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")):
        raise InputError("gui: there is no display for Gazebo's window")
    if not (gz := shutil.which("gz", path=environment.get("PATH"))):
        raise InputError("gui: the `gz` program, which opens Gazebo's window, is not on the PATH")
    centre, size = extent(scene)
    config = fill_in("window.config", scratch / "window.config", centre=centre, span=size.max())
    return [gz, "sim", "-g", "--gui-config", str(config)]
