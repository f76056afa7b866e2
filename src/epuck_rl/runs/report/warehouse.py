"""The section on a warehouse: throughput, regret, each robot's work, and the stations' beliefs.

`fleet` names the `robots` and `stations`. Its columns `robot`, `station`, `start`, `end`, `success`
and `regret` have an entry for each attempt. `beliefs` and `chances` are stations by robots.
"""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from epuck_rl.runs.measures import Curve
from epuck_rl.runs.report.learning import DRAWN_POINTS, GREENS
from epuck_rl.runs.report.page import Page, Section
from epuck_rl.runs.report.style import BLUE, INK, RED, SKY

MAX_NAMED = 40
MAX_PAIRS = 1_000_000
MAX_NUMBERED_CELLS = 160
MAX_VECTOR_BARS = 2000
COLUMNS = ("robot", "station", "start", "end", "success", "regret")


def add_warehouse(page: Page, fleet: dict[str, Any]) -> None:
    if not len(fleet.get("end", ())):
        return
    order = np.argsort(fleet["end"], kind="stable")
    attempts = {name: np.asarray(fleet[name])[order] for name in COLUMNS}
    section = page.section("Work")
    _add_throughput(section, attempts)
    _add_regret(section, attempts)
    _add_timeline(section, attempts, fleet["robots"])
    named = {key: np.array(fleet[f"{key}s"], object)[attempts[key]] for key in COLUMNS[:2]}
    section.table("attempts", attempts | named, shown=False)
    if len(fleet["stations"]) * len(fleet["robots"]) <= MAX_PAIRS:
        _add_beliefs(page.section("Stations and robots"), fleet, attempts)


def _add_throughput(section: Section, attempts: dict[str, np.ndarray]) -> None:
    ends, success = attempts["end"], attempts["success"]
    first = attempts["start"].min()
    edges = np.linspace(first, max(ends[-1], first + 1), np.clip(len(ends) // 25, 2, 40) + 1)
    with section.chart("throughput", "Throughput", "time (s)", "jobs an hour") as axes:
        for label, times, colour in (
            ("delivered", ends[success], BLUE),
            ("failed", ends[~success], RED),
        ):
            rates = np.histogram(times, edges)[0] * 3600 / np.diff(edges)
            axes.stairs(rates, edges, baseline=None, color=colour, linewidth=1.6, label=label)
        axes.set_ylim(bottom=0)


def _add_regret(section: Section, attempts: dict[str, np.ndarray]) -> None:
    if np.isfinite(attempts["regret"]).any():
        caption = "Regret: the chance of success given up by not choosing the best robot"
        with section.chart("regret", caption, "attempt", "regret so far") as axes:
            curve = Curve.of(np.nancumsum(attempts["regret"]), DRAWN_POINTS)
            axes.plot(curve.positions, curve.values, color=BLUE)


def _add_timeline(section: Section, attempts: dict[str, np.ndarray], robots: list[str]) -> None:
    height = float(np.clip(0.9 + 0.2 * len(robots), 1.8, 7))
    caption = "What each robot worked on: blue was delivered, red failed"
    with section.chart("timeline", caption, "time (s)", "", wide=True, height=height) as axes:
        colours: Any = np.where(attempts["success"], SKY, RED)
        thickness = 0.7 * 72 * (height - 0.6) / len(robots)
        starts, ends = attempts["start"], attempts["end"]
        look: Any = {"linewidth": thickness, "rasterized": len(ends) > MAX_VECTOR_BARS}
        # Each bar stops a little short, so that it does not run into the next.
        axes.hlines(attempts["robot"], starts, ends - 0.06 * (ends - starts), colours, **look)
        axes.set_ylim(len(robots) - 0.5, -0.5)
        axes.margins(x=0.01)
        axes.grid(False, axis="y")
        _name_ticks(axes.yaxis, robots, "robot")


def _add_beliefs(section: Section, fleet: dict[str, Any], attempts: dict[str, np.ndarray]) -> None:
    robots, stations = fleet["robots"], fleet["stations"]
    pairs = attempts["station"] * len(robots) + attempts["robot"]
    tried = np.bincount(pairs, minlength=len(stations) * len(robots))
    table = {
        "station": np.repeat(np.array(stations, object), len(robots)),
        "robot": np.tile(np.array(robots, object), len(stations)),
        "attempts": tried,
    }
    captions = {
        "beliefs": "Each robot's chance of success, as each station has learned it",
        "success_shares": "The share of each robot's attempts at each station that succeeded",
        "chances": "The true chances, which the allocator never sees",
    }
    if fleet.get("beliefs") is None:
        won = np.bincount(pairs, attempts["success"], len(tried))
        shares = np.where(tried, won / np.maximum(tried, 1), np.nan)
        fleet = fleet | {"success_shares": shares.reshape(len(stations), -1)}
    for name, caption in captions.items():
        if fleet.get(name) is None:
            continue
        shares = np.asarray(fleet[name], float)
        table[name.removesuffix("s")] = shares.ravel()
        height = float(np.clip(1.3 + 0.32 * len(stations), 2.2, 5))
        with section.figure(name, caption, height=height) as figure:
            axes = figure.add_subplot()
            image = axes.imshow(shares, GREENS, vmin=0, vmax=1, aspect="auto", interpolation="none")
            figure.colorbar(image)
            axes.grid(False)
            _name_ticks(axes.xaxis, robots, "robot")
            _name_ticks(axes.yaxis, stations, "station")
            axes.tick_params("x", labelrotation=90 * (len(robots) > 6))
            if shares.size <= MAX_NUMBERED_CELLS and len(robots) <= 16:
                for row, column in np.argwhere(np.isfinite(shares)):
                    text = f"{shares[row, column]:.2f}".removeprefix("0")
                    axes.text(column, row, text, ha="center", va="center", size=8, color=INK)
    section.table("beliefs", table, shown=False)


def _name_ticks(axis: Any, names: list[str], label: str) -> None:
    if len(names) <= MAX_NAMED:
        axis.set_ticks(range(len(names)), [name[:20] for name in names])
    else:
        axis.set_major_locator(MaxNLocator(integer=True))
        axis.set_label_text(label)
