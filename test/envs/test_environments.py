import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.utils.env_checker import check_env

from epuck_rl import InputError, solve
from epuck_rl.envs.picture import LAMP, ROBOT
from epuck_rl.envs.registration import ENVIRONMENTS
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings

NAMES = [name for name, given in ENVIRONMENTS.items() if given]


def make(name, **settings):
    return gymnasium.make(f"epuck_rl:{name}", **settings)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("observation", ["state", "sensors"])
@pytest.mark.parametrize("name", NAMES)
def test_gymnasium_accepts_every_environment(name, observation):
    check_env(make(name, observation=observation, render_mode="rgb_array").unwrapped)


def test_any_map_and_robot_make_an_environment(tmp_path):
    (tmp_path / "a.map").write_text("type octile\nheight 2\nwidth 3\nmap\n.@.\n...\n")
    settings = {"task": tmp_path / "a.map", "start": (0, 0), "goal": (2, 0), "robot": "turtlebot3"}
    check_env(make("Task-v0", observation="sensors", **settings).unwrapped)
    for physics in (False, True):
        env = make("Task-v0", physics=physics, **settings)
        start, info = env.reset(seed=0)
        assert info["action_mask"].tolist() == [0, 0, 1, 0]
        assert env.step(1)[:4] == (start, -1, False, False)  # into the wall
        assert [env.step(action)[2] for action in (2, 1, 1, 0)] == [False, False, False, True]
        with pytest.raises(ResetNeeded):
            env.step(0)


@pytest.mark.parametrize("imports", ["gymnasium, epuck_rl", "epuck_rl, gymnasium"])
def test_they_are_registered_whatever_is_imported_first(imports):
    code = f"import {imports}; gymnasium.spec('LightSeeking-v0')"
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], check=True)


def test_the_optimal_policy_earns_the_published_value_in_many_copies():
    envs = gymnasium.make_vec("epuck_rl:Grid4x3-v0", 20_000)
    policy = solve(load_experiment(RunSettings(task="grid_4x3")).phases[0][1]).policy
    states, _ = envs.reset(seed=0)
    returns, playing = np.zeros(20_000), np.ones(20_000, bool)
    while playing.any():
        states, rewards, terminated, truncated, _ = envs.step(policy[states].clip(0))
        returns += playing * rewards
        playing &= ~(terminated | truncated)
    assert returns.mean() == pytest.approx(0.705, abs=0.01)  # Russell and Norvig, figure 17.3


@pytest.mark.parametrize("name", ["DoubleT-v0", "LightSeeking-v0"])
def test_the_vector_version_steps_as_gymnasiums_own_does(name):
    ours, theirs = (
        gymnasium.make_vec(f"epuck_rl:{name}", 3, vectorization_mode=mode, max_steps=4)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_equal(ours.reset(seed=5), theirs.reset(seed=5))
    ours.action_space.seed(0)
    for _ in range(12):
        actions = ours.action_space.sample()
        step = ours.step(actions)
        np.testing.assert_equal(step, theirs.step(actions))
        assert step[0] in ours.observation_space


def test_rewards_change_after_their_episodes_until_a_seed_starts_over(tmp_path):
    (tmp_path / "task.yaml").write_text("place: {grid: SG}\nactions: right\nrewards: {G: 1}")
    env = make("Task-v0", task=tmp_path / "task.yaml", changes=[{"after": 2, "rewards": {"G": 7}}])
    paid = []
    for seed in (0, None, None, 0):
        env.reset(seed=seed)
        paid.append(env.step(0)[1])
    assert paid == [1, 1, 7, 1]


def test_a_frame_shows_the_robot_and_the_lamp_where_they_are():
    env = make("LightSeeking-v0", render_mode="rgb_array", start=(0, 7))
    env.reset(seed=0)
    frame = env.render()
    for colour, cell in ((ROBOT, (7, 0)), (LAMP, (2, 5))):
        middle = np.argwhere((frame == colour).all(2)).mean(0) / frame.shape[:2]
        assert (middle * 8).astype(int).tolist() == list(cell)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "task: missing"),
        ({"task": "braitenberg_4"}, "no states and actions"),
        ({"task": "grid_4x3", "observation": "pixels"}, "observation"),
        ({"task": "grid_4x3", "slipp": 0.1}, "did you mean 'slip'"),
        ({"task": "grid_4x3", "observation": "sensors", "epsilon": 1}, "unknown setting"),
        ({"task": "grid_4x3", "seed": 1}, r"reset\(\)"),
        ({"task": "grid_4x3", "namespace": "a"}, "ros=True"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        make("Task-v0", **settings)


def test_bad_actions_and_counts_are_refused():
    env, envs = make("Grid4x3-v0"), gymnasium.make_vec("epuck_rl:Grid4x3-v0", 2)
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    env.reset(), envs.reset()
    for action in (-1, 4):
        with pytest.raises(InvalidAction):
            env.unwrapped.step(action)
    for actions in ([0, -1], [4, 0], [0], [0.5, 0]):
        with pytest.raises(InvalidAction):
            envs.step(actions)
    with pytest.raises(InputError, match="num_envs"):
        gymnasium.make_vec("epuck_rl:LightSeeking-v0", 10**6)
