"""Where a sweep's runs are carried out: in processes on this machine, or on a Dask cluster."""

import functools
import hashlib
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from epuck_rl.errors import EpuckError, InputError, RunError
from epuck_rl.runs.experiment import Experiment, load_experiment
from epuck_rl.runs.measures import Measures
from epuck_rl.runs.report.gathering import task_changes
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.sweeps.plan import CODE, Plan, Variant, code_file, copy_name
from epuck_rl.world.source import read_task

CONNECT_SECONDS = 10


class Finished(NamedTuple):
    runs: dict[int, Measures]
    seconds: float


class Workers(NamedTuple):
    submit: Callable[[int, list[int]], "Future[Finished]"]
    """Start these seeds of the variant with this number."""
    size: Callable[[], int]


def run_seeds(experiment: Experiment, label: str, seeds: list[int]) -> Finished:
    began, runs, changes = time.perf_counter(), {}, task_changes(experiment)
    for seed in seeds:
        try:
            runs[seed] = Measures.of(
                experiment.reseeded(seed).train(None, lambda *_: None), changes
            )
        except EpuckError as error:
            raise RunError(f"{label}, seed {seed}: {error}") from None
    return Finished(runs, time.perf_counter() - began)


@contextmanager
def local_workers(plan: Plan, count: int) -> Iterator[Workers]:
    """Forked processes, which start with everything imported and every world built."""
    others = multiprocessing.active_children()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _adopt, (plan.variants,))
    try:
        yield Workers(lambda *job: pool.submit(_run_adopted, *job), lambda: count)
    except BaseException:
        for worker in multiprocessing.active_children():
            if worker not in others:
                worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


_adopted: list[Variant] = []


def _adopt(variants: list[Variant]) -> None:
    _adopted[:] = variants
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr = sys.__stderr__  # the progress bar, and its lock, are the parent's
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_adopted(variant: int, seeds: list[int]) -> Finished:
    return run_seeds(_adopted[variant].experiment, _adopted[variant].label, seeds)


@contextmanager
def cluster_workers(plan: Plan, address: str) -> Iterator[Workers]:
    """Dask's workers, which are sent the task and the user's code with each batch."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}") from None
    with client:
        executor, files = client.get_executor(pure=False), plan.files()
        jobs = [(files, _portable(v), v.label, version("epuck_rl")) for v in plan.variants]
        yield Workers(
            lambda variant, seeds: executor.submit(_run_sent, _Job(*jobs[variant]), seeds),
            lambda: max(1, len(client.nthreads())),
        )


class _Job(NamedTuple):
    files: dict[str, bytes]
    settings: str
    label: str
    version: str


def _portable(variant: Variant) -> str:
    """The variant's settings as JSON, with the user's code named by its copy."""
    flat = variant.experiment.settings.flat()
    for key in CODE:
        if file := code_file(flat.get(key, "")):
            flat[key] = flat[key].replace(str(file), copy_name(file))
    return json.dumps(flat)


# A worker's threads would only take turns at the interpreter, and they share each experiment.
_one_at_a_time = threading.Lock()


def _run_sent(job: _Job, seeds: list[int]) -> Finished:
    from distributed import get_worker

    if job.version != version("epuck_rl"):
        raise RunError(f"a worker has epuck_rl {version('epuck_rl')}, and not {job.version}")
    digest = hashlib.sha256(b"".join(job.files.values())).hexdigest()
    folder = Path(get_worker().local_directory, f"epuck_rl-{digest}")
    with _one_at_a_time, threadpool_limits(1):
        (folder / "inputs").mkdir(parents=True, exist_ok=True)
        for name, content in job.files.items():
            if not (folder / name).exists():
                (folder / name).write_bytes(content)
        return run_seeds(_unpacked(folder, job.settings), job.label, seeds)


@functools.lru_cache(maxsize=4)
def _unpacked(folder: Path, settings: str) -> Experiment:
    flat = json.loads(settings)
    flat |= {key: str(folder / flat[key]) for key in CODE if code_file(flat.get(key, ""))}
    return load_experiment(RunSettings.from_flat(flat), read_task(folder / "task.yaml"))
