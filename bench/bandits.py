"""Decisions a second against river, SMPyBandits and MABWiser, and the default's regret.

A decision is one choice and one update, called from Python, on ten win-or-lose arms. Each figure
is the best CPU time of three runs. None of the peers has exact Gittins indices or our default.
Regret is the mean over 2,000 problems of the task `bandits`, and over 1,000 for the hard cases.
"""

import contextlib
import io
import warnings

import numpy as np
import scipy.special
import table
from mabwiser.mab import MAB, LearningPolicy
from river import bandit as river
from river import proba

from epuck_rl.bandits.catalogue import make_bandit
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings

scipy.special.btdtri = scipy.special.betaincinv  # SMPyBandits imports it by its old name
with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
    from SMPyBandits import Policies as smpy

ARMS = list(range(10))
PULLS = 5000
PAYS = (np.random.default_rng(0).random((PULLS, 10)) < np.linspace(0.05, 0.95, 10)).tolist()
PAYS = [[float(won) for won in row] for row in PAYS]


def ours(name):
    bandit = make_bandit(name, arms=10, seed=0)
    for pays in PAYS:
        arm = bandit.select()
        bandit.update(arm, pays[arm])


def with_river(policy):
    for pays in PAYS:
        arm = policy.pull(ARMS)
        policy.update(arm, pays[arm])


def with_smpy(policy):
    policy.startGame()
    for pays in PAYS:
        arm = policy.choice()
        policy.getReward(arm, pays[arm])


def with_mabwiser(policy):
    mab = MAB(ARMS, policy)
    mab.fit(ARMS, PAYS[0])
    for pays in PAYS:
        arm = mab.predict()
        mab.partial_fit([arm], [pays[arm]])


PEERS = {
    "epsilon_greedy": {
        "river": lambda: with_river(river.EpsilonGreedy(0.1)),
        "SMPyBandits": lambda: with_smpy(smpy.EpsilonGreedy(10, 0.1)),
        "MABWiser": lambda: with_mabwiser(LearningPolicy.EpsilonGreedy(0.1)),
    },
    "epsilon_decreasing": {
        "river": lambda: with_river(river.EpsilonGreedy(1.0, decay=0.02)),
        "SMPyBandits": lambda: with_smpy(smpy.EpsilonDecreasing(10, 1.0)),
    },
    "softmax": {
        "SMPyBandits": lambda: with_smpy(smpy.Softmax(10, 0.1)),
        "MABWiser": lambda: with_mabwiser(LearningPolicy.Softmax(0.1)),
    },
    "ucb1": {
        "river": lambda: with_river(river.UCB(1.0)),
        "SMPyBandits": lambda: with_smpy(smpy.UCB(10)),
        "MABWiser": lambda: with_mabwiser(LearningPolicy.UCB1(1.0)),
    },
    "kl_ucb": {"SMPyBandits": lambda: with_smpy(smpy.klUCB(10))},
    "thompson": {
        "river": lambda: with_river(river.ThompsonSampling(proba.Beta())),
        "SMPyBandits": lambda: with_smpy(smpy.Thompson(10)),
        "MABWiser": lambda: with_mabwiser(LearningPolicy.ThompsonSampling()),
    },
    "default": {},
}


def speed_rows():
    for name, peers in PEERS.items():
        rate = PULLS / table.best_time(lambda name=name: ours(name))
        row = [f"Bandit decisions a second, {name}", f"{rate:,.0f}", "", "", ""]
        if peers:
            best, peer = max((PULLS / table.best_time(work), peer) for peer, work in peers.items())
            row[2:] = f"{peer} {best:,.0f}", f"{rate / best:.1f}x", "3x"
        yield row


def regret(name, **settings):
    experiment = load_experiment(RunSettings.from_flat({"allocator": name, "seed": 7, **settings}))
    return experiment.train(None, lambda done, total: None)["regret"]


def regret_rows():
    uniform = {"task": "bandits", "problems": 2000}
    hard = {"task": "bandits_close", "problems": 1000}
    for work, settings, targets in [
        ("ten uniform arms, 1,000 pulls", uniform, {"thompson": 0.7, "epsilon_decreasing": 0.5}),
        ("0.55 against nine of 0.45, 10,000 pulls", hard, {"thompson": 1.25}),
        ("0.9 against 0.8, 10,000 pulls", hard | {"means": "0.9,0.8"}, {"thompson": 1.25}),
    ]:
        own = regret("default", **settings)
        for peer, target in targets.items():
            other = regret(peer, **settings)
            figures = f"{own:.1f}", f"{peer} {other:.1f}", f"{own / other:.2f}"
            yield [f"Regret, {work}", *figures, f"at most {target}"]


if __name__ == "__main__":
    table.report("bandits", [*speed_rows(), *regret_rows()])
