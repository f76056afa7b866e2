import gymnasium
import pytest
from commands import experiment, refusal_of, train
from gymnasium import spaces

from epuck_rl.errors import InputError
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.report.gathering import story_of
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.solving import solve_task


class Echo(gymnasium.Env):
    """Pays for the action that equals the number shown. No space starts at 0."""

    action_space = spaces.Discrete(3, start=-1)
    observation_space = spaces.Dict(
        shown=spaces.Discrete(3, start=-1),
        other=spaces.Tuple([spaces.MultiBinary(1), spaces.MultiDiscrete([2, 2], start=[5, 7])]),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.seen = self.observation_space.sample()
        return self.seen, {}

    def step(self, action):
        return self.observation_space.sample(), float(action == self.seen["shown"]), True, False, {}


gymnasium.register("Echo-v0", Echo)


def test_gymnasiums_cliff_is_learned_and_solved():
    summary = train("CliffWalking-v1")
    assert summary["returns"][-1] == summary["greedy_return"] == summary["optimal_return"] == -13
    values = solve_task(RunSettings.from_flat({"task": "CliffWalking-v1", "discount": 1}))[0]
    assert values["values"][36] == -13


def test_arguments_reach_the_environment():
    assert train("FrozenLake-v1", env={"is_slippery": "False"})["greedy_return"] == 1


def test_any_nest_of_discrete_spaces_becomes_a_table():
    assert experiment("Echo-v0").states == 24
    assert train("Echo-v0", episodes=400)["greedy_return"] == 1


@pytest.mark.parametrize("task", ["FrozenLake-v1", "Blackjack-v1"])
def test_a_resumed_run_is_the_unbroken_one(task, tmp_path):
    for steps in (50, 101, 200):
        resumed = experiment(task, steps=steps).train(RunFolder(tmp_path), lambda *_: None)
    assert resumed == train(task, steps=200)


@pytest.mark.parametrize(
    ("task", "cause"),
    [("CartPole-v1", "--learner dqn"), ("Pendulum-v1", "not Discrete"), ("Nope-v1", "exist")],
)
def test_an_environment_that_does_not_fit_is_refused(task, cause):
    with pytest.raises(InputError, match=cause):
        experiment(task)


def test_the_report_shows_the_optimum_where_the_model_is_listed():
    assert story_of(experiment("CliffWalking-v1")).optimum == pytest.approx([-13])
    assert story_of(experiment("Blackjack-v1")).optimum == []


def test_a_withdrawn_version_gets_one_line_that_names_the_new_one(out):
    assert "FrozenLake-v1" in refusal_of("train", "FrozenLake-v0", "--out", out)
