"""A scene as solid things, from which the worlds of Gazebo and Webots are both written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.files import replacing
from epuck_rl.simulators import stl
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene
from epuck_rl.world.task import Task

# A physics engine visits every box in every step, but only the nearby parts of a mesh.
MAX_BOXES = 64
MAX_WALLS = 200_000
MAX_PADS = 60
WALL_MESH = "walls.stl"
START, PAYS, COSTS, ENDS = (
    (0.06, 0.25, 0.8),
    (0.03, 0.5, 0.14),
    (0.75, 0.1, 0.06),
    (0.3, 0.32, 0.35),
)


class Pad(NamedTuple):
    """A coloured patch of floor, which only people see."""

    x: float
    y: float
    colour: tuple[float, float, float]


class Scenery:
    def __init__(self, scene: Scene, poses: Sequence[Pose]) -> None:
        place = scene.place
        if len(place.segments) > MAX_WALLS:
            raise InputError(
                f"place: {len(place.segments):,} walls are more than the limit of {MAX_WALLS:,}"
            )
        self.robot, self.cell, self.poses = scene.robot, place.cell, poses
        self.height = wall_height(scene)
        # On a map, a wall may be as thin as one pixel.
        self.thickness = min(place.cell / 10, place.map.resolution)
        self.walls = wall_boxes(place.segments, self.thickness)
        self.mesh = WALL_MESH if len(self.walls) > MAX_BOXES else None
        self.centre, self.size = extent(scene)
        self.lamps = scene.lamps + np.array([0, 0, sensor_height(scene), 0])
        self.pads = _pads(scene)

    def write(self, template: str, path: Path, **values: Any) -> Path:
        """Write a world, with the mesh of its walls beside it if it has one."""
        if self.mesh:
            with replacing(path.with_name(self.mesh)) as file:
                file.write(stl.encode(self._triangles()))
        return fill_in(template, path, **vars(self), **values)

    def _triangles(self) -> np.ndarray:
        x, y, heading, length = self.walls.T[:, :, None]
        along = np.array([-1, 1, 1, -1] * 2) * length / 2
        across = np.array([-1, -1, 1, 1] * 2) * self.thickness / 2
        cos, sin, z = np.cos(heading), np.sin(heading), np.repeat([0, self.height], 4)
        corners = (x + cos * along - sin * across, y + sin * along + cos * across, z)
        # The four sides and the top, each anticlockwise as seen from outside.
        faces = np.array([[0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7], [4, 5, 6, 7]])
        triangles = faces[:, [0, 1, 2, 0, 2, 3]].ravel()
        return np.stack(np.broadcast_arrays(*corners), 2)[:, triangles].reshape(-1, 3, 3)


def extent(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the size of the floor."""
    corners = scene.place.segments.reshape(-1, 2)
    return (corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0) + scene.place.cell


def wall_height(scene: Scene) -> float:
    """High enough for an e-puck's proximity sensors, which look a little upwards."""
    return 1.2 * scene.robot.height


def sensor_height(scene: Scene) -> float:
    """An e-puck's sensors are 33 mm up a body of 45 mm. Profiles are flat, so all are alike."""
    return scene.robot.height * 33 / 45


def wall_boxes(segments: np.ndarray, thickness: float) -> np.ndarray:
    """The x, y, heading and length of a box behind each segment."""
    along = segments[:, 2:] - segments[:, :2]
    heading, length = np.arctan2(along[:, 1], along[:, 0]), np.hypot(*along.T)
    forward = along / length[:, None]
    _, corner = np.unique(segments.reshape(-1, 2).round(7), axis=0, return_inverse=True)
    start, end = corner.reshape(-1, 2).T
    leaving, arriving = np.zeros((2, corner.max() + 1))
    leaving[start], arriving[end] = heading, heading
    # Where two walls touch only at their corners, neither may grow into the free space.
    turn = np.where(np.bincount(start) == 1, (leaving - arriving + np.pi) % (2 * np.pi) - np.pi, 0)
    # Close the outside of each corner, and keep the tip of a sharp wedge out of the corridor.
    grow = np.clip(np.tan(turn / 2), 0, 1) - np.tan(np.maximum(-turn - np.pi / 2, 0))
    before, after = (np.maximum(thickness * grow[at], -length / 3) for at in (start, end))
    middle = segments[:, :2] + forward * (length + after - before)[:, None] / 2
    middle += forward[:, ::-1] * (1, -1) * thickness / 2
    return np.column_stack([middle, heading, length + before + after])


def fill_in(template: str, path: Path, **values: Any) -> Path:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(["sdf", "urdf", "config"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_plain,
    )
    with replacing(path) as file:
        file.write(environment.get_template(template).render(**values).encode())
    return path


def _plain(value: Any) -> Any:
    """Both formats write a vector as numbers with spaces between them."""
    if isinstance(value, tuple | np.ndarray):
        return " ".join(str(_plain(part)) for part in value)
    return f"{round(value, 12) + 0:.10g}" if isinstance(value, float) else value


def _pads(scene: Scene) -> list[Pad]:
    xy = scene.place.xy
    colours = {} if scene.start is None else {scene.start: START}
    if isinstance(scene, Task):
        pay = scene.rewards.phases[0].pay
        for stop in np.flatnonzero(scene.rewards.ends | (pay != 0))[:MAX_PADS].tolist():
            good = pay[stop] > 0 or scene.rewards.goal[stop]
            colours[stop] = PAYS if good else COSTS if pay[stop] < 0 else ENDS
    return [Pad(xy[spot, 0], xy[spot, 1], colour) for spot, colour in colours.items()]
