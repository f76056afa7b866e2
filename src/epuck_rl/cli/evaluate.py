from pathlib import Path
from typing import Annotated

import typer

from epuck_rl.cli.console import Json, new_app
from epuck_rl.cli.launching import on_ros, without_ros
from epuck_rl.cli.options import GRAPH, with_settings
from epuck_rl.runs.settings import RunSettings

app = new_app()
ONLY_ON_ROS = {"namespace", "speed", "paced", "network", "processes", "watch", "rviz"}


@app.command()
@with_settings("episodes", "steps", "seed", "out", "robot", *GRAPH)
def evaluate(
    settings: RunSettings,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")],
    as_json: Json = False,
) -> None:
    """Follow a saved policy without learning.

    On the embedded simulator it needs no ROS, unless an option asks for the graph.
    """
    given = settings.model_fields_set
    carry_out = on_ros if settings.backend != "embedded" or given & ONLY_ON_ROS else without_ros
    physics = settings.physics or "physics" not in given
    carry_out(settings.changed(policy=run, physics=physics), as_json)
