"""The finished runs of a sweep, one JSON line each, so that an interruption loses none of them."""

import json
from pathlib import Path

from epuck_rl.errors import InputError
from epuck_rl.runs.measures import Curve, Group, Measures
from epuck_rl.runs.sweeps.plan import Plan


class Results:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._path = plan, plan.folder / "results.jsonl"
        self._runs: list[dict[int, Measures]] = [{} for _ in plan.variants]
        self._path.touch()
        self._read(self._path)

    def missing(self, variant: int) -> list[int]:
        return [seed for seed in self._plan.seeds if seed not in self._runs[variant]]

    def add(self, variant: int, runs: dict[int, Measures]) -> None:
        self._runs[variant] |= runs
        with self._path.open("a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps([variant, seed, *run])}\n" for seed, run in runs.items())

    def groups(self) -> list[Group]:
        """In the order of the seeds, so that sums do not depend on which run finished first."""
        return [
            Group(variant.label, {seed: runs[seed] for seed in self._plan.seeds})
            for variant, runs in zip(self._plan.variants, self._runs, strict=True)
        ]

    def _read(self, path: Path) -> None:
        with path.open("r+b") as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):  # the interruption came in the middle of this line
                    file.truncate(file.tell() - len(line))
                    break
                try:
                    variant, seed, numbers, curves = json.loads(line)
                    curves = {name: Curve(*curve) for name, curve in curves.items()}
                    self._runs[variant][seed] = Measures(numbers, curves)
                except (ValueError, TypeError, IndexError, AttributeError):
                    raise InputError(f"{path}: line {number} is damaged; delete it") from None
