"""Who may drive into which cell. A robot owns the cell that it is in, and any it is granted."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from epuck_rl import randomness
from epuck_rl.fleet import pibt
from epuck_rl.fleet.floor import FAR, STEP, Floor
from epuck_rl.fleet.pibt import CELL, GOAL, GRANTED, HELD, NOWHERE, TARGET

TOLL = 2.5 * STEP  # for entering a cell in which a robot is always held up
JAM_SECONDS, REROUTE_SECONDS = 20.0, 50.0
HEAD_START = 5.0  # seconds of priority for each unit of cost that a robot is nearer to its goal


class Traffic:
    """Robots are numbered. Call `step` for new grants, and `arrive` when a robot has used one."""

    def __init__(self, floor: Floor, cells: Sequence[int], seed: int, patience: float) -> None:
        """Robots that get no nearer for `patience` seconds draw lots for the right of way."""
        self.floor, self.patience, count = floor, patience, len(cells)
        self.robots = np.zeros((pibt.ROWS, count), np.int64)
        self.cell, self.target, self.goal = (self.robots[row] for row in (CELL, TARGET, GOAL))
        self.granted = self.robots[GRANTED]
        self.cell[:] = self.target[:] = cells
        self.goal[:] = NOWHERE
        self.owner = np.full(floor.cells, NOWHERE)
        self.owner[self.cell] = self._all = np.arange(count)
        self.docked = np.zeros(count, bool)
        """Robots that must not be moved for a moment, so that others wait."""
        self.frozen = np.zeros(count, bool)
        """Robots that may not move for long, so that others go round."""
        self.kept_out: dict[str, list[int]] = {}
        self.solid: dict[str, list[int]] = {}
        self.distances = np.zeros((count, floor.cells), np.int32)
        self.sent_at, self.progress_at = np.zeros(count), np.zeros(count)
        self._nearest = np.full(count, FAR)
        self._stream = randomness.stream(seed, "traffic")
        self._draws = np.random.default_rng(self._stream)
        self._lots, self._drawn_at = np.zeros(count), 0.0
        self._layout: tuple[tuple[int, ...], ...] | None = None
        self._jam, self._noted_at = np.zeros(floor.cells), 0.0
        self._changed = True

    def send(self, robot: int, goal: int, now: float) -> None:
        """Give a robot a goal, or with NOWHERE leave it to stand until it is in the way."""
        self.goal[robot], self._nearest[robot] = goal, FAR
        self._route(robot)
        self.sent_at[robot] = self.progress_at[robot] = now

    def freeze(self, robot: int, frozen: bool) -> None:
        self._changed |= self.frozen[robot] != frozen
        self.frozen[robot] = frozen

    def close(self, name: str, cells: Iterable[int], solid: bool = False) -> None:
        """Close a named area, or with no cells open it. Robots leave it, or stop if it is solid."""
        areas, listed = self.solid if solid else self.kept_out, list(cells)
        self._changed |= areas.pop(name, []) != listed
        if listed:
            areas[name] = listed

    def arrive(self, robots: int | np.ndarray) -> None:
        """These robots have left their cells, and are in the ones that they were granted."""
        self.owner[self.cell[robots]] = NOWHERE
        self.cell[robots], self.granted[robots] = self.target[robots], 0
        self._changed |= self.frozen[robots].any()

    def turn_back(self, robot: int) -> None:
        """A robot that is between two cells is to return to the one that it came from."""
        self.cell[robot], self.target[robot] = self.target[robot], self.cell[robot]
        self._withdraw()

    def put(self, robot: int, cell: int) -> None:
        """A robot is now in this cell, which nobody else owns, or NOWHERE on the floor."""
        self.owner[self.owner == robot] = NOWHERE
        self.cell[robot] = self.target[robot] = cell
        self.granted[robot], self._changed = 0, True
        if cell != NOWHERE:
            self.owner[cell] = robot

    def step(self, now: float) -> np.ndarray:
        """The robots that may now drive to their `target`."""
        if self._changed:
            self._apply_closures()
        floor, robots = self.floor, self.robots
        left = self.distances[self._all, self.target]
        robots[HELD] = self.docked | self.frozen
        # Waiting for one's turn at a goal that a docked robot stands on is no stall.
        queuing = self.docked[self.owner[self.goal]] & (self.owner[self.goal] != NOWHERE)
        self.progress_at[(left < self._nearest) | (left == 0) | queuing] = now
        np.minimum(left, self._nearest, out=self._nearest)
        if now >= self._drawn_at + self.patience:
            self._drawn_at, stuck = now, now - self.progress_at >= self.patience
            self._lots = stuck * self._draws.uniform(-1, 1, len(stuck))
        leaving, wanted = pibt.find_leavers(
            robots, self.distances, floor.moves, self._depths, self._out
        )
        order = np.lexsort(
            (self.sent_at + HEAD_START * left, self.goal == NOWHERE, ~leaving, -self._lots)
        )
        ways = (floor.moves, floor.costs, self._depths)
        pibt.plan(robots, order, leaving, wanted, self.distances, *ways, self.owner, self._stream)
        granted = pibt.grant(robots, floor.moves, self.owner).nonzero()[0]
        self._avoid_jams(now)
        return granted

    def _route(self, robot: int) -> None:
        goal, tolls = self.goal[robot], TOLL * self._jam
        self.distances[robot] = 0 if goal == NOWHERE else self.floor.route_costs(goal, tolls)

    def _reroute(self, robot: int) -> None:
        """Neither a longer nor a shorter route counts as progress."""
        here = self.target[robot]
        behind = max(self.distances[robot, here] - self._nearest[robot], 0)
        known = self.distances[robot, here] < FAR
        self._route(robot)
        self._nearest[robot] = self.distances[robot, here] - behind * known

    def _avoid_jams(self, now: float) -> None:
        """Keep the share of recent time that robots were held up in each cell, and route by it."""
        if (seconds := now - self._noted_at) >= 1:
            self._noted_at, share, going = now, min(seconds / JAM_SECONDS, 1), self.goal != NOWHERE
            self._jam *= 1 - share
            self._jam[self.cell[going & (self.granted == 0)]] += share
            due = (now - self.sent_at) % REROUTE_SECONDS < seconds
            for robot in (due & going & (now - self.sent_at > seconds)).nonzero()[0].tolist():
                self._reroute(robot)

    def _withdraw(self) -> None:
        """Drop the moves that were planned but not yet granted."""
        np.copyto(self.target, self.cell, where=self.granted == 0)

    def _apply_closures(self) -> None:
        self._changed = False
        self._withdraw()
        standing = self.robots[[CELL, TARGET]][:, self.frozen].ravel().tolist()
        kept_out = tuple(sorted(set().union(*self.kept_out.values())))
        solid = tuple(sorted(set(standing).union(*self.solid.values()) - {NOWHERE}))
        if self._layout == (kept_out, solid):
            return
        self._layout = kept_out, solid
        self.floor.close(kept_out, solid)
        self._depths = self.floor.depths()
        self._out = np.isin(np.arange(self.floor.cells), kept_out)
        for robot in np.flatnonzero(self.goal != NOWHERE).tolist():
            self._reroute(robot)

    def state_dict(self) -> dict[str, Any]:
        target = np.where(self.granted, self.target, self.cell)
        return {"cell": self.cell.tolist(), "target": target.tolist()}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.cell[:], self.target[:] = saved["cell"], saved["target"]
        self.granted[:], self.owner[:] = self.cell != self.target, NOWHERE
        on_floor = np.flatnonzero(self.cell != NOWHERE)
        self.owner[self.cell[on_floor]] = self.owner[self.target[on_floor]] = on_floor
