"""What the sensors meet in a world that the user has edited."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from epuck_rl.errors import InputError
from epuck_rl.simulators import stl

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2
# Points on each shape of size one.
POINTS = {
    "box": np.array(list(itertools.product((-0.5, 0.5), repeat=3))),
    "cylinder": np.array([(x, y, z) for x, y in _CIRCLE for z in (-0.5, 0.5)]),
    "sphere": np.array([(2 * r * x, 2 * r * y, z) for x, y in _CIRCLE for r, z in _CIRCLE]),
}


def outlines(shapes: list[dict[str, Any]], height: float) -> np.ndarray:
    """Where the shapes cross the sensors' height, as segments with free space on their left."""
    cuts = [_cut(_triangles(shape), height) for shape in shapes if shape["kind"] != "plane"]
    segments = np.vstack([np.zeros((0, 4)), *cuts])
    if not len(segments):
        raise InputError("it has no wall that reaches up to the robot's sensors")
    return segments


def _triangles(shape: dict[str, Any]) -> np.ndarray:
    if not shape["static"]:
        raise InputError(f"model {shape['model']}: sensors cannot follow it; make it <static>")
    if shape["kind"] in POINTS:
        hull = ConvexHull(POINTS[shape["kind"]])
        triangles = hull.points[hull.simplices]
        inside_out = (stl.normals(triangles) * hull.equations[:, :3]).sum(1) < 0
        triangles[inside_out] = triangles[inside_out, ::-1]
    else:
        path = Path(shape.get("file", ""))
        triangles = stl.decode(path.read_bytes()) if path.is_file() else None
    if triangles is None:
        raise InputError(
            f"model {shape['model']}: sensors cannot see its {shape.get('file', shape['kind'])}; "
            "a collision must be a box, a cylinder, a sphere or a binary STL file"
        )
    turn = Rotation.from_euler("xyz", shape["pose"][3:]).as_matrix()
    return (triangles * shape["size"]) @ turn.T + shape["pose"][:3]


def _cut(triangles: np.ndarray, height: float) -> np.ndarray:
    """A triangle that crosses the height has one edge that goes up through it, and one down."""
    start, end = triangles, np.roll(triangles, -1, axis=1)
    above, next_above = start[..., 2] > height, end[..., 2] > height
    ends = []
    for crossing in (~above & next_above, above & ~next_above):
        a, b = start[crossing], end[crossing]
        ends.append((a + (b - a) * (height - a[:, 2:]) / (b[:, 2:] - a[:, 2:]))[:, :2])
    segments = np.hstack(ends)
    return segments[np.hypot(*(ends[0] - ends[1]).T) > 1e-9]
