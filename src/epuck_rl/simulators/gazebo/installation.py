"""Finding a Python that can import Gazebo."""

import importlib.util
import os
import sys
from pathlib import Path

from epuck_rl.errors import InputError

VARIABLE = "EPUCK_RL_GAZEBO"
MISSING = (
    "Gazebo was not found: run `make gazebo-env` in epuck_rl's folder, or set "
    f"{VARIABLE} to a Python that has the bindings of Gazebo Harmonic or Ionic"
)


def find_gazebo() -> Path:
    """The Python that the user named, that of `make gazebo-env`, or our own if it has Gazebo."""
    if named := os.environ.get(VARIABLE):
        python = Path(named).expanduser().absolute()
        python = python / "bin" / "python" if python.is_dir() else python
        if not os.access(python, os.X_OK):
            raise InputError(f"{VARIABLE}: {python} is not a program")
        return python
    # Beside the sources, or beside the .venv that holds a copy of them.
    for clone in (Path(__file__).resolve().parents[4], Path(sys.prefix).parent):
        if (clone / ".gazebo" / "ready").exists():
            return clone / ".gazebo" / "bin" / "python"
    if importlib.util.find_spec("gz") and any(
        importlib.util.find_spec(f"gz.sim{version}") for version in (8, 9)
    ):
        return Path(sys.executable)
    raise InputError(MISSING)
