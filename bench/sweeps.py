"""The beta figure of docs/sweeps.md: 5 values of beta and 1,000 seeds each.

The time is that of the whole command by the wall clock, on all cores, with its report and PDF
figures; the best of three, so numba's cache is warm.
"""

import subprocess
import sys
import tempfile
import time

import table

OPTIONS = "moving_rewards --learner q_learning --vary beta=0.25,0.5,1,2,5 --seeds 1000"


def seconds():
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        command = [sys.executable, "-m", "epuck_rl", "sweep", *OPTIONS.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    best = f"{min(seconds() for _ in range(3)):.1f} s"
    table.report(
        "sweeps", [["The beta figure: 5,000 runs and a report", best, "", best, "under 10 s"]]
    )
