"""A dimensioned drawing of a place, and a list of its walls, for building it on a table."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from epuck_rl.runs.report.gathering import story_of
from epuck_rl.runs.report.style import BLUE, GREEN, GREY, INK, styled
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.simulators.scenery import wall_height

# Every length here is in millimetres: on paper in capitals, and otherwise in the place.
A4, INCH, MARGIN, HEAD = (210, 297), 25.4, 28, 16
SCALES = [first * 10**zeros for zeros in range(7) for first in (1, 1.5, 2, 2.5, 4, 5, 7.5)]
SHORTEST_LABELLED = 5
ROWS = 52
MAX_LISTED = 20 * ROWS


def write_floor_plan(experiment: RobotExperiment, folder: Path) -> Path:
    path, plan = folder / "floor_plan.pdf", FloorPlan(experiment)
    undated = {"CreationDate": None}  # so that the same task gives the same file
    with styled(), rc_context({"font.size": 8}), PdfPages(path, metadata=undated) as pdf:
        pdf.savefig(plan.drawing())
        for first in range(0, len(plan.rows), ROWS):
            pdf.savefig(plan.table(plan.rows[first : first + ROWS]))
    return path


class FloorPlan:
    """Positions count from the lower left corner, along the map's own axes."""

    def __init__(self, experiment: RobotExperiment) -> None:
        self.scene = scene = experiment.scene
        self.corner = scene.place.map.to_local(scene.place.segments.reshape(-1, 2)).min(0)
        self.walls = self._on_plan(scene.place.segments.reshape(-1, 2)).reshape(-1, 2, 2)
        self.lengths = np.hypot(*(self.walls[:, 1] - self.walls[:, 0]).T)
        self.size = self.walls.max((0, 1))
        atlas = story_of(experiment).atlas
        self.marks = [
            (mark.text, self._on_plan(np.array(mark[:2])))
            for mark in (atlas.marks_in(0) if atlas else [])
            if mark.text not in ("start", "lamp")
        ]
        self.lamps = [
            (f"lamp {number}", self._on_plan(lamp[:2]), 1000 * lamp[2])
            for number, lamp in enumerate(scene.lamps)
        ]
        starts = (
            experiment.starts() if scene.start is not None or "" not in experiment.starts() else {}
        )
        self.starts = [
            (
                name or "start",
                self._on_plan(np.array(pose[:2])),
                pose[2] - scene.place.map.origin[2],
            )
            for name, pose in starts.items()
        ]
        self.listed = len(self.walls) <= MAX_LISTED
        self.rows = self._rows()

    def drawing(self) -> Figure:
        paper = np.array(A4[::-1] if self.size[0] > self.size[1] else A4)
        room = paper - 2 * MARGIN - (0, HEAD)
        scale = next(scale for scale in SCALES if (self.size / scale <= room).all())
        figure = self._page(paper, f"Scale 1:{scale:g} when printed on A4 at 100%.")
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        low = (self.size - (paper - (0, HEAD)) * scale) / 2
        axes.set(xlim=(low[0], low[0] + paper[0] * scale), ylim=(low[1], low[1] + paper[1] * scale))
        width = 1.6 if self.listed else 0.4
        lines = LineCollection(
            list(self.walls), colors=INK, linewidths=width, capstyle="projecting"
        )
        axes.add_collection(lines, autolim=False)
        self._dimension_whole(axes, scale)
        if self.listed:
            self._label_walls(axes, scale)
        self._draw_things(axes, scale)
        return figure

    def table(self, rows: list[tuple[str, ...]]) -> Figure:
        figure = self._page(np.array(A4), "x and y count from the corner marked 0, 0.")
        head = ("", "length", "from x", "from y", "to x", "to y", "")
        for number, row in enumerate([head, *rows]):
            y, weight = 0.88 - 0.0155 * number, "normal" if number else "bold"
            figure.text(0.07, y, row[0], weight=weight)
            figure.text(0.68, y, row[6], color=GREY)
            for column, text in enumerate(row[1:6]):
                figure.text(0.28 + 0.09 * column, y, text, ha="right", weight=weight)
        return figure

    def _on_plan(self, points: np.ndarray) -> np.ndarray:
        return 1000 * (self.scene.place.map.to_local(points) - self.corner)

    def _rows(self) -> list[tuple[str, ...]]:
        spots = [
            *((n, at, f"facing {math.degrees(to) % 360:.0f}° from x") for n, at, to in self.starts),
            *((name, at, f"{up:.0f} above the light sensors") for name, at, up in self.lamps),
            *((f"mark {name}"[:20], at, "") for name, at in self.marks),
        ]
        rows = [(name, "", *_whole(*at), "", "", note) for name, at, note in spots]
        walls = zip(self.walls, self.lengths, strict=True) if self.listed else ()
        return rows + [
            (f"wall {number}", *_whole(length, *wall.ravel()), "")
            for number, (wall, length) in enumerate(walls, 1)
        ]

    def _page(self, paper: np.ndarray, note: str) -> Figure:
        scene, figure = self.scene, Figure(figsize=tuple(paper / INCH))
        unit = "corridors" if scene.place.tiles is None else "cells"
        text = (
            f"Millimetres, between the faces of the walls that the robot sees. {note}\n"
            f"For {scene.robot.name}: {unit} are {1000 * scene.place.cell:.0f} wide. "
            f"Make the walls white and at least {1000 * wall_height(scene):.0f} high: "
            f"{len(self.walls):,} walls, {self.lengths.sum() / 1000:,.2f} m in all."
        )
        figure.text(14 / paper[0], 1 - 14 / paper[1], scene.name[:70], size=14, weight="bold")
        figure.text(14 / paper[0], 1 - 17 / paper[1], text, va="top", linespacing=1.5)
        return figure

    def _dimension_whole(self, axes: Any, scale: float) -> None:
        (wide, deep), off = self.size, -12 * scale
        arrow = {"arrowstyle": "<|-|>", "color": GREY, "lw": 0.6, "shrinkA": 0, "shrinkB": 0}
        label = {"ha": "center", "va": "center", "backgroundcolor": "white", "size": 9}
        axes.annotate("", (0, off), (wide, off), arrowprops=arrow)
        axes.annotate("", (off, 0), (off, deep), arrowprops=arrow)
        axes.text(wide / 2, off, f"{wide:.0f}", **label)
        axes.text(off, deep / 2, f"{deep:.0f}", rotation=90, **label)
        guides = [[(x, 1.15 * off), (x, 0)] for x in (0, wide)]
        guides += [[(1.15 * off, y), (0, y)] for y in (0, deep)]
        axes.add_collection(LineCollection(guides, colors=GREY, linewidths=0.3), autolim=False)
        axes.text(-2 * scale, -2 * scale, "0, 0", ha="right", va="top", color=GREY)

    def _label_walls(self, axes: Any, scale: float) -> None:
        """Each wall's length stands behind it, and its number in front, where they have room."""
        for number in np.flatnonzero(self.lengths >= SHORTEST_LABELLED * scale):
            (start, end), length = self.walls[number], self.lengths[number]
            dx, dy = (end - start) / length
            middle, aside = (start + end) / 2, np.array([-dy, dx]) * 2.2 * scale
            slant = 90 - (90 - round(math.degrees(math.atan2(dy, dx)))) % 180
            style = {"ha": "center", "va": "center", "rotation": slant}
            axes.text(*(middle - aside), f"{length:.0f}", size=7, **style)
            if 1000 * self.scene.place.cell >= 10 * scale:
                axes.text(*(middle + aside), f"#{number + 1}", size=5.5, color=GREY, **style)

    def _draw_things(self, axes: Any, scale: float) -> None:
        radius = 1000 * self.scene.robot.radius
        for _, at, heading in self.starts:
            axes.add_patch(Circle(tuple(at), radius, fill=False, color=BLUE, linewidth=0.8))
            tip = at + max(radius, 4 * scale) * np.array([math.cos(heading), math.sin(heading)])
            arrow = {"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", tip, at, arrowprops=arrow)
        for name, at in [lamp[:2] for lamp in self.lamps] + self.marks:
            axes.plot(*at, "o", color=GREEN, markersize=2.5)
            axes.text(at[0], at[1] + 2 * scale, name, ha="center", color=GREEN, weight="bold")


def _whole(*lengths: float) -> list[str]:
    return [str(round(length)) for length in lengths]
