"""Finding a robot that may be anywhere, from one view all round."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from epuck_rl.world.mounts import FARTHEST, mounted, usable
from epuck_rl.world.poses import Pose, between, compose, wrap
from epuck_rl.world.scene import Scene
from epuck_rl.world.task import Task
from epuck_rl.world.walls import Walls, cast, fits

BEARINGS = 120
STEP, AREA = 0.5, 50  # in radii: between trial positions, and how far from a likely pose they go
TRIED = 40
# Shares of the view: the least that must be of walls, and the most that may not match the map.
LEAST_SEEN, WORST_FIT = 0.25, 0.2
RIVAL = 0.03  # a pose that explains this much less of the view is still possible


class Search:
    """Call `see` while the robot turns on the spot until `complete`, then `find`."""

    def __init__(self, scene: Scene, likely: Sequence[Pose]) -> None:
        """`likely` holds the poses that it should be in, if it was left alone or put back."""
        self.place, self.robot, self.likely = scene.place, scene.robot, likely
        # In a bare arena with a lamp, nothing that is learned depends on which corner is which.
        self.any_will_do = isinstance(scene, Task) and not (
            scene.moves or scene.file.rewards or scene.rewards.ends.any()
        )
        self.first: Pose | None = None
        self.now: Pose = (0.0, 0.0, 0.0)
        self.turned = 0.0
        self.view: list[tuple[float, ...]] = []  # each ray's origin, direction, length and turn

    @property
    def complete(self) -> bool:
        return bool(self.view) and (bool(self.robot.lidar) or abs(self.turned) >= math.tau)

    def see(self, pose: Pose, ranges: np.ndarray, judges: int) -> None:
        """`pose` is by the wheels alone. The rays from `judges` on are used."""
        self.first = self.first or pose
        x, y, heading = between(self.first, pose)
        if abs(self.turned) < 0.01:
            self.view.clear()  # or the one direction in which it waits would outweigh the rest
        self.turned += wrap(heading - self.now[2])
        self.now, rays = (x, y, heading), self.robot.rays
        for ray in range(judges, len(rays)):
            if usable(rays, ray, ranges[ray]) or ranges[ray] >= rays[ray, FARTHEST]:
                beam = mounted(rays, ray, x, y, math.cos(heading), math.sin(heading))
                self.view.append((*beam, min(float(ranges[ray]), self.robot.reach), self.turned))

    def find(self) -> Pose | None:
        """Where the robot now is; None if no pose fits, or several do."""
        from scipy.optimize import minimize

        view, radius, reach = np.array(self.view), self.robot.radius, self.robot.reach
        if np.mean(view[:, 4] < reach) < LEAST_SEEN:
            return None
        fitted = []
        for pose in [*self.likely, *self._rough_matches(view)]:
            steps = np.diag([radius / 3, radius / 3, 0.07, 0.02])
            simplex = np.array([*pose, 0]) + np.vstack([np.zeros(4), steps])
            for slack in (2 * radius, radius / 2):
                given = (view, self.place.walls, reach, slack)
                options = {"initial_simplex": simplex, "xatol": radius / 50, "fatol": 1e-3}
                best = minimize(_misfit, simplex[0], given, "Nelder-Mead", options=options)
                simplex += best.x - simplex[0]
            fitted.append((best.fun, tuple(best.x.tolist())))
        fitted.sort()
        possible = [
            pose for misfit, pose in fitted if misfit < min(fitted[0][0] + RIVAL, WORST_FIT)
        ]
        expected = [pose for pose in possible if any(self._same(pose, at) for at in self.likely)]
        choice = expected or possible
        if not choice or not (self.any_will_do or all(self._same(choice[0], p) for p in choice)):
            return None
        x, y, heading, slip = choice[0]
        return compose((x, y, heading + slip * self.turned), self.now)

    def _same(self, one: Sequence[float], other: Sequence[float]) -> bool:
        near = math.dist(one[:2], other[:2]) < self.robot.radius
        return near and abs(wrap(one[2] - other[2])) < 0.3

    def _rough_matches(self, view: np.ndarray) -> list[Pose]:
        """The best few of the poses on a lattice, no two of them alike."""
        radius, reach, walls = self.robot.radius, self.robot.reach, self.place.walls
        span = np.arange(-AREA / STEP, AREA / STEP + 1)
        square = np.stack(np.meshgrid(span, span), 2).reshape(-1, 2)
        around = [np.round(np.array(at[:2]) / (STEP * radius)) + square for at in self.likely]
        points = np.unique(np.vstack(around), axis=0) * STEP * radius
        points = points[self.place.map.is_free(points)]
        points = points[fits(walls, points, 0.8 * radius)]
        x, y = (view[:, :2] + view[:, 2:4] * view[:, 4:5]).T
        outline = np.zeros(BEARINGS)
        bearing = np.round(np.arctan2(y, x) / math.tau * BEARINGS).astype(int)
        outline[bearing] = np.minimum(np.hypot(x, y), reach)
        misfits = _misfits_all_round(points, outline, walls, reach, 2 * radius).ravel()
        kept = min(200 * TRIED, len(misfits) - 1)
        best = np.argpartition(misfits, kept)[:kept]
        matches: list[Pose] = []
        for match in best[np.argsort(misfits[best])].tolist():
            pose = (*points[match // BEARINGS].tolist(), match % BEARINGS * math.tau / BEARINGS)
            if len(matches) < TRIED and not any(self._same(pose, other) for other in matches):
                matches.append(pose)
        return matches


def compile_search(scene: Scene) -> None:
    walls = scene.place.walls
    fits(walls, np.zeros((0, 2)), 1.0)
    _misfit(np.zeros(4), np.ones((1, 6)), walls, 1.0, 1.0)
    _misfits_all_round(np.zeros((0, 2)), np.zeros(BEARINGS), walls, 1.0, 1.0)


@njit(cache=True)
def _misfit(pose: np.ndarray, view: np.ndarray, walls: Walls, reach: float, slack: float) -> float:
    """The share of the view that the map does not explain; a ray off by `slack` counts in full.

    After x, y and the heading, `pose` has the share by which the wheels turn too far.
    """
    total = 0.0
    for ray in range(len(view)):
        heading = pose[2] + min(max(pose[3], -0.1), 0.1) * view[ray, 5]
        x, y, dx, dy = mounted(view, ray, pose[0], pose[1], math.cos(heading), math.sin(heading))
        off = cast(walls, x, y, dx, dy, reach)[0] - view[ray, 4]
        total += min((off / (slack + 0.02 * view[ray, 4])) ** 2, 1.0)
    return total / len(view)


@njit(cache=True, fastmath=True)
def _misfits_all_round(
    points: np.ndarray, outline: np.ndarray, walls: Walls, reach: float, slack: float
) -> np.ndarray:
    """How badly an outline, which is 0 where unknown, fits at each point and each heading."""
    misfits = np.zeros((len(points), BEARINGS), np.float32)
    mapped = np.zeros(2 * BEARINGS, np.float32)
    for point in range(len(points)):
        for bearing in range(BEARINGS):
            dx, dy = (
                math.cos(bearing * math.tau / BEARINGS),
                math.sin(bearing * math.tau / BEARINGS),
            )
            distance = cast(walls, points[point, 0], points[point, 1], dx, dy, reach)[0]
            mapped[bearing] = mapped[bearing + BEARINGS] = distance
        for bearing in range(BEARINGS):
            for heading in range(BEARINGS if outline[bearing] else 0):
                misfits[point, heading] += min(
                    abs(mapped[bearing + heading] - outline[bearing]), slack
                )
    return misfits
