"""What holds for every learner, a user's own included."""

import numpy as np
import pytest
from commands import ROOT
from textbook_worlds import four_by_three, learner_for, train

import epuck_rl
from epuck_rl.errors import InputError
from epuck_rl.learning.catalogue import LEARNERS, learner_class, make_learner

EXAMPLE = f"{ROOT}/examples/my_learner.py:Restless"
TABULAR = [name for name in LEARNERS if name != "dqn"]
ACTIVE = [name for name in TABULAR if not name.startswith("passive")]


@pytest.mark.parametrize("name", [*ACTIVE, EXAMPLE])
def test_it_keeps_the_contract(name):
    epuck_rl.check_learner(learner_class(name))


@pytest.mark.parametrize("name", ACTIVE)
def test_it_looks_beyond_a_time_out_but_not_beyond_the_end(name):
    values = []
    for terminated in (False, True):
        learner = make_learner(name, 3, 1, 0.9)
        for _ in range(200):
            learner.learn(1, 0, 1.0, 2, True)
            learner.learn(0, 0, 0.0, 1, terminated)
            learner.end_episode()
        values.append(learner.values()[0])
    assert values == pytest.approx([0.9, 0], abs=0.01)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ((11, 0, 0, 0, False), "state 11 is not one of 0 to 10"),
        ((-1, 0, 0, 0, False), "state -1 is not"),
        ((0.5, 0, 0, 0, False), "state 0.5 is not"),
        ((0, 4, 0, 0, False), "action 4 is not"),
        ((3, 0, 0, 0, False), "not legal in state 3"),
        ((0, 0, np.nan, 0, False), "reward: expected a finite number"),
        ((0, 0, 0, 11, True), "next state 11"),
        ((0, 0, 0, 3, False), "next state 3 has no legal action"),
    ],
)
def test_a_wrong_step_is_refused(step, cause):
    with pytest.raises(InputError, match=cause):
        learner_for("default", four_by_three()).learn(*step)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "qlearning"}, "did you mean 'q_learning'"),
        ({"states": 0}, "states: expected a whole number"),
        ({"states": 10**9}, "limit"),
        ({"seed": -1}, "seed"),
        ({"discount": 2}, "discount"),
        ({"legal": [[True]]}, "legal: expected 3 x 2"),
        ({"alpha": 0}, "alpha"),
    ],
)
def test_a_wrong_learner_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        make_learner(**{"name": "sarsa", "states": 3, "actions": 2, "discount": 0.9} | changes)


def test_another_learners_checkpoint_is_refused():
    saved = make_learner("sarsa", 3, 2, 0.9).state_dict()
    with pytest.raises(InputError, match="another kind"):
        make_learner("default", 3, 2, 0.9).load_state_dict(saved)
    with pytest.raises(InputError, match="other states"):
        make_learner("sarsa", 4, 2, 0.9).load_state_dict(saved)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("(epuck_rl.Learner)", "", "must be a subclass of epuck_rl.Learner"),
        ("(epuck_rl.Settings)", "", "Settings must be a subclass"),
        ("def learn(", "def update(", "must define learn"),
        ("self.tries[state], np.inf", "self.tries[state], -1", r"act must return a legal action"),
        ("self.tries[state].sum()", "np.random.randint(9)", "the same seed must give the same"),
        (
            "def greedy(self, state):",
            "def greedy(self, state):\n        self.tries[state, 1] += 1",
            "greedy must change nothing",
        ),
        ("self.discount", "self.gamma", r"learn raised AttributeError at mine.py:\d+: .*'gamma'"),
        ('"q": self.q', '"q": {1, 2}', "state_dict: .* not set"),
        ('tree["q"]', "self.q", "state_dict must hold all"),
    ],
)
def test_the_check_names_the_part_of_the_contract_that_is_broken(tmp_path, right, wrong, cause):
    text = (ROOT / "examples" / "my_learner.py").read_text()
    (tmp_path / "mine.py").write_text(text.replace(right, wrong))
    with pytest.raises(InputError, match=cause):
        make_learner(f"{tmp_path}/mine.py:Restless", 3, 2, 0.9)


def test_an_illegal_action_that_the_check_missed_is_stopped_when_it_comes():
    learner = learner_for(EXAMPLE, four_by_three())
    learner.greedy = lambda state: -1
    learner.tries[0, 0] = 1
    with pytest.raises(InputError, match=r"one of \[0, 1, 2, 3\] in state 0, not -1"):
        learner.act(0)


def test_a_learner_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info" / "METADATA").write_text("Name: lab\nVersion: 1\n")
    points = "[epuck_rl.learners]\nrestless = my_learner:Restless\n"
    (tmp_path / "lab-1.dist-info" / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    assert make_learner("restless", 3, 2, 0.9, every="7").settings.every == 7


def test_the_lectures_coins_have_its_entropies():
    coins = [[0.5, 0.5], [0.9, 0.1], [0.1, 0.9]]
    assert epuck_rl.entropy(coins, "nats") == pytest.approx([0.693, 0.325, 0.325], abs=5e-4)
    assert epuck_rl.entropy([[0.5, 0.5], [1, 0]]).tolist() == [1, 0]
    assert epuck_rl.surprisal(1 / 8) == 3
    with pytest.raises(InputError, match="sum to 1"):
        epuck_rl.entropy([0.5, 0.6])


def test_a_learned_model_predicts_as_the_true_one_does():
    world = four_by_three()
    learner, _ = train("q_learning", world, 5000, epsilon=0.5)
    chain = world.matrix()[4 * np.arange(11) + learner.policy()].toarray() + np.diag(world.terminal)
    for steps in (0, 1, 6):
        expected = np.linalg.matrix_power(chain, steps)[7]
        assert learner.predict(7, steps) == pytest.approx(expected, abs=0.03)
    slip = epuck_rl.entropy([0.8, 0.1, 0.1], "nats")
    assert learner.transition_entropies("nats")[7, 0] == pytest.approx(slip, abs=0.03)


def test_a_learner_tells_how_unsure_and_how_surprised_it_is():
    learner = make_learner("q_learning", 4, 2, 0.9, epsilon=1)
    learner.act(0)
    for after in (1, 1, 1, 2):
        learner.learn(0, 0, 0, after, True)
    spread = epuck_rl.entropy([0.75, 0.25])
    assert learner.beliefs() == pytest.approx(
        {"surprisal": 4, "transition_entropy": spread, "policy_entropy": 1}
    )
