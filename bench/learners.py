"""The default learner beside the textbook's, and the speed of training.

Wasted actions: steps in 50 episodes beyond those of the optimal policy, summed over random mazes of
6 x 9 to 15 x 15 cells, half with scattered walls and half with corridors. The goal pays 1 and lies
at least half the greatest distance from the start; the discount is 0.95. The textbook learners have
step size 0.1 and epsilon 0.1. Optimistic Dyna-Q is told the reward: its values start at 1, it takes
no random actions, and it gets the better of two step sizes.

Moved rewards: points lost a trial in the double-T maze, over every rearrangement after trial 50
that moves the 5. Softmax Q-learning has step size 0.5, and the best beta for each column.

Speed: `train cliff --learner q_learning`, summary included, beside the same update written in plain
Python around Gymnasium's CliffWalking. A decision is one `act` and one `learn`, called from Python,
during 400,000 steps on an open grid of 10,000 cells whose goal moves half way through.
"""

import argparse
import itertools
import random
import time

import gymnasium
import numpy as np
from scipy import ndimage
from table import best_time, report

from epuck_rl.learning.episodes import World, draw_step
from epuck_rl.learning.solvers import solve
from epuck_rl.randomness import stream
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.world.source import TaskSource

DYNA = {"learner": "dyna_q", "plans": 50}
RIVALS = {
    "Dyna-Q": [DYNA],
    "optimistic Dyna-Q": [DYNA | {"initial_value": 1, "epsilon": 0, "alpha": a} for a in (0.3, 1)],
    "Q-learning": [{"learner": "q_learning"}],
}
TARGETS = {(0, "Dyna-Q"): "3x", (0, "Q-learning"): "10x", (0.2, "Dyna-Q"): "2x"}
BETAS = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10)
ENDS = ("left_left", "left_right", "right_left", "right_right")


def experiment(task, source=None, **settings):
    return load_experiment(RunSettings.from_flat({"task": task, **settings}), source)


def on_grid(rows, **settings):
    body = {"place": {"grid": rows}, "into_walls": "stay", "rewards": {"G": 1}, "max_steps": 10**6}
    return experiment("maze", TaskSource("maze", "learning", body), **settings)


def train(run, seed=0):
    return run.reseeded(seed).train(None, lambda *_: None)


def corridors(rng, rows, columns):
    """A depth-first maze, with a few more walls knocked out."""
    free, path = rng.random((rows, columns)) < 0.05, [(0, 0)]
    seen = {(0, 0)}
    while path:
        r, c = path[-1]
        free[r, c] = True
        ahead = [(r + dr, c + dc) for dr, dc in ((0, 2), (2, 0), (0, -2), (-2, 0))]
        ahead = [
            (y, x) for y, x in ahead if 0 <= y < rows and 0 <= x < columns and (y, x) not in seen
        ]
        if not ahead:
            path.pop()
            continue
        y, x = ahead[rng.integers(len(ahead))]
        free[(r + y) // 2, (c + x) // 2] = True
        seen.add((y, x))
        path.append((y, x))
    return free


def random_maze(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(6, 16), rng.integers(9, 16)
    free = corridors(rng, *shape) if seed % 2 else rng.random(shape) > 0.25
    parts = ndimage.label(free)[0]
    free = parts == np.bincount(parts[free]).argmax()
    start = tuple(rng.choice(np.argwhere(free)))
    reached, rings = np.zeros_like(free), np.zeros(shape, int)
    reached[start] = True
    while (free & ~reached).any():
        rings += free & ~reached
        reached = ndimage.binary_dilation(reached, mask=free)
    tiles = np.where(free, ".", "#")
    tiles[start], tiles[tuple(rng.choice(np.argwhere(rings >= rings.max() / 2)))] = "S", "G"
    return ["".join(row) for row in tiles]


def wasted(rows, slip, seed, **settings):
    fewest = on_grid(rows, slip=slip, step_reward=-1, rewards={"G": 0}).phases[0][1]
    steps = train(on_grid(rows, slip=slip, **settings), seed)["steps_taken"]
    return steps + 50 * solve(fewest).values @ fewest.start


def mean_waste(mazes, slip, settings):
    return np.mean([wasted(rows, slip, seed, **settings) for seed, rows in mazes.items()])


def wasted_actions(seeds):
    mazes = {seed: random_maze(seed) for seed in seeds}
    for slip in (0, 0.2):
        ours = mean_waste(mazes, slip, {})
        theirs = [min(mean_waste(mazes, slip, s) for s in options) for options in RIVALS.values()]
        work = f"Actions wasted in a random maze, {slip:.0%} slip"
        for name, waste in zip(RIVALS, theirs, strict=True):
            target = TARGETS.get((slip, name), "")
            yield work, f"{ours:,.0f}", f"{name} {waste:,.0f}", f"{waste / ours:.1f}x", target


def lost(**settings):
    """Points a trial in the ten before the move, and in the ten after."""
    returns = []
    for pays in sorted(set(itertools.permutations((0, 3, 5, 0)))):
        if pays[2] != 5:
            change = {"after": 50, "rewards": dict(zip(ENDS, pays, strict=True))}
            run = experiment("moving_rewards", changes=[change], **settings)
            returns += [train(run, seed)["returns"][40:] for seed in range(200)]
    return 5 - np.reshape(returns, (-1, 2, 10)).mean(axis=(0, 2))


def moved_rewards():
    softmax = np.array([lost(learner="q_learning", beta=beta) for beta in BETAS])
    for when, ours, theirs in zip(("before", "after"), lost(), softmax.T, strict=True):
        yield (
            f"Points lost a trial {when} the rewards move",
            f"{ours:.2f}",
            f"beta {BETAS[theirs.argmin()]}: {theirs.min():.2f}",
            f"{ours / theirs.min():.0%} of it",
            "50%",
        )


def gymnasium_loop(steps):
    env, q = gymnasium.make("CliffWalking-v1"), [[0.0] * 4 for _ in range(48)]
    state = env.reset(seed=0)[0]
    for _ in range(steps):
        row = q[state]
        action = random.randrange(4) if random.random() < 0.1 else row.index(max(row))
        state, reward, ended, _, _ = env.step(action)
        row[action] += 0.5 * (reward + (0 if ended else max(q[state])) - row[action])
        if ended:
            state = env.reset()[0]


def speed():
    run = experiment("cliff", learner="q_learning", steps=5_000_000, episodes=10**7)
    ours = 5 / best_time(lambda: train(run))
    theirs = 0.1 / best_time(lambda: gymnasium_loop(100_000))
    peer = f"a Gymnasium loop {theirs * 1000:.0f}k"
    return "Q-learning steps a second", f"{ours:.1f}M", peer, f"{ours / theirs:.0f}x", "50x"


def decision(slip):
    rows = ["S" + "." * 98 + "A", *["." * 100] * 98, "." * 99 + "G"]
    moved = [{"after": 1, "rewards": {"A": 1, "G": 0}}]
    run = on_grid(rows, slip=slip, ends="A", changes=moved, discount=0.99)
    learner, chance, seconds, state = run.learner(), stream(0, "bench"), [], 0
    for _, mdp in run.phases:
        world = World.of(mdp)
        for _ in range(200_000):
            began = time.thread_time()
            action = learner.act(state)
            reward, after = draw_step(world, chance, state, action)
            learner.learn(state, action, reward, after, mdp.terminal[after])
            seconds.append(time.thread_time() - began)
            state = 0 if mdp.terminal[after] else after
    usual, rare = np.percentile(seconds, (99, 99.99)) * 1000
    work = f"One decision of default, 10,000 states, {slip:.0%} slip"
    return (
        work,
        f"{rare:.2g} ms at the 99.99th percentile",
        "",
        f"{usual:.2g} ms at the 99th",
        "5 ms",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-maze", type=int, default=1000, help="the seed of the first of 100")
    first = parser.parse_args().first_maze
    mazes = wasted_actions(range(first, first + 100))
    report("learners", [*mazes, *moved_rewards(), speed(), decision(0), decision(0.2)])
