"""Kills, a full disk, a damaged checkpoint and stray messages, in a learning run."""

import os
import random
import resource
import signal
import time

import psutil
import pytest
from commands import attempt, refusal_of, result_of, started, train, visiting, wait_for
from diagnostic_msgs.msg import DiagnosticArray

from epuck_rl.nodes.messages import LATEST, read_record, write_record
from epuck_rl.records import Episode
from epuck_rl.runs.folder import RunFolder

pytestmark = pytest.mark.drill
NODES = ("learner", "simulator", "state_estimator", "pilot", "recorder", "viewer")
TASK = {"learner": "q_learning", "reward_noise": 1, "slip": 0.2, "seed": 7}
OPTIONS = ["double_t", *(f"--set={key}={value}" for key, value in TASK.items())]


def episodes_saved(out):
    checkpoint = RunFolder(out).load_checkpoint()
    return len(checkpoint["history"]["log"]) if checkpoint else 0


def processes_of(run):
    children = {child.cmdline()[4]: child for child in psutil.Process(run.pid).children()}
    return {"learner": psutil.Process(run.pid), **children}


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_as_if_unbroken(out):
    """Noisy rewards and slip would show any step that was lost, or learned twice."""
    episodes = episodes_saved(out) + 2
    summary = result_of("run", "--resume", "--episodes", episodes, "--out", out)
    unbroken = train("double_t", physics=True, episodes=episodes, **TASK)
    for key in ("returns", "lengths", "rms_errors", "robot_seconds", "collisions"):
        assert summary[key] == unbroken[key], key
    return summary


@pytest.mark.timeout(3000)
def test_a_hundred_kills_lose_no_more_than_the_episode_under_way(out):
    """Each of six nodes is killed alone four times; the other 76 kills take all of them at once."""
    draw, again = random.Random(0), OPTIONS
    victims = [*NODES * 4, *[None] * 76]
    draw.shuffle(victims)
    with visiting() as visitor:
        told = visitor.listen(DiagnosticArray, "/mdp/episode")
        for victim in victims:
            options = ("--episodes", 10**6, "--processes", "many" if victim else "one")
            before = episodes_saved(out)
            with started("run", *again, *options, "--out", out) as run:
                visitor.wait_for(lambda: episodes_saved(out) > before)  # noqa: B023
                processes = processes_of(run)
                time.sleep(draw.uniform(0, 0.3))
                processes[victim or "learner"].kill()
                complaint = run.communicate()[1]
            assert run.returncode != 0
            assert victim in (None, "learner") or f"node {victim} " in complaint
            assert "Traceback" not in complaint
            wait_for(lambda: all(map(gone, processes.values())))  # noqa: B023
            visitor.rest(0.05)
            assert all(read_record(Episode, m).number <= episodes_saved(out) for m in told)
            again = ["--resume"]
    assert_as_if_unbroken(out)


def test_a_node_that_hangs_is_named(out):
    with started("run", "--episodes", 10**6, "--processes", "many", "--out", out) as run:
        wait_for(lambda: episodes_saved(out))
        processes = processes_of(run)
        processes["state_estimator"].send_signal(signal.SIGSTOP)
        assert "node state_estimator does not answer" in run.communicate()[1]
    assert all(map(gone, processes.values()))


@pytest.mark.parametrize("record", [True, False])
def test_a_full_disk_ends_the_run_and_keeps_the_last_checkpoint(out, record):
    arguments = ("--episodes", 10**6, "--set", f"record={record}", "--out", out)
    with started("run", *OPTIONS, *arguments) as run:
        wait_for(lambda: episodes_saved(out) > 1)
        # From now on no file can grow, and a write fails as it does on a full disk.
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100, 100))
        complaint = run.communicate()[1]
    assert run.returncode == 1
    assert "File too large" in complaint.splitlines()[-1]
    assert "Traceback" not in complaint
    assert_as_if_unbroken(out)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_checkpoint_is_refused_and_left_as_it_is(out, seed):
    attempt("train", *OPTIONS, "--out", out)
    checkpoint = RunFolder(out).checkpoint
    data = bytearray(checkpoint.read_bytes())
    at = random.Random(seed).randrange(len(data) // 2)
    data[at : at + 500 if seed % 2 else None] = os.urandom(500 * (seed % 2))
    checkpoint.write_bytes(data)
    assert "damaged" in refusal_of("run", "--resume", "--out", out)
    assert "damaged" in refusal_of("evaluate", out, cwd=out.parent)
    assert checkpoint.read_bytes() == data


def test_doubled_late_and_malformed_messages_change_nothing(out):
    draw = random.Random(0)
    arguments = ("--episodes", 10**6, "--speed", 30, "--out", out)
    with visiting() as visitor, started("run", *OPTIONS, *arguments):
        topics = [f"/mdp/{name}" for name in ("request", "outcome", "observation", "snapshot")]
        heard = {topic: visitor.listen(DiagnosticArray, topic) for topic in topics}
        echoes = {t: visitor.node.create_publisher(DiagnosticArray, t, LATEST) for t in topics}

        def echo():
            topic = draw.choice(topics)
            if heard[topic]:
                junk = [DiagnosticArray(), write_record(Episode(0, 1, 0.0, 1))]
                echoes[topic].publish(draw.choice([*heard[topic][-5:], *junk]))
            visitor.rest(0.01)
            return episodes_saved(out) >= 15

        wait_for(echo, visitor.spin)
    assert_as_if_unbroken(out)
