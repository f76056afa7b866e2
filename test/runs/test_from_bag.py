import math
import shutil

import numpy as np
import pytest
from bag_samples import ODOMETRY, RECORD, TYPES, header, make, odometry, record, write_bag

from epuck_rl.errors import InputError
from epuck_rl.learning.catalogue import LEARNERS
from epuck_rl.records import Transition
from epuck_rl.robot.driver import Driver
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.folder import open_run
from epuck_rl.runs.from_bag import learn_from_bag
from epuck_rl.runs.history import History
from epuck_rl.runs.settings import RunSettings

ROOM = "place:\n  grid: |\n    ...G\n    .##.\n    S...\n"


def experiment(**settings):
    return load_experiment(RunSettings.from_flat({"learner": "q_learning"} | settings))


def learned(bag, **settings):
    ours = experiment(from_bag=bag, **settings)
    learner, history = ours.learner(), History(ours.task.states)
    learn_from_bag(ours, learner, history, lambda *_: None)
    return learner, history


def transitions_bag(path, steps):
    return write_bag(path, [("/mdp/transition", RECORD, s.number, record(s)) for s in steps])


def teleoperate(path, ours, points, sensors=True):
    """Drive through the points as a person would, who sees where the robot truly is."""
    world, robot, messages = ours.simulator(), ours.robot, []
    driver = Driver(robot, [world.poses[0, :2].tolist(), *points])
    world.step()
    while not driver.status:
        stamp, (x, y, heading) = world.stamp, world.odometry[0].tolist()
        # The odometry frame lies anywhere.
        messages.append(
            ("/r/odom", ODOMETRY, stamp, odometry(stamp, 7 - y, x, heading + math.pi / 2))
        )
        ranges = zip(
            [t for g in robot.rangers for t in g.topics], world.ranges[0].tolist(), strict=True
        )
        readings = [(topic, "Range", (1, 0.1, 0.0, 2.0, metres, 0.0)) for topic, metres in ranges]
        if ours.needs_light:
            light = zip(robot.light.topics, world.light[0].tolist(), strict=True)
            readings += [(topic, "Illuminance", (1 + level, 0.0)) for topic, level in light]
        for topic, kind, fields in readings if sensors else ():
            message = make(f"sensor_msgs/{kind}", header(stamp), *fields)
            data = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
            messages.append((f"/r/{topic}", message.__msgtype__, stamp + 1, data))
        world.commands[0] = driver.step(world.poses[0].tolist(), math.inf, robot.period)
        world.step()
    return write_bag(path, messages)


def stops(ours, *names):
    return [ours.task.place.point(name).tolist() for name in names]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == "q_learning" else pytest.mark.drill)
        for name in LEARNERS
        if name != "dqn"
    ],
)
def test_replaying_transitions_gives_the_same_table(tmp_path, name):
    ours, draw = experiment(task="grid_4x3", learner=name), np.random.default_rng(0)
    learner, task, steps = ours.learner(), ours.task, []
    for episode in range(10):
        state, ended = int(task.first_stances()[0]), False
        for left in range(29, -1, -1):
            action = learner.act(state)
            reached = int(draw.choice([state, *(t for t in task.moves.targets()[state] if t >= 0)]))
            step = (
                state,
                action,
                draw.normal(),
                reached,
                ended := bool(task.rewards.ends[reached]),
            )
            learner.learn(*step)
            steps.append(Transition(0, len(steps) + 1, episode, *step, not (left or ended)))
            if ended:
                break
            state = reached
        learner.end_episode()
    replayed, history = learned(
        transitions_bag(tmp_path / "bag", steps), task="grid_4x3", learner=name
    )
    np.testing.assert_array_equal(replayed.values(), learner.values())
    assert (history.episodes, history.steps) == (10, len(steps))


def test_a_drive_through_the_maze_can_be_evaluated_and_resumed(tmp_path):
    ours = experiment()
    best = stops(ours, "first", "right", "right_left")
    other = stops(ours, "right", "first", "left", "left_right", "left")
    bag = teleoperate(tmp_path / "bag", ours, best + other + best)

    def train(**settings):
        ours, folder = open_run(RunSettings.from_flat(settings))
        return ours.train(folder, lambda *_: None)

    summary = train(learner="q_learning", from_bag=bag, out=tmp_path / "run")
    assert (summary["returns"], summary["lengths"]) == ([5, 3, 5], [2, 2, 2])
    assert train(policy=tmp_path / "run", episodes=2, out=tmp_path / "test")["returns"] == [5, 5]
    copy = tmp_path / "copy"
    shutil.copytree(tmp_path / "run", copy)
    resumed = train(resume=True, out=copy, episodes=8)
    assert (resumed["episodes"], resumed["returns"][:3]) == (8, [5, 3, 5])


@pytest.mark.parametrize(
    "more, actions",
    [("", 5), ("state: [cell, heading]\nactions: [forward, turn_left, turn_right]", 7)],
)
def test_plain_odometry_on_a_grid_becomes_moves_and_turns(tmp_path, more, actions):
    (task := tmp_path / "room.yaml").write_text(ROOM + more)
    ours = experiment(task=str(task))
    bag = teleoperate(tmp_path / "bag", ours, stops(ours, "0,0", "g"), sensors=False)
    history = learned(bag, task=str(task))[1]
    assert history.returns.tolist() == [-actions]
    assert history.log["terminated"][0]


def test_ranges_correct_a_drift_that_plain_odometry_is_refused_for(tmp_path):
    (task := tmp_path / "room.yaml").write_text(ROOM)
    ours = experiment(task=str(task), wheel_error=0.02, axle_error=0.05, seed=3)
    laps = stops(ours, "0,0", "g", "3,2", "s") * 4
    with pytest.raises(InputError, match="runs into a wall"):
        learned(teleoperate(tmp_path / "plain", ours, laps, sensors=False), task=str(task))
    history = learned(teleoperate(tmp_path / "full", ours, laps), task=str(task))[1]
    assert history.returns.tolist() == [-5, -9, -9, -9, -4]


def test_a_drive_to_the_lamp_teaches_a_robot_that_only_senses_light(tmp_path):
    place = experiment(task="light_seeking").task.place
    column, row = place.tiles[0].tolist()
    given = {"task": "light_seeking", "start": f"{column},{row},0"}
    ours = experiment(**given)
    lamp = [ours.task.lamps[0, :2].tolist()]
    history = learned(teleoperate(tmp_path / "lit", ours, lamp), **given)[1]
    assert history.log["terminated"][0] and history.lengths[0] > 1
    with pytest.raises(InputError, match="needs the light sensors"):
        learned(teleoperate(tmp_path / "dark", ours, lamp, sensors=False), **given)
    with pytest.raises(InputError, match="--start"):
        learned(tmp_path / "lit", task="light_seeking")


def test_a_bag_that_cannot_teach_this_task_is_refused(tmp_path):
    foreign = [Transition(0, 1, 0, 11, 3, 0.0, 10, False, False)]
    with pytest.raises(InputError, match="not those of double_t"):
        learned(transitions_bag(tmp_path / "foreign", foreign))
    still = [("/odom", ODOMETRY, n, odometry(n, 0.0, 0.0)) for n in range(1, 9)]
    with pytest.raises(InputError, match="makes no move"):
        learned(write_bag(tmp_path / "still", still))


@pytest.mark.drill
def test_a_turtlebots_drive_becomes_moves_on_its_map(data):
    task = {"task": str(data / "maps/nav2/tb3_sandbox.yaml"), "robot": "turtlebot3"}
    history = learned(data / "bags/walker_2023_db3", start="-2,-0.5,0", goal="-1.7,0.8", **task)[1]
    assert history.returns.tolist() == [-5]
    assert history.log["terminated"][0]
