"""The look of every figure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
INK, GREY, WALL = "#1f2937", "#6b7280", "#374151"
COLOURS = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INK, "#8c6d31", "#7c3aed", "#9ca3af"]

_STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":", "-."]) * cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "grid.color": "#eceef1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "font.size": 9.5,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.6,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a name with $ in it stays text
    "text.usetex": False,
}


class Margins(NamedTuple):
    """Inches around the axes. The defaults leave room for numbers and a label."""

    left: float = 0.75
    right: float = 0.15
    bottom: float = 0.5
    top: float = 0.2


def new_figure(width: float, height: float, margins: Margins | None = None) -> Figure:
    """Without `margins` they are fitted to the labels, which takes as long as the drawing."""
    if margins is None:
        return Figure((width, height), layout="constrained")
    figure = Figure((width, height))
    left, right, bottom, top = margins
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
    return figure


@contextmanager
def styled() -> Iterator[None]:
    """Hold this both while drawing a figure and while saving it."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
