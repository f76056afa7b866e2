"""Demonstrated movements, and the CSV file that holds them."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.tables import Table, read_table, table_text

AXES = ("x", "y", "z")
MAX_COORDINATE = 1e12
ALIASES = {
    **dict.fromkeys(("demonstration", "demo_id", "episode", "trial"), "demo"),
    **dict.fromkeys(("time", "seconds", "timestamp"), "t"),
    "step": "sample",
}


@dataclass(frozen=True, eq=False)
class Demonstration:
    name: str
    points: np.ndarray
    """N x 2 or N x 3, in any unit."""
    times: np.ndarray
    """Seconds or sample numbers, never decreasing."""
    target: str = ""

    @classmethod
    def checked(
        cls, name: str, points: np.ndarray, times: np.ndarray | None = None, target: str = ""
    ) -> "Demonstration":
        """From points in any order of time; without times, they count as evenly sampled."""
        points = np.asarray(points, float)
        times = np.arange(len(points), dtype=float) if times is None else np.asarray(times, float)
        if points.ndim != 2 or points.shape[1] not in (2, 3) or times.shape != points.shape[:1]:
            raise InputError(f"demo {name}: expected N x 2 or N x 3 points, and N times")
        if len(points) < 2:
            raise InputError(f"demo {name} has too few points; a movement needs 2 or more")
        for index in np.flatnonzero(~(np.abs(points) < MAX_COORDINATE).all(axis=1))[:1]:
            raise InputError(f"demo {name}: point {index + 1} is NaN or out of range")
        if not np.isfinite(times).all():
            raise InputError(f"demo {name}: a time is NaN or infinite")
        if not np.ptp(points, axis=0).any():
            raise InputError(f"demo {name} never moves")
        order = np.argsort(times, kind="stable")
        return cls(name, points[order], times[order] - times.min(), target)

    def first_part(self, share: float) -> "Demonstration":
        """The points up to the first at which this share of the path's length is covered."""
        along = distances_along(self.points)
        count = np.searchsorted(along, share * along[-1]) + 1
        return Demonstration(self.name, self.points[:count], self.times[:count])

    def fingerprint(self) -> int:
        return zlib.crc32(self.points.tobytes())


def distances_along(points: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])


def interpolate(at: np.ndarray, known: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(at, known, axis) for axis in points.T])


def evenly_spaced(points: np.ndarray, count: int) -> np.ndarray:
    along = distances_along(points)
    return interpolate(np.linspace(0, along[-1], count), along, points)


def without_tremor(points: np.ndarray, radius: float) -> np.ndarray:
    """The indices of the first point, and of each that lies `radius` from the last one kept."""
    rows = list(map(tuple, points.tolist()))
    kept, last = [0], rows[0]
    for index, row in enumerate(rows):
        if math.dist(row, last) >= radius and index:
            kept.append(index)
            last = row
    return np.array(kept)


def rows_by_demo(table: Table) -> dict[str, np.ndarray]:
    """Each demonstration's entries. A name may stand on its first row only, as in merged cells."""
    groups: dict[str, list[int]] = {}
    name = ""
    for index, cell in enumerate(table.labels("demo")):
        if not (name := cell or name):
            raise table.error(index, "demo is empty")
        groups.setdefault(name, []).append(index)
    spellings: dict[str, list[str]] = {}
    for name in groups:
        spellings.setdefault(name.casefold(), []).append(name)
    return {
        names[0]: np.sort(np.concatenate([groups[name] for name in names]))
        for names in spellings.values()
    }


def clock_of(table: Table, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """These rows' times. Rows may come in any order, but a clock that starts again is a fault."""
    times = times[rows]
    for back in np.flatnonzero(np.diff(times) < 0)[:1] + 1:
        if times[back] == times[0] and np.isin(times[back:], times[:back]).sum() > 1:
            raise table.error(rows[back], "time starts again; give each movement its own demo")
    return times


def times_in(table: Table) -> np.ndarray:
    clocks = [name for name in ("t", "sample") if name in table]
    return table.numbers(clocks[0]) if clocks else np.arange(len(table), dtype=float)


def read_csv(path: Path) -> list[Demonstration]:
    table = read_table(path, ("demo", "x", "y"), ("z", "t", "sample", "target"), ALIASES)
    if "z" in table and "" in table.columns["z"]:
        cause = "z is empty, though other rows have one; 2D and 3D points cannot be mixed"
        raise table.error(table.columns["z"].index(""), cause)
    points = np.column_stack([table.numbers(a) for a in AXES if a != "z" or a in table])
    times, timed = times_in(table), "t" in table or "sample" in table
    targets = table.labels("target") if "target" in table else []
    demonstrations = []
    for name, rows in rows_by_demo(table).items():
        clock, target = clock_of(table, rows, times), _target(table, targets, rows)
        if not timed:
            clock = np.arange(len(rows))
        try:
            demonstrations.append(Demonstration.checked(name, points[rows], clock, target))
        except InputError as error:
            raise table.error(rows[0], str(error)) from None
    return demonstrations


def _target(table: Table, cells: list[str], rows: np.ndarray) -> str:
    if not cells:
        return ""
    named = [row for row in rows.tolist() if cells[row]]
    if not named:
        raise table.error(rows[0], "target is empty, though other demos have one")
    for row in named:
        if cells[row].casefold() != cells[named[0]].casefold():
            cause = f"target is {cells[row]!r}, but this demo began with {cells[named[0]]!r}"
            raise table.error(row, cause)
    return cells[named[0]]


def csv_text(demonstrations: Sequence[Demonstration]) -> str:
    header = ["demo", "t", *AXES[: demonstrations[0].points.shape[1]], "target"]
    rows = (
        [demo.name, *numbers, demo.target]
        for demo in demonstrations
        for numbers in np.column_stack([demo.times, demo.points]).round(6).tolist()
    )
    return table_text(header, rows)
