"""The double-T maze over ROS, recording included, beside empty nodes; and its memory.

The empty nodes pass the same 14 messages a tick with the same executor and qualities of service,
do nothing else, and are not recorded. They run twice: with message objects, as rclpy is usually
written, and with ready-made bytes, which is the least that rclpy can do. Ours mostly use bytes.
Times are wall time in the loop, without start-up.
Peak memory is that of the whole `epuck-rl run`, report included. In a run of 2,000 episodes,
resident memory is also compared between a tenth of the way and the last episodes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, Range
from table import report

from epuck_rl.nodes.host import Executor
from epuck_rl.nodes.messages import LATEST
from epuck_rl.nodes.network import start_ros

PERIOD, ROUNDS = 0.064, 3
SENSORS = {"odom": Odometry, "tof": Range} | {f"ps{n}": Range for n in range(8)}
POSE = {"mdp/pose": PoseWithCovarianceStamped, "mdp/outlook": JointState}
COMMAND = {"cmd_vel": TwistStamped}


class Empty:
    """Publishes `says` each time that it has heard all of `hears`."""

    def __init__(self, name, hears, says, raw):
        self.node = rclpy.create_node(name, namespace="empty")
        self.outlets = [
            (self.node.create_publisher(kind, topic, LATEST), as_bytes(kind) if raw else kind())
            for topic, kind in says.items()
        ]
        self.heard, self.expected = 0, len(hears)
        for topic, kind in hears.items():
            self.node.create_subscription(kind, topic, self.hear, LATEST, raw=raw)

    def hear(self, _):
        self.heard += 1
        if self.heard % self.expected == 0:
            self.say()

    def say(self):
        for publisher, message in self.outlets:
            publisher.publish(message)


def as_bytes(kind):
    return serialize_message(kind())


def empty_nodes(raw, ticks=5000):
    """Simulated seconds a second."""
    simulator = Empty("simulator", COMMAND, {"clock": Clock} | SENSORS, raw)
    nodes = [simulator, Empty("estimator", SENSORS, POSE, raw), Empty("pilot", POSE, COMMAND, raw)]
    executor = Executor()
    for empty in nodes:
        executor.add_node(empty.node)
    simulator.say()
    for until in (100, 100 + ticks):
        began = time.perf_counter()
        while simulator.heard < until:
            executor.spin_once(timeout_sec=0.05)
    seconds = time.perf_counter() - began
    executor.shutdown()
    for empty in nodes:
        empty.node.destroy_node()
    return ticks * PERIOD / seconds


def maze(episodes):
    """Simulated seconds a second, the peak memory in MB, and the MB each second while it learns."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        options = ["--episodes", str(episodes), "--out", folder, "--json"]
        command = [sys.executable, "-m", "epuck_rl", "run", "double_t", *options]
        run, sizes = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL), []
        while not Path(folder, "summary.json").exists() and run.status() != psutil.STATUS_ZOMBIE:
            sizes.append(run.memory_info().rss / 2**20)
            time.sleep(1)
        peak = os.wait4(run.pid, 0)[2].ru_maxrss / 1024
        output.seek(0)
        summary = json.load(output)
    return summary["robot_seconds"] / summary["wall_seconds"], peak, sizes


def main():
    start_ros(network=False)
    maze(1)  # compiles
    runs = [(*maze(50)[:2], empty_nodes(raw=False), empty_nodes(raw=True)) for _ in range(ROUNDS)]
    ours, peak, *empties = map(max, zip(*runs, strict=True))
    rows = [["Maze over ROS, recorded", f"{ours:.0f}x real time", "", f"{ours:.0f}x", "50x"]]
    for form, empty in zip(("message objects", "ready-made bytes"), empties, strict=True):
        mine, theirs = f"{PERIOD / ours * 1e3:.2f} ms a tick", f"{PERIOD / empty * 1e3:.2f} ms"
        work = f"The same, beside empty nodes with {form}"
        rows.append([work, mine, f"empty nodes {theirs}", f"{empty / ours:.2f}x", "at most 2x"])
    _, long_peak, sizes = maze(2000)
    early, late = sizes[len(sizes) // 10], sizes[-2]
    for work, size in (("the demo", peak), ("2,000 episodes and their report", long_peak)):
        rows.append([f"Peak memory of {work}", f"{size:.0f} MB", "", "", "under 400 MB"])
    change = [f"{early:.0f} to {late:.0f} MB", "", f"{late - early:+.0f} MB", "flat"]
    rows.append(["Memory during 2,000 episodes", *change])
    report("graph", rows)


main()
