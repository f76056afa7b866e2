import threading

import numpy as np
import pytest

from epuck_rl import InputError, archive, make_learner
from epuck_rl.errors import RunError
from epuck_rl.learning import dqn

QUICK = {"hidden": "16", "learning_starts": 20, "target_every": 25, "average_over": 100}


def quick(states=3, actions=2, discount=0.9, **settings):
    return make_learner("dqn", states, actions, discount, seed=0, **QUICK | settings)


def wander(learner, steps, rehearse=False):
    """Steps of a world that depends on the action, in episodes of seven. Returns the actions."""
    actions = []
    for step in steps:
        state, next_state = (np.sin(np.array([1, 2, 3]) * at) for at in (step, step + 1))
        actions.append(learner.act(state))
        if rehearse:
            learner.rehearse()
        learner.learn(state, actions[-1], state[actions[-1]], next_state, step % 7 == 6)
    return actions


@pytest.mark.parametrize("double", [False, True])
def test_it_finds_the_true_values_of_a_chain(double):
    # Action 1 moves on, and pays 1 at the end. Action 0 goes back to the start.
    learner, state = quick(double=double, lookahead=1, epsilon=1), 0
    for _ in range(3000):
        action = learner.act(state)
        ended = (state, action) == (2, 1)
        next_state = (state + 1) % 3 if action else 0
        learner.learn(state, action, float(ended), next_state, ended)
        state = next_state
    expected = [[0.729, 0.81], [0.729, 0.9], [0.729, 1]]
    assert learner.action_values() == pytest.approx(np.array(expected), abs=0.01)
    assert learner.policy().tolist() == [1, 1, 1]


@pytest.mark.parametrize("lookahead", [1, 5])
def test_a_time_out_is_not_an_end_and_no_reward_crosses_episodes(lookahead):
    learner = quick(actions=1, discount=0.5, lookahead=lookahead, replay_size=50)
    for _ in range(700):
        learner.learn(0, 0, 1.0, 1, False)  # timed out in state 1
        learner.learn(2, 0, -2.0, 1, False)
        learner.learn(1, 0, 4.0, 0, True)
    assert learner.values() == pytest.approx([3, 4, 0], abs=0.02)


def test_double_q_overestimates_less():
    def estimate(double):
        random = np.random.default_rng(0)
        settings = {"replay_size": 300, "lookahead": 1, "learning_rate": 0.02, "target_every": 100}
        learner = quick(1, 10, double=double, batch_size=4, average_over=1000, **settings)
        for _ in range(4000):
            learner.learn(0, random.integers(10), random.normal(), 0, False)
        return learner.q_values(0).mean()

    assert estimate(True) < estimate(False) - 0.3  # the truth is 0


def test_illegal_actions_are_neither_taken_nor_valued():
    legal = [[False, True], [True, False], [True, True]]
    learner = quick(legal=legal, lookahead=1)
    for _ in range(700):
        assert (learner.act(0), learner.act(1)) == (1, 0)
        learner.learn(0, 1, 0.0, 1, False)
        learner.learn(1, 0, -3.0, 2, True)
    assert learner.values()[:2] == pytest.approx([-2.7, -3], abs=0.02)


@pytest.mark.parametrize("stop", [0, 10, 200, 203])
def test_a_checkpoint_resumes_exactly(tmp_path, stop):
    whole, first, second = (quick(replay_size=90, epsilon_steps=50) for _ in range(3))
    expected = wander(whole, range(400))
    actions = wander(first, range(stop))
    archive.save(tmp_path / "saved.npz", "checkpoint", 1, first.state_dict())
    second.load_state_dict(archive.load(tmp_path / "saved.npz", "checkpoint", 1))
    assert actions + wander(second, range(stop, 400)) == expected
    np.testing.assert_equal(second.state_dict(), whole.state_dict())


def test_rehearsing_on_another_thread_changes_no_result():
    plain, threaded = quick(epsilon_steps=50), quick(epsilon_steps=50)
    assert wander(plain, range(300)) == wander(threaded, range(300), rehearse=True)
    np.testing.assert_equal(plain.state_dict(), threaded.state_dict())


def test_an_action_never_waits_for_an_update(monkeypatch):
    learner, release = quick(), threading.Event()
    monkeypatch.setattr(dqn, "update", lambda *_: float(release.wait(60)))
    wander(learner, range(20))
    learner.rehearse()
    assert learner.act(np.zeros(3)) in (0, 1)
    assert learner.updates == 0
    release.set()
    assert learner.state_dict()["updates"] == 4


def test_in_real_time_learning_does_not_wait_either_and_no_step_is_lost(monkeypatch):
    learner, release = quick(), threading.Event()
    monkeypatch.setattr(dqn, "update", lambda *_: float(release.wait(60)))
    wander(learner, range(20))
    learner.rehearse(real_time=True)
    wander(learner, range(20, 40))
    learner.configure(epsilon=0.5)
    assert learner.updates == 0
    release.set()
    saved = learner.state_dict()
    assert (saved["steps"], saved["updates"]) == (40, 8)
    assert (saved["replay"]["rows"][2] >= 0).sum() == 40


@pytest.mark.parametrize("rate", [100, 1e30])
def test_divergence_stops_it_and_cannot_be_saved(rate):
    learner = quick(learning_rate=rate)
    with pytest.raises(RunError, match=r"diverged at step .* lower learning_rate"):
        wander(learner, range(2000))
    with pytest.raises(RunError, match="diverged"):
        learner.state_dict()


def test_large_readings_are_no_divergence():
    learner, random = quick(), np.random.default_rng(0)
    for _ in range(200):
        learner.learn(random.uniform(0, 1e5, 3), 0, 0.1, random.uniform(0, 1e5, 3), False)
    assert learner.updates > 100


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda learner: learner.act(np.zeros(4)), "3 readings"),
        (lambda learner: learner.act(3), "state below 3"),
        (lambda learner: learner.act(0.5), "state below 3"),
        (lambda learner: learner.learn([0, np.nan, 0], 0, 0, 0, False), "finite"),
        (lambda learner: learner.learn(0, 0, np.inf, 0, False), "finite"),
        (lambda learner: learner.learn(0, 2, 0, 0, False), "action 2"),
        (lambda learner: learner.configure(hidden="8"), "cannot change"),
        (lambda learner: learner.load_state_dict(quick(states=4).state_dict()), "layers"),
        (lambda _: quick(states=100_000), "lower replay_size"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(quick())
