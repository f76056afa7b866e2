"""Poses out of odometry and pose messages, decoded a whole batch at a time."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from epuck_rl.errors import InputError, suggestion
from epuck_rl.runs.bags.blocks import Batch, Topic, numbers_at
from epuck_rl.runs.bags.reader import Bag

ODOMETRY = "nav_msgs/msg/Odometry"
# Each of these is a stamp, this many frame names, and then a position and a quaternion.
FRAME_NAMES = {
    ODOMETRY: 2,
    "geometry_msgs/msg/PoseWithCovarianceStamped": 1,
    "geometry_msgs/msg/PoseStamped": 1,
}
CDR_HEAD = 4


class Track(NamedTuple):
    stamps: np.ndarray
    """Nanoseconds from each header, or of receipt where the publisher left the header at zero."""
    xyz: np.ndarray
    yaw: np.ndarray
    received: np.ndarray
    """The bag's own time of each message, which all topics share."""

    @property
    def seconds(self) -> np.ndarray:
        """Time since the first pose."""
        return (self.stamps - self.stamps[:1]) / 1e9

    def at(self, rows: np.ndarray | slice) -> "Track":
        return Track(*(column[rows] for column in self))


def joined(tracks: list[Track]) -> Track:
    return Track(*(np.concatenate(column) for column in zip(*tracks, strict=True)))


def holds_poses(topic: Topic) -> bool:
    return topic.type in FRAME_NAMES


def decode_track(batch: Batch) -> Track:
    """The batch's poses, without those that are cut short or not finite."""
    data, body = batch.data, batch.starts + CDR_HEAD
    order = ">" if data.startswith(b"\0\0", batch.starts[0]) else "<"
    seconds = numbers_at(data, f"{order}i4", body).astype(np.int64)
    stamps = seconds * 10**9 + numbers_at(data, f"{order}u4", body + 4)
    offset = np.full(len(body), 8)
    for _ in range(FRAME_NAMES[batch.topic.type]):
        offset = (offset + 4 + numbers_at(data, f"{order}u4", body + offset) + 3) & ~3
    first = body + ((offset + 7) & ~7)
    pose = numbers_at(data, f"{order}f8", first[:, None] + 8 * np.arange(7)).astype(float)
    sound = (first + 7 * 8 <= batch.ends) & (np.abs(pose) < 1e12).all(axis=1)
    x, y, z, w = pose[sound, 3:].T
    yaw = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    stamps = stamps if stamps[sound].any() else batch.times
    return Track(stamps[sound], pose[sound, :3], yaw, batch.times[sound])


def main_topic(counts: dict[Topic, int]) -> Topic:
    """The topic that best stands for the robot's motion: odometry, called odom, and busiest."""
    return max(counts, key=lambda t: (t.type == ODOMETRY, t.name.endswith("/odom"), counts[t]))


def read_tracks(path: Path) -> dict[Topic, Track]:
    """Every odometry and pose topic of a bag that has messages."""
    parts = defaultdict(list)
    for batch in Bag(path).batches(holds_poses):
        if holds_poses(batch.topic) and len((track := decode_track(batch)).stamps):
            parts[batch.topic].append(track)
    return {topic: joined(tracks) for topic, tracks in parts.items()}


def read_track(path: Path, topic: str = "") -> Track:
    """The named topic's poses, or by default the bag's odometry."""
    tracks = read_tracks(path)
    if not tracks:
        raise InputError(f"{path}: the bag has no Odometry or stamped Pose messages")
    if not topic:
        return tracks[main_topic({key: len(track.stamps) for key, track in tracks.items()})]
    by_name = {key.name.strip("/"): track for key, track in tracks.items()}
    if topic.strip("/") not in by_name:
        raise InputError(f"{path}: no poses on {topic!r}; {suggestion(topic, by_name)}")
    return by_name[topic.strip("/")]
