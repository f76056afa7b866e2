"""A page of sections with figures, tables and CSV files, which needs nothing outside itself.

page = Page("Reaching", "9 demonstrations")
section = page.section("Accuracy")
with section.chart("accuracy", "Share of targets named right", "share seen", "accuracy") as axes:
    axes.plot(seen, accuracy, label="ours")
section.table("accuracy", {"seen": seen, "accuracy": accuracy})
page.write(folder / "report.html")
"""

import base64
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from epuck_rl.files import replacing
from epuck_rl.runs.report.rendering import render
from epuck_rl.runs.report.style import Margins, new_figure, styled
from epuck_rl.tables import table_text, write_table

MAX_SHOWN_ROWS = 200
MAX_EMBEDDED_CELLS = 200_000
NARROW, WIDE = (5.6, 3.4), (11.4, 3.8)


@dataclass
class Picture:
    name: str
    caption: str
    figure: Figure
    wide: bool

    def saved(self, kind: str) -> bytes:
        data = io.BytesIO()
        with styled():
            self.figure.savefig(data, format=kind)
        return data.getvalue()

    def address(self) -> str:
        return _address("image/svg+xml", self.saved("svg"))


@dataclass
class Table:
    name: str
    columns: Mapping[str, Any]
    shown: bool

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(self), 10_000):
            parts = (column[start : start + 10_000] for column in self.columns.values())
            yield from zip(
                *(p.tolist() if isinstance(p, np.ndarray) else p for p in parts), strict=True
            )

    def first_rows(self) -> list[list[tuple[str, bool]]]:
        """Each cell as text, and whether it is a number."""
        rows = itertools.islice(self.rows(), MAX_SHOWN_ROWS)
        return [[(readable(cell), not isinstance(cell, str)) for cell in row] for row in rows]

    def address(self) -> str | None:
        """The CSV file as a link, unless that would make the page too heavy."""
        if len(self) * len(self.columns) > MAX_EMBEDDED_CELLS:
            return None
        return _address("text/csv", table_text(list(self.columns), self.rows()).encode())


@dataclass
class Section:
    title: str
    note: str = ""
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    replay: dict[str, Any] | None = None

    @contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        wide: bool = False,
        height: float | None = None,
        margins: Margins | None = None,
    ) -> Iterator[Figure]:
        """An empty figure to draw on, half the page's width or all of it; `height` is in inches."""
        width, usual_height = WIDE if wide else NARROW
        with styled():
            yield (figure := new_figure(width, height or usual_height, margins))
        self.pictures.append(Picture(name, caption, figure, wide))

    @contextmanager
    def chart(self, name: str, caption: str, x: str, y: str, **size: Any) -> Iterator[Axes]:
        """One pair of labelled axes, with a legend if what is drawn has labels."""
        with self.figure(name, caption, **size) as figure:
            axes = figure.add_subplot(xlabel=x, ylabel=y)
            yield axes
            if not axes.get_legend() and (count := len(axes.get_legend_handles_labels()[0])):
                axes.legend(ncols=1 + count // 8)

    def table(self, name: str, columns: Mapping[str, Any], shown: bool = True) -> None:
        """Columns (lists or arrays) by heading, offered as NAME.csv and, if `shown`, printed."""
        self.tables.append(Table(name, columns, shown))


@dataclass
class Page:
    title: str
    subtitle: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    """The headline figures, by label."""
    warnings: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def section(self, title: str, note: str = "") -> Section:
        self.sections.append(Section(title, note))
        return self.sections[-1]

    def write(self, path: Path) -> Path:
        facts = {label: readable(value) for label, value in self.facts.items() if value is not None}
        with replacing(path) as file:
            file.write(render("report.html", page=self, facts=facts).encode(errors="replace"))
        return path

    def write_tables(self, folder: Path) -> None:
        tables = [table for section in self.sections for table in section.tables]
        for table, path in zip(tables, _paths(folder, tables, "csv"), strict=True):
            write_table(path, list(table.columns), table.rows())

    def write_figures(self, folder: Path) -> None:
        pictures = [picture for section in self.sections for picture in section.pictures]
        for picture, path in zip(pictures, _paths(folder, pictures, "pdf"), strict=True):
            path.write_bytes(picture.saved("pdf"))


def readable(value: Any) -> str:
    """A number to about four figures, and anything else as it prints."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            return ""
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e12 else f"{value + 0.0:.4g}"
    return "" if value is None else str(value)


def _address(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _paths(folder: Path, items: list[Table] | list[Picture], suffix: str) -> Iterator[Path]:
    """A file for each item; a name that comes again gets a number."""
    stems: list[str] = []
    for item in items:
        stems.append(stem := re.sub(r"\W+", "_", item.name)[:100])
        count = stems.count(stem)
        yield folder / (f"{stem}.{suffix}" if count == 1 else f"{stem}-{count}.{suffix}")
