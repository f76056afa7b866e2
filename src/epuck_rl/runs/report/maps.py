"""Drawing an atlas, and what was learned on it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.transforms import Affine2D

from epuck_rl.runs.atlas import WALL, Atlas
from epuck_rl.runs.report.style import INK

MAX_ARROWS = 2500
MAX_SQUARES = 1000
MAX_IMAGE_PIXELS = 1500


def draw_map(axes: Axes, atlas: Atlas | None, episode: int = 0) -> None:
    """The walls and the marks; without an atlas, only axes of equal scale."""
    axes.set(xlabel="x (m)", ylabel="y (m)")
    if atlas is None:
        axes.set_aspect("equal", adjustable="datalim")
        return
    image = atlas.image()
    width, height = np.array(image.size) * atlas.map.resolution
    pixels = np.asarray(image.convert("RGB").reduce(1 + max(image.size) // MAX_IMAGE_PIXELS))
    _draw_image(axes, atlas, pixels, (0, width, 0, height))
    (left, bottom), (right, top) = atlas.bounds()
    axes.set(xlim=(left, right), ylim=(bottom, top), facecolor=np.array(WALL) / 255)
    axes.grid(False)
    look: Any = {"ha": "center", "va": "center", "color": "#9a3412", "weight": "bold", "size": 8.5}
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for mark in atlas.marks_in(episode):
        # Below the middle of its cell, to leave room for the policy's arrow.
        axes.text(mark.x, mark.y - 0.3 * atlas.cell, mark.text, bbox=box, zorder=6, **look)


def draw_cells(axes: Axes, atlas: Atlas, numbers: np.ndarray, label: str, **colours: Any) -> None:
    """A number for each stop, as the colour of its cell. NaN stays blank."""
    local, drawn = atlas.map.to_local(atlas.stops), None
    if len(local) <= MAX_SQUARES:
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * atlas.cell / 2
        squares = atlas.map.to_world(local[:, None] + corners)
        drawn = PolyCollection(list(squares), array=numbers, linewidths=0, **colours)
        axes.add_collection(drawn, autolim=False)
    else:
        column, row = np.round((local - local.min(0)) / atlas.cell).astype(int).T
        grid = np.full((row.max() + 1, column.max() + 1), np.nan, np.float32)
        grid[row, column] = numbers
        (left, bottom), (right, top) = local.min(0) - atlas.cell / 2, local.max(0) + atlas.cell / 2
        drawn = _draw_image(axes, atlas, grid, (left, right, bottom, top), **colours)
    assert axes.figure
    bar = axes.figure.colorbar(
        drawn, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label=label, format="%g"
    )
    bar.minorticks_off()


def draw_arrows(axes: Axes, atlas: Atlas, headings: np.ndarray) -> None:
    if len(headings) <= MAX_ARROWS:
        decided = np.isfinite(headings)
        steps = 0.55 * atlas.cell * np.array([np.cos(headings), np.sin(headings)])[:, decided]
        size: Any = {"units": "xy", "scale": 1, "width": 0.075 * atlas.cell, "pivot": "middle"}
        head: Any = {"headwidth": 3.6, "headlength": 3.6, "headaxislength": 3.2}
        axes.quiver(*atlas.stops[decided].T, *steps, color=INK, zorder=5, **size, **head)


def _draw_image(axes: Axes, atlas: Atlas, pixels: np.ndarray, extent: Any, **colours: Any) -> Any:
    """An image that lies along the map's own axes, which may be turned."""
    x, y, turn = atlas.map.origin
    limits = axes.get_xlim(), axes.get_ylim()
    placed = Affine2D().rotate(turn).translate(x, y) + axes.transData
    drawn = axes.imshow(
        pixels, origin="lower", extent=extent, transform=placed, interpolation="none", **colours
    )
    axes.set(xlim=limits[0], ylim=limits[1])
    return drawn
