"""Whole runs in Gazebo over ROS, with recording, as `make gazebo-demo` starts them.

The figure is robot time over wall time, from the first tick to the last. Needs `make gazebo-env`.
"""

import json
import subprocess
import sys
import tempfile

import table

RUNS = {
    "Gazebo: an e-puck in the maze": (["double_t"], "15x real time"),
    "Gazebo: a TurtleBot3 in the maze": (
        ["double_t", "--robot", "turtlebot3", "--episodes", "10"],
        "",
    ),
}


def speed(arguments):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "epuck_rl", "run", *arguments, "--backend", "gazebo"]
        result = json.loads(subprocess.check_output([*command, "--out", out, "--json"]))
    return result["robot_seconds"] / result["wall_seconds"]


if __name__ == "__main__":
    rows = [
        (work, f"{speed(arguments):.0f}x real time", "", "", target)
        for work, (arguments, target) in RUNS.items()
    ]
    table.report("gazebo", rows)
