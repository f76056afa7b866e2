from pathlib import Path
from typing import Annotated

import typer

from epuck_rl.cli.console import Json, new_app, print_result
from epuck_rl.cli.options import PLACE, with_settings
from epuck_rl.errors import InputError, RunError
from epuck_rl.runs.settings import RunSettings

app = new_app()


@app.command()
@with_settings("task", *PLACE, "namespace", "backend", "speed")
def calibrate(
    settings: RunSettings,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The new profile, or a folder to put it in.")
    ] = Path(),
    as_json: Json = False,
) -> None:
    """Measure one robot's wheels and sensors, and save its profile.

    Put the robot at the task's start. The backend is `robot` unless you name another.
    """
    from epuck_rl.files import write_yaml
    from epuck_rl.nodes.exercise import exercise_robot
    from epuck_rl.world.profiles import changed_profile

    path = out if out.suffix else out / f"{Path(settings.robot).stem}_calibrated.yaml"
    if path.exists():
        raise InputError(f"{path} already exists; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    exercise = exercise_robot(settings)
    for finding in (*exercise.proximity(), *exercise.light()):
        if finding.fault:
            raise RunError(f"{finding.topic} {finding.fault}")
    measured = exercise.corrections()
    write_yaml(path, changed_profile(settings.robot, measured))
    wheels = ", ".join(f"{name} {figure:g}" for name, figure in measured["wheels"].items())
    text = f"Wheels: {wheels}\nSaved {path}; use it with --robot {path}"
    print_result(measured | {"profile": str(path)}, lambda: text, as_json)
