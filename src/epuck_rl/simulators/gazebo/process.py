"""The process in which Gazebo runs, and the pipe to it."""

import contextlib
import json
import os
import re
import secrets
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

from epuck_rl.errors import InputError, RunError
from epuck_rl.simulators.gazebo.installation import find_gazebo
from epuck_rl.simulators.scenery import fill_in

PATIENCE = 120.0  # seconds for one answer
# What a sourced ROS or another Gazebo sets, and which would load their libraries into this one.
FOREIGN = re.compile(r"PYTHON(PATH|HOME)|LD_LIBRARY_PATH|GZ_CONFIG_PATH|GZ_\w*(PLUGIN|ENGINE)_PATH")


class GazeboProcess:
    def __init__(self, world: Path, robots: int, period: float, gui: bool, scratch: Path) -> None:
        python = find_gazebo()
        environment = _environment(python)
        config = fill_in("server.config", scratch / "server.config", gui=gui)
        environment["GZ_SIM_SERVER_CONFIG_PATH"] = str(config)
        window = _window_command(environment) if gui else []
        self.world, self.log = world, scratch / "gazebo.log"
        self.patience = None if gui else PATIENCE  # the window has a pause button
        with self.log.open("wb") as log:
            self.child = subprocess.Popen(
                [
                    python,
                    Path(__file__).with_name("server.py"),
                    world,
                    str(robots),
                    str(period),
                    *window,
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=environment,
                start_new_session=True,  # Ctrl-C is for us, so that the run can save itself first
            )
        assert self.child.stdin and self.child.stdout
        self.questions, self.answers = self.child.stdin, self.child.stdout
        self.ready = select.poll()
        self.ready.register(self.answers, select.POLLIN)
        self.unread = b""

    def send(self, message: Any) -> None:
        try:
            self.questions.write(json.dumps(message).encode() + b"\n")
        except BrokenPipeError:
            self._fail("stopped")

    def receive(self) -> Any:
        while b"\n" not in self.unread:
            if not self.ready.poll(self.patience and 1000 * self.patience):
                self._fail(f"gave no answer in {self.patience:g} s")
            self.unread += self.answers.read(1 << 16) or self._fail("stopped")
        line, _, self.unread = self.unread.partition(b"\n")
        message = json.loads(line)
        if isinstance(message, dict) and "problem" in message:
            raise InputError(f"Gazebo cannot run {self.world}: {message['problem']}")
        return message

    def close(self) -> None:
        if self.child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)  # it has nothing to save
            self.child.wait()
        self.questions.close()
        self.answers.close()

    def _fail(self, what: str) -> NoReturn:
        lines = re.sub(r"\x1b\[[\d;]*m", "", self.log.read_text(errors="replace")).strip()
        raise RunError(f"Gazebo {what}" + (f": {lines.splitlines()[-1]}" if lines else ""))


def _environment(python: Path) -> dict[str, str]:
    environment = dict(os.environ)
    prefix = python.parent.parent
    if (prefix / "conda-meta").is_dir() and prefix != Path(sys.prefix):
        environment = {key: text for key, text in environment.items() if not FOREIGN.fullmatch(key)}
        environment["PATH"] = os.pathsep.join([str(python.parent), *os.get_exec_path()])
    # Gazebo finds its peers by multicast. Keep that on this machine, and apart from other runs.
    return environment | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"epuck_rl_{secrets.token_hex(8)}"}


def _window_command(environment: dict[str, str]) -> list[str]:
    if not (environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")):
        raise InputError("gui: there is no display for Gazebo's window")
    if not (gz := shutil.which("gz", path=environment.get("PATH"))):
        raise InputError("gui: the `gz` program, which opens Gazebo's window, is not on the PATH")
    return [gz, "sim", "-g"]
