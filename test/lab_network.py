"""Prints which of two simulated runs another machine can see. Run it like cut_link.py."""

import sys
from pathlib import Path

from commands import COMMAND, started, visiting, wait_for
from cut_link import cabled

with cabled() as on_laptop, visiting() as visitor:
    out, run = Path(sys.argv[1]), [*on_laptop, *COMMAND, "run", "--speed", "5"]
    with (
        started("--namespace", "quiet", "--out", out / "quiet", command=run),
        started("--namespace", "open", "--network", "--out", out / "open", command=run),
    ):
        wait_for(lambda: len(list(out.glob("*/checkpoint.npz"))) == 2)
        visitor.wait_for(lambda: visitor.node.count_publishers("/open/odom"))
        visitor.rest(4)
        print(*{space for _, space in visitor.node.get_node_names_and_namespaces()} - {"/"})
