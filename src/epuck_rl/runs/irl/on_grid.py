"""`irl fit` on a grid, and `irl predict`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from epuck_rl.errors import InputError
from epuck_rl.inverse.fitting import fit, grid_for
from epuck_rl.inverse.model import RewardModel, load_model
from epuck_rl.inverse.prior import Progress
from epuck_rl.inverse.scoring import accuracy_curve, score_predictions, score_routes, split
from epuck_rl.inverse.targets import with_targets
from epuck_rl.runs.irl.output import check_unused, output_folder
from epuck_rl.runs.irl.reading import read_demonstrations
from epuck_rl.runs.irl.settings import FitRun, PredictRun

MAX_DRAWN_PLANS = 5
# On a larger grid, the second fit goes on from the first.
SLOW_CELLS = 10_000


def fit_on_grid(paths: Sequence[Path], settings: FitRun, progress: Progress) -> dict[str, Any]:
    """Keep a fit to all the demonstrations, and score another that has not seen the held-out."""
    from epuck_rl.runs.irl.page import grid_page

    check_unused(settings.out)
    demonstrations = read_demonstrations(paths, settings)
    grid = grid_for(demonstrations, settings)
    demonstrations = with_targets(demonstrations)
    targets = [demo.target for demo in demonstrations]
    training, held_out = split(demonstrations, targets, settings.holdout)
    steps = settings.iterations * (2 if held_out else 1)
    tried = fit(training, settings, grid, lambda done, _: progress(done, steps))
    model, near = tried, tried if grid.size > SLOW_CELLS else None
    if held_out:
        model = fit(
            demonstrations, settings, grid, lambda k, _: progress(steps // 2 + k, steps), near
        )
    progress(steps, steps)
    summary: dict[str, Any] = {
        "demonstrations": len(demonstrations),
        "method": settings.method,
        "grid": grid.shape,
        "feature_weights": model.motion,
        "targets": model.predictor.targets() if model.predictor else {},
        "held_out": None,
    }
    if held_out:
        figures, plans = score_routes(tried, held_out)
        curve = accuracy_curve(tried.predictor, held_out) if tried.predictor else []
        summary["held_out"] = {"demonstrations": len(held_out), **figures, "prediction": curve}
    else:
        plans = [model.plan(*demo.points[[0, -1]]) for demo in demonstrations[:MAX_DRAWN_PLANS]]
    with output_folder(settings.out, summary, settings) as folder:
        model.save(folder)
        grid_page(model, demonstrations, plans, summary).write(folder / "report.html")
    return summary


def predict_targets(path: Path, paths: Sequence[Path], settings: PredictRun) -> dict[str, Any]:
    check_unused(settings.out)
    model = load_model(path)
    if not isinstance(model, RewardModel) or not model.predictor:
        raise InputError(f"{path} has no targets; fit it on a grid, to demos with two or more")
    demonstrations = read_demonstrations(paths, settings, model.dimensions)
    summary = score_predictions(model.predictor, demonstrations, settings.seen)
    known = set(model.learned_from)
    summary["learned_from"] = sum(demo.fingerprint() in known for demo in demonstrations)
    if settings.out:
        from epuck_rl.runs.irl.page import prediction_page

        page = prediction_page(summary, accuracy_curve(model.predictor, demonstrations))
        with output_folder(settings.out, summary, settings) as folder:
            page.write(folder / "report.html")
            page.write_tables(folder)
    return summary
