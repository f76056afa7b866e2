"""Kills, a full disk, a damaged checkpoint and stray messages, in a learning run."""

import os
import random
import resource
import signal
import time

import numpy as np
import psutil
import pytest
from commands import attempt, refusal_of, result_of, started, train, visiting, wait_for
from diagnostic_msgs.msg import DiagnosticArray
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message

from epuck_rl.nodes.messages import LATEST, read_record, write_record
from epuck_rl.records import Episode, Transition
from epuck_rl.runs.folder import RunFolder

pytestmark = pytest.mark.drill
NODES = ("learner", "simulator", "state_estimator", "pilot", "recorder", "viewer")
TASK = {"learner": "q_learning", "reward_noise": 1, "slip": 0.2, "seed": 7}
OPTIONS = ["double_t", *(f"--set={key}={value}" for key, value in TASK.items())]


def episodes_saved(out):
    checkpoint = RunFolder(out).load_checkpoint()
    return len(checkpoint["history"]["log"]) if checkpoint else 0


def episodes_in_bag(out):
    """The episode of each transition, in the order of recording."""
    episodes = []
    for path in sorted(out.glob("bag/*.mcap"), key=lambda path: int(path.stem.split("_")[-1])):
        with path.open("rb") as file:
            for *_, message in make_reader(file).iter_messages(["/mdp/transition"]):
                record = deserialize_message(message.data, DiagnosticArray)
                episodes.append(read_record(Transition, record).episode)
    return episodes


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
    """Each of six nodes is killed alone 15 times; the other ten kills take them all at once."""
    draw, again = random.Random(0), OPTIONS
    victims = [*NODES * 15, *[None] * 10]
    draw.shuffle(victims)
    for victim in victims:
        options = ("--episodes", 10**6, "--processes", "many" if victim else "one")
        before = episodes_saved(out)
        with started("run", *again, *options, "--out", out) as run:
            wait_for(lambda: episodes_saved(out) > before)  # noqa: B023
            processes = processes_of(run)
            time.sleep(draw.uniform(0, 0.3))
            processes[victim or "learner"].kill()
            complaint = run.communicate()[1]
        assert run.returncode != 0
        assert victim in (None, "learner") or f"node {victim} " in complaint
        assert "Traceback" not in complaint
        wait_for(lambda: all(map(gone, processes.values())))  # noqa: B023
        again = ["--resume"]
    # The bag also has the steps that a kill cut off. None lies before the episode that was lost.
    summary = assert_as_if_unbroken(out)
    recorded = episodes_in_bag(out)
    assert min(np.diff(recorded)) >= 0
    assert recorded[-1] == summary["episodes"] - 1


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


@pytest.mark.parametrize("seed", range(2))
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
