"""The one table of figures. Each benchmark calls `report`; this file puts all in the manual."""

import json
import re
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "build" / "bench"
COLUMNS = ("Work", "Ours", "Peer", "Result", "Target")


def best_time(work, repeats=3):
    """The least processor time of `work()`, which other programs disturb less than wall time."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def report(name, rows):
    """Print and keep rows of text, one cell for each of COLUMNS."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(rows))
    print(markdown(rows))


def markdown(rows):
    lines = [COLUMNS, ["---"] * len(COLUMNS), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    files = sorted(RESULTS.glob("*.json"))
    table = markdown([row for file in files for row in json.loads(file.read_text())])
    page = ROOT / "docs" / "benchmarks.md"
    page.write_text(re.sub(r"(?m)^\| Work .*(\n\|.*)*", lambda _: table, page.read_text()))
    print(table)
