"""Indices recomputed by bisection against a known arm; some are also in Algorithms to Live By."""

import numpy as np
import pytest
from scipy import integrate, stats

from epuck_rl import make_bandit
from epuck_rl.bandits.gittins import gittins_index, optimistic_index

AT_DISCOUNT_09 = [
    [0.7029, 0.8001, 0.8452, 0.8723, 0.8905, 0.9039],
    [0.5001, 0.6346, 0.7072, 0.7539, 0.7869, 0.8115],
    [0.3796, 0.5163, 0.6010, 0.6579, 0.6996, 0.7318],
    [0.3021, 0.4342, 0.5184, 0.5809, 0.6276, 0.6642],
    [0.2488, 0.3720, 0.4561, 0.5179, 0.5676, 0.6071],
    [0.2103, 0.3245, 0.4058, 0.4677, 0.5168, 0.5581],
]


def test_a_gittins_bandit_scores_its_arms_by_the_published_table():
    bandit = make_bandit("gittins", arms=36, discount=0.9)
    for arm in range(36):
        losses, wins = divmod(arm, 6)
        for reward in [1] * wins + [0] * losses:
            bandit.update(arm, reward)
    assert bandit.scores() == pytest.approx(np.ravel(AT_DISCOUNT_09), abs=1e-4)


@pytest.mark.parametrize(
    ("a", "b", "discount", "index"),
    [(10, 2, 0.9, 0.8695), (10, 7, 0.9, 0.6300), (1, 1, 0.99, 0.8699), (3, 2, 0.8, 0.6714)],
)
def test_other_published_indices(a, b, discount, index):
    assert gittins_index(float(a), float(b), discount) == pytest.approx(index, abs=1e-4)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.2, 1.8), (1.9, 0.1), (40, 3), (500, 700)])
@pytest.mark.parametrize("discount", [0.9, 0.999])
def test_the_optimistic_index_solves_its_equation(a, b, discount):
    index, belief = optimistic_index(float(a), float(b), discount), stats.beta(a, b)
    shortfall = integrate.quad(belief.cdf, 0, index, points=[belief.mean()])[0]
    assert index == pytest.approx(belief.mean() + discount * shortfall, abs=1e-4)
