"""A fleet of your own, here two make-believe robots, takes its work from the allocator.

    ros2 run epuck_rl allocator --ros-args -p task:=tabletop -p outcomes:=topic
    python3 examples/own_fleet.py

It needs nothing of epuck_rl. It works until it is stopped.
"""

import contextlib
import random

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

CHANCES = {"sure": 0.9, "clumsy": 0.3}


class Fleet(Node):
    def __init__(self):
        super().__init__("own_fleet")
        self.statuses = self.create_publisher(DiagnosticArray, "fleet/robots", 100)
        self.outcomes = self.create_publisher(DiagnosticArray, "fleet/outcomes", 100)
        self.create_subscription(DiagnosticArray, "fleet/assignments", self.assigned, 100)
        self.create_timer(0.5, self.speak)
        self.robots = {name: {"robot": name, "x": 0.2, "y": 0.2, "speed": 0.1} for name in CHANCES}
        self.done = {}

    def speak(self):
        for status in self.robots.values():
            publish(self.statuses, **status)

    def assigned(self, message):
        told = {pair.key: pair.value for pair in message.status[0].values}
        robot, job, attempt = told["robot"], told["job"], told["attempt"]
        if told["stage"] == "go":
            # A real robot drives to told["pickup"] and told["drop"] as "busy", and then asks.
            x, y = told["drop"].split()
            self.robots[robot].update(state="asking", job=job, attempt=attempt, x=x, y=y)
        elif told["stage"] == "hand_over":
            # Assignments are repeated, so hand over once, and then only repeat the outcome.
            success = self.done.setdefault((job, attempt), random.random() < CHANCES[robot])
            publish(self.outcomes, job=job, attempt=attempt, success=success)
        else:
            self.robots[robot].update(state="idle")
            print(f"{job}, attempt {attempt} by {robot}: {told['why']}", flush=True)
        self.speak()


def publish(publisher, **fields):
    values = [KeyValue(key=key, value=str(value)) for key, value in fields.items()]
    publisher.publish(DiagnosticArray(status=[DiagnosticStatus(values=values)]))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Fleet())
