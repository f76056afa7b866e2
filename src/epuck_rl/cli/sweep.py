import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from epuck_rl.cli.console import Json, new_app, print_result, progress_bar
from epuck_rl.cli.options import LEARNING, PLACE, with_settings
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.sweeps.plan import SweepSettings, open_sweep

if TYPE_CHECKING:
    from epuck_rl.runs.measures import Group

app = new_app()
TERMINAL_MEASURES = 3


def _option(name: str, metavar: str) -> Any:
    text = SweepSettings.model_fields[name].description
    return typer.Option(f"--{name}", metavar=metavar, help=text)


@app.command()
@with_settings("task", *LEARNING, "resume", *PLACE, "physics", "home")
def sweep(
    settings: RunSettings,
    vary: Annotated[list[str] | None, _option("vary", "KEY=A,B,C")] = None,
    seeds: Annotated[str | None, _option("seeds", "N")] = None,
    workers: Annotated[str | None, _option("workers", "N")] = None,
    scheduler: Annotated[str | None, _option("scheduler", "ADDRESS")] = None,
    as_json: Json = False,
) -> None:
    """Train with many settings and seeds, and compare them."""
    from epuck_rl.runs.sweeps.running import advice, run_sweep

    options = {"vary": vary or [], "seeds": seeds, "workers": workers, "scheduler": scheduler}
    sweep_settings = SweepSettings.parse(options)
    plan = open_sweep(settings, sweep_settings)
    try:
        with progress_bar(plan.name) as progress:
            groups = run_sweep(plan, sweep_settings, progress)
    except KeyboardInterrupt:
        print(f"Interrupted; {advice(plan)}", file=sys.stderr)
        raise

    from epuck_rl.runs.sweeps.reporting import summarise, write_sweep_report

    summary = summarise(plan, groups)
    write_sweep_report(plan, groups, summary)
    print_result(summary, lambda: f"{_table(groups)}\nReport: {summary['report']}", as_json)


def _table(groups: "list[Group]") -> str:
    from epuck_rl.runs.report.comparison import (
        differences,
        estimates,
        telling_measures,
        with_margin,
    )

    names = telling_measures(groups)[:TERMINAL_MEASURES]
    rows = [["setting", *names, f"{names[0]} minus the first's" if len(groups) > 1 else ""]]
    for group in groups:
        means = estimates(group, names)
        paired = {} if group is groups[0] else differences(group, groups[0], names[:1])
        cells = [*(means.get(name) for name in names), paired.get(names[0])]
        rows.append([group.label, *map(with_margin, cells)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(
        [*lines, f"Means of {len(groups[0].runs):,} seeds ± 95% confidence intervals."]
    )
