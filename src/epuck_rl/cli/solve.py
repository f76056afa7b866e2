from typing import Annotated

import typer

from epuck_rl.cli.console import Json, new_app, print_result
from epuck_rl.cli.options import PLACE, with_settings
from epuck_rl.runs.settings import RunSettings

app = new_app()


@app.command()
@with_settings("task", *PLACE)
def solve(
    settings: RunSettings,
    method: Annotated[
        str | None,
        typer.Option(help="value_iteration, policy_iteration or modified_policy_iteration."),
    ] = None,
    tolerance: Annotated[float, typer.Option(help="The greatest error of any value.")] = 1e-6,
    as_json: Json = False,
) -> None:
    """Find a task's optimal values and policy."""
    from epuck_rl.runs.solving import solve_task

    options = {"tolerance": tolerance} | ({"method": method} if method else {})
    print_result(*solve_task(settings, **options), as_json)
