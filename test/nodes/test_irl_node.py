"""The node in a process of its own, on the real ROS graph."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nav_msgs.msg
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor

from epuck_rl.inverse.example import reaching
from epuck_rl.inverse.model import load_model
from epuck_rl.nodes.messages import LATEST, as_time, fields_of

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "test" / "fixtures" / "reward-v1.npz"
NAMESPACE = f"/irl_test_{os.getpid()}"
AS_COMMAND = ["-m", "epuck_rl", "irl", "live", MODEL, "--topic", "hand", "--namespace", NAMESPACE]
AS_ROS_NODE = [ROOT / "scripts" / "irl", "--ros-args", "-r", f"__ns:={NAMESPACE}"]
AS_ROS_NODE += ["-p", f"model:={MODEL}", "-p", "topic:=hand", "-p", "pause:=3"]


@pytest.fixture
def node():
    context = rclpy.Context()
    context.init()
    node = rclpy.create_node("user", namespace=NAMESPACE, context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            executor.spin_once(timeout_sec=0.02)

    node.wait_for = wait_for
    yield node
    executor.shutdown()
    node.destroy_node()
    context.shutdown()


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        (AS_ROS_NODE, PoseStamped),
        pytest.param(AS_COMMAND, nav_msgs.msg.Odometry, marks=pytest.mark.drill),
    ],
)
def test_live_predictions_and_paths_are_those_made_offline(node, arguments, kind):
    model, part = load_model(MODEL), reaching(3, seed=5)[2].first_part(0.6)
    predictions, paths = [], []
    node.create_subscription(DiagnosticArray, "irl/probabilities", predictions.append, LATEST)
    node.create_subscription(nav_msgs.msg.Path, "irl/path", paths.append, LATEST)
    hand = node.create_publisher(kind, "hand", 100)
    goals = node.create_publisher(PoseStamped, "goal_pose", 10)

    def show(seconds, x, y):
        message = kind()
        message.header.frame_id, message.header.stamp = "table", as_time(int((1 + seconds) * 1e9))
        at = getattr(message.pose, "pose", message.pose).position
        at.x, at.y = x, y
        hand.publish(message)

    def ask_for_path(x, y):
        goal = PoseStamped()
        goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "table", x, y
        goals.publish(goal)

    process = subprocess.Popen([sys.executable, *arguments])
    try:
        node.wait_for(lambda: show(0, *part.points[0]) or predictions)
        for seconds, point in zip(part.times, part.points.tolist(), strict=True):
            show(seconds, *point)
            time.sleep(0.005)
        last = as_time(int((1 + part.times[-1]) * 1e9))
        node.wait_for(lambda: predictions[-1].header.stamp == last)
        status = predictions[-1].status[0]
        assert status.message == "phone"
        live = [float(fields_of(status)[name]) for name in model.predictor.names]
        assert live == pytest.approx(model.predictor.probabilities(part), abs=1e-4)

        node.wait_for(lambda: ask_for_path(9.0, 9.0) or ask_for_path(0.2, 0.4) or paths)
        points = [[pose.pose.position.x, pose.pose.position.y] for pose in paths[0].poses]
        assert points == model.plan(part.points[-1], (0.2, 0.4)).tolist()
        assert paths[0].header.frame_id == "table"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    finally:
        process.kill()
