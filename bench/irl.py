"""Inverse RL beside imitation's MCE IRL, and at a size that imitation does not reach.

Both learn from the same 120 generated arm movements on a 5 x 10 x 5 grid, and are scored on 30
more. imitation cannot condition on a goal, so every movement is led on to one goal, which absorbs.
It gets one reward for each state, and the longest movement as its horizon. Its moves into the
grid's edge are left out of its policy when it is scored, which can only raise its likelihood.

It runs once with its own defaults. It is then tuned in hindsight: of three learning rates, stopped
after any fifth step, the one that has the best likelihood on the held-out movements themselves.
Our time is that of `fit` with its defaults, from raw points. Times are processor time, one thread.

The large fit is the whole command in a process of its own: both fits, the scores and the report.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import table
import torch
from imitation.algorithms.mce_irl import MCEIRL
from imitation.rewards.reward_nets import BasicRewardNet
from seals.base_envs import TabularModelPOMDP

from epuck_rl.inverse.demonstrations import Demonstration, csv_text
from epuck_rl.inverse.example import guided_arm
from epuck_rl.inverse.fitting import FitSettings, fit, grid_for
from epuck_rl.inverse.lattice import LatticeLikelihood

SETTINGS = FitSettings(grid=(5, 10, 5), bounds=(0, 100, 0, 200, 0, 100))
GOAL = np.array([50.0, 190.0, 30.0])
RATES, STRIDE, MOST_STEPS = (0.03, 0.1, 0.3), 5, 400
# The peak that a parent is told of includes its own memory, so the child reports for itself.
WITH_PEAK_MEMORY = """
import atexit, epuck_rl.cli.main
atexit.register(lambda: print(open("/proc/self/status").read()))
epuck_rl.cli.main.main()
"""


class Peer:
    def __init__(self, grid, training, held_out, **options):
        self.neighbours, self.held_out = grid.neighbours(), held_out
        horizon, cells = max(map(len, training + held_out)), np.arange(grid.size)
        to = np.where(self.neighbours >= 0, self.neighbours, cells[:, None])
        to[training[0][-1]] = training[0][-1]
        starts = np.bincount([walk[0] for walk in training], minlength=grid.size) / len(training)
        world = TabularModelPOMDP(
            transition_matrix=np.eye(grid.size)[to],
            observation_matrix=np.eye(grid.size, dtype=np.float32),
            reward_matrix=np.zeros(grid.size),
            horizon=horizon,
            initial_state_dist=starts,
        )
        padded = [np.pad(walk, (0, horizon + 1 - len(walk)), "edge") for walk in training]
        visits = np.bincount(np.concatenate(padded), minlength=grid.size) / len(training)
        torch.manual_seed(0)
        net = BasicRewardNet(
            world.observation_space, world.action_space, use_action=False, hid_sizes=[]
        )
        rng = np.random.default_rng(0)
        self.learner = MCEIRL(visits, world, net, rng, log_interval=None, **options)
        self.seconds = 0.0

    def train(self, **options):
        self.seconds += table.best_time(lambda: self.learner.train(**options), repeats=1)
        total = 0.0
        for walk in self.held_out:
            moves = self.neighbours[walk[:-1]]
            chances = self.learner.policy.pi[np.arange(len(moves)), walk[:-1]] * (moves >= 0)
            total += np.log(chances[moves == walk[1:, None]] / chances.sum(axis=1)).sum()
        return total / sum(len(walk) - 1 for walk in self.held_out)


def small():
    moved = [np.vstack([demo.points, GOAL]) for demo in guided_arm(150, seed=0)]
    grid = grid_for([Demonstration.checked("", points) for points in moved], SETTINGS)
    arrivals = [np.argmax(grid.cells(points) == grid.cells(GOAL)) for points in moved]
    demos = [Demonstration.checked("", p[: k + 1]) for p, k in zip(moved, arrivals, strict=True)]
    walks = grid.walks([demo.points for demo in demos])
    training, held_out = walks[:120], walks[120:]

    seconds = table.best_time(lambda: fit(demos[:120], SETTINGS), repeats=7)
    total, _ = LatticeLikelihood(grid, held_out)(fit(demos[:120], SETTINGS).rewards)
    ours = total / sum(len(walk) - 1 for walk in held_out)

    default = Peer(grid, training, held_out)
    results = {"with its defaults": (default.train(), default.seconds)}
    tried = []
    for rate in RATES:
        peer = Peer(grid, training, held_out, optimizer_kwargs={"lr": rate})
        for _ in range(MOST_STEPS // STRIDE):
            # Each call ends with one more backward pass, worth half a step, which is not charged.
            tried.append((peer.train(max_iter=STRIDE), peer.seconds * STRIDE / (STRIDE + 0.5)))
    results["tuned in hindsight"] = max(tried)
    return [
        [
            f"Inverse RL, 250 states, imitation {name}",
            f"{seconds:.3f} s, held-out log-likelihood {ours:.3f} a step",
            f"imitation {theirs:.2f} s, {likelihood:.3f}",
            f"{theirs / seconds:.0f}x",
            "20x, likelihood no worse" if name.endswith("defaults") else "",
        ]
        for name, (likelihood, theirs) in results.items()
    ]


def large(grid):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "arm.csv").write_text(csv_text(guided_arm(150, seed=0)))
        command = [sys.executable, "-c", WITH_PEAK_MEMORY, "irl", "fit", "arm.csv", "--grid", grid]
        before = sum(os.times()[2:4])
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        seconds = sum(os.times()[2:4]) - before
    peak = int(done.stdout.partition("VmHWM:")[2].split()[0]) / 1000
    work = f"`irl fit` on 25,000 states ({grid.replace(',', ' x ')}), with scores and report"
    return [work, f"{seconds:.0f} s, {peak:.0f} MB", "", "", "60 s, 1 GB"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    table.report("irl", [*small(), large("25,40,25")])
