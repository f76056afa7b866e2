"""Your own allocator: `epuck-rl train warehouse --allocator examples/my_allocator.py:Loyal`"""

import math


class Loyal:
    """Sends the robot that last succeeded at the station, and otherwise the nearest."""

    def __init__(self, stations, seed):
        self.favourite = dict.fromkeys(stations)

    def learn(self, station, robot, success):
        self.favourite[station] = robot if success else None

    def match(self, offer):
        free = set(range(len(offer.robots)))
        for job in (-offer.waited).argsort():
            able = [robot for robot in free if math.isfinite(offer.travel[job, robot])]
            liked = self.favourite[offer.jobs[job].station]
            known = [robot for robot in able if offer.robots[robot].robot == liked]
            if able:
                robot = min(known or able, key=offer.travel[job].item)
                free.remove(robot)
                yield job, robot, "it succeeded here last time" if known else "it is the nearest"
