import math

import pytest
from bodies import embodied, error_of, play
from scenes import scene

from epuck_rl.robot.referee import Lost
from epuck_rl.world.source import TaskSource

SQUARE = TaskSource("square", "learning", {"place": {"grid": ["S...", "....", "....", "...G"]}})


def resumed(task, put_at=None):
    """A robot that ran an episode, was perhaps moved, and now has to find itself."""
    body, referee = embodied(task)
    play(body, referee, 1)
    if put_at:
        body.simulator.teleport(0, put_at)
    body.estimator.search([referee.start], tuple(body.simulator.odometry[0]))
    return body, referee


@pytest.mark.parametrize("robot", ["epuck2", "turtlebot3"])
@pytest.mark.parametrize("spot", [None, "first", "left", (-1.6, 0)])
def test_it_finds_itself_in_the_maze(robot, spot):
    task = scene("double_t", robot)
    body, referee = resumed(task, spot and (*task.place.point(spot) + 0.004, 2.0))
    body.run(referee.begin(1))
    assert error_of(body) < task.robot.radius / 5
    assert body.simulator.collisions.sum() == 0


@pytest.mark.parametrize("put_at", [(0.17, 0.29, 1.0), (50, 50, 0)])
def test_where_the_view_fits_several_poses_or_none_it_does_not_leave_the_spot(put_at):
    body, referee = resumed(scene(SQUARE, "epuck2", max_steps=3), put_at)
    with pytest.raises(Lost):
        body.run(referee.begin(1))
    assert math.dist(body.simulator.poses[0, :2], put_at[:2]) < 0.002


def test_of_several_poses_that_fit_the_start_is_believed():
    task = scene(SQUARE, "epuck2", max_steps=3)
    body, referee = resumed(task, (*task.place.xy[task.start] + 0.005, 0.1))
    body.run(referee.begin(1))
    assert error_of(body) < task.robot.radius / 5
