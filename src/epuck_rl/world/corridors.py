"""Places drawn as a graph: named junctions, and corridors between them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from epuck_rl.errors import InputError, suggestion
from epuck_rl.world.maps import FREE, OCCUPIED, OccupancyMap
from epuck_rl.world.places import RIGHT, Place, coordinates, spelt
from epuck_rl.world.walls import file_walls

MAX_PIXELS_ACROSS = 2000
MAX_SPAN = 500


def corridor_place(
    junctions: Mapping[str, tuple[float, float]], corridors: Sequence[Sequence[Any]], width: float
) -> Place:
    """Coordinates are in corridor widths. A corridor lists junctions and `[x, y]` bends."""
    names = {name.lower(): np.array([number]) for number, name in enumerate(junctions)}
    points = {point: number for number, point in enumerate(junctions.values())}
    if len(points) < len(junctions) or len(names) < len(junctions):
        raise InputError("place.junctions: two have the same name or the same position")

    def waypoint(spot: Any) -> int:
        if (pair := coordinates(spot)) is not None:
            return points.setdefault(tuple(pair), len(points))
        if spot.lower() not in names:
            raise InputError(f"place.corridors: no junction {spot!r}; {suggestion(spot, names)}")
        return int(names[spot.lower()][0])

    links = [link for spots in corridors for link in itertools.pairwise(map(waypoint, spots))]
    xy = np.array(list(points), float)
    if np.ptp(xy, axis=0).max() > MAX_SPAN:
        raise InputError(f"place: wider than the limit of {MAX_SPAN} corridor widths")
    neighbours = _neighbours(xy, links, len(junctions))
    floor = shapely.union_all(
        [
            shapely.LineString(xy[[a, b]] * width).buffer(width / 2, cap_style="square")
            for a, b in links
        ]
    ).simplify(1e-9)
    segments = _border(floor)
    walls = file_walls(segments, width)
    grid = _picture(floor, width)
    return Place(grid, segments, walls, width, xy * width, neighbours, len(junctions), None, names)


def _neighbours(xy: np.ndarray, links: list[tuple[int, int]], junctions: int) -> np.ndarray:
    """File each link under the nearest of up, right, down and left."""
    neighbours = np.full((len(xy), 4), -1, np.int32)
    for a, b in links:
        if math.dist(xy[a], xy[b]) < 0.5:
            raise InputError(
                f"place.corridors: the one at {spelt(xy[a])} is under half a width long"
            )
        direction = RIGHT - round(math.atan2(*(xy[b] - xy[a])[::-1]) / (math.pi / 2))
        for here, there, way in ((a, b, direction % 4), (b, a, (direction + 2) % 4)):
            if neighbours[here, way] not in (-1, there):
                raise InputError(f"place.corridors: two leave {spelt(xy[here])} in one direction")
            neighbours[here, way] = there
    ways = (neighbours >= 0).sum(1)
    for point in np.flatnonzero(ways == 0):
        raise InputError(f"place.junctions: no corridor leads to the one at {spelt(xy[point])}")
    for point in junctions + np.flatnonzero(ways[junctions:] > 2):
        raise InputError(f"place.corridors: they fork at {spelt(xy[point])}; make it a junction")
    return neighbours


def _border(floor: shapely.Geometry) -> np.ndarray:
    parts = [shapely.geometry.polygon.orient(part) for part in shapely.get_parts(floor)]
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts)]
    return np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in rings])


def _picture(floor: shapely.Geometry, width: float) -> OccupancyMap:
    left, bottom, right, top = floor.buffer(width / 5, join_style="mitre").bounds
    pixel = max(width / 10, max(right - left, top - bottom) / MAX_PIXELS_ACROSS)
    x, y = np.arange(left + pixel / 2, right, pixel), np.arange(bottom + pixel / 2, top, pixel)
    free = shapely.contains_xy(floor, *np.meshgrid(x, y))
    return OccupancyMap(np.where(free, FREE, OCCUPIED).astype(np.int8), pixel, (left, bottom, 0.0))
