"""Which robot a station's arm gets ready for (after Sandula, Biswas, Khokhar and Ghose 2023)."""

from collections.abc import Iterable

from epuck_rl.fleet.messages import Assignment

MEMORY = 20  # trips


class Forecast:
    """Learns from each robot's past requests how much longer it takes than its speed suggests."""

    def __init__(self) -> None:
        self._seconds: dict[str, tuple[float, float]] = {}

    def learn(self, sent: Assignment, asked_at: int) -> None:
        taken, planned = self._seconds.get(sent.robot, (0.0, 0.0))
        kept, seconds = 1 - 1 / MEMORY, (asked_at - sent.stamp) / 1e9
        self._seconds[sent.robot] = kept * taken + seconds, kept * planned + sent.travel

    def next_to_ask(self, underway: Iterable[Assignment]) -> str:
        return min(underway, key=self._due).robot

    def _due(self, sent: Assignment) -> float:
        taken, planned = self._seconds.get(sent.robot, (0.0, 0.0))
        return sent.stamp / 1e9 + sent.travel * (taken / planned if planned else 1.0)
