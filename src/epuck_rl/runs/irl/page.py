"""The report pages of a learned reward and of its predictions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from epuck_rl.inverse.demonstrations import AXES, Demonstration, evenly_spaced
from epuck_rl.inverse.model import RewardModel, StateRewards
from epuck_rl.inverse.scoring import accuracies
from epuck_rl.runs.report.page import Page, Section
from epuck_rl.runs.report.style import BLUE, INK, RED

if TYPE_CHECKING:
    from epuck_rl.runs.atlas import Atlas

MAX_SLICES, MAX_LINES, MAX_PLANS = 6, 120, 30
COST = "cost of a cell (minus its reward)"
FACTS = {
    "demonstrations": "Held out",
    "log_likelihood_per_step": "Log-likelihood a step",
    "random_log_likelihood_per_step": "The same, acting at random",
    "actions_foretold": "Share of actions foretold",
    "planned_distance": "Plan to demonstration",
    "straight_distance": "Straight line to demonstration",
}


def grid_page(
    model: RewardModel,
    demonstrations: Sequence[Demonstration],
    plans: Sequence[np.ndarray],
    summary: dict[str, Any],
) -> Page:
    page = _page(summary, f"a grid of {' x '.join(map(str, model.grid.shape))} cells")
    step = -(-len(demonstrations) // MAX_LINES)
    shown = np.array([evenly_spaced(demo.points, 60) for demo in demonstrations[::step]])
    section = page.section("Reward", "Bright cells are good. Where nobody went, they are poor.")
    _draw_rewards(section, model)
    centres = model.grid.centres(np.arange(model.grid.size))
    columns = {**dict(zip(AXES, centres.T, strict=False)), "reward": model.cautious_rewards}
    section.table("rewards", columns, shown=False)
    if model.motion:
        section.table("features", {"feature": [*model.motion], "weight": [*model.motion.values()]})

    note = "Each plan joins the ends of a demonstration"
    note += " that its reward had not seen." if summary["held_out"] else "."
    section = page.section("Paths", note)
    for pair in [[0, 1]] if model.dimensions == 2 else [[0, 1], [0, 2], [1, 2]]:
        x, y = (AXES[axis] for axis in pair)
        with section.chart(f"paths_{x}{y}", f"Paths in {x} and {y}", x, y, height=4.2) as axes:
            axes.set_aspect("equal", adjustable="datalim")
            _draw_paths(axes, list(shown[..., pair]), [plan[:, pair] for plan in plans])
            for name, position in summary["targets"].items():
                box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
                axes.text(
                    position[pair[0]], position[pair[1]], name, color=INK, ha="center", bbox=box
                )
    if summary["held_out"] and (curve := summary["held_out"]["prediction"]):
        _draw_accuracy(page.section("Target prediction", "On the held-out movements."), curve)
    return page


def task_page(
    model: StateRewards, atlas: "Atlas", walks: Sequence[np.ndarray], summary: dict[str, Any]
) -> Page:
    from epuck_rl.runs.report.maps import draw_cells, draw_map

    page = _page(summary, f"the {len(model.rewards):,} states of {summary['task']}")
    section = page.section("Reward and paths", "Bright cells are good.")
    with section.chart("rewards", "The best reward at each place", "", "", height=4.2) as axes:
        draw_map(axes, atlas)
        costs = -atlas.by_stop(model.rewards).max(axis=1)
        draw_cells(axes, atlas, costs, COST, cmap="viridis_r")
    shown = [model.positions[walk] for walk in walks[-MAX_LINES:]]
    ends = {(*path[0], *path[-1]) for path in shown[-MAX_PLANS:]}
    with section.chart("paths", "Paths", "", "", height=4.2) as axes:
        draw_map(axes, atlas)
        _draw_paths(axes, shown, [model.plan(pair[:2], pair[2:]) for pair in sorted(ends)])
    x, y = model.positions.T
    columns = {"state": np.arange(len(x)), "x": x, "y": y, "reward": model.rewards}
    section.table("rewards", columns, shown=False)
    return page


def prediction_page(summary: dict[str, Any], curve: list[dict[str, Any]]) -> Page:
    rows = summary["predictions"]
    page = Page("Target prediction", f"{len(rows):,} movements, {summary['seen']:.0%} of each seen")
    page.facts = {name.capitalize(): f"{value:.1%}" for name, value in accuracies(summary).items()}
    if summary["learned_from"]:
        page.warnings.append(f"The model was learned from {summary['learned_from']} of these.")
    _draw_accuracy(page.section("Accuracy"), curve)
    columns = {key: [row[key] for row in rows] for key in ("demo", "target", "predicted")}
    for name in rows[0]["probabilities"]:
        columns[f"P({name})"] = [row["probabilities"][name] for row in rows]
    page.section("Predictions").table("predictions", columns)
    return page


def _page(summary: dict[str, Any], where: str) -> Page:
    held_out = summary["held_out"] or {}
    facts = {label: held_out.get(key) for key, label in FACTS.items()}
    return Page("Learned reward", f"{summary['demonstrations']:,} demonstrations on {where}", facts)


def _draw_rewards(section: Section, model: RewardModel) -> None:
    """A 3D map is cut across its shortest axis, and each slice shows the best cell in its depth."""
    grid = model.grid
    costs = -model.cautious_rewards.reshape(grid.shape)
    colours: Any = {"cmap": "viridis_r", "norm": LogNorm(costs.min(), costs.max())}
    pair, slices = [0, 1], {"": costs}
    if costs.ndim == 3:
        cut = min((2, 1, 0), key=lambda axis: grid.shape[axis])
        pair, slices = [axis for axis in range(3) if axis != cut], {}
        for layers in np.array_split(range(grid.shape[cut]), min(grid.shape[cut], MAX_SLICES)):
            low, high = grid.low[cut] + grid.sides[cut] * (layers[[0, -1]] + [0, 1])
            slices[f"{AXES[cut]} {low:.3g} to {high:.3g}"] = costs.take(layers, cut).min(cut)
    extent: Any = np.column_stack([grid.low, grid.high])[pair].ravel()
    rows = 2 if len(slices) > 3 and np.ptp(extent[:2]) > 0.7 * np.ptp(extent[2:]) else 1
    size: Any = {"wide": len(slices) > 1, "height": 2.2 + 1.8 * rows}
    with section.figure("rewards", "The reward that plans and tasks use", **size) as figure:
        for number, (title, layer) in enumerate(slices.items(), 1):
            axes = figure.add_subplot(rows, -(-len(slices) // rows), number, title=title)
            image = axes.imshow(layer.T, origin="lower", extent=extent, **colours)
            axes.set(xlabel=AXES[pair[0]], ylabel=AXES[pair[1]])
            axes.grid(False)
        figure.colorbar(image, ax=figure.axes, label=COST, format="%g", shrink=0.8).minorticks_off()


def _draw_paths(axes: Axes, shown: Sequence[np.ndarray], plans: Sequence[np.ndarray]) -> None:
    look: Any = {"color": BLUE, "alpha": 0.35, "linewidths": 0.9, "label": "demonstrated"}
    axes.add_collection(LineCollection(shown, **look))
    axes.add_collection(
        LineCollection(plans[:MAX_PLANS], color=RED, linewidths=1.2, label="planned")
    )
    axes.autoscale_view()


def _draw_accuracy(section: Section, curve: list[dict[str, Any]]) -> None:
    seen = [point["seen"] for point in curve]
    lines = {name: [accuracies(point)[name] for point in curve] for name in accuracies(curve[0])}
    labels = ("share of the path's length seen", "accuracy")
    with section.chart("accuracy", "The share of targets named right", *labels) as axes:
        for name, line in lines.items():
            axes.plot(seen, line, marker="o", markersize=3, label=name)
    section.table("accuracy", {"seen": seen, **lines})
