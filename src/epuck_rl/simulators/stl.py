"""Binary STL, the one mesh format that both Gazebo and Webots read."""

import numpy as np

HEADER = 80
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def normals(triangles: np.ndarray) -> np.ndarray:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def encode(triangles: np.ndarray) -> bytes:
    facets, outwards = np.zeros(len(triangles), FACET), normals(triangles)
    facets["normal"] = outwards / np.linalg.norm(outwards, axis=1, keepdims=True)
    facets["corners"] = triangles
    return bytes(HEADER) + len(facets).to_bytes(4, "little") + facets.tobytes()


def decode(data: bytes) -> np.ndarray | None:
    """The three corners of each triangle, or None if this is not binary STL."""
    count = int.from_bytes(data[HEADER : HEADER + 4], "little")
    if len(data) != HEADER + 4 + count * FACET.itemsize:
        return None
    return np.frombuffer(data, FACET, offset=HEADER + 4)["corners"].astype(float)
