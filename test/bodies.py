"""Simulated robots with their estimator and pilot, in lock-step or over a bad link, without ROS."""

import math

import numpy as np

from epuck_rl import randomness
from epuck_rl.records import Outcome
from epuck_rl.robot.foresight import RemotePilot
from epuck_rl.robot.referee import Referee
from epuck_rl.robot.timeline import Timeline
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.simulators.body import Body
from epuck_rl.simulators.embedded import EmbeddedSimulator
from epuck_rl.simulators.faults import Faults, FaultyRobot, Link

PROFILES = ["epuck", "epuck2", "epuck_webots", "turtlebot3"]


def simulator_of(task, seed=0, others=()):
    start = task.draw_start(randomness.stream(seed, "start"))
    return EmbeddedSimulator(task, [start, *others], SimulatorSettings(), seed)


def embodied(task, seed=0, teleport=False, others=()):
    return Body(simulator_of(task, seed, others), seed), Referee(task, seed, teleport)


def error_of(body):
    """How far the estimate is from the truth, in metres."""
    return math.dist(body.estimator.pose[:2], body.simulator.poses[0, :2])


def play(body, referee, episodes, seed=0):
    """Episodes of random legal actions."""
    random, legal = np.random.default_rng(seed), referee.task.legal
    for episode in range(episodes):
        body.run(referee.begin(episode))
        while True:
            step = body.run(referee.act(random.choice(np.flatnonzero(legal[referee.seen.state]))))
            if step.terminated or step.truncated:
                break


def after_ticks(body, ticks, happen):
    """Have something happen to the robot in the middle of a request."""
    simulator, due = body.simulator, body.simulator.ticks + ticks
    step = simulator.step

    def interrupted():
        if simulator.ticks == due:
            happen()
        step()

    simulator.step = interrupted


class Remote(Body):
    """A robot at the far end of a link, whose sensors each send messages of their own."""

    def __init__(self, task, seed=0, **faults):
        super().__init__(simulator_of(task, seed), seed)
        self.robot, self.link = task.robot, Link(seed)
        self.body = FaultyRobot(self.simulator, seed)
        self.body.faults = Faults(**faults)
        self.sensors, ray = {}, 0
        for group in self.robot.rangers:
            for topic in group.topics:
                every = round((group.period or self.robot.period) / self.robot.period)
                rays = slice(ray, ray + getattr(group, "beams", 1))
                self.sensors[topic], ray = (rays, every), rays.stop
        self.eyes = self.robot.light.topics if self.robot.light else []
        self.timeline = Timeline(self.robot, [*self.sensors, *self.eyes])
        self.pilot, self.stamp = RemotePilot(task, seed), 0.0
        self.light = np.zeros(len(self.eyes))
        self.spoil_light = lambda light: light

    def tick(self, decide):
        """Go on for one period. `decide()` gives the command for each new odometry."""
        world, faults, ranges = self.simulator, self.body.faults, self.body.step()
        now, light = world.stamp / 1e9, self.spoil_light(world.light[0].copy())
        messages = [("odom", tuple(world.odometry[0]))]
        messages += [(t, ranges[r]) for t, (r, n) in self.sensors.items() if not world.ticks % n]
        for topic, value in [*messages, *zip(self.eyes, light[:, None], strict=True)]:
            self.link.send(now, (topic, now, value), faults)
        for topic, stamp, value in self.link.arrivals(now):
            if topic == "cmd_vel":
                self.body.command(*value)
            elif topic in self.eyes:
                self.light[self.eyes.index(topic)] = value[0]
                self.timeline.reading(topic, stamp, value, None)
            elif topic != "odom":
                self.timeline.reading(topic, stamp, value, self.sensors[topic][0])
            elif self.timeline.odometry(stamp, value):
                self.link.send(now, ("cmd_vel", now, decide()), faults)

    def carry_out(self, request):
        if request.kind == "act":
            self.scorer.check(request.state, self.simulator.poses[0].tolist())
        self.pilot.begin(request)
        seen, endings = self.estimator, []

        def decide():
            self.timeline.feed(seen, self.light)
            seen.feel_collisions()
            seconds, self.stamp = self.timeline.now - self.stamp, self.timeline.now
            room = math.nan if self.timeline.silent else seen.room_ahead
            command, status = self.pilot.step(seen.pose, room, seconds, seen.doubt)
            endings.extend(filter(None, [status]))
            return command

        while not endings:
            self.tick(decide)
        return seen.observe(Outcome(self.simulator.stamp, request.number, endings[0]))
