"""Where on open floor a short-sighted robot can go to see walls."""

import math
from collections.abc import Sequence

import numpy as np

from epuck_rl.world.places import DOWN, RIGHT, SAFE_RADIUS
from epuck_rl.world.scene import Scene
from epuck_rl.world.walls import Walls, cast, clear_share

MAX_TRIED = 200
BEARINGS = np.linspace(0, math.tau, 48, endpoint=False)
DIRECTIONS = np.stack([np.cos(BEARINGS), np.sin(BEARINGS)], 1)
GOOD_VIEW = 0.6  # as a share of the sensor's range


def practice_track(scene: Scene) -> list[tuple[float, ...]]:
    """The two ends of a straight way with walls in view; none if walls are never out of view."""
    place, reach = scene.place, scene.robot.reach
    if scene.robot.lidar or place.tiles is None or np.ptp(place.xy, axis=0).max() < reach:
        return []
    tracks = []
    for start in range(0, place.stops, place.stops // MAX_TRIED + 1):
        for direction in (RIGHT, DOWN):
            end, cells = start, 0
            while cells * place.cell < reach and place.neighbours[end, direction] >= 0:
                end, cells = place.neighbours[end, direction], cells + 1
            view = min(_view(scene, place.xy[start]), _view(scene, place.xy[end]))
            tracks.append((cells * view, start, end))
    score, start, end = max(tracks)
    return [tuple(place.xy[waypoint].tolist()) for waypoint in (start, end)] if score else []


def viewpoint(scene: Scene, here: Sequence[float]) -> tuple[float, ...] | None:
    """A point with a much better view than from here, a short and wide way straight off."""
    reach, start = scene.robot.reach, np.array(here[:2])
    wanted = _view(scene, start) + 0.15
    for distance in reach * np.array([0.25, 0.5, 0.75, 1.0, 1.5]):
        ends = start + distance * DIRECTIONS[::3]
        room = 4 * SAFE_RADIUS * scene.robot.radius
        ends = ends[clear_share(scene.place.walls, np.tile(start, (len(ends), 1)), ends, room) == 1]
        view, end = max(((_view(scene, end), tuple(end.tolist())) for end in ends), default=(0, ()))
        if view >= wanted:
            return end
    return None


def _view(scene: Scene, point: np.ndarray) -> float:
    """The share of directions in which a wall is well within range."""
    near = GOOD_VIEW * scene.robot.reach
    return sum(distance < near for distance in view_from(scene.place.walls, point, near)) / len(
        DIRECTIONS
    )


def view_from(walls: Walls, point: Sequence[float] | np.ndarray, reach: float) -> list[float]:
    """The distance to the wall in each of DIRECTIONS."""
    return [cast(walls, point[0], point[1], dx, dy, reach)[0] for dx, dy in DIRECTIONS.tolist()]
