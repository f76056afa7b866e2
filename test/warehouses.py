"""Speaking to a warehouse over ROS, as an operator does."""

from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PolygonStamped

from epuck_rl.fleet.messages import TOPICS, Report, Tally
from epuck_rl.nodes.messages import RELIABLE, read_record, write_record


class Operator:
    def __init__(self, visitor, run, namespace):
        self.visitor, self.run, self.namespace = visitor, run, namespace
        self.tallies, self.reports = self.hear(Tally), self.hear(Report)

    def hear(self, kind):
        heard, topic = [], f"/{self.namespace}/{TOPICS[kind]}"
        self.visitor.node.create_subscription(
            DiagnosticArray, topic, lambda message: heard.append(read_record(kind, message)), 1000
        )
        return heard

    def wait_for(self, condition):
        def met():
            assert self.run.poll() is None, self.run.communicate()
            return condition()

        return self.visitor.wait_for(met)

    def wait_until_delivered(self, count):
        """With patience for each job, however many there are."""
        for step in range(count + 1):
            self.wait_for(lambda step=step: self.tallies and self.tallies[-1].delivered >= step)

    def publisher(self, kind, topic, qos=RELIABLE, listeners=1):
        publisher = self.visitor.node.create_publisher(kind, f"/{self.namespace}/{topic}", qos)
        self.wait_for(lambda: publisher.get_subscription_count() >= listeners)
        self.visitor.rest(0.5)  # the other side may match a moment later
        return publisher

    def say(self, record):
        self.publisher(DiagnosticArray, TOPICS[type(record)]).publish(write_record(record))

    def child(self, node):
        """The process id of one of the run's own nodes."""
        children = Path(f"/proc/{self.run.pid}/task/{self.run.pid}/children").read_text().split()
        for pid in children:
            if Path(f"/proc/{pid}/cmdline").read_text().split("\0")[4:5] == [node]:
                return int(pid)
        return None


def square(x, y, half):
    message = PolygonStamped()
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    message.polygon.points = [Point32(x=x + half * dx, y=y + half * dy) for dx, dy in corners]
    return message
