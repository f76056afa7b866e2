import pytest
from commands import ROOT, result_of, train

from epuck_rl.learning.catalogue import LEARNERS

NAMES = [*(name for name in LEARNERS if name != "dqn"), f"{ROOT}/examples/my_learner.py:Restless"]
SAME = ("returns", "rms_errors", "entropies", "surprisals", "greedy_return", "robot_seconds")


@pytest.mark.drill
@pytest.mark.parametrize("learner", NAMES, ids=lambda name: name.rpartition(":")[2])
def test_it_runs_in_the_node_and_resumes_as_if_unbroken(learner, out):
    given = {"max_steps": 8, "record": False}
    options = [f"--set={key}={value}" for key, value in given.items()]
    result_of("run", "grid_4x3", "--learner", learner, "--episodes", 2, *options, "--out", out)
    resumed = result_of("run", "--resume", "--episodes", 4, "--out", out)
    unbroken = train("grid_4x3", learner=learner, episodes=4, physics=True, **given)
    assert {key: resumed[key] for key in SAME} == {key: unbroken[key] for key in SAME}
