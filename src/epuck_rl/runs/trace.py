"""`--trace` and `--step`: each update, and the table after it."""

import sys
from collections.abc import Sequence

import numpy as np
import typer

from epuck_rl.learning.learner import Learner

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
        old = learner.action_values()[state, action]
        ahead = 0 if terminated else learner.discount * learner.values()[next_state]
        learner.learn(state, action, reward, next_state, terminated)
        table = learner.action_values()
        error = learner.td_error if hasattr(learner, "td_error") else reward + ahead - old
        s, a = self.state_names[state], self.action_names[action]
        text = f"s={s}  a={a}  r={reward:g}  s'={self.state_names[next_state]}"
        text += " (end)" if terminated else ""
        if not np.isnan(table).all():
            text += f"  TD error={_cell(error)}"
            text += f"  Q({s}, {a}): {_cell(old)} -> {_cell(table[state, action])}"
            text += f"\n{self._table(table, state, next_state)}\n"
        self._show(text)

    def _table(self, table: np.ndarray, state: int, next_state: int) -> str:
        """A row for each action and a column for each state; of a large table, this step's two."""
        shown = range(len(table)) if len(table) <= MAX_COLUMNS else sorted({state, next_state})
        rows = [["", *(str(self.state_names[s]) for s in shown)]]
        for action, name in enumerate(self.action_names):
            rows.append([str(name), *(_cell(table[s, action]) for s in shown)])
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
