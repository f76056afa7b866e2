import math

import numpy as np
import pytest
from bodies import PROFILES, after_ticks, embodied, error_of, play
from scenes import room, scene
from scipy.sparse import csgraph

from epuck_rl.robot.referee import Lost
from epuck_rl.world.poses import compose
from epuck_rl.world.source import TaskSource


def hall(cells, robot="epuck"):
    """A bare square, crossed from near one side to near the other through its middle."""
    source = TaskSource("hall", "learning", {"place": {"grid": ["." * cells] * cells}})
    return scene(source, robot, start=[5, cells // 2], goal=[cells - 5, cells // 2])


def cross(body, referee, episode, wander=0.0):
    """Make for the goal. Returns whether the robot got there, rather than lost."""
    task, random = referee.task, np.random.default_rng(episode)
    to_go = csgraph.dijkstra(task.place.links, indices=task.rewards.ends.argmax()).round(6)
    body.run(referee.begin(episode))
    try:
        while True:
            legal = np.flatnonzero(task.legal[referee.seen.state])
            best = legal[to_go[task.place.neighbours[referee.seen.state, legal]].argmin()]
            step = body.run(referee.act(random.choice(legal) if random.random() < wander else best))
            assert error_of(body) < task.place.cell / 2
            if step.terminated:
                return True
    except Lost:
        return False


@pytest.mark.parametrize(
    ("robot", "episodes"),
    [*((robot, 4) for robot in PROFILES), pytest.param("epuck2", 200, marks=pytest.mark.drill)],
)
def test_the_maze_with_driving_home_has_no_collision_and_no_state_error(robot, episodes):
    task = scene("double_t", robot)
    body, referee = embodied(task, seed=3)
    start = body.simulator.poses[0].copy()
    play(body, referee, episodes)
    assert body.scorer.state_dict() == {"state_errors": [0], "collisions": [0]}
    if episodes == 200:
        by_wheels = compose(start, body.simulator.odometry[0])
        assert math.dist(by_wheels[:2], body.simulator.poses[0, :2]) > task.place.cell


def test_the_same_seed_gives_the_same_drive_also_from_a_checkpoint():
    task = scene("double_t", "epuck2")
    (body, referee), (twin, twins_referee) = embodied(task), embodied(task)
    play(body, referee, 1)
    for name, part in (twin.parts | {"referee": twins_referee}).items():
        part.load_state_dict((body.parts | {"referee": referee})[name].state_dict())
    play(body, referee, 2)
    play(twin, twins_referee, 2)
    assert twin.estimator.pose == body.estimator.pose


def test_with_its_wheels_measured_the_robot_crosses_floor_where_it_sees_nothing():
    body, referee = embodied(hall(60), teleport=True)
    assert cross(body, referee, 0)
    assert body.scorer.state_dict() == {"state_errors": [0], "collisions": [0]}


def test_on_too_wide_a_floor_it_is_lost_before_it_is_wrong_and_a_teleport_clears_that():
    body, referee = embodied(hall(120, "epuck2"), teleport=True)
    assert not cross(body, referee, 0)
    assert (referee.seen.status, referee.lost, body.scorer.state_errors) == ("lost", 1, 0)
    steps = referee.transitions
    assert body.run(referee.begin(1)).status == "arrived"
    assert body.run(referee.act(1)).number == steps + 1


@pytest.mark.drill
@pytest.mark.parametrize(
    ("name", "start", "goal"),
    [("nav2/depot.yaml", [3, 7], [13, 9]), ("aws_warehouse/map.yaml", [0, 0], [2, -6])],
)
def test_on_other_peoples_open_maps_no_state_is_wrong(data, name, start, goal):
    body, referee = embodied(scene(data / "maps" / name, start=start, goal=goal), teleport=True)
    arrivals = [cross(body, referee, episode, wander=episode / 6) for episode in range(4)]
    assert arrivals[0]
    assert body.scorer.state_dict() == {"state_errors": [0], "collisions": [0]}


@pytest.mark.parametrize("robot", PROFILES)
@pytest.mark.parametrize("ticks", [3, 20, 35])
def test_a_robot_that_is_picked_up_is_lost_and_stays_so(robot, ticks):
    body, referee = embodied(scene("double_t", robot))
    body.run(referee.begin(0))
    lifted = body.simulator.ticks + ticks
    after_ticks(body, ticks, lambda: body.simulator.teleport(0, (50, 50, 0)))
    with pytest.raises(Lost):
        body.run(referee.act(0))
    assert (body.simulator.ticks - lifted) * body.simulator.scene.robot.period < 0.6
    assert referee.transitions == 0
    with pytest.raises(Lost):
        body.run(referee.begin(1))


@pytest.mark.parametrize("robot", ["epuck2", "turtlebot3"])
def test_a_nudge_is_got_over(robot):
    task = scene("double_t", robot)
    body, referee = embodied(task)
    play(body, referee, 1)
    body.simulator.poses[0] += (task.robot.radius / 5, task.robot.radius / 8, 0.04)
    play(body, referee, 2)
    assert error_of(body) < task.robot.radius / 10


@pytest.mark.parametrize("robot", ["epuck2", "turtlebot3"])
def test_another_robot_in_the_way_blocks_it_but_does_not_make_it_lost(robot):
    task = scene(
        TaskSource("row", "learning", {"place": {"grid": ["....", "S..G", "...."]}}), robot
    )
    body, referee = embodied(task, others=[(*task.place.xy[task.start + 1], 0)])
    body.run(referee.begin(0))
    for _ in range(5):
        assert body.run(referee.act(1)).next_state == task.start
        assert referee.seen.status == "blocked"
    assert body.simulator.collisions.sum() == 0


def test_an_outside_pose_is_taken_on_trust():
    estimator = embodied(room(["..", ".."]))[0].estimator
    estimator.place_at((0.05, 0.05, 0), np.eye(3))
    assert estimator.doubt > 1
    estimator.use_map = False
    assert estimator.doubt == 0
