"""The warehouse without ROS: how near the default comes to the oracle, and a thousand robots.

Each allocator meets the same 20 generated warehouses (seeds 3000 to 3019, which nothing was tuned
on), of 12 robots, 4 stations and 2,000 waiting jobs. The oracle is the same matcher, given the true
chances. First come, first served and the case of equal robots use the first 5 of them.

The thousand robots need MovingAI's warehouse-10-20-10-2-1.map under $EPUCK_RL_DATA/movingai. A
step's time is the processor time of everything: allocation, routing, stations and the journal.
"""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import table

from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings

FIGURES = ("jobs_per_hour", "failed_attempts", "waiting_seconds")


def run(seed, **settings):
    given = {"task": "warehouse", "robots": 12, "jobs": 2000, "seed": seed} | settings
    experiment = load_experiment(RunSettings.from_flat(given))
    experiment.rehearse()
    began = time.process_time()
    summary = experiment.train(None, lambda done, total: None)
    return summary | {"processor_seconds": time.process_time() - began}


def scale_rows():
    path = Path(os.environ.get("EPUCK_RL_DATA", ""), "movingai/warehouse-10-20-10-2-1.map")
    if not path.exists():
        print(f"Without {path}, the thousand robots are left out.")
        return
    result = run(3000, map=str(path), robots=1000, jobs=20_000, steps=1000)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    done = f"{result['delivered']:,}, with {result['collisions']} conflicts"
    yield ["1,000 robots: jobs delivered in 1,000 steps", done, "", "", "2,000"]
    cost = f"{result['processor_seconds']:.1f} ms, {megabytes:.0f} MB"
    yield ["1,000 robots: time a step, and memory", cost, "", "", "20 ms, 1 GB"]


def row(work, ours, peer, theirs, target, digits=0):
    figures = f"{ours:,.{digits}f}", f"{peer} {theirs:,.{digits}f}", f"{ours / theirs:.3f}"
    return [f"Warehouse, {work}", *figures, target]


def learning_rows(pool):
    def runs(allocator, count=20, **settings):
        results = pool.map(partial(run, allocator=allocator, **settings), range(3000, 3000 + count))
        return np.array([[result[name] for name in FIGURES] for result in results]).T

    (rate, failed, waits), (best_rate, least, _) = runs("default"), runs("oracle")
    yield row("jobs an hour", rate.mean(), "oracle", best_rate.mean(), "at least 0.95")
    for peer, target in (("nearest", 0.25), ("epsilon_greedy", 0.7)):
        extra = (failed - least).mean(), peer, (runs(peer)[1] - least).mean()
        yield row("failed attempts beyond the oracle's", *extra, f"at most {target}")
    own, nearest = (runs(name, 5, chances="0.6,0.6")[0].mean() for name in ("default", "nearest"))
    yield row("jobs an hour with equal robots", own, "nearest", nearest, "at least 0.97")
    fcfs = runs("fcfs", 5)[2].mean()
    yield row("seconds that a robot waits for the arm", waits[:5].mean(), "fcfs", fcfs, "", 2)


if __name__ == "__main__":
    rows = list(scale_rows())
    with ProcessPoolExecutor() as pool:
        table.report("warehouse", [*learning_rows(pool), *rows])
