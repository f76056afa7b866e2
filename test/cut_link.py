"""Cuts a real link under a driving robot, and prints the seconds that it took to stop.

Run it in a network namespace of its own, which becomes the robot's. It makes a second one for the
laptop, and joins the two by a cable that leads nowhere else.
"""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

from commands import COMMAND, started, wait_for
from emulated import emulated

from epuck_rl.nodes import guard


def network_of(process):
    return os.stat(f"/proc/{process}/ns/net").st_ino  # noqa: PTH116


def ip(line, prefix=()):
    subprocess.run([*prefix, "ip", *line.split()], check=True)


@contextmanager
def cabled():
    """Yields what to put before a command, to run it on the laptop."""
    links = subprocess.check_output(["ip", "-oneline", "link", "show", "up"])
    assert not links, "this must run in a new network namespace"
    # Shared memory would get round the cable.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", FASTDDS_BUILTIN_TRANSPORTS="UDPv4")
    with ExitStack() as stack:
        laptop = stack.enter_context(started("--net", "sleep", 600, command=["unshare"]))
        wait_for(lambda: network_of(laptop.pid) != network_of("self"))
        on_laptop = ["nsenter", f"--target={laptop.pid}", "--net"]
        ip(f"link add robot type veth peer name laptop netns {laptop.pid}")
        for name, number, prefix in (("robot", 1, ()), ("laptop", 2, on_laptop)):
            ip(f"address add 192.0.2.{number}/24 dev {name}", prefix)
            ip(f"link set {name} up", prefix)
            ip("link set lo up", prefix)
        yield on_laptop


def main(out):
    with cabled() as on_laptop, ExitStack() as stack:
        robot = stack.enter_context(emulated("epuck2", "--network"))
        on_board = ["--ros-args", "-r", f"__ns:={robot.namespace}"]
        stack.enter_context(started(*on_board, command=[sys.executable, "-I", guard.__file__]))
        run = robot.run(out, command=[*on_laptop, *COMMAND])
        robot.wait_for_motion(run)
        print(robot.seconds_to_stop(partial(ip, "link set laptop down", on_laptop), watch=5))
        robot.ending_of(run)


if __name__ == "__main__":
    main(sys.argv[1])
