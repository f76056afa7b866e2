"""What the launch files are made of: described arguments, and the run that takes them."""

import shlex
import sys
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from epuck_rl.errors import missing_package

try:
    from pydantic import field_validator  # noqa: F401  (Ubuntu's own pydantic is too old)

    from epuck_rl.runs.settings import RunSettings
except ImportError as error:
    raise RuntimeError(missing_package(error)) from None

COMMON = (
    *("task", "robot", "backend", "seed", "out", "resume", "start", "cell", "speed", "paced"),
    *("namespace", "network", "processes", "record", "gui", "world", "watch", "rviz"),
)
NOT_GIVEN = ""


def describe(
    file: str, *names: str, task: str, own: dict[str, str] | None = None
) -> LaunchDescription:
    """A run of `task`, with the common settings and those in `names` as arguments.

    `own` has more arguments, each with its description. `file` is the launch file's path.
    """
    arguments = {name: _meaning(name) for name in (*COMMON, *names)} | (own or {})
    arguments["set"] = "Any other settings, as 'KEY=VALUE KEY=VALUE'."
    declared = [
        DeclareLaunchArgument(
            name, default_value=task if name == "task" else NOT_GIVEN, description=text
        )
        for name, text in arguments.items()
    ]
    return LaunchDescription(
        [*declared, OpaqueFunction(function=_run, args=[file, task, arguments])]
    )


def _meaning(name: str) -> str:
    field = RunSettings.model_fields[name]
    plain = name == "task" or field.default in (None, "")
    return f"{field.description}{'' if plain else f' If empty: {field.default}.'}"


def _run(context: LaunchContext, file: str, task: str, arguments: dict[str, str]) -> list[Any]:
    names = list(arguments)
    # What was typed after this file's own name is all meant for it, so a slip is not passed over.
    if any(Path(word).name == Path(file).name for word in sys.argv):
        names += [word.partition(":=")[0] for word in context.argv if ":=" in word]
    given = {name: context.launch_configurations.get(name, NOT_GIVEN) for name in names}
    given |= dict(pair.partition("=")[::2] for pair in shlex.split(given.pop("set")))
    from_folder = given.get("policy") or (given["resume"].lower() == "true" and given["out"])
    if from_folder and given["task"] == task:
        given["task"] = NOT_GIVEN  # the folder has its own
    parameters = {k: ParameterValue(v, value_type=str) for k, v in given.items() if v != NOT_GIVEN}
    return [
        *_webots({name: value for name, value in given.items() if value != NOT_GIVEN}),
        Node(
            package="epuck_rl",
            executable="run",
            parameters=[parameters],
            output="screen",
            on_exit=Shutdown(),
        ),
    ]


def _webots(given: dict[str, str]) -> list[Any]:
    """Webots and its drivers. A run that takes its task from a folder launches them itself."""
    if given.get("backend", "").lower() != "webots" or given.keys() & {"resume", "policy"}:
        return []
    from epuck_rl.cli.options import assignments
    from epuck_rl.runs.experiment import load_experiment
    from epuck_rl.runs.robots import RobotExperiment
    from epuck_rl.simulators.webots.launching import webots_actions

    run = load_experiment(RunSettings.from_flat(assignments(map("=".join, given.items()))))
    if not isinstance(run, RobotExperiment):
        return []
    run.check_runnable()
    settings = run.settings
    return webots_actions(run.scene, run.starts(), settings.namespace, settings.world, settings.gui)
