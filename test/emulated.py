"""`epuck-rl emulate` in a process of its own, with a view of what its wheels really do."""

import json
import signal
import uuid
from contextlib import ExitStack, contextmanager

from commands import started, visiting
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from epuck_rl.nodes.messages import KEPT

STOP_SECONDS = 0.5


class Emulated:
    def __init__(self, stack, robot, faults, options):
        self.stack, self.namespace = stack, f"/robot_{uuid.uuid4().hex[:8]}"
        self.naming = ("--robot", robot, "--namespace", self.namespace)
        given = [word for name, value in faults.items() for word in ("--set", f"{name}={value}")]
        self.process = self.start("emulate", *given, *options, "--json")
        self.visitor = stack.enter_context(visiting())
        node = self.visitor.node
        self.truth = self.visitor.listen(Odometry, f"{self.namespace}/emulator/truth")
        self.transitions = []
        topic = f"{self.namespace}/mdp/transition"
        node.create_subscription(DiagnosticArray, topic, self.transitions.append, KEPT)
        self.client = node.create_client(SetParameters, f"{self.namespace}/emulator/set_parameters")
        self.visitor.wait_for(lambda: len(self.truth) > 10 and self.client.service_is_ready())
        first, second = (message.header.stamp for message in self.truth[-2:])
        self.period = second.sec - first.sec + (second.nanosec - first.nanosec) / 1e9

    def start(self, job, *arguments, **options):
        return self.stack.enter_context(started(job, *self.naming, *arguments, **options))

    def run(self, out, *arguments, **options):
        return self.start("run", "--backend", "robot", "--out", out, *arguments, **options)

    def set(self, **faults):
        values = [Parameter(name, value=value).to_parameter_msg() for name, value in faults.items()]
        answer = self.client.call_async(SetParameters.Request(parameters=values))
        self.visitor.wait_for(answer.done)
        assert all(result.successful for result in answer.result().results)

    def moving(self, since=0):
        """For each tick, whether the wheels turned."""
        twists = (message.twist.twist for message in self.truth[since:])
        return [bool(twist.linear.x or twist.angular.z) for twist in twists]

    def wait_for_motion(self, run):
        since = len(self.truth)
        self.visitor.wait_for(lambda: sum(self.moving(since)[-4:]) == 4 or run.poll() is not None)
        assert run.poll() is None, run.stderr.read()

    def seconds_to_stop(self, cause, watch=1.5):
        """From `cause()` to the last motion in the next `watch` seconds, by the robot's clock."""
        cause()
        since = len(self.truth)
        self.visitor.wait_for(lambda: (len(self.truth) - since) * self.period > watch)
        ticks = [tick for tick, moves in enumerate(self.moving(since), 1) if moves]
        return max(ticks, default=0) * self.period

    def ending_of(self, run):
        """The last line of a command that fails."""
        self.visitor.wait_for(lambda: run.poll() is not None)
        errors = run.stderr.read()
        assert run.returncode and "Traceback" not in errors, errors
        return errors.splitlines()[-1]

    def result_of(self, run):
        self.visitor.wait_for(lambda: run.poll() is not None)
        assert run.returncode == 0, run.stderr.read() + run.stdout.read()
        return json.loads(run.stdout.read())

    def score(self):
        self.process.send_signal(signal.SIGINT)
        return self.result_of(self.process)


@contextmanager
def emulated(robot="epuck2", *options, **faults):
    with ExitStack() as stack:
        yield Emulated(stack, robot, faults, options)
