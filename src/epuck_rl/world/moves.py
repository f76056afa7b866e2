"""Where each action leads, for tasks whose state includes the cell or junction.

A stance is a stop together with, if the state has one, a heading: `stop * 4 + direction`.
"""

from collections.abc import Sequence

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.world.places import DIRECTIONS, Place

TURNS = ("forward", "turn_right", "turn_back", "turn_left")


def beside(actions: Sequence[str]) -> np.ndarray:
    """For each action, the two that a slip makes of it; -1 where the task has no such action."""

    def rotated(action: str, quarters: int) -> int:
        family = TURNS if action in TURNS else DIRECTIONS
        other = family[(family.index(action) + quarters) % 4]
        return actions.index(other) if other in actions else -1

    return np.array([[rotated(action, -1), rotated(action, 1)] for action in actions])


def follow(place: Place, waypoint: int, direction: int) -> tuple[list[int], int]:
    """The waypoints on the way to the next stop, and the direction of arrival. None at a wall."""
    way: list[int] = []
    while (ahead := int(place.neighbours[waypoint, direction])) >= 0 and ahead not in way:
        way.append(ahead)
        if ahead < place.stops:
            return way, direction
        exits = [d for d in range(4) if place.neighbours[ahead, d] not in (-1, waypoint)]
        if not exits:
            break
        waypoint, direction = ahead, exits[0]
    return [], direction


class Moves:
    def __init__(self, place: Place, actions: Sequence[str], with_heading: bool) -> None:
        self.place, self.headings = place, 4 if with_heading else 1
        self.relative = np.array([action in TURNS for action in actions])
        self.quarters = np.array([(TURNS + DIRECTIONS).index(action) % 4 for action in actions])
        # Among cells a turn is made on the spot. Among corridors it leads on to the next junction.
        self.on_the_spot = self.relative & (self.quarters > 0) & (place.tiles is not None)
        self.stop = np.repeat(np.arange(place.stops), self.headings)
        self.facing = np.arange(len(self.stop)) % self.headings
        self.next_stop = place.neighbours[: place.stops].copy()
        self.arrival = np.tile(np.arange(4), (place.stops, 1))
        for stop, direction in np.argwhere(self.next_stop >= place.stops):
            way, self.arrival[stop, direction] = follow(place, stop, direction)
            self.next_stop[stop, direction] = way[-1] if way else -1

    def stance(self, stop: int, direction: int) -> int:
        return stop * self.headings + direction % self.headings

    def directions(self, stances: np.ndarray | int) -> np.ndarray:
        """The direction in which each action sets off from each stance."""
        return (self.facing[stances, None] * self.relative + self.quarters) % 4

    def targets(self) -> np.ndarray:
        """The stance that each action leads to from each stance, or -1 at a wall."""
        stop, direction = self.stop[:, None], self.directions(np.arange(len(self.stop)))
        reached = np.where(self.on_the_spot, stop, self.next_stop[stop, direction])
        facing = np.where(self.on_the_spot, direction, self.arrival[stop, direction])
        return np.where(reached < 0, -1, reached * self.headings + facing % self.headings)

    def infer_headings(self, stop: int, direction: int, ends: np.ndarray) -> None:
        """Turns need a heading. In a maze like the double T, the junction alone gives it away."""
        ambiguous = InputError("state: add `heading`, since left and right depend on it here")
        if self.on_the_spot.any():
            raise ambiguous
        known, waiting = {stop: direction}, [stop]
        while waiting:
            stop = waiting.pop()
            self.facing[stop] = known[stop]
            for way in self.directions(stop):
                reached, arrival = self.next_stop[stop, way], self.arrival[stop, way]
                if reached < 0 or ends[reached]:
                    continue
                if reached not in known:
                    waiting.append(reached)
                if known.setdefault(reached, arrival) != arrival:
                    raise ambiguous
