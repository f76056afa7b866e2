"""`--trace` and `--step`: each update, and the table after it."""

import sys
from collections.abc import Sequence

import numpy as np
import typer

from epuck_rl.learning.learner import Learner
from epuck_rl.learning.passive import PassiveLearner

MAX_COLUMNS = 12


class Tracer:
    """Has a learner learn, and prints what that did to its table."""

    def __init__(
        self,
        learner: Learner,
        wait: bool,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> None:
        self.learner, self.wait = learner, wait
        self.state_names = state_names or range(learner.states)
        self.action_names = action_names or range(learner.actions)

    def learn(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        learner = self.learner
        if learner.reads_sensors:
            learner.learn(state, action, reward, next_state, terminated)
            self._show(f"a={self.action_names[action]}  r={reward:g}")
            return
        old_values, old_q = self._tables()
        learner.learn(state, action, reward, next_state, terminated)
        values, q = self._tables()
        s, a = self.state_names[state], self.action_names[action]
        text = f"s={s}  a={a}  r={reward:g}  s'={self.state_names[next_state]}"
        text += " (end)" if terminated else ""
        if isinstance(learner, PassiveLearner):
            name, old, new = f"V({s})", old_values[state], values[state]
            rows = [("V", values)]
        else:
            name, old, new = f"Q({s}, {a})", old_q[state, action], q[state, action]
            rows = list(zip(map(str, self.action_names), q.T, strict=True))
        if not np.isnan(new):
            error = getattr(learner, "td_error", np.nan)
            if np.isnan(error):  # it has none of its own, so show Q-learning's
                error = reward + (not terminated) * learner.discount * old_values[next_state] - old
            text += f"  TD error={_cell(error)}  {name}: {_cell(old)} -> {_cell(new)}"
            text += f"\n{self._table(rows, state, next_state)}\n"
        self._show(text)

    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        return self.learner.values().copy(), self.learner.action_values().copy()

    def _table(self, named: list[tuple[str, np.ndarray]], state: int, next_state: int) -> str:
        """A column for each state; of a large table, only this step's two."""
        states = self.learner.states
        shown = range(states) if states <= MAX_COLUMNS else sorted({state, next_state})
        rows = [["", *(str(self.state_names[s]) for s in shown)]]
        rows += [[name, *(_cell(row[s]) for s in shown)] for name, row in named]
        widths = [max(6, *map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(" ".join(map(str.rjust, row, widths)) for row in rows)

    def _show(self, text: str) -> None:
        print(text, flush=True)
        if self.wait and sys.stdin.isatty():
            self.wait = typer.getchar() != "c"
        elif self.wait:
            self.wait = bool(sys.stdin.readline())


def _cell(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.4g}"
