"""Handing out a sweep's missing runs in batches, until there are none."""

import os
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from concurrent.futures.process import BrokenProcessPool

from epuck_rl.errors import RunError
from epuck_rl.runs.experiment import Progress
from epuck_rl.runs.measures import Group
from epuck_rl.runs.sweeps.plan import Plan, SweepSettings
from epuck_rl.runs.sweeps.results import Results
from epuck_rl.runs.sweeps.workers import Finished, Workers, cluster_workers, local_workers

BATCH_SECONDS = 0.2
FRUITLESS_STARTS = 3


def run_sweep(plan: Plan, settings: SweepSettings, progress: Progress) -> list[Group]:
    results = Results(plan)
    if settings.scheduler:
        _run_on_cluster(plan, settings.scheduler, results, progress)
    else:
        _run_locally(plan, settings.workers or len(os.sched_getaffinity(0)), results, progress)
    return results.groups()


def _run_on_cluster(plan: Plan, address: str, results: Results, progress: Progress) -> None:
    with cluster_workers(plan, address) as workers:
        from distributed import KilledWorker

        try:
            _hand_out(plan, workers, results, progress)
        except (KilledWorker, CancelledError) as error:
            cause = "its workers keep dying" if isinstance(error, KilledWorker) else "it has gone"
            raise RunError(f"the cluster cannot finish: {cause}; {advice(plan)}") from None


def _run_locally(plan: Plan, count: int, results: Results, progress: Progress) -> None:
    """A pool is of no use once one of its processes is killed, so then a new one takes over."""
    fruitless = 0
    while fruitless < FRUITLESS_STARTS:
        before = _waiting(plan, results)
        try:
            with local_workers(plan, count) as workers:
                return _hand_out(plan, workers, results, progress)
        except BrokenProcessPool:
            fruitless = fruitless + 1 if _waiting(plan, results) == before else 0
    raise RunError(f"the workers keep dying, perhaps for lack of memory; {advice(plan)}")


def _hand_out(plan: Plan, workers: Workers, results: Results, progress: Progress) -> None:
    waiting = _waiting(plan, results)
    total = len(plan.variants) * len(plan.seeds)
    done = total - sum(map(len, waiting.values()))
    batch_sizes = dict.fromkeys(waiting, 1)
    running: dict[Future[Finished], int] = {}
    while waiting or running:
        progress(done, total)
        room = 2 * workers.size()
        while waiting and len(running) < room:
            variant = next(iter(waiting))
            seeds, size = waiting[variant], batch_sizes[variant]
            running[workers.submit(variant, seeds[:size])] = variant
            del seeds[:size]
            if not seeds:
                del waiting[variant]
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            variant, (runs, seconds) = running.pop(future), future.result()
            results.add(variant, runs)
            done += len(runs)
            batch_sizes[variant] = max(1, int(BATCH_SECONDS * len(runs) / seconds))
    progress(done, total)


def _waiting(plan: Plan, results: Results) -> dict[int, list[int]]:
    return {n: seeds for n in range(len(plan.variants)) if (seeds := results.missing(n))}


def advice(plan: Plan) -> str:
    return f"go on with `epuck-rl sweep --resume --out {plan.folder}`"
