"""Demonstrations from CSV files and from bags."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import Demonstration, read_csv, without_tremor
from epuck_rl.runs.irl.settings import BagSettings
from epuck_rl.world.poses import between, compose

MAX_POSES = 2_000_000
# As shares of the size of all that a bag's robot covered: what counts as level, as standing still,
# and as too short for a demonstration.
LEVEL, STILL, SHORT = 0.02, 0.005, 0.03


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".mcap", ".db3", ".zstd", ".yaml", ".bag")


def read_demonstrations(
    paths: Sequence[Path], settings: BagSettings, dimensions: int | None = None
) -> list[Demonstration]:
    """Bags give 2D points if they all stay level, unless `dimensions` says which are needed."""
    read = {path: _from_bag(path, settings) if is_bag(path) else read_csv(path) for path in paths}
    bagged = [demo.points for path in read if is_bag(path) for demo in read[path]]
    if bagged and not dimensions:
        extent = np.ptp(np.concatenate(bagged), axis=0)
        dimensions = 2 if extent[2] <= LEVEL * extent.max() else 3
    return [
        replace(
            demo,
            name=f"{path}:{demo.name}" if len(read) > 1 else demo.name,
            points=demo.points[:, :dimensions] if is_bag(path) else demo.points,
        )
        for path, demonstrations in read.items()
        for demo in demonstrations
    ]


def _from_bag(path: Path, settings: BagSettings) -> list[Demonstration]:
    from epuck_rl.runs.bags.routes import Route
    from epuck_rl.runs.bags.tracks import read_track, read_tracks

    localised = [
        track
        for topic, track in ({} if settings.topic or settings.origin else read_tracks(path)).items()
        if topic.name.endswith(("mdp/pose", "amcl_pose"))
    ]
    if len(localised) > 1:
        raise InputError(f"{path}: the bag has several robots; choose one with --topic")
    route = Route()
    route.add(localised[0] if localised else read_track(path, settings.topic), MAX_POSES)
    route.finish()
    track, totals = route.outline()
    points, (_, seconds, jumps) = track.xyz.copy(), totals.T
    if settings.origin:
        first = (*settings.origin[:2], math.radians(settings.origin[2]))
        x, y, turn = compose(first, between((*points[0, :2], track.yaw[0]), (0, 0, 0)))
        moved = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * turn) + complex(x, y)
        points[:, 0], points[:, 1] = moved.real, moved.imag

    size = np.ptp(points, axis=0).max()
    cuts = np.flatnonzero(np.diff(jumps)) + 1
    if settings.pause and size:
        moving = without_tremor(points, STILL * size)
        cuts = np.union1d(cuts, moving[1:][np.diff(seconds[moving]) >= settings.pause] - 1)
    parts = [rows for rows in np.split(np.arange(len(points)), cuts) if len(rows) > 1]
    parts = [rows for rows in parts if np.ptp(points[rows], axis=0).max() > SHORT * size]
    if not parts:
        raise InputError(f"{path}: the poses in the bag never move")
    return [
        Demonstration.checked(str(number), points[rows], seconds[rows])
        for number, rows in enumerate(parts, 1)
    ]
