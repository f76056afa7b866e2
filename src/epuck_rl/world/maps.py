"""Reading Nav2 and MovingAI map files."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from epuck_rl.errors import InputError
from epuck_rl.files import read_text, read_yaml
from epuck_rl.settings import Settings, Word, plain_key

MAX_PIXELS = 64_000_000
FREE, OCCUPIED, UNKNOWN = 0, 100, -1


@dataclass(frozen=True)
class OccupancyMap:
    """As in `nav_msgs/OccupancyGrid`: 0 to 100 or -1 for each pixel, with the bottom row first."""

    occupancy: np.ndarray
    resolution: float = 1.0
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    tiled: bool = False
    """Each pixel is one cell, of no particular size, as in a MovingAI map."""

    @property
    def free(self) -> np.ndarray:
        """Nav2's costmap lets a robot onto anything known to be less than certainly occupied."""
        return (self.occupancy >= FREE) & (self.occupancy < OCCUPIED)

    def to_world(self, local: np.ndarray) -> np.ndarray:
        """Points in metres from the image's bottom left corner, in the map frame."""
        return local @ self._axes + self.origin[:2]

    def to_local(self, world: np.ndarray) -> np.ndarray:
        return (world - self.origin[:2]) @ self._axes.T

    def is_free(self, world: np.ndarray) -> np.ndarray:
        column, row = np.floor(self.to_local(world) / self.resolution).T
        rows, columns = self.occupancy.shape
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        pixel = (np.where(inside, row, 0).astype(int), np.where(inside, column, 0).astype(int))
        return inside & self.free[pixel]

    @property
    def _axes(self) -> np.ndarray:
        cos, sin = math.cos(self.origin[2]), math.sin(self.origin[2])
        return np.array([[cos, sin], [-sin, cos]])


def tiled_map(free: np.ndarray, cell: float = 1.0) -> OccupancyMap:
    """The map of a grid of cells that is given as it is written, with the top row first."""
    return OccupancyMap(np.where(free[::-1], FREE, OCCUPIED).astype(np.int8), cell, tiled=True)


class Nav2File(Settings):
    image: str = Field(min_length=1)
    resolution: float = Field(gt=0, le=100)
    origin: tuple[float, float, float]
    negate: bool
    occupied_thresh: float
    free_thresh: float
    mode: Word[Literal["trinary", "scale", "raw"]] = "trinary"


def read_map(name: str | Path, find: Callable[[Path], Path] = Path) -> OccupancyMap:
    """The map in a `.map` or a YAML file. `find` turns a file's name into where it is kept."""
    path = find(Path(name))
    if path.suffix.lower() == ".map":
        return _read_movingai(path)
    # Like Nav2, pass over keys that other tools have added.
    written = {k: v for k, v in read_yaml(path).items() if plain_key(k) in Nav2File.model_fields}
    file = Nav2File.parse(written, str(path))
    grey, opaque = _read_image(find(Path(name).parent / file.image))
    occupancy = _occupancy_of_each_grey(file)[grey]
    if file.mode != "raw":
        occupancy[~opaque] = UNKNOWN
    return OccupancyMap(occupancy[::-1].copy(), file.resolution, file.origin)


def _occupancy_of_each_grey(file: Nav2File) -> np.ndarray:
    grey = np.arange(256, dtype=np.float32)  # single precision decides the greys at a threshold
    if file.mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)
    shade = grey / np.float32(255)
    darkness = shade if file.negate else np.float32(1) - shade
    low, high = np.float32(file.free_thresh), np.float32(file.occupied_thresh)
    between = np.full(256, UNKNOWN)
    if file.mode == "scale" and high > low:
        between = np.floor((darkness - low) / (high - low) * 100 + 0.5)
    return np.select([darkness <= low, darkness >= high], [FREE, OCCUPIED], between).astype(np.int8)


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's grey, from 0 to 255, and whether it is fully opaque."""
    from PIL import Image

    too_large = InputError(f"{path}: more than the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if image.mode.startswith("I"):  # sixteen bits, which Pillow would clip and not scale
                grey = np.round(np.asarray(image) / 257).astype(np.uint8)
                return grey, np.ones(grey.shape, bool)
            pixels = np.asarray(image.convert("RGBA").convert("LA"))
    except Image.DecompressionBombError:
        raise too_large from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "not a whole PGM, PNG or BMP image"
        raise InputError(f"{path}: {cause}") from None
    return pixels[..., 0], pixels[..., 1] == 255


def _read_movingai(path: Path) -> OccupancyMap:
    lines = [line.strip().upper() for line in read_text(path, MAX_PIXELS).splitlines()]
    lines = [line for line in lines if line]
    if "MAP" not in lines:
        raise InputError(f"{path}: not a MovingAI map, since no line says `map`")
    header = {line.split()[0]: line.split()[-1] for line in lines[: lines.index("MAP")]}
    rows = lines[lines.index("MAP") + 1 :]
    height, width = header.get("HEIGHT"), header.get("WIDTH")
    if not rows or str(len(rows)) != height:
        raise InputError(f"{path}: the header's height is {height}, but there are {len(rows)} rows")
    for number, row in enumerate(rows):
        if str(len(row)) != width:
            raise InputError(f"{path}: the width is {width}, but row {number} has {len(row)} cells")
        if unknown := set(row) - set(".GS@OTW"):
            raise InputError(f"{path}: row {number}: {min(unknown)!r} is no MovingAI terrain")
    terrain = np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1)
    return tiled_map(np.isin(terrain, list(b".GS")))
