import math

import numpy as np
import pytest
from bodies import PROFILES, Remote, play
from scenes import scene

from epuck_rl.errors import RunError
from epuck_rl.robot.referee import Referee
from epuck_rl.robot.timeline import Timeline
from epuck_rl.world.profiles import load_profile

TOF = slice(8, 9)
BAD_LINK = {"delay": 0.1, "loss": 0.05, "doubles": 0.05, "speed_share": 0.92}


def driven(reading, ticks=10):
    """A timeline of a robot that drives straight, whose ToF gives `reading(tick)`."""
    timeline = Timeline(load_profile("epuck2"), ["tof"])
    for tick in range(1, ticks + 1):
        assert timeline.odometry(100 + tick * 0.064, (5 + tick * 0.007, 3, 0))
        if message := reading(tick):
            timeline.reading("tof", message[0], np.array([message[1]]), TOF)
    return timeline


@pytest.mark.parametrize("robot", PROFILES[1:])
def test_the_maze_over_a_bad_link(robot):
    task = scene("double_t", robot)
    body = Remote(task, **BAD_LINK)
    play(body, Referee(task, 0, teleport=False), episodes=2)
    assert body.scorer.state_dict() == {"state_errors": [0], "collisions": [0]}
    assert body.estimator.collisions == 0


def test_the_pilot_finds_out_a_long_delay_and_steers_ahead_of_it():
    task = scene("double_t", "epuck2")
    body = Remote(task, **BAD_LINK | {"delay": 0.25})
    play(body, Referee(task, 0, teleport=False), episodes=2)
    assert body.pilot.foresight.periods_late * task.robot.period == pytest.approx(0.5, abs=0.07)
    assert body.scorer.state_dict() == {"state_errors": [0], "collisions": [0]}


@pytest.mark.parametrize(
    ("reading", "silent"),
    [
        (lambda tick: (100 + tick * 0.064, 0.5 - tick * 0.007), False),
        (lambda tick: tick % 3 == 0 and (100 + tick * 0.064, 0.5 - tick * 0.007), False),
        (lambda tick: (0, 0.5 - tick * 0.007), False),
        (lambda tick: (9e8 + tick, 0.5 - tick * 0.007), False),
        (lambda tick: (100 + tick * 0.064, 8.19), False),
        (lambda tick: tick < 3 and (100 + tick * 0.064, 0.5), True),
        (lambda tick: (100, 0.5 - tick * 0.007), True),
        (lambda tick: (100 + tick * 0.064, 0.5), True),
        (lambda tick: (100 + tick * 0.064, math.nan), True),
    ],
    ids=[
        "sound",
        "slower",
        "unstamped",
        "other_clock",
        "nothing_in_view",
        "stopped",
        "repeating",
        "stuck",
        "nan",
    ],
)
def test_a_sensor_counts_as_silent_unless_it_gives_news(reading, silent):
    assert driven(reading).silent == ["tof"] * silent


def test_late_doubled_and_nan_odometry_is_passed_over():
    timeline = driven(lambda tick: None)
    for stamp, x in [(100.64, 5.07), (100.5, 5), (100.3, 5), (100.5, 5), (100.7, math.nan)]:
        assert not timeline.odometry(stamp, (x, 3, 0))
    assert timeline.odometry(100.704, (5.077, 3, 0))


@pytest.mark.parametrize("jump", [0.4, 100])
def test_a_clock_that_jumps_back_is_an_error(jump):
    timeline = driven(lambda tick: None)
    with pytest.raises(RunError, match="clock jumped back"):
        for tick in range(11, 14):
            timeline.odometry(100 + tick * 0.064 - jump, (5.07, 3, 0))


def test_a_clock_that_jumps_forward_is_not():
    assert driven(lambda tick: None).odometry(4000, (5.077, 3, 0))


def test_odometry_that_starts_again_is_an_error():
    with pytest.raises(RunError, match="odometry jumped"):
        driven(lambda tick: None).odometry(100.704, (0, 0, 0))


def test_ranges_from_a_gap_in_the_odometry_are_not_held_against_the_belief():
    body = Remote(scene("double_t", "epuck2"))
    hear = body.timeline.odometry
    body.timeline.odometry = lambda stamp, pose: not 0.5 < stamp < 3 and hear(stamp, pose)
    while body.simulator.stamp < 3.5e9:
        body.tick(lambda: body.timeline.feed(body.estimator, body.light) or (0.0, 1.0))
    assert body.estimator.localiser.suspicion == 0


def test_a_real_robot_feels_a_collision():
    body = Remote(scene("double_t", "epuck2"))
    for _ in range(60):
        body.tick(lambda: body.timeline.feed(body.estimator, body.light) or (0.1, 0.0))
        body.estimator.feel_collisions()
    assert body.estimator.collisions == body.simulator.collisions[0] == 1
