"""`solve` beside quantecon and mdpsolver, and its memory at a million states.

Each problem has four actions, three outcomes an action and discount 0.99, and is solved to 1e-6. It
is an open grid with 20% slip, a map with the same slip, or a random sparse MDP; it pays either 1 at
one goal or a uniform random reward for every action. The maps are the MovingAI or Nav2 files given
as arguments, scaled to the size; with none, Nav2's warehouse under $EPUCK_RL_DATA/maps/nav2, or
else rooms joined by doors.

For each problem, each peer gets the quickest of several settings at the first size, and keeps it at
the next. Every result is checked against a solution to 1e-9. Building each library's own form of
the problem is not timed.
"""

import argparse
import itertools
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from table import best_time, report

import epuck_rl
from epuck_rl.world.maps import read_map

DISCOUNT, TOLERANCE = 0.99, 1e-6
OPEN = np.ones((10, 10), bool)
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def rooms():
    free = np.ones((81, 81), bool)
    free[::10], free[:, ::10] = False, False
    doors = np.random.default_rng(0).integers(1, 9, (2, 7, 8))
    for wall, room in np.ndindex(7, 8):
        across, along = 10 * (wall + 1), 10 * room + doors[:, wall, room]
        free[across, along[0] : along[0] + 2] = free[along[1] : along[1] + 2, across] = True
    return free


def largest_part(free):
    parts = ndimage.label(free)[0]
    return parts == np.bincount(parts[free]).argmax()


def on_grid(free, states):
    """For each action, the three next states of each free cell."""
    free = largest_part(free)
    free = largest_part(ndimage.zoom(free, (states / free.sum()) ** 0.5, order=0))
    number = np.pad(
        np.where(free, free.cumsum().reshape(free.shape) - 1, -1), 1, constant_values=-1
    )
    row, column = np.nonzero(number >= 0)
    ahead = [number[row + down, column + right].astype(np.int32) for down, right in MOVES]
    ahead = [np.where(to < 0, np.arange(len(to), dtype=np.int32), to) for to in ahead]
    return [np.column_stack([ahead[a], ahead[a - 1], ahead[a - 3]]) for a in range(4)]


def problem(free, states, goal):
    """The transitions and rewards. Without a map, next states and their chances are random."""
    random = np.random.default_rng(0)
    targets = (
        random.integers(states, size=(4, states, 3)) if free is None else on_grid(free, states)
    )
    states, transitions = len(targets[0]), []
    rewards = np.zeros((states, 4)) if goal else random.random((states, 4))
    for action, to in enumerate(targets):
        chances = np.tile([0.8, 0.1, 0.1], (states, 1))
        if free is None:
            chances = random.dirichlet(np.ones(3), states)
        if goal:
            to[-1] = states - 1
            rewards[:-1, action] = (chances * (to == states - 1)).sum(axis=1)[:-1]
        rows = chances.ravel(), to.ravel(), np.arange(0, 3 * states + 1, 3)
        transitions.append(sparse.csr_matrix(rows, (states, states)))
        transitions[-1].sum_duplicates()
    return transitions, rewards


def quantecon_times(mdp, settings):
    from quantecon.markov import DiscreteDP

    state, action = np.divmod(np.arange(mdp.states * mdp.actions), mdp.actions)
    peer = DiscreteDP(mdp.rewards.ravel(), mdp.matrix(), DISCOUNT, state, action)
    for k in settings:  # its values are within half of epsilon
        yield k, *timed(lambda k=k: peer.solve("mpi", None, 2 * TOLERANCE, 10**6, k).v)


def mdpsolver_times(mdp, settings):
    import mdpsolver

    matrix, actions = mdp.matrix(), mdp.actions
    first = matrix.indptr.tolist()

    def nested(flat):
        rows = [flat[begin:end] for begin, end in itertools.pairwise(first)]
        return [rows[pair : pair + actions] for pair in range(0, len(rows), actions)]

    chances, columns = nested(matrix.data.tolist()), nested(matrix.indices.tolist())
    for update, limit in settings:
        peer = mdpsolver.model()  # a used one would start from its last solution
        peer.mdp(DISCOUNT, mdp.rewards.tolist(), tranMatProbs=chances, tranMatColumns=columns)
        options = {"parIterLim": limit, "parallel": False, "makeFinalCheck": False}
        seconds = best_time(partial(peer.solve, "mpi", TOLERANCE, update, **options), 1)
        yield (update, limit), seconds, np.array(peer.getValueVector())


PEERS = {
    "quantecon": (quantecon_times, (5, 10, 20, 50, 100)),
    "mdpsolver": (mdpsolver_times, list(itertools.product(("standard", "gs"), (10, 30, 100)))),
}


def timed(work):
    """The best of three runs, or one long run, and its result."""
    results = []
    seconds = best_time(lambda: results.append(work()), 1)
    return min(seconds, best_time(work, 2)) if seconds < 0.5 else seconds, results[0]


def compare(name, free, goal, sizes):
    settings = {peer: options for peer, (_, options) in PEERS.items()}
    for size in sizes:
        mdp = epuck_rl.Mdp(*problem(free, size, goal), DISCOUNT)
        exact = epuck_rl.solve(mdp, 1e-9).values
        ours, values = timed(lambda mdp=mdp: epuck_rl.solve(mdp, TOLERANCE).values)
        assert abs(values - exact).max() <= TOLERANCE
        times = {}
        for peer, (run, _) in PEERS.items():
            setting, times[peer], values = min(run(mdp, settings[peer]), key=lambda found: found[1])
            assert abs(values - exact).max() <= 2 * TOLERANCE, peer
            settings[peer] = [setting]
        yield (
            f"solve: {name}, {'one goal' if goal else 'rewards everywhere'}, {mdp.states:,} states",
            f"{ours:.3g} s",
            ", ".join(f"{peer} {seconds:.3g} s" for peer, seconds in times.items()),
            f"{min(times.values()) / ours:.1f}x",
            "3x" if goal else "2x",
        )


def million():
    """In a process of its own, so that the peak is this problem's, matrices and all."""
    mdp = epuck_rl.Mdp(*problem(OPEN, 10**6, goal=True), DISCOUNT)
    seconds = best_time(lambda: epuck_rl.solve(mdp, TOLERANCE), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return "solve: open grid, 1,000,000 states", f"{seconds:.2g} s", "", f"{peak:.0f} MB", "1000 MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = list(Path(os.environ.get("EPUCK_RL_DATA", "")).glob("maps/nav2/warehouse.yaml"))
    parser.add_argument("maps", nargs="*", type=Path, default=usual)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 250_000])
    given = parser.parse_args()
    with ProcessPoolExecutor(1) as pool:
        rows = [pool.submit(million).result()]
    maps = {path.stem: read_map(path).free for path in given.maps} or {"rooms": rooms()}
    for name, free in {"open grid": OPEN, **maps, "random sparse": None}.items():
        for goal in (True, False):
            for row in compare(name, free, goal, given.sizes):
                print(*row, sep=" | ", file=sys.stderr)
                rows.append(row)
    report("solvers", rows)


if __name__ == "__main__":
    main()
