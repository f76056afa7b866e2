import math

import numpy as np
import pytest
from commands import ROOT, train
from scipy import optimize, special

from epuck_rl import InputError, make_bandit
from epuck_rl.bandits.catalogue import BANDITS


def play(bandit, means, pulls, seed=0):
    luck, arms = np.random.default_rng(seed).random(pulls), []
    for draw in luck:
        arms.append(bandit.select())
        bandit.update(arms[-1], draw < means[arms[-1]])
    return np.array(arms)


def taught(name, **settings):
    """Three arms with 3 of 4, 1 of 4 and 1 of 2 wins."""
    bandit = make_bandit(name, arms=3, **settings)
    for arm, rewards in enumerate([(1, 1, 1, 0), (1, 0, 0, 0), (1, 0)]):
        for reward in rewards:
            bandit.update(arm, reward)
    return bandit


@pytest.mark.parametrize(
    ("epsilon", "reward", "best"), [(0, 1.03, 0.36), (0.01, 1.32, 0.61), (0.1, 1.40, 0.81)]
)
def test_the_ten_armed_testbed_of_sutton_and_barto(epsilon, reward, best):
    result = train("ten_armed", allocator="epsilon_greedy", epsilon=epsilon)
    assert np.mean(result["reward_curve"][900:]) == pytest.approx(reward, abs=0.05)
    assert np.mean(result["best_arm_curve"][900:]) == pytest.approx(best, abs=0.04)


def test_the_default_has_less_regret_than_thompson_and_epsilon_5_over_t():
    default, thompson, epsilon = (
        train("bandits", allocator=name, episodes=1000)["regret"]
        for name in ("default", "thompson", "epsilon_decreasing")
    )
    assert default <= 0.7 * thompson
    assert default <= 0.5 * epsilon


@pytest.mark.drill
@pytest.mark.parametrize("means", [[0.55] + [0.45] * 9, [0.9, 0.8]])
def test_the_default_keeps_up_with_thompson_on_hard_cases(means):
    default, thompson = (
        train("bandits_close", allocator=name, means=means, episodes=500)["regret"]
        for name in ("default", "thompson")
    )
    assert default <= 1.25 * thompson


def test_ucb1_and_kl_ucb_follow_their_formulas():
    means, pulls = np.array([0.75, 0.25, 0.5]), np.array([4, 4, 2])
    assert taught("ucb1").scores() == pytest.approx(means + np.sqrt(2 * math.log(11) / pulls))

    def slack(q, p, n):
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - math.log(11) / n

    bounds = [
        optimize.brentq(slack, p, 1 - 1e-12, (p, n)) for p, n in zip(means, pulls, strict=True)
    ]
    assert taught("kl_ucb").scores() == pytest.approx(bounds, abs=2e-4)


def test_softmax_and_thompson_draw_from_their_distributions():
    softmax, thompson = taught("softmax", temperature=0.3), taught("thompson")
    shares = np.bincount([softmax.select() for _ in range(20_000)]) / 20_000
    assert shares == pytest.approx(special.softmax(softmax.means / 0.3), abs=0.015)
    draws = np.array([thompson.scores() for _ in range(20_000)])
    assert draws.mean(0) == pytest.approx([4 / 6, 2 / 6, 2 / 4], abs=0.01)
    assert draws.var(0) == pytest.approx([8 / 252, 8 / 252, 4 / 80], rel=0.05)


@pytest.mark.parametrize("name", BANDITS)
def test_each_rule_finds_the_best_arm_and_with_forgetting_follows_a_change(name):
    bandit = make_bandit(
        name, arms=3, forget=0.01, **{"discount": 0.9} if name == "gittins" else {}
    )
    assert np.bincount(play(bandit, [0.1, 0.9, 0.2], 1000)[500:]).argmax() == 1
    assert np.bincount(play(bandit, [0.1, 0.1, 0.9], 1000)[500:]).argmax() == 2


def test_the_default_notices_a_decline_without_being_told_to_forget():
    bandit = make_bandit(arms=2)
    play(bandit, [0.9, 0.6], 5000)
    assert play(bandit, [0.2, 0.6], 300)[100:].mean() > 0.8


@pytest.mark.parametrize("name", ["default", "thompson", "ucb1", "kl_ucb"])
def test_bounded_rewards(name):
    bandit, noise = make_bandit(name, arms=2, low=-10, high=30), np.random.default_rng(0)
    for _ in range(600):
        arm = bandit.select()
        bandit.update(arm, (0, 15)[arm] + noise.uniform(-5, 5))
    assert bandit.pulls[1] > 500
    assert bandit.means[1] == pytest.approx(15, abs=2)


@pytest.mark.parametrize(("arm", "reward"), [(2, 1), (-1, 1), (0.5, 1), (0, 1.5), (0, math.nan)])
def test_a_wrong_arm_or_reward_is_refused_and_changes_nothing(arm, reward):
    bandit = make_bandit(arms=2)
    with pytest.raises(InputError):
        bandit.update(arm, reward)
    assert not bandit.pulls.any()


def test_a_saved_bandit_goes_on_as_it_would_have():
    first, second = make_bandit("thompson", 4, seed=1), make_bandit("thompson", 4, seed=2)
    means = [0.3, 0.4, 0.5, 0.6]
    play(first, means, 50)
    second.load_state_dict(first.state_dict())
    assert (play(first, means, 50) == play(second, means, 50)).all()


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'thompson'"):
        make_bandit("tomson")


def test_a_users_bandit_runs_on_the_testbed():
    result = train("bandits", allocator=f"{ROOT}/examples/my_bandit.py:WinStay", episodes=20)
    assert 0.6 < np.mean(result["reward_curve"]) < 0.95
