"""The sections on learning: the curve, what was learned, and how sure the learner was."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import MaxNLocator

from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.measures import CURVES, Curve, Measures
from epuck_rl.runs.report.comparison import mark_changes
from epuck_rl.runs.report.maps import draw_arrows, draw_cells, draw_map
from epuck_rl.runs.report.page import Page
from epuck_rl.runs.report.style import BLUE, INK, RED, SKY, Margins
from epuck_rl.runs.story import Story

DRAWN_POINTS = 1000
# The name of each further column of the episodes, with its axis label and caption.
FURTHER = {
    "steps": ("actions", "Actions in each episode"),
    "rms_error": ("RMS error", "How far the learned values are from the optimal ones"),
    "entropy": ("entropy (bits)", "Entropy of the policy: how undecided the choices were"),
    "surprise": (
        "surprise (bits)",
        "Surprise: how unlikely the learner's model found the outcomes",
    ),
}
# Pale enough at both ends for dark arrows to show.
GREENS = ListedColormap(colormaps["YlGn"](np.linspace(0.03, 0.65, 128)))
BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.15, 1, 128)))


def add_learning(page: Page, story: Story) -> None:
    returns = story.returns
    if not np.isfinite(returns).any():
        return
    section = page.section("Learning")
    caption = "The return of each episode"
    with section.chart("returns", caption, "episode", "return", margins=Margins()) as axes:
        draw_returns(axes, story)
    for name, (label, caption) in FURTHER.items():
        column = story.episodes.get(name, np.array([]))
        if len(known := column[np.isfinite(column)]) and np.ptp(known):
            with section.chart(name, caption, "episode", label, margins=Margins()) as axes:
                _draw_column(axes, column)
                mark_changes(axes, [at for at in story.changes if at < len(returns)])
    numbers = np.arange(1, len(returns) + 1)
    section.table("episodes", {"episode": numbers} | story.episodes, shown=False)


def add_curves(page: Page, measures: Measures) -> None:
    """The curves of a summary that has no episodes, such as a bandit's."""
    if measures.curves and "returns" not in measures.curves:
        section = page.section("Learning")
        for name, curve in measures.curves.items():
            x, y = CURVES[name]
            with section.chart(name, f"{y.capitalize()}, {x} by {x}", x, y) as axes:
                axes.plot(curve.positions, curve.values, color=BLUE, linewidth=1)
            section.table(name, {x: curve.positions, y: curve.values}, shown=False)


def draw_returns(axes: Axes, story: Story) -> None:
    returns = story.returns
    _draw_column(axes, returns)
    if story.optimum:
        edges = np.array([0, *(at for at in story.changes if at < len(returns)), len(returns)])
        best = story.optimum[: len(edges) - 1]
        look: Any = {"color": INK, "linestyle": "--", "linewidth": 1.1, "zorder": 3}
        axes.stairs(best, edges + 0.5, baseline=None, label="optimum", **look)
    mark_changes(axes, [at for at in story.changes if at < len(returns)])


def _draw_column(axes: Axes, column: np.ndarray) -> None:
    known = np.flatnonzero(np.isfinite(column))  # on a large map, errors are measured now and then
    column = np.interp(np.arange(len(column)), known, column[known], left=np.nan, right=np.nan)
    curve, smooth = Curve.of(column, DRAWN_POINTS), Curve.of(column, 50)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if smooth.width <= 2:
        axes.plot(curve.positions, curve.values, color=BLUE, marker=".", markersize=5)
        return
    label = "each episode" if curve.width == 1 else f"mean of {curve.width:,}"
    axes.plot(curve.positions, curve.values, color=SKY, linewidth=0.7, alpha=0.7, label=label)
    axes.plot(smooth.positions, smooth.values, color=BLUE, label=f"mean of {smooth.width:,}")


def add_knowledge(page: Page, story: Story) -> None:
    states, atlas = story.states, story.atlas
    if not states:
        return
    section = page.section("Values and policy")
    on_map = atlas is not None and len(atlas.stops) > 0
    if atlas and on_map:
        size: Any = {"height": map_height(atlas), "margins": Margins(right=0.9)}
        if "value" in states:
            caption = "The value of each place, and the way that the policy goes"
            if len(states["value"]) > len(atlas.stops):
                caption += ", in the best of its states"
            with section.figure("policy", caption, **size) as figure:
                draw_policy(figure.add_subplot(), story, atlas)
        if states.get("visits", np.zeros(1)).any():
            with section.figure("visits", "Decisions taken in each place", **size) as figure:
                draw_map(axes := figure.add_subplot(), atlas, story.last_episode)
                visits = atlas.by_stop(states["visits"]).sum(1)
                scale = (
                    LogNorm(1, visits.max())
                    if visits.max() > 50 * np.median(visits[visits > 0])
                    else None
                )
                seen = np.where(visits > 0, visits, np.nan)
                draw_cells(axes, atlas, seen, "visits", cmap=BLUES, norm=scale)
    section.table("states", _state_table(states, atlas), shown=not on_map)


def draw_policy(axes: Axes, story: Story, atlas: Atlas) -> None:
    draw_map(axes, atlas, story.last_episode)
    values, headings = atlas.plan(story.states["value"], story.states["policy"])
    draw_cells(axes, atlas, values, "value", cmap=GREENS)
    draw_arrows(axes, atlas, headings)
    if story.route is not None:
        axes.plot(*story.route.T, color=RED, linewidth=2.2, alpha=0.75, zorder=4)


def map_height(atlas: Atlas | None) -> float:
    """In inches, for a figure of half the page's width."""
    width, height = np.ptp(atlas.bounds(), axis=0) if atlas else (1, 0.85)
    return float(np.clip(0.7 + 3.95 * height / width, 1.8, 4.4))


def _state_table(states: dict[str, np.ndarray], atlas: Atlas | None) -> dict[str, Any]:
    numbers = np.arange(len(next(iter(states.values()))))
    table: dict[str, Any] = {"state": numbers}
    if atlas and atlas.features:
        parts = np.unravel_index(numbers, list(atlas.features.values()))
        table |= dict(zip(atlas.features, parts, strict=True))
        if len(atlas.stops):
            table["x"], table["y"] = atlas.stops[table["cell"]].T
    table |= states
    if atlas and atlas.actions and "policy" in states:
        table["policy"] = np.array([*atlas.actions, ""], object)[states["policy"]]
    return table
