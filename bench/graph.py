"""The double-T maze over ROS, recording included, beside empty nodes; and its memory.

The empty nodes pass the same 14 messages a tick with the same executor and qualities of service,
do nothing else, and are not recorded. They use message objects, where ours mostly use bytes.
Both figures are wall time in the loop, without start-up.
Memory is the peak of the whole `epuck-rl run`. With `--soak` a run of 2,000 episodes is added.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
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

    def __init__(self, name, hears, says):
        self.node = rclpy.create_node(name, namespace="empty")
        self.outlets = [(self.node.create_publisher(k, t, LATEST), k()) for t, k in says.items()]
        self.heard, self.expected = 0, len(hears)
        for topic, kind in hears.items():
            self.node.create_subscription(kind, topic, self.hear, LATEST)

    def hear(self, _):
        self.heard += 1
        if self.heard % self.expected == 0:
            self.say()

    def say(self):
        for publisher, message in self.outlets:
            publisher.publish(message)


def empty_nodes(ticks=5000):
    """Simulated seconds a second."""
    simulator = Empty("simulator", COMMAND, {"clock": Clock} | SENSORS)
    nodes = [simulator, Empty("estimator", SENSORS, POSE), Empty("pilot", POSE, COMMAND)]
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
    """Simulated seconds a second, and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--episodes", str(episodes), "--out", folder, "--json"]
        command = [sys.executable, "-m", "epuck_rl", "run", "double_t", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            summary = json.load(run.stdout)
            peak = os.wait4(run.pid, 0)[2].ru_maxrss / 1024
    return summary["robot_seconds"] / summary["wall_seconds"], peak


def main():
    start_ros(network=False)
    maze(1)  # compiles
    runs = [(*maze(50), empty_nodes()) for _ in range(ROUNDS)]
    ours, peak, empty = map(max, zip(*runs, strict=True))
    rows = [
        ["Maze over ROS, recorded", f"{ours:.0f}x real time", "", f"{ours:.0f}x", "50x"],
        [
            *("The same, time beside empty nodes", f"{PERIOD / ours * 1e3:.2f} ms a tick"),
            *(f"empty nodes {PERIOD / empty * 1e3:.2f} ms", f"{empty / ours:.2f}x", "at most 2x"),
        ],
        ["Memory of the demo", f"{peak:.0f} MB", "", f"{peak:.0f} MB", "under 400 MB"],
    ]
    if "--soak" in sys.argv:
        long = maze(2000)[1]
        rows.append(
            ["The same, 2,000 episodes", f"{long:.0f} MB", "", f"{long - peak:+.0f} MB", "flat"]
        )
    report("graph", rows)


main()
