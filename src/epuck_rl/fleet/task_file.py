"""What a warehouse's task file may say. A spot is a mark or `X,Y`, as in any task."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from epuck_rl.settings import Listed, Settings, Word
from epuck_rl.world.task_file import PlaceFile, Spots

MAX_ROBOTS = 10_000
MAX_STATIONS = 2_000
Chance = Annotated[float, Field(ge=0, le=1)]
RobotName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,99}$")]


class RobotEntry(Settings):
    start: Any = None
    """The spot where it stands at first; by default a free cell."""
    facing: float = 0.0
    """Its heading there, in degrees from the rows of cells."""
    pace: float = Field(1.0, ge=0.05, le=1)
    """The share of the usual speed at which it drives."""
    capacity: float = Field(1.0, ge=0)
    """The greatest weight that it can carry."""


class Decline(Settings):
    after: float = Field(ge=0)
    """The seconds of robot time after which this holds."""
    robot: str
    """The robot whose chance changes."""
    chance: Chance
    """Its new chance, at every station."""


class WarehouseFile(Settings):
    place: PlaceFile | None = None
    """A grid or a map, as in any task; by default shelves are generated to suit the fleet."""
    map: str | None = None
    """A Nav2 or MovingAI map to use as the place."""
    stations: Annotated[int, Field(ge=1, le=MAX_STATIONS)] | dict[str, Any] | None = None
    """How many, or each one's name and spot; by default one for every three robots."""
    shelves: Spots | None = None
    """The spots where generated jobs are fetched; by default any cell beside a wall or shelf."""
    fleet: dict[RobotName, RobotEntry] = Field({}, max_length=MAX_ROBOTS)
    """Each robot's name, start, pace and capacity; by default `--robots` are generated."""
    slowest: float = Field(0.7, ge=0.05, le=1)
    """Generated robots have a pace between this and 1."""
    heavy: Chance = 0.1
    """The share of generated jobs that weigh 2, which every second generated robot can carry."""
    jobs_from: str = "generator"
    """Where jobs come from: generator, topic, or a CSV file. The topic is always heard too."""
    jobs_per_hour: float | None = Field(None, ge=1)
    """The mean rate at which generated jobs arrive; by default they are all waiting."""
    outcomes: Word[Literal["draw", "topic"]] = "draw"
    """Whether simulated stations draw each outcome, or real ones publish it on the topic."""
    chances: Listed[tuple[Chance, Chance]] = (0.2, 0.95)
    """The range from which each robot's chance at each simulated station is drawn."""
    changes: list[Decline] = Field([], max_length=1000)
    """Robots whose chance changes during the run."""
    prepare: float = Field(4.0, ge=0, le=3600)
    """The seconds that a simulated arm needs to get ready for a robot."""
    service: float = Field(2.0, ge=0, le=3600)
    """The seconds that a handover takes."""
    queue: int | None = Field(None, ge=1, le=1000)
    """Robots on their way to one station at once; by default about 2, by its share of the work."""
    lease: float = Field(6.0, ge=0.5, le=3600)
    """The seconds of silence after which a robot loses its job."""
    attempts: int = Field(30, ge=1)
    """Attempts after which a job is reported as blocked."""
    stall: float = Field(120.0, ge=1)
    """The seconds without progress after which a robot is reported, and gives its job back."""
    give_up: float = Field(300.0, ge=0)
    """The run ends when only blocked jobs have been left for so many seconds."""
    clearance: float = Field(0.5, ge=0, le=100)
    """The metres that robots keep from a person."""

    @model_validator(mode="after")
    def _consistent(self) -> "WarehouseFile":
        if self.place and self.place.junctions:
            raise ValueError("place: a warehouse needs a `grid` or a `map`, not junctions")
        if isinstance(self.stations, dict) and not 1 <= len(self.stations) <= MAX_STATIONS:
            raise ValueError(f"stations: name 1 to {MAX_STATIONS:,} of them")
        return self
