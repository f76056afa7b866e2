"""The stamped, numbered messages that nodes exchange, and their form as named text fields.

On a topic each is a `diagnostic_msgs/DiagnosticArray` with one status, whose key-value pairs are
the record's fields. `stamp` is the header's, in nanoseconds of the robot's time.
"""

import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeVar, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from epuck_rl.errors import InputError

R = TypeVar("R", bound=tuple)
Status = Literal["arrived", "blocked", "timed_out", "lost"]


class Request(NamedTuple):
    """What the learner wants done next, on `mdp/request`."""

    stamp: int
    number: int
    kind: Literal["act", "go_to", "drive_home", "teleport", "look", "checkpoint"]
    episode: int = 0
    state: int = -1
    """The state in which this was decided, or -1 before an episode's first."""
    action: int = -1
    pose: tuple[float, ...] = ()
    """x, y and heading of the episode's start; for `go_to`, the x and y to drive straight to."""


class Outcome(NamedTuple):
    """How the pilot's attempt at a request ended, on `mdp/outcome`."""

    stamp: int
    number: int
    status: Status


class Observation(NamedTuple):
    """Where a request left the robot, on `mdp/observation`."""

    stamp: int
    number: int
    status: Status
    state: int
    stop: int
    """The number of the cell or junction."""
    light: float
    """The brightest light sensor, from 0 to 1."""
    sensors: tuple[float, ...]
    """Each light sensor's brightness, then each range sensor's nearness, all from 0 to 1."""


class Transition(NamedTuple):
    """One step of experience, on `mdp/transition`. An episode ends with either flag."""

    stamp: int
    number: int
    episode: int
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


class Episode(NamedTuple):
    """A finished episode, on `mdp/episode`. Entropy and surprise are its means, in bits."""

    stamp: int
    number: int
    total_reward: float
    steps: int
    rms_error: float | None = None
    entropy: float | None = None
    surprise: float | None = None


def to_fields(record: Any) -> dict[str, str]:
    """Every field but the stamp as text that reads back exactly.

    Sequences are space-separated, and a field that is None is left out.
    """
    return {
        name: " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for name, value in zip(record._fields, record, strict=True)
        if name != "stamp" and value is not None
    }


def from_fields(kind: type[R], stamp: int, fields: Mapping[str, str]) -> R:
    """Check the fields and build the record, or say which one is wrong."""
    adapter, sequences = _schema(kind)
    values = {name: text.split() if name in sequences else text for name, text in fields.items()}
    try:
        return adapter.validate_python({**values, "stamp": stamp})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{kind.__name__}: {problem['loc'][0]}: {problem['msg']}") from None


@functools.cache
def _schema(kind: type) -> tuple[TypeAdapter[Any], set[str]]:
    sequences = {name for name, hint in get_type_hints(kind).items() if get_origin(hint) is tuple}
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)), sequences
