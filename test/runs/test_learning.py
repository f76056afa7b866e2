"""A learner in a body, without ROS."""

import math

import pytest
from commands import experiment, train

from epuck_rl.errors import InputError
from epuck_rl.runs.agent import Agent
from epuck_rl.runs.folder import RunFolder, open_run
from epuck_rl.runs.settings import RunSettings
from epuck_rl.simulators.body import Body
from epuck_rl.world.poses import compose


def run(**settings):
    made, folder = open_run(RunSettings.from_flat(settings))
    try:
        summary = made.train(folder, lambda *_: None)
    finally:
        folder.release()
    summary.pop("wall_seconds", None)
    return summary


@pytest.mark.parametrize("seed", range(20))
def test_the_maze_is_learned_cleanly(seed):
    summary = train("double_t", physics=True, seed=seed)
    assert summary["route"] == ["first", "right", "right_left"]
    assert (summary["collisions"], summary["state_errors"]) == (0, 0)


def test_driving_home_stays_true_while_odometry_drifts():
    made = experiment("double_t", home="drive", episodes=200)
    agent, body, drift = Agent(made, None), Body(made.simulator(), 0), 0
    world = body.simulator
    while not agent.finished:
        body.run(agent.episode())
        by_odometry = compose(made.starts()[""], world.odometry[0])
        drift = max(drift, math.dist(by_odometry[:2], world.poses[0, :2]))
    assert drift > made.task.place.cell
    assert (world.collisions.sum(), body.scorer.state_errors) == (0, 0)


def test_light_and_proximity_alone_lead_to_the_lamp(tmp_path):
    run(task="light_seeking", out=tmp_path / "learned")
    tested = run(policy=tmp_path / "learned", out=tmp_path / "tested", episodes=100)
    assert tested["episodes_ended"] >= 95


@pytest.mark.parametrize(
    "settings",
    [
        {"task": "grid_4x3", "reward_noise": 0.3, "home": "drive"},
        {"task": "light_seeking", "learner": "q_learning"},
        {"task": "double_t", "changes": [{"after": 5, "rewards": {"left_left": 9}}]},
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, settings):
    whole = run(**settings, physics=True, episodes=8, out=tmp_path / "whole")
    run(**settings, physics=True, episodes=3, out=tmp_path / "parts")
    assert run(resume=True, episodes=8, out=tmp_path / "parts") == whole


def test_a_time_out_is_no_terminal_state():
    made = experiment("assembly_line", learner="q_learning", max_steps=2, epsilon=1, episodes=60)
    agent, body = Agent(made, None), Body(made.simulator(), 0)
    steps = []
    while not agent.finished:
        body.run(agent.episode(steps.append))
    assert [(step.terminated, step.truncated) for step in steps[:2]] == [(0, 0), (0, 1)]
    # The second step, back to the middle, would be worth nothing if it ended everything.
    assert agent.learner.action_values()[3, 0] == 2.5


def test_a_policy_is_evaluated_under_the_rules_that_it_last_met(tmp_path):
    changes = [{"after": 5, "rewards": {"right_left": 9}}]
    run(task="double_t", changes=changes, out=tmp_path / "a")
    assert run(policy=tmp_path / "a", episodes=2, out=tmp_path / "b")["returns"] == [9, 9]


def test_a_run_folder_is_never_overwritten(out):
    run(task="double_t", out=out)
    before = RunFolder(out).checkpoint.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        run(task="grid_4x3", out=out)
    with pytest.raises(InputError, match="another task"):
        run(task="grid_4x3", out=out, resume=True)
    assert RunFolder(out).checkpoint.read_bytes() == before


def test_a_run_folder_needs_nothing_outside_it(tmp_path):
    (tmp_path / "a.map").write_text("type octile\nheight 1\nwidth 3\nmap\n...\n")
    (tmp_path / "mine.yaml").write_text("based_on: epuck\nradius: 0.04\n")
    place = {"task": str(tmp_path / "a.map"), "start": "0,0", "goal": "2,0"}
    run(**place, robot=str(tmp_path / "mine.yaml"), episodes=5, out=tmp_path / "first")
    for name in ("a.map", "mine.yaml"):
        (tmp_path / name).unlink()
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert run(out=moved, resume=True, episodes=9)["returns"][-1] == -2


def test_a_suggestion_that_the_learner_does_not_read_is_not_in_force():
    assert experiment("double_t", learner="q_learning").settings.flat()["alpha"] == "0.5"
    assert "alpha" not in experiment("double_t").settings.flat()
