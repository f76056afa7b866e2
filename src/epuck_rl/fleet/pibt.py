"""Priority inheritance with backtracking (Okumura, Machida, Défago and Tamura 2022).

Robots choose their next cell in order of priority. One that wants an occupied cell lends its
priority to the occupant, which must move on, and chooses again if the occupant cannot. Three
things are added here:

- A robot on its way out of a dead end goes before all others, which makes them back out.
- No ring of robots moves at once, because each may enter a cell only after its occupant has left.
- Robots do not move in step. One that is still on its way is planned from the cell it will reach,
  but nothing that depends on its next move is decided yet.
"""

import numpy as np
from numba import njit

from epuck_rl.fleet.floor import FAR, STEP
from epuck_rl.randomness import uniform

NOWHERE = -1
# The rows of `robots`. TARGET equals CELL while a robot has no move to make.
CELL, TARGET, GOAL, HEADING, HELD, GRANTED, ROWS = range(7)
STAY = 4
IN_THE_WAY = 1000  # the cost of being pushed along a dead end, where one could step aside


@njit(cache=True)
def find_leavers(
    robots: np.ndarray,
    distances: np.ndarray,
    moves: np.ndarray,
    depths: np.ndarray,
    kept_out: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Who is leaving a dead end or a kept-out area, and which cells idle robots must leave."""
    wanted = kept_out.copy()
    for goal in robots[GOAL]:
        cell = goal
        while cell != NOWHERE and 0 < depths[cell] < FAR and not wanted[cell]:
            wanted[cell] = True
            cell = _way_out(moves, depths, cell)
    leaving = np.zeros(robots.shape[1], np.bool_)
    for robot in range(len(leaving)):
        cell = robots[TARGET, robot]
        if cell != NOWHERE and 0 < depths[cell] < FAR:
            out = _way_out(moves, depths, cell)
            if robots[GOAL, robot] == NOWHERE or distances[robot, cell] == FAR:
                leaving[robot] = wanted[cell]
            else:
                leaving[robot] = kept_out[cell] or distances[robot, out] < distances[robot, cell]
    return leaving, wanted


@njit(cache=True)
def _way_out(moves: np.ndarray, depths: np.ndarray, cell: int) -> int:
    best = cell
    for other in moves[cell]:
        if other != NOWHERE and depths[other] < depths[best]:
            best = other
    return best


@njit(cache=True)
def plan(
    robots: np.ndarray,
    order: np.ndarray,
    leaving: np.ndarray,
    wanted: np.ndarray,
    distances: np.ndarray,
    moves: np.ndarray,
    costs: np.ndarray,
    depths: np.ndarray,
    owner: np.ndarray,
    stream: np.ndarray,
) -> None:
    """Give a TARGET to each robot that stands still and can be told where to go next."""
    count, at = robots.shape[1], robots[TARGET].copy()
    # Robots are counted from 1 in `occupant`, so that 0 is nobody.
    occupant, taken = np.zeros(len(moves), np.int32), np.zeros(len(moves), np.bool_)
    decided, pushing = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    chain, choice = np.empty(count, np.int64), np.empty(count, np.int64)
    for robot in range(count):
        decided[robot] = at[robot] == NOWHERE or robots[HELD, robot] != 0
        if at[robot] != NOWHERE:
            occupant[at[robot]], taken[at[robot]] = robot + 1, decided[robot]

    for first in order:
        if decided[first]:
            continue
        chain[0], length = first, 1
        while length:
            robot = chain[length - 1]
            here, pusher = at[robot], chain[length - 2] if length > 1 else robot
            decided[robot] = pushing[robot] = True
            lost = robots[GOAL, robot] == NOWHERE or distances[robot, here] == FAR
            best, least = NOWHERE, np.inf
            for way in range(5):
                cell = here if way == STAY else moves[here, way]
                if cell == NOWHERE or taken[cell]:
                    continue
                other = occupant[cell] - 1
                if way != STAY and other != NOWHERE and pushing[other]:
                    continue
                cost = 0.25 * STEP if way == STAY else 1.0 * costs[here, way]
                cost += depths[cell] * leaving[robot] if lost else distances[robot, cell]
                onward = distances[robot, cell] < distances[robot, here]
                for behind in (first, pusher):
                    if behind != robot and distances[behind, cell] < distances[behind, here]:
                        cost += 0.5 if onward or not depths[cell] + depths[here] else IN_THE_WAY
                if wanted[cell] and depths[cell] > depths[here] and not onward:
                    cost += IN_THE_WAY
                if way != STAY:  # among equals, a free cell and straight on
                    cost += 0.2 * (other != NOWHERE) + 0.1 * (owner[cell] != NOWHERE)
                    cost += 0.05 * (way != robots[HEADING, robot])
                cost += 0.01 * uniform(stream)
                if cost < least:
                    best, least = cell, cost
            if best == NOWHERE:  # it stays, and whoever pushed it chooses again
                taken[here], pushing[robot] = True, False
                length -= 1
                continue
            taken[best], choice[robot] = True, best
            other = occupant[best] - 1
            if other != NOWHERE and not decided[other]:
                chain[length] = other
                length += 1
                continue
            while length:  # the chain has found room, so settle its moves from the front
                length -= 1
                robot = chain[length]
                pushing[robot], other = False, occupant[choice[robot]] - 1
                cleared = other == NOWHERE or robots[TARGET, other] != at[other]
                if cleared and robots[CELL, robot] == at[robot]:
                    robots[TARGET, robot] = choice[robot]


@njit(cache=True)
def grant(robots: np.ndarray, moves: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Which robots may now set off, because their target has been left."""
    granted = np.zeros(robots.shape[1], np.bool_)
    for robot in range(len(granted)):
        cell, target = robots[CELL, robot], robots[TARGET, robot]
        if target != cell and owner[target] == NOWHERE:
            owner[target], robots[GRANTED, robot], granted[robot] = robot, 1, True
            for way in range(4):
                if moves[cell, way] == target:
                    robots[HEADING, robot] = way
    return granted
