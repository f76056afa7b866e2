"""Prints settings.md from the declarations: `python docs/settings.py > docs/settings.md`."""

import pkgutil
import sys

from pydantic import TypeAdapter

from epuck_rl.bandits.catalogue import BANDITS
from epuck_rl.learning.catalogue import LEARNERS, learner_class

HEAD = """# Settings

Each setting has one name wherever it is given:

| Where | Form |
|---|---|
| Command line | `--episodes 20` for the common ones, `--set alpha=0.3` for any |
| `ros2 launch` | `alpha:=0.3`, or `set:="alpha=0.3 beta=2"` from a launch file of your own |
| `ros2 run` | `--ros-args -p alpha:=0.3` |
| Task file | the task's own keys at the top; all others under `settings:` |

An option beats the task file. Letter case, and `-` or a space for `_`, do not matter. A value in
brackets or braces is read as YAML, as in `--set "rewards={left_left: 9}"`.
`docs/settings.py` writes this page from the declarations in the source.
"""
GROUPS = {
    "A run": "runs.settings:RunSettings",
    "The simulator": "simulators.base:SimulatorSettings",
    "A learning task": "world.task_file:TaskFile",
    "A task's `place`": "world.task_file:PlaceFile",
    "Each of a task's `lamps`": "world.task_file:Lamp",
    "A task's `light_reward`": "world.task_file:LightReward",
    "Each of a task's `changes`": "world.task_file:Change",
    "A Gymnasium id as the task": "runs.gym_task:GymSettings",
    "A warehouse": "fleet.task_file:WarehouseFile",
    "A robot of a warehouse": "fleet.task_file:RobotEntry",
    "A robot's decline in a warehouse": "fleet.task_file:Decline",
    "A bandit testbed": "runs.testbed:Testbed",
    "A Braitenberg vehicle": "robot.braitenberg:VehicleSettings",
    "A Braitenberg task": "runs.braitenberg:VehicleFile",
    "A Gymnasium environment": "envs.base:EnvSettings",
    "`sweep`": "runs.sweeps.plan:SweepSettings",
    "`irl fit`": "runs.irl.settings:FitRun",
    "`irl predict`": "runs.irl.settings:PredictRun",
    "`emulate`": "simulators.faults:Faults",
    "A robot profile": "world.profiles:Profile",
    "A profile's `proximity` and `tof`": "world.profiles:Rangers",
    "A profile's `lidar`": "world.profiles:Lidar",
    "A profile's `light`": "world.profiles:LightSensors",
    "A profile's `wheels`": "world.profiles:Wheels",
}
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def cells(field):
    bounds = [
        f"{sign} {getattr(rule, name):{',' if isinstance(getattr(rule, name), int) else 'g'}}"
        for rule in field.metadata
        for name, sign in BOUNDS.items()
        if getattr(rule, name, None) is not None
    ]
    default = "required" if field.is_required() else field.get_default(call_default_factory=True)
    default = TypeAdapter(object).dump_python(default, mode="json", exclude_defaults=True)
    if isinstance(default, list):
        default = ",".join(map(str, default))
    shown = (
        ""
        if default in (None, "", {})
        else str(default).lower()
        if isinstance(default, bool)
        else default
    )
    return str(shown), ", ".join(bounds), " ".join(field.description.split()).replace("|", "\\|")


def table(title, rows, *more):
    columns = ("Setting", "Default", "Range", "Meaning", *more)
    lines = [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)]
    return "\n".join([f"## {title}", "", *lines, ""])


def family(title, kinds):
    """One row for each setting that its members declare alike."""
    rows = {}
    for member, group in kinds.items():
        for name, field in group.model_fields.items():
            rows.setdefault((f"`{name}`", *cells(field)), []).append(member)
    return table(title, [(*row, ", ".join(members)) for row, members in rows.items()], "Of")


def page():
    parts = [HEAD]
    for title, path in GROUPS.items():
        fields = pkgutil.resolve_name(f"epuck_rl.{path}").model_fields
        parts.append(
            table(title, [(f"`{n}`", *cells(f)) for n, f in fields.items() if n != "overrides"])
        )
    parts.append(family("Learners", {name: learner_class(name).Settings for name in LEARNERS}))
    return "\n".join([*parts, family("Bandits", BANDITS)])


if __name__ == "__main__":
    sys.stdout.write(page())
