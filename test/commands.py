"""Running the product as a user does, and listening in on its ROS graph."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "epuck_rl"]
PATIENCE = 240


def experiment(task, **settings):
    return load_experiment(RunSettings.from_flat({"task": str(task), **settings}))


def train(task, **settings):
    """The summary of a run that keeps no folder."""
    return experiment(task, **settings).train(None, lambda *_: None)


def attempt(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def result_of(*arguments, **options):
    done = attempt(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal_of(*arguments, **options):
    """The one line with which a command is refused."""
    done = attempt(*arguments, **options)
    assert done.returncode != 0
    lines = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert len(lines) == 1, done.stderr
    return lines[0]


@contextmanager
def started(*arguments, command=COMMAND, **options):
    """A process that is interrupted on leaving, if it still runs."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *map(str, arguments)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(60)
            finally:
                process.kill()


def wait_for(condition, rest=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        rest()
    return found


class Visitor:
    """A node of the test's own."""

    def __init__(self, node, executor):
        self.node, self.executor = node, executor

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 1000)
        return heard

    def spin(self):
        self.executor.spin_once(timeout_sec=0.02)

    def wait_for(self, condition):
        return wait_for(condition, self.spin)

    def rest(self, seconds):
        until = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > until)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        self.rest(0.3)  # the way back may match a moment later
        answer = client.call_async(kind.Request(**fields))
        self.wait_for(answer.done)
        return answer.result()


@contextmanager
def visiting():
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node, executor = (
        rclpy.create_node("visitor", context=context),
        SingleThreadedExecutor(context=context),
    )
    executor.add_node(node)
    try:
        yield Visitor(node, executor)
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown(context=context)
