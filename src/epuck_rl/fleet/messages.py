"""What the parts of a warehouse tell each other. They travel as `epuck_rl.records` describes.

Each says how things stand, and is repeated for as long as it matters, so none has to arrive.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

MAX_NAME = 100
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Metres = Annotated[float, Field(ge=-1e9, le=1e9)]
Stage = Literal["go", "hand_over", "over"]
State = Literal["idle", "busy", "asking", "stuck", "away"]
STAGES = ("go", "hand_over", "over")


class RobotStatus(NamedTuple):
    """A robot's heartbeat."""

    stamp: int
    robot: Name
    x: Metres
    y: Metres
    speed: Annotated[float, Field(ge=1e-6)]
    state: State = "idle"
    """`asking` at the station, `stuck` if it cannot get there, `away` if paused or leaving."""
    capacity: Annotated[float, Field(ge=0)] = 1.0
    job: str = ""
    attempt: int = 0


class Job(NamedTuple):
    """Something to be brought to a station."""

    stamp: int
    job: Name
    station: Name
    pickup: tuple[Metres, ...] = ()
    """x and y of where to fetch it; without them the robot goes straight to the station."""
    weight: Annotated[float, Field(ge=0)] = 0.0


class Assignment(NamedTuple):
    """One attempt at a job, by one robot."""

    stamp: int
    number: int
    job: str
    attempt: int
    robot: str
    station: str
    stage: Stage
    pickup: tuple[float, ...]
    drop: tuple[float, ...]
    travel: float
    """The seconds that the whole way should take."""
    lease: float
    """The robot stops if so many seconds pass without this being repeated."""
    why: str


class Preparation(NamedTuple):
    """The robot that a station's arm should get ready for."""

    stamp: int
    station: str
    robot: str


class JobOutcome(NamedTuple):
    stamp: int
    job: Name
    attempt: int
    success: bool


class Handover(NamedTuple):
    """A simulated station's own note of what it did, against which the allocator is checked."""

    stamp: int
    job: str
    attempt: int
    success: bool
    waited: float


class Override(NamedTuple):
    """The operator gives a job to a robot."""

    stamp: int
    job: Name
    robot: Name


class Order(NamedTuple):
    """The operator stops a robot, lets it go on, or says that it has been taken off the floor."""

    stamp: int
    robot: Name
    order: Literal["pause", "resume", "remove"]


class Closures(NamedTuple):
    """The cells that traffic has closed. A robot may drive out of one that is `kept_out`."""

    stamp: int
    kept_out: tuple[int, ...] = ()
    solid: tuple[int, ...] = ()


class Report(NamedTuple):
    """Something for the operator to know of a job, a robot or a message."""

    stamp: int
    subject: str
    state: Literal["accepted", "blocked", "unblocked", "silent", "stalled", "astray", "rejected"]
    why: str


class Tally(NamedTuple):
    """How the work stands."""

    stamp: int
    jobs: int
    delivered: int
    blocked: int
    finished: bool


TOPICS: dict[type, str] = {
    RobotStatus: "fleet/robots",
    Job: "fleet/jobs",
    Assignment: "fleet/assignments",
    Preparation: "fleet/preparations",
    JobOutcome: "fleet/outcomes",
    Override: "fleet/overrides",
    Order: "fleet/orders",
    Closures: "fleet/closures",
    Report: "fleet/reports",
    Tally: "fleet/tally",
}


def stamp_of(seconds: float) -> int:
    return round(seconds * 1e9)
