"""Reading bags.

Speed: rosbags writes 100,000 odometry messages among as many IMU messages, once as MCAP and once
as sqlite3. Both sides then take each odometry message's stamp, position and heading; the peer is
rosbags' own loop over that one topic. Times are processor times, the best of three.

Memory: the peak of the whole `epuck-rl report` process on two uncompressed bags of 1 GB, one of
nothing but odometry and one that is mostly camera images.
"""

import math
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import table
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from epuck_rl.runs.bags.tracks import ODOMETRY, read_track

POSES = 100_000
# The CDR bytes of an Odometry from `odom` to `base_link`, with no twist or covariance.
ODOMETRY_BYTES = struct.Struct("<4siII8sI12s4x7d624x")
IMU = ("/imu", "sensor_msgs/msg/Imu", b"\0\1\0\0" + bytes(320))
CAMERA = ("/image", "sensor_msgs/msg/Image", b"\0\1\0\0" + bytes(640 * 480 * 3))


def write(path, storage, poses, other=None, every=1):
    types = get_typestore(Stores.ROS2_JAZZY)
    with Writer(path, version=9, storage_plugin=storage) as bag:
        odometry = bag.add_connection("/odom", ODOMETRY, typestore=types)
        second = other and bag.add_connection(*other[:2], typestore=types)
        for n in range(poses):
            stamp, turn = (n + 1) * 20_000_000, n / 500
            pose = (math.cos(turn), math.sin(1.1 * turn), 0, 0, 0, math.sin(turn), math.cos(turn))
            head = (b"\0\1\0\0", *divmod(stamp, 10**9), 5, b"odom", 10, b"base_link")
            bag.write(odometry, stamp, ODOMETRY_BYTES.pack(*head, *pose))
            if second and n % every == 0:
                bag.write(second, stamp, other[2])
    return path


def by_rosbags(path):
    rows = []
    with AnyReader([path]) as reader:
        wanted = [connection for connection in reader.connections if connection.topic == "/odom"]
        for connection, _, data in reader.messages(wanted):
            message = reader.deserialize(data, connection.msgtype)
            stamp, pose = message.header.stamp, message.pose.pose
            yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
            rows.append((stamp.sec + stamp.nanosec / 1e9, pose.position.x, pose.position.y, yaw))
    return np.array(rows)


def speed(folder, storage):
    bag = write(folder / "bag", storage, POSES, IMU)
    assert (by_rosbags(bag)[:, 1:3] == read_track(bag).xyz[:, :2]).all()
    ours, theirs = (table.best_time(lambda f=f: f(bag)) for f in (read_track, by_rosbags))
    work = f"Odometry out of a bag, {storage.name.lower()}"
    rates = (f"{POSES / ours:,.0f} poses/s", f"rosbags {POSES / theirs:,.0f} poses/s")
    return [work, *rates, f"{theirs / ours:.1f}x", "2x"]


# Started from a small process, since a child's peak counts its parent's size at the fork.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def memory(folder, name, *content):
    bag = write(folder / "bag", StoragePlugin.MCAP, *content)
    size = sum(map(os.path.getsize, bag.iterdir())) / 1e9
    report = [sys.executable, "-m", "epuck_rl", "report", bag, "--out", folder / "report"]
    peak = float(subprocess.check_output([sys.executable, "-c", PEAK, *report]))
    work = f"Peak memory of `report`, {size:.2f} GB of {name}"
    return [work, f"{peak:.0f} MB", "", f"{peak:.0f} MB", "under 300 MB"]


def in_scratch(work, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        return work(Path(folder), *arguments)


if __name__ == "__main__":
    rows = [in_scratch(speed, storage) for storage in (StoragePlugin.MCAP, StoragePlugin.SQLITE3)]
    rows.append(in_scratch(memory, "odometry", 1_320_000))
    rows.append(in_scratch(memory, "images", 5_500, CAMERA, 5))
    table.report("bags", rows)
