import json
from pathlib import Path
from typing import Annotated, Any

import typer

from epuck_rl.cli.console import Json, new_app, print_result, progress_bar
from epuck_rl.cli.options import with_settings
from epuck_rl.errors import InputError, suggestion
from epuck_rl.inverse.demonstrations import AXES, csv_text
from epuck_rl.inverse.example import EXAMPLES
from epuck_rl.inverse.fitting import FitSettings
from epuck_rl.inverse.model import load_model
from epuck_rl.inverse.scoring import accuracies
from epuck_rl.runs.irl.on_grid import fit_on_grid, predict_targets
from epuck_rl.runs.irl.output import check_unused, output_folder
from epuck_rl.runs.irl.settings import BagSettings, FitRun, LiveSettings, PlanRun, PredictRun
from epuck_rl.tables import table_text

Demos = Annotated[list[Path], typer.Argument(metavar="DEMOS...", help="CSV files or bags.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that `irl fit` wrote.")]

app = new_app()
app.info.help = "Learn a reward from demonstrations, plan with it, and predict targets."
app.info.no_args_is_help = True


@app.command()
@with_settings(
    "out", "holdout", "task", *FitSettings.model_fields, *BagSettings.model_fields, group=FitRun
)
def fit(settings: FitRun, demos: Demos, as_json: Json = False) -> None:
    """Learn a reward from demonstrations."""
    with progress_bar("irl fit") as progress:
        if settings.task:
            from epuck_rl.runs.irl.on_task import fit_on_task

            summary = fit_on_task(demos, settings, progress)
        else:
            summary = fit_on_grid(demos, settings, progress)
    print_result(summary, lambda: _describe_fit(summary), as_json)


@app.command()
@with_settings(*PlanRun.model_fields, group=PlanRun)
def plan(settings: PlanRun, model: Model, as_json: Json = False) -> None:
    """Plan the best path under a learned reward, and print it as CSV."""
    if not (settings.start and settings.goal):
        raise InputError("give --start and --goal, each as X,Y or X,Y,Z")
    check_unused(settings.out)
    points = load_model(model).plan(settings.start, settings.goal)
    path = [[float(f"{value:.12g}") for value in point] for point in points]
    text, summary = table_text(AXES[: len(settings.start)], path), {"path": path}
    if settings.out:
        with output_folder(settings.out, summary, settings) as folder:
            (folder / "path.csv").write_text(text)
            (folder / "path.json").write_text(json.dumps({"path": path}))
    print_result(summary, text.rstrip, as_json)


@app.command()
@with_settings("seen", "out", *BagSettings.model_fields, group=PredictRun)
def predict(settings: PredictRun, model: Model, demos: Demos, as_json: Json = False) -> None:
    """Predict each movement's target from its first part, beside three baselines."""
    summary = predict_targets(model, demos, settings)
    print_result(summary, lambda: _describe_predictions(summary), as_json)


@app.command()
@with_settings(*LiveSettings.model_fields, group=LiveSettings)
def live(settings: LiveSettings, model: Model) -> None:
    """On ROS: predict the target from a pose topic, and plan a nav_msgs/Path to each goal_pose."""
    from epuck_rl.nodes.irl import serve

    serve(settings, model)


@app.command()
def example(
    name: Annotated[str, typer.Argument(metavar="NAME", help=" or ".join(EXAMPLES))],
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The CSV file to write.")],
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many.")] = 150,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same file.")] = 0,
) -> None:
    """Write generated demonstrations: an arm guided round an obstacle, or a reaching hand."""
    if name.lower() not in EXAMPLES:
        raise InputError(f"unknown example {name!r}; {suggestion(name, EXAMPLES)}")
    if out.exists():
        raise InputError(f"{out} already exists")
    out.write_text(csv_text(EXAMPLES[name.lower()](count, seed)))


def _describe_fit(summary: dict[str, Any]) -> str:
    where = summary.get("task") or f"a grid of {' x '.join(map(str, summary['grid']))} cells"
    lines = [f"Learned a reward on {where} from {summary['demonstrations']} demonstrations."]
    if held := summary["held_out"]:
        lines.append(f"On the last {held['demonstrations']}, held out of a fit on the others:")
        lines.append(f"  the log-likelihood is {held['log_likelihood_per_step']:.3f} a step")
        if "task" in summary:
            lines[-1] += f", and {held['random_log_likelihood_per_step']:.3f} for random actions"
            lines.append(f"  {held['actions_foretold']:.0%} of the actions are foretold")
        else:
            lines.append(
                f"  a plan lies {held['planned_distance']:.3g} from the demonstration, "
                f"and a straight line {held['straight_distance']:.3g}"
            )
            lines += [
                f"  half way, {point['accuracy']:.0%} of the targets are named right, "
                f"and {max(point['baselines'].values()):.0%} by the best baseline"
                for point in held["prediction"]
                if point["seen"] == 0.5
            ]
    return "\n".join([*lines, f"Model: {summary['out']}", f"Report: {summary['out']}/report.html"])


def _describe_predictions(summary: dict[str, Any]) -> str:
    rows = summary["predictions"]
    lines = [
        f"demo {row['demo']}: " + ", ".join(f"{k} {p:.0%}" for k, p in row["probabilities"].items())
        for row in (rows if len(rows) <= 20 else [])
    ]
    lines.append(f"Right among {len(rows)} movements, with {summary['seen']:.0%} of each seen:")
    lines += [f"  {name:<25}{value:7.1%}" for name, value in accuracies(summary).items()]
    if summary["learned_from"]:
        lines.append(f"The model was learned from {summary['learned_from']} of them: no fair test.")
    return "\n".join(lines)
