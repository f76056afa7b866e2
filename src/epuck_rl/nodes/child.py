"""One node of a run in a process of its own: `python -m epuck_rl.nodes.child RUN ADDRESS ALL...`"""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from epuck_rl.errors import one_line_errors
from epuck_rl.nodes.base import Run
from epuck_rl.nodes.host import Host
from epuck_rl.nodes.network import start_ros
from epuck_rl.runs.folder import RunFolder


def take_part(folder: RunFolder, address: str, nodes: list[str] | None = None) -> None:
    """Be this node of the run in a folder, until the run ends or a signal asks to stop."""
    experiment = folder.experiment()
    start_ros(network=experiment.settings.network or experiment.settings.backend == "robot")
    run = Run(experiment, folder, nodes or experiment.nodes())
    with suppress(KeyboardInterrupt), Host(run, [address]) as host:
        host.spin()


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with one_line_errors(sys.argv[2]):
        take_part(RunFolder(Path(sys.argv[1])), sys.argv[2], sys.argv[3:])
