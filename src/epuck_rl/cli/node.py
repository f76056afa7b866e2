"""What `ros2 run epuck_rl NAME` starts. Settings come as ROS parameters.

`run` is a whole run. Any other name is that one node: paced, and alone unless the parameter `run`
names the folder of a run to take part in.
"""

import sys
from contextlib import suppress
from pathlib import Path

from epuck_rl.errors import one_line_errors


def main() -> None:
    name = Path(sys.argv[0]).name
    with one_line_errors(name), suppress(KeyboardInterrupt):
        _start(name)


def _start(name: str) -> None:
    from epuck_rl.cli.compiling import announce_compiling
    from epuck_rl.cli.launching import on_ros
    from epuck_rl.cli.options import assignments
    from epuck_rl.nodes.child import take_part
    from epuck_rl.nodes.graph import Graph
    from epuck_rl.nodes.parameters import given_parameters
    from epuck_rl.runs.experiment import load_experiment
    from epuck_rl.runs.folder import RunFolder
    from epuck_rl.runs.settings import RunSettings

    announce_compiling()
    given = given_parameters(name)
    if "run" in given:
        robot = given.get("robot_name", "")
        return take_part(RunFolder(Path(given["run"])), f"{robot}/{name}".lstrip("/"))
    given = assignments(f"{key}={value}" for key, value in given.items())
    if name == "run":
        return on_ros(RunSettings.from_flat(given), as_json=False)
    settings = RunSettings.from_flat(given | {"paced": True})
    if settings.resume or name in (
        (experiment := load_experiment(settings)).nodes()[0],
        "allocator",
    ):
        return on_ros(settings, as_json=False, nodes=[name])
    with Graph() as graph:
        graph.join(experiment, [name])
        graph.run(None, lambda done, total: None)
    return None
