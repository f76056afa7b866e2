import numpy as np
import pytest
from bodies import Remote
from scenes import scene

from epuck_rl.errors import RunError
from epuck_rl.robot.driver import STOP
from epuck_rl.robot.exercise import Exercise


def exercised(body):
    exercise = Exercise(body.simulator.scene, body.estimator.pose)

    def decide():
        body.timeline.feed(exercise.estimator, body.light, exercise.trusted)
        idle = exercise.over or body.timeline.silent
        return STOP if idle else exercise.step(body.timeline, body.robot.period)

    while not exercise.over:
        body.tick(decide)
    assert body.simulator.collisions.sum() == 0
    assert body.simulator.stamp < 60e9
    return exercise


@pytest.mark.parametrize("robot", ["epuck2", "turtlebot3"])
def test_it_measures_the_hidden_errors_of_the_wheels(robot):
    body = Remote(scene("double_t", robot), delay=0.1, loss=0.05)
    body.simulator.errors[0] = 0.008, 0.06
    wheels = exercised(body).wheels()
    assert wheels["distance"] == pytest.approx(1, abs=0.01)
    assert wheels["turn"] == pytest.approx(1 / 1.06, abs=0.005)
    assert wheels["veer"] == pytest.approx(-0.008 / body.robot.axle / 1.06, rel=0.25)


def test_it_measures_dark_walls_and_dim_light_sensors_in_a_lit_room():
    body = Remote(scene("light_seeking", "epuck2", start=[1, 2]), delay=0.1, wall_shade=0.6)
    gains = np.linspace(0.5, 0.9, 8)
    body.spoil_light = lambda light: 0.1 + gains * light
    measured = exercised(body).corrections()
    assert np.array(measured["proximity"]["corrections"]) == pytest.approx(
        np.tile([0.6, 0], (8, 1)), abs=0.06
    )
    gain, offset = np.array(measured["light"]["corrections"]).T
    assert gain == pytest.approx(1 / gains, rel=0.06)
    assert offset == pytest.approx(-0.1 / gains, abs=0.02)


def test_it_names_sensors_that_are_dead_or_the_wrong_way_round():
    body = Remote(scene("light_seeking", "epuck2", start=[1, 2]), wall_shade=0.2)
    body.spoil_light = lambda light: np.r_[0, 1 - light[1], light[2:]]
    exercise = exercised(body)
    assert all("too dark" in finding.fault for finding in exercise.proximity())
    dead, reversed_, *sound = (finding.fault for finding in exercise.light())
    assert ("does not see" in dead, "swap" in reversed_, any(sound)) == (True, True, False)


def test_a_robot_that_is_not_at_the_start_is_refused():
    body = Remote(scene("double_t", "epuck2"))
    body.simulator.teleport(0, (*body.simulator.scene.place.point("left"), 0))
    with pytest.raises(RunError, match="stand at the start"):
        exercised(body)
