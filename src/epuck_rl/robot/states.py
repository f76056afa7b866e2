"""From a pose and the sensors to an MDP state.

Each feature keeps its value until the robot is clearly past a boundary, so noise cannot make it
flicker.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.world.mounts import COS, SIN, X, Y, usable
from epuck_rl.world.scene import Scene
from epuck_rl.world.task import LIGHT_BEARINGS, Task

FEATURES = ("cell", "heading", "light_level", "light_bearing", "obstacle")
CELL, HEADING, LEVEL, BEARING, OBSTACLE, WAYPOINT = range(6)
MARGIN = 0.1  # how far past a boundary is "clearly", as a share of a cell or sector
LIGHT_MARGIN = 0.02  # twice the noise of a light sensor in the dark


class StateReader:
    def __init__(self, scene: Scene) -> None:
        self.place, self.robot = scene.place, scene.robot
        task = scene if isinstance(scene, Task) else None
        features: Mapping[Any, int] = task.features if task else {"cell": self.place.stops}
        self.sizes = [features.get(name, 1) for name in FEATURES]
        self.levels = np.sort(np.array(task.file.light_levels if task else [], float))
        self.senses = max(self.sizes[LEVEL:]) > 1
        self.feelers = len((self.robot.proximity or self.robot.rangers[0]).geometry())
        self.values = np.zeros(len(FEATURES) + 1, np.int64)
        # No point on a link lies farther than this from both of its ends.
        self.stray = self.place.links.data.max(initial=0) / 2 + self.place.cell / 2

    @property
    def stop(self) -> int:
        return int(self.values[CELL])

    @property
    def state(self) -> int:
        state = 0
        for value, size in zip(self.values.tolist(), self.sizes, strict=False):
            state = state * size + value % size
        return state

    def assume(self, state: int, pose: Sequence[float]) -> None:
        """Start again from this state, at the waypoint nearest to the pose."""
        self.values[:WAYPOINT] = np.unravel_index(state, self.sizes)
        self.jump(pose)

    def jump(self, pose: Sequence[float]) -> None:
        self.values[WAYPOINT] = self.place.nearest(pose)
        self.values[CELL] = np.square(self.place.xy[: self.place.stops] - pose[:2]).sum(1).argmin()

    def update(self, pose: Sequence[float], ranges: np.ndarray, light: np.ndarray) -> None:
        place, robot = self.place, self.robot
        heading = pose[2] - place.map.origin[2]
        graph = (place.xy, place.neighbours, place.stops, place.cell)
        if _locate(self.values, pose[0], pose[1], heading, *graph) > self.stray:
            self.jump(pose)
        if self.senses:
            _read_light(self.values, light, robot.eyes, self.levels)
            _read_obstacle(self.values, ranges, robot.rays, self.feelers, robot.radius)

    def entropy(self, mean: np.ndarray, covariance: np.ndarray) -> float:
        """Of the belief about which waypoint is the nearest, in bits."""
        return _entropy(
            self.values[WAYPOINT], mean, covariance, self.place.xy, self.place.neighbours
        )


@njit(cache=True)
def _sector(angle: float, sectors: Any, before: int) -> int:
    position = angle / math.tau * sectors
    off = abs((position - before + sectors / 2) % sectors - sectors / 2)
    return before if off < 0.5 + MARGIN else math.floor(position + 0.5) % sectors


@njit(cache=True)
def _locate(
    values: np.ndarray,
    x: float,
    y: float,
    heading: float,
    xy: np.ndarray,
    neighbours: np.ndarray,
    stops: int,
    cell: float,
) -> float:
    """Move along links, never through a wall, to the nearest waypoint; returns its distance."""
    values[HEADING] = _sector(math.pi / 2 - heading, np.int64(4), values[HEADING])
    while True:
        here = values[WAYPOINT]
        distance = math.hypot(xy[here, 0] - x, xy[here, 1] - y)
        to_beat = distance - 2 * MARGIN * cell
        for direction in range(4):
            there = neighbours[here, direction]
            if there >= 0 and math.hypot(xy[there, 0] - x, xy[there, 1] - y) < to_beat:
                values[WAYPOINT], to_beat = there, math.hypot(xy[there, 0] - x, xy[there, 1] - y)
        if values[WAYPOINT] == here:
            return distance
        if values[WAYPOINT] < stops:
            values[CELL] = values[WAYPOINT]


@njit(cache=True)
def _read_light(
    values: np.ndarray, light: np.ndarray, eyes: np.ndarray, levels: np.ndarray
) -> None:
    brightest = ahead = left = 0.0
    for eye in range(len(eyes)):
        if not math.isnan(light[eye]):
            # Sensors crowd at the front, so each is weighed by how few share its direction.
            crowd = 0.0
            for other in range(len(eyes)):
                crowd += (
                    max(eyes[eye, COS] * eyes[other, COS] + eyes[eye, SIN] * eyes[other, SIN], 0)
                    ** 4
                )
            brightest = max(brightest, light[eye])
            ahead += light[eye] * eyes[eye, COS] / crowd
            left += light[eye] * eyes[eye, SIN] / crowd
    values[BEARING] = _sector(math.atan2(left, ahead), np.int64(LIGHT_BEARINGS), values[BEARING])
    level = 0
    for boundary in range(len(levels)):
        margin = -LIGHT_MARGIN if boundary < values[LEVEL] else LIGHT_MARGIN
        level += brightest > levels[boundary] + margin
    values[LEVEL] = level


@njit(cache=True)
def _read_obstacle(
    values: np.ndarray, ranges: np.ndarray, rays: np.ndarray, feelers: int, radius: float
) -> None:
    """None, left, ahead or right: where the nearest thing within a radius of the front is."""
    nearest, where = math.inf, 0
    for ray in range(feelers):
        if rays[ray, COS] > 0.3 and usable(rays, ray, ranges[ray]):
            x = rays[ray, X] + ranges[ray] * rays[ray, COS]
            y = rays[ray, Y] + ranges[ray] * rays[ray, SIN]
            side = 2 if abs(y) < 0.58 * x else 1 if y > 0 else 3
            distance = math.hypot(x, y) * (1 - MARGIN if side == values[OBSTACLE] else 1)
            if distance < min(nearest, 2 * radius):
                nearest, where = distance, side
    values[OBSTACLE] = where


@njit(cache=True, error_model="numpy")
def _entropy(
    here: int, mean: np.ndarray, covariance: np.ndarray, xy: np.ndarray, neighbours: np.ndarray
) -> float:
    chances = np.zeros(5)
    chances[4] = 1.0
    for direction in range(4):
        there = neighbours[here, direction]
        if there >= 0:
            # The chance of being past the midpoint of this link.
            dx, dy = xy[there, 0] - xy[here, 0], xy[there, 1] - xy[here, 1]
            short = (xy[here, 0] + dx / 2 - mean[0]) * dx + (xy[here, 1] + dy / 2 - mean[1]) * dy
            variance = (
                covariance[0, 0] * dx**2 + 2 * covariance[0, 1] * dx * dy + covariance[1, 1] * dy**2
            )
            past = math.erfc(short / math.sqrt(2 * variance + 1e-30)) / 2
            chances[direction] = chances[4] * past
            chances[4] *= 1 - past
    bits = 0.0
    for chance in chances:
        bits -= chance * math.log2(max(chance, 1e-300))
    return bits
