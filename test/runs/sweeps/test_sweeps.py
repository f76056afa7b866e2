import csv
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from commands import refusal_of, result_of, started, train, wait_for
from pages import chromium, visiting
from scipy import stats

from epuck_rl.errors import InputError
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.sweeps.plan import SweepSettings, open_sweep
from epuck_rl.runs.sweeps.reporting import summarise, write_sweep_report
from epuck_rl.runs.sweeps.running import run_sweep

BETAS = {"learner": "q_learning", "vary": ["beta=0.25,2"]}
# A user's learner. If the file `fuse` lies beside it, seed 3 takes that away and kills its worker.
OWN_LEARNER = """
import os, random, signal, time
from epuck_rl.learning.learner import Learner

class Dice(Learner):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.dice = random.Random(self.seed)
        time.sleep({seconds})
    def act(self, state):
        if self.seed == 3 and os.path.exists({fuse!r}):
            os.remove({fuse!r})
            os.kill(os.getpid(), signal.SIGKILL)
        return self.dice.choice(self.legal[state].nonzero()[0].tolist())
    def greedy(self, state): return int(self.legal[state].argmax())
    def learn(self, *step): pass
    def state_dict(self): return {{'dice': self.dice.getstate()[1]}}
    def load_state_dict(self, tree): self.dice.setstate((3, tuple(tree['dice']), None))
"""


def sweep(out, vary=(), seeds=8, workers=1, scheduler=None, **given):
    settings = SweepSettings(vary=list(vary), seeds=seeds, workers=workers, scheduler=scheduler)
    plan = open_sweep(RunSettings.from_flat({"out": out, **given}), settings)
    return plan, run_sweep(plan, settings, lambda *_: None)


def own_learner(folder, seconds=0):
    (folder / "dice.py").write_text(OWN_LEARNER.format(fuse=str(folder / "fuse"), seconds=seconds))
    return f"{folder / 'dice.py'}:Dice"


@pytest.fixture(scope="module")
def betas(tmp_path_factory):
    train("double_t", learner="q_learning")  # compiles
    return sweep(tmp_path_factory.mktemp("sweep") / "out", **BETAS)


def test_each_run_is_the_one_that_train_gives_and_the_intervals_are_students(betas):
    def mean_return(beta, seed):
        return np.mean(train("double_t", learner="q_learning", beta=beta, seed=seed)["returns"])

    low, high = ([mean_return(beta, seed) for seed in range(8)] for beta in (0.25, 2))
    entry = summarise(*betas)["settings"][1]
    assert entry["means"]["mean_return"]["mean"] == pytest.approx(np.mean(high))
    paired = entry["differences"]["mean_return"]
    expected = stats.ttest_rel(high, low).confidence_interval()
    assert (paired["low"], paired["high"]) == pytest.approx(expected)


def test_it_leaves_a_page_a_row_for_each_seed_figures_and_versions(betas):
    plan, groups = betas
    write_sweep_report(plan, groups, summarise(plan, groups))
    with (plan.folder / "returns_by_seed.csv").open(encoding="utf-8-sig") as file:
        assert np.array(list(csv.reader(file))).shape == (1 + 16, 2 + 50)
    assert (plan.folder / "returns.pdf").read_bytes().startswith(b"%PDF")
    with chromium() as browser, visiting(browser, (plan.folder / "report.html").as_uri()) as page:
        assert {"beta=2", np.__version__} <= set(page.locator("td").all_inner_texts())


def test_two_cores_give_the_numbers_of_one(betas, tmp_path):
    assert sweep(tmp_path / "two", workers=2, **BETAS)[1] == betas[1]


def test_a_killed_worker_changes_nothing(tmp_path):
    given = {"learner": own_learner(tmp_path), "episodes": 10}
    unharmed = sweep(tmp_path / "unharmed", **given)[1]
    (tmp_path / "fuse").touch()
    assert sweep(tmp_path / "killed", workers=2, **given)[1] == unharmed
    assert not (tmp_path / "fuse").exists()


def test_the_episodes_around_a_change_are_measured(tmp_path):
    changes = [{"after": 30, "rewards": {"right_left": 0}}]
    run = sweep(tmp_path / "out", seeds=1, learner="q_learning", changes=changes)[1][0].runs[0]
    returns = run.curves["returns"].values
    assert run.numbers["before_change"] == pytest.approx(np.mean(returns[20:30]))
    assert run.numbers["after_change"] == pytest.approx(np.mean(returns[30:40]))


def test_a_setting_is_left_out_for_those_that_lack_it(tmp_path):
    vary = ["allocator=ucb1,epsilon_greedy", "epsilon=0.1,0.5"]
    plan = open_sweep(RunSettings(task="bandits", out=tmp_path / "out"), SweepSettings(vary=vary))
    labels = ["ucb1", "epsilon_greedy epsilon=0.1", "epsilon_greedy epsilon=0.5"]
    assert [variant.label for variant in plan.variants] == labels


@pytest.mark.parametrize(
    "vary, message",
    [
        ("beta", "expected KEY=A,B,C"),
        ("betta=1,2", "did you mean 'beta'"),
        ("beta=1,1", "twice"),
        ("beta=1,-1", "beta: "),
        ("seed=1,2", "cannot vary seed"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_made(tmp_path, vary, message):
    with pytest.raises(InputError, match=message):
        sweep(tmp_path / "out", [vary], learner="q_learning")
    assert not (tmp_path / "out").exists()


@pytest.mark.drill
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_resumes_to_the_same_numbers(tmp_path, how):
    options = ["double_t", "--learner", own_learner(tmp_path, 0.1), "--episodes", 5, "--seeds", 40]
    whole = result_of("sweep", *options, "--out", tmp_path / "whole")
    results = tmp_path / "cut/results.jsonl"
    with started(
        "sweep",
        *options,
        "--out",
        results.parent,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: results.exists() and results.stat().st_size)
        process.send_signal(how)
        process.wait()
    done = results.read_text()
    assert 0 < done.count("\n") < 40
    results.write_text(done + '[0, 39, {"mean_re')
    time.sleep(0.5)  # the workers end with their parent, and hold the folder until then
    resumed = result_of("sweep", "--resume", "--out", results.parent)
    assert resumed["settings"] == whole["settings"]
    assert results.read_text().startswith(done)
    assert results.read_text().count("\n") == 40
    assert "only --seeds" in refusal_of(
        "sweep", "--resume", "--out", results.parent, "--episodes", 6
    )


@contextmanager
def cluster(folder):
    """A scheduler and two workers on loopback. A worker that is killed stays dead."""
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=True, **local) as scheduler:
        options = ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--nthreads", "1"]
        program = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        program += [
            *options,
            "--dashboard-address",
            "127.0.0.1:0",
            "--local-directory",
            os.fspath(folder),
        ]
        workers = [subprocess.Popen(program, cwd=folder) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.drill
def test_dask_gives_the_same_numbers_also_when_a_worker_is_killed(betas, tmp_path):
    given = {"learner": own_learner(tmp_path), "episodes": 10}
    local = sweep(tmp_path / "local", **given)[1]
    with cluster(tmp_path) as (address, workers):
        assert sweep(tmp_path / "betas", scheduler=address, **BETAS)[1] == betas[1]
        (tmp_path / "fuse").touch()
        assert sweep(tmp_path / "killed", scheduler=address, **given)[1] == local
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
