import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from epuck_rl.cli.console import Json, new_app, print_result
from epuck_rl.cli.options import PLACE, with_settings
from epuck_rl.errors import InputError, suggestion
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.runs.settings import RunSettings

app = new_app()
TARGETS = ("gazebo", "webots", "pdf")


@app.command()
@with_settings("task", *PLACE, "robots", "seed")
def export(
    settings: RunSettings,
    to: Annotated[str, typer.Option(metavar="|".join(TARGETS), help="What to write.")] = "pdf",
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")] = Path(),
    as_json: Json = False,
) -> None:
    """Write a task's world for Gazebo or Webots, or as a floor plan."""
    if (to := to.strip().lower()) not in TARGETS:
        raise InputError(f"to: unknown target {to!r}; {suggestion(to, TARGETS)}")
    experiment, out = load_experiment(settings), out.expanduser()
    if not isinstance(experiment, RobotExperiment):
        raise InputError(f"{experiment.source.name} has no place to export")
    with tempfile.TemporaryDirectory() as scratch:
        main = out / _write(experiment, to, Path(scratch)).name
        files = {out / draft.name: draft for draft in sorted(Path(scratch).iterdir())}
        for path, draft in files.items():
            if path.exists() and path.read_bytes() != draft.read_bytes():
                raise InputError(f"{path} exists and differs; remove it, or choose another --out")
        out.mkdir(parents=True, exist_ok=True)
        for path, draft in files.items():
            shutil.copyfile(draft, path)
    hint = "" if to == "pdf" else f"\nTo run it, add: --backend {to} --world {main}"
    text = f"Wrote {' and '.join(map(str, files))}{hint}"
    print_result({"file": str(main), "files": list(map(str, files))}, lambda: text, as_json)


def _write(experiment: RobotExperiment, to: str, folder: Path) -> Path:
    scene, poses = experiment.scene, list(experiment.starts().values())
    if to == "gazebo":
        from epuck_rl.simulators.gazebo.world import write_sdf

        return write_sdf(scene, poses, folder)
    if to == "webots":
        from epuck_rl.simulators.webots.world import write_wbt

        return write_wbt(scene, poses, folder)
    from epuck_rl.runs.report.floor_plan import write_floor_plan

    return write_floor_plan(experiment, folder)
