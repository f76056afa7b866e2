"""Which robot gets which job. A user's own allocator has the same two methods as these."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from epuck_rl.bandits.catalogue import BANDITS, make_bandit
from epuck_rl.errors import InputError
from epuck_rl.fleet.chances import Bandits, Chances, Known, Pooled
from epuck_rl.fleet.messages import Job, RobotStatus
from epuck_rl.fleet.warehouse import Warehouse
from epuck_rl.plugins import load_class
from epuck_rl.settings import plain_key

BASELINES = ("fcfs", "nearest", "oracle")
LEAST_SCORE, GREATEST_SCORE = 0.01, 100.0
CAUTION = 4  # a failure costs more than the trip that it wastes
Match = tuple[int, int, str]
"""The index of a job and of a robot in the offer, and why."""


class Offer(NamedTuple):
    jobs: list[Job]
    """The next jobs of each station that has room for them."""
    robots: list[RobotStatus]
    """The idle robots, with the one that has been idle longest first."""
    travel: np.ndarray
    """Seconds for each job by each robot; infinite if it cannot carry the job or get there."""
    waited: np.ndarray
    """Seconds for which each job has been on offer."""


class FirstComeFirstServed:
    def learn(self, station: str, robot: str, success: bool) -> None:
        pass

    def match(self, offer: Offer) -> Iterable[Match]:
        able = np.isfinite(offer.travel)
        for job in np.lexsort(([job.stamp for job in offer.jobs], -offer.waited)):
            for robot in np.flatnonzero(able[job])[:1]:
                able[:, robot] = False
                yield job, robot, "the oldest job goes to the robot that has been idle longest"


class Matcher:
    """Over all stations at once, the least expected seconds for each success."""

    def __init__(self, chances: Chances, service: float, scored: bool = True) -> None:
        self.chances, self.service, self.scored = chances, service, scored

    def learn(self, station: str, robot: str, success: bool) -> None:
        self.chances.learn(station, robot, success)

    def match(self, offer: Offer) -> Iterable[Match]:
        stations, robots = [job.station for job in offer.jobs], [r.robot for r in offer.robots]
        scores = np.nan_to_num(self.chances.scores(stations, robots))
        scores = scores.clip(LEAST_SCORE, GREATEST_SCORE)
        # A job that is passed over gets cheaper by the second, so that none starves.
        cost = (offer.travel + self.service) / scores**CAUTION - offer.waited[:, None]
        able = np.isfinite(cost)
        for job, robot in zip(*linear_sum_assignment(np.where(able, cost, 1e12)), strict=True):
            if able[job, robot]:
                score = f" at a score of {scores[job, robot]:.2f}" if self.scored else ""
                among = f"the best match among {able[job].sum()} idle and able robots"
                yield job, robot, f"{offer.travel[job, robot]:.0f} s of travel{score}: {among}"


def make_policy(
    name: str, warehouse: Warehouse, options: dict[str, Any], truth: Chances | None
) -> Any:
    """A baseline, a matcher over any bandit, or the user's own. Only the oracle gets the truth."""
    key, service, stations = plain_key(name), warehouse.file.service, list(warehouse.stations)
    if key == "fcfs":
        return FirstComeFirstServed()
    if key == "nearest":
        alike = Known(lambda stations, robots: np.ones((len(stations), len(robots))))
        return Matcher(alike, service, scored=False)
    if key == "oracle":
        if truth is None:
            raise InputError("allocator: the oracle needs simulated robots and stations")
        return Matcher(truth, service)
    if key not in BANDITS:
        kind = load_class(name, "allocator", [*BANDITS, *BASELINES])
        if hasattr(kind, "match"):
            return kind(stations=stations, seed=warehouse.seed)
        if not hasattr(kind, "select"):
            raise InputError(f"{name}: an allocator has `match` and `learn`, a bandit `select`")
    bandit = make_bandit(name, 1, **options)
    if key == "default":
        return Matcher(Pooled(stations, bandit.settings.forget), service)
    return Matcher(Bandits(name, warehouse.seed, options), service)
