"""A recorded drive: the robot's odometry, with whatever its sensors read at each pose."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.runs.bags import decoding
from epuck_rl.runs.bags.blocks import Topic
from epuck_rl.runs.bags.reader import Bag
from epuck_rl.runs.bags.tracks import Track
from epuck_rl.world.profiles import Lidar, LightSensors, Profile, Rangers, Sensors

MAX_LAG = 100_000_000
"""In nanoseconds. A reading with no pose as near as this would mislead the estimator."""


class Reading(NamedTuple):
    stamp: int
    received: int
    first: int
    """Where its values go among the profile's rays, which are followed by its eyes."""
    values: np.ndarray


def read_sensors(path: Path, robot: Profile, namespace: str) -> dict[str, list[Reading]]:
    """The readings on each of the profile's topics that the bag has."""
    mounts: dict[Topic, tuple[Sensors, int, int]] = {}
    first = 0
    group: Sensors
    for group in filter(None, [*robot.rangers, robot.light]):
        kind = {Lidar: "LaserScan", LightSensors: "Illuminance"}.get(type(group), "Range")
        for mount, topic in enumerate(group.topics):
            name = topic if topic.startswith("/") else f"{namespace}/{topic}"
            mounts[Topic(name, f"sensor_msgs/msg/{kind}")] = group, mount, first + mount
        first += len(group.geometry())
    bag, readings = Bag(path), defaultdict(list)
    for batch in bag.batches(mounts.__contains__):
        if batch.topic in mounts:
            group, mount, first = mounts[batch.topic]
            for time, message in decoding.messages(batch, bag.findings):
                values = np.array(_values(group, mount, message), np.float32)
                reading = Reading(decoding.stamp_of(message), time, first, values)
                readings[batch.topic.name].append(reading)
    return readings


def at_each_pose(track: Track, sensors: dict[str, list[Reading]]) -> Iterator[list[Reading]]:
    """The readings that are nearest in time to each pose."""
    nearest = defaultdict(list)
    for readings in sensors.values():
        stamps, received = np.array([reading[:2] for reading in readings]).T
        # Headers are the more exact, but only if they tell the same time as the odometry's.
        in_order = (np.diff(track.stamps) >= 0).all()
        agree = in_order and track.stamps[0] <= np.median(stamps) <= track.stamps[-1]
        times, poses = (stamps, track.stamps) if agree else (received, track.received)
        rows = np.searchsorted(poses[:-1] + np.diff(poses) // 2, times)
        for row, lag, reading in zip(
            rows.tolist(), abs(poses[rows] - times), readings, strict=True
        ):
            if lag <= MAX_LAG:
                nearest[row].append(reading)
    return (nearest.get(row, []) for row in range(len(track.stamps)))


def _values(group: Sensors, mount: int, message: Any) -> Any:
    if isinstance(group, Lidar):
        scan = (message.angle_min, message.angle_increment, message.ranges)
        return group.arrange(*scan, message.range_min, message.range_max)
    if isinstance(group, Rangers):
        return [group.metres(mount, message.range)]
    assert isinstance(group, LightSensors)
    return [group.brightness(mount, message.illuminance)]
