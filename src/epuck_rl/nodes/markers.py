"""An atlas, what was learned on it, and robots, as the messages that RViz draws."""

import array
from collections.abc import Mapping, Sequence

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, TransformStamped
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from epuck_rl.nodes.messages import as_time, write_pose
from epuck_rl.runs.atlas import Atlas
from epuck_rl.world.maps import OccupancyMap

MAX_ARROWS = 20_000
PIXELS_PER_JUNCTION = 8
ARROW = np.array([0.3, -0.2 + 0.17j, -0.2 - 0.17j])
INK, BROWN, BLUE = (0.12, 0.16, 0.22), (0.6, 0.2, 0.07), (0.0, 0.45, 0.7)


def grid_of(picture: OccupancyMap) -> OccupancyGrid:
    data = array.array("b", picture.occupancy.astype(np.int8).tobytes())
    grid = OccupancyGrid(header=Header(frame_id="map"), data=data)
    grid.info.height, grid.info.width = picture.occupancy.shape
    grid.info.resolution = float(picture.resolution)
    write_pose(grid.info.origin, *map(float, picture.origin))
    return grid


def values_grid(atlas: Atlas, shares: np.ndarray) -> OccupancyGrid:
    """In RViz's costmap colours, where 0 is clear and 1 to 98 run from blue to red."""
    local = atlas.map.to_local(atlas.stops)
    cells = (local - local.min(0)) / atlas.cell
    pixels = 1 if np.allclose(cells, cells.round(), atol=0.01) else PIXELS_PER_JUNCTION
    column, row = (cells * pixels).round().astype(int).T
    levels = np.zeros((row.max() + pixels, column.max() + pixels), np.int8)
    for up, across in np.ndindex(pixels, pixels):
        levels[row + up, column + across] = np.nan_to_num(1 + 97 * shares).round()
    x, y = atlas.map.to_world(local.min(0) - atlas.cell / 2)
    return grid_of(OccupancyMap(levels, atlas.cell / pixels, (x, y, atlas.map.origin[2])))


def policy_markers(atlas: Atlas, headings: np.ndarray) -> MarkerArray:
    """All the arrows are one marker, which RViz draws far quicker than a marker for each."""
    decided = np.flatnonzero(np.isfinite(headings))
    decided = decided[:: 1 + len(decided) // MAX_ARROWS]
    turned = np.outer(np.exp(1j * headings[decided]), atlas.cell * ARROW)
    corners = (atlas.stops[decided] @ [1, 1j])[:, None] + turned
    marker = _marker("policy", 0, Marker.TRIANGLE_LIST, INK, (1, 1, 1))
    marker.points = [Point(x=c.real, y=c.imag, z=0.002) for c in corners.ravel().tolist()]
    marker.action = Marker.ADD if marker.points else Marker.DELETE
    return MarkerArray(markers=[marker])


def mark_markers(atlas: Atlas, episode: int) -> MarkerArray:
    labels = [
        _label("marks", number, mark.text, mark.x, mark.y - 0.3 * atlas.cell, atlas)
        for number, mark in enumerate(atlas.marks_in(episode))
    ]
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *labels])


def robot_markers(atlas: Atlas, poses: Mapping[str, Sequence[float]]) -> MarkerArray:
    markers, radius = [], atlas.radius
    for number, (name, (x, y, heading, *_)) in enumerate(poses.items()):
        body = _marker("bodies", number, Marker.CYLINDER, BLUE, (2 * radius, 2 * radius, radius))
        nose = _marker("noses", number, Marker.ARROW, (1, 1, 1), (radius, radius / 4, radius / 4))
        for marker, height in ((body, radius / 2), (nose, radius)):
            write_pose(marker.pose, x, y, heading)
            marker.pose.position.z = height
        markers += [body, nose]
        if name:
            markers.append(_label("names", number, name, x, y + 1.6 * radius, atlas))
    return MarkerArray(markers=markers)


def path_of(poses: Sequence[Sequence[float]]) -> Path:
    header = Header(frame_id="map")
    path = Path(header=header, poses=[PoseStamped(header=header) for _ in poses])
    for stamped, pose in zip(path.poses, poses, strict=True):
        write_pose(stamped.pose, *pose[:3])
    return path


def transform_of(stamp: int, parent: str, child: str, pose: Sequence[float]) -> TransformStamped:
    header = Header(stamp=as_time(stamp), frame_id=parent)
    message = TransformStamped(header=header, child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y = float(pose[0]), float(pose[1])
    turn.z, turn.w = float(np.sin(pose[2] / 2)), float(np.cos(pose[2] / 2))
    return message


def _marker(
    group: str, number: int, kind: int, colour: Sequence[float], size: Sequence[float]
) -> Marker:
    red, green, blue = map(float, colour)
    marker = Marker(header=Header(frame_id="map"), ns=group, id=number, type=kind)
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    marker.scale.x, marker.scale.y, marker.scale.z = map(float, size)
    return marker


def _label(group: str, number: int, text: str, x: float, y: float, atlas: Atlas) -> Marker:
    marker = _marker(group, number, Marker.TEXT_VIEW_FACING, BROWN, (0, 0, 0.3 * atlas.cell))
    marker.text, marker.pose.position = text, Point(x=float(x), y=float(y), z=2 * atlas.radius)
    return marker
