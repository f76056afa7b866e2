"""A short drive in a known place, which shows how one robot's wheels and sensors err."""

import math
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.errors import RunError
from epuck_rl.robot.driver import Command, Driver, Sweep
from epuck_rl.robot.estimator import Estimator
from epuck_rl.robot.foresight import Foresight
from epuck_rl.robot.landmarks import DIRECTIONS, view_from
from epuck_rl.robot.localiser import DISTANCE_SCALE
from epuck_rl.robot.pilot import Job, Plan
from epuck_rl.robot.timeline import Timeline
from epuck_rl.world.light import brightness
from epuck_rl.world.mounts import mounted
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Sensors
from epuck_rl.world.scene import Scene
from epuck_rl.world.walls import cast

# In robot radii: the longest drive, and the gap at which it shows each proximity sensor a wall.
FARTHEST, GAP = 20, 0.25
LEAST_LIGHT = 0.05  # a lamp that changes the brightness by less says nothing of a sensor's gain


class Finding(NamedTuple):
    """A sensor's reading, times the gain plus the offset, is what the task's model expects."""

    topic: str
    gain: float = 1.0
    offset: float = 0.0
    fault: str = ""


class Exercise:
    """Turn, drive out, turn, drive back, and turn once more close to a wall."""

    def __init__(self, scene: Scene, start: Pose) -> None:
        self.scene, self.robot, self.start = scene, scene.robot, start
        self.estimator = Estimator(scene, start)
        self.estimator.localiser.doubt_wheels()
        self.estimator.localiser.expect_a_real_floor()
        self.trusted = np.arange(len(self.robot.rays)) >= self.estimator.localiser.judges
        self.over = False
        self._job, self._foresight = Job(self._plan()), Foresight(self.robot)
        groups = [group for group in self.robot.sensors if group is not self.robot.rangers[-1]]
        self._samples: dict[str, list[Any]] = {t: [] for group in groups for t in group.topics}

    def step(self, timeline: Timeline, seconds: float) -> Command:
        """Call this after `timeline` has fed the `trusted` rays to `estimator`."""
        seen = self.estimator
        if seen.doubt > 2:
            raise RunError(
                f"what the robot sees does not match {self.scene.name}. Does it stand at the "
                "start, and does its odometry count forward and left turns as positive?"
            )
        readings = [*seen.ranges[~self.trusted].tolist(), *seen.light.tolist()]
        x, y, heading = seen.pose
        for (topic, samples), reading in zip(self._samples.items(), readings, strict=True):
            if isinstance(self._job.driver, Sweep) and not math.isnan(reading):
                samples.append((x, y, heading - timeline.turned_since(topic), reading))
        ahead = self._foresight.ahead(seen.pose, seen.room_ahead, seconds)
        command, status = self._job.step(*ahead, seconds)
        self._foresight.note(command)
        if status not in (None, "arrived"):
            raise RunError(f"the robot could not finish its drive ({status}); clear its way")
        self.over = bool(status)
        return command

    def wheels(self) -> dict[str, float]:
        figures = self.estimator.localiser.mean[DISTANCE_SCALE:].round(4).tolist()
        return dict(zip(("distance", "turn", "veer"), figures, strict=True))

    def proximity(self) -> list[Finding]:
        group, walls, findings = self.robot.proximity, self.scene.place.walls, []
        if not group or self.trusted[0]:
            return []
        for ray, topic in enumerate(group.topics):
            beams, read = self._seen_by(self.robot.rays, ray, topic)
            true = np.array(
                [cast(walls, x, y, dx, dy, group.max_range)[0] for x, y, dx, dy in beams]
            )
            # Only where the sensor faces a wall squarely, since a slanted one reflects less.
            near = (true < 1.15 * true.min()) & (true < group.max_range)
            read, true = read[near], true[near]
            if not near.any():
                findings.append(Finding(topic, fault="never came near enough to a wall"))
            elif not 0 < np.median(read) < group.trusted:
                findings.append(Finding(topic, fault="does not see a wall; is the wall too dark?"))
            else:
                findings.append(Finding(topic, float(np.median(true) / np.median(read))))
        return findings

    def light(self) -> list[Finding]:
        findings = []
        for eye, topic in enumerate(self.robot.light.topics if self.robot.light else ()):
            beams, read = self._seen_by(self.robot.eyes, eye, topic)
            true = np.array([brightness(self.scene.lamps, *beam) for beam in beams])
            read, true = read[true < 0.9], true[true < 0.9]
            if not len(true) or np.ptp(true) < LEAST_LIGHT:
                findings.append(
                    Finding(topic, 1.0, float(np.mean(true - read)) if len(true) else 0)
                )
                continue
            slope, ambient = np.polyfit(true, read, 1).tolist()
            if slope > 0.05:
                findings.append(Finding(topic, 1 / slope, -ambient / slope))
            else:
                fault = (
                    "falls with light; swap dark and bright"
                    if slope < -0.05
                    else "does not see the lamp"
                )
                findings.append(Finding(topic, fault=fault))
        return findings

    def corrections(self) -> dict[str, Any]:
        """The lines of a profile that make this robot read as the task's model does."""
        lines: dict[str, Any] = {"wheels": self.wheels()}
        for name, findings in (("proximity", self.proximity()), ("light", self.light())):
            if findings:
                lines[name] = {"corrections": _on_top(getattr(self.robot, name), findings)}
        return lines

    def _seen_by(self, mounts: np.ndarray, mount: int, topic: str) -> tuple[list[Any], np.ndarray]:
        """Where a sensor was and faced at each moment, and what it read."""
        rows = self._samples[topic]
        beams = [mounted(mounts, mount, x, y, math.cos(h), math.sin(h)) for x, y, h, _ in rows]
        return beams, np.array([row[3] for row in rows])

    def _plan(self) -> Plan:
        robot, way, home = self.robot, self._way(), self.start[:2]
        drives = [
            Sweep(robot, math.tau, 0.7),
            Driver(robot, way),
            Sweep(robot, -math.tau, 0.7),
            Driver(robot, way[::-1]),
        ]
        walls, farthest = self.scene.place.walls, FARTHEST * robot.radius
        distance, (dx, dy) = min(
            zip(view_from(walls, home, farthest), DIRECTIONS.tolist(), strict=True)
        )
        if not self.trusted[0] and distance < farthest:
            close = home + (distance - (1 + GAP) * robot.radius) * np.array([dx, dy])
            drives += [Driver(robot, [home, close], None, 0.7), Sweep(robot, math.tau, 0.4)]
            drives.append(Driver(robot, [close, home]))
        for drive in (*drives, Driver(robot, [home], self.start[2])):
            if (status := (yield drive)) != "arrived":
                return status
        return "arrived"

    def _way(self) -> list[list[float]]:
        """Towards the first lamp, or else the far end of the place."""
        place, lamps = self.scene.place, self.scene.lamps
        far_end = int(np.square(place.xy - self.start[:2]).sum(1).argmax())
        routes = [
            place.route(place.nearest(self.start), end, set())
            for end in (*(place.nearest(lamp) for lamp in lamps[:1]), far_end)
        ]
        way = place.xy[routes[0][:-2] if len(lamps) and len(routes[0]) > 3 else routes[-1]]
        lengths = np.hypot(*np.diff(way, axis=0).T).cumsum()
        return way[: 1 + max(int((lengths <= FARTHEST * self.robot.radius).sum()), 1)].tolist()


def _on_top(group: Sensors, findings: list[Finding]) -> list[list[float]]:
    """The readings were already corrected by what the profile had."""
    before = group.corrections or [(1.0, 0.0)] * len(findings)
    return [
        [round(new.gain * gain, 4), round(new.gain * offset + new.offset, 4)]
        for new, (gain, offset) in zip(findings, before, strict=True)
    ]
