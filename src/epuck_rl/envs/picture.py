"""A task seen from above, as the frames that `render` returns."""

import math

import numpy as np
from PIL import Image, ImageDraw

from epuck_rl.runs.atlas import WALL, Atlas
from epuck_rl.world.poses import Pose, compose

PIXELS = 480
INK, ROBOT, LAMP = (31, 41, 55), (0, 114, 178), (240, 190, 40)


class Picture:
    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        (self.left, bottom), (right, self.top) = atlas.bounds()
        self.scale = PIXELS / max(right - self.left, self.top - bottom)
        # Video encoders want even sides.
        size = [2 * round(side / 2) for side in self._pixel(right, bottom)]
        grid = atlas.map
        corners = self._pixel(*grid.to_world(np.eye(3)[:, :2] * grid.resolution).T)
        to_map = np.linalg.inv(np.vstack([*corners, np.ones(3)]))[:2].ravel().tolist()
        floor = atlas.image().convert("RGB")
        self.floor = floor.transform(
            (size[0], size[1]), Image.Transform.AFFINE, to_map, fillcolor=WALL
        )

    def frame(self, pose: Pose, episode: int) -> np.ndarray:
        image = self.floor.copy()
        draw, radius = ImageDraw.Draw(image), max(self.atlas.radius, 4 / self.scale)
        for mark in self.atlas.marks_in(episode):
            if mark.text == "lamp":
                draw.ellipse(self._around(mark.x, mark.y, 0.7 * radius), LAMP)
            else:
                draw.text(self._pixel(mark.x, mark.y), mark.text, INK, anchor="mm", font_size=14)
        draw.ellipse(self._around(*pose[:2], radius), ROBOT)
        angles = (0, 0.8 * math.pi, -0.8 * math.pi)
        arrow = [compose(pose, 0.8 * radius * np.array([np.cos(a), np.sin(a), 0])) for a in angles]
        draw.polygon([self._pixel(x, y) for x, y, _ in arrow], "white")
        return np.array(image)

    def _pixel(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.left) * self.scale, (self.top - y) * self.scale

    def _around(self, x: float, y: float, radius: float) -> list[tuple[float, float]]:
        return [self._pixel(x - radius, y + radius), self._pixel(x + radius, y - radius)]
