"""A warehouse whose robots each have a network namespace, and of which one is cut off for a while.

Run it in a network namespace of its own, which becomes the office's. A bridge there joins it to the
robots, and leads nowhere else. It prints the run's summary, and the reports that were heard.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from commands import started, visiting, wait_for
from cut_link import ip, network_of
from warehouses import Operator

from epuck_rl.fleet.messages import RobotStatus
from epuck_rl.nodes.base import Run
from epuck_rl.nodes.host import Host
from epuck_rl.nodes.network import start_ros
from epuck_rl.runs.folder import RunFolder, open_run
from epuck_rl.runs.settings import RunSettings

PARTITION_SECONDS = 10
# A robot is called silent within 5/3 of a lease, which should lie inside the partition.
LEASE = 4
SETTINGS = {"task": "tabletop", "robots": 3, "jobs": 4, "chances": "0.9,1", "namespace": "cut"}


def be(folder, addresses):
    """Some of the run's nodes, in one process."""
    experiment = folder.experiment()
    start_ros(network=True)
    run = Run(experiment, folder, experiment.nodes())
    with suppress(KeyboardInterrupt), Host(run, addresses) as host:
        print(json.dumps(host.spin()))


def main(out):
    links = subprocess.check_output(["ip", "-oneline", "link", "show", "up"])
    assert not links, "this must run in a new network namespace"
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", FASTDDS_BUILTIN_TRANSPORTS="UDPv4")
    given = SETTINGS | {"out": out, "lease": LEASE, "paced": True, "network": True, "record": False}
    experiment, _ = open_run(RunSettings.from_flat(given))
    part, nodes = [sys.executable, __file__, out], experiment.nodes()
    for line in ("link set lo up", "link add office type bridge mcast_snooping 0"):
        ip(line)
    ip("address add 192.0.2.1/24 dev office")
    ip("link set office up")
    with ExitStack() as stack:
        for number, robot in enumerate(experiment.starts(), 2):
            holder = stack.enter_context(started("--net", "sleep", 3600, command=["unshare"]))
            wait_for(lambda holder=holder: network_of(holder.pid) != network_of("self"))
            on_board = ["nsenter", f"--target={holder.pid}", "--net"]
            ip(f"link add {robot} master office type veth peer name wifi netns {holder.pid}")
            ip(f"link set {robot} up")
            for line in ("link set lo up", f"address add 192.0.2.{number}/24 dev wifi"):
                ip(line, on_board)
            ip("link set wifi up", on_board)
            own = [address for address in nodes if address.startswith(f"{robot}/")]
            stack.enter_context(started(*own, command=[*on_board, *part], stderr=None))
        central = [address for address in nodes if "/" not in address]
        office = stack.enter_context(started(*central, command=part, stderr=None))
        visitor = stack.enter_context(visiting())
        operator = Operator(visitor, office, "cut")
        statuses = operator.hear(RobotStatus)
        victim = operator.wait_for(lambda: [s.robot for s in statuses if s.state == "busy"])[0]
        visitor.rest(1)
        ip(f"link set {victim} nomaster")
        visitor.rest(PARTITION_SECONDS)
        # Sending to a host that has gone can block the office, and with it simulated time.
        operator.wait_for(lambda: (victim, "silent") in [r[1:3] for r in operator.reports])
        ip(f"link set {victim} master office")
        statuses.clear()
        operator.wait_for(lambda: victim in [status.robot for status in statuses])
        visitor.wait_for(lambda: office.poll() is not None)
        silent = [report.subject for report in operator.reports if report.state == "silent"]
        print(json.dumps(json.load(office.stdout) | {"victim": victim, "silent": silent}))


if __name__ == "__main__":
    if sys.argv[2:]:
        be(RunFolder(Path(sys.argv[1])), sys.argv[2:])
    else:
        main(sys.argv[1])
