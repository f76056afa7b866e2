"""What a task file may say. A spot is a mark, a junction's name, or coordinates `X,Y`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from epuck_rl.settings import Listed, Settings, Word

Feature = Word[Literal["cell", "junction", "heading", "light_level", "light_bearing", "obstacle"]]
Action = Word[
    Literal["up", "right", "down", "left", "forward", "turn_right", "turn_back", "turn_left"]
]
Spots = Annotated[list[Any], BeforeValidator(lambda s: s if isinstance(s, list | tuple) else [s])]
Rows = Annotated[
    str, BeforeValidator(lambda rows: "\n".join(map(str, rows)) if isinstance(rows, list) else rows)
]
Reward = Annotated[float, Field(ge=-1e12, le=1e12)]


class PlaceFile(Settings):
    grid: Rows | None = Field(None, min_length=1)
    """Rows of text: `#` is a wall, `.` is floor, and any other character marks a cell."""
    map: str | None = None
    """A Nav2 YAML file or a MovingAI `.map` file."""
    junctions: dict[str, Listed[tuple[float, float]]] = Field({}, max_length=10_000)
    """Each junction's name and position, in corridor widths. They are the states, in order."""
    corridors: list[Annotated[list[Any], Field(min_length=2)]] = Field([], max_length=10_000)
    """For each corridor, the junctions and the `[x, y]` bends along it."""
    cell: float | None = Field(None, gt=0, le=100)
    """A cell's side or a corridor's width in metres; by default 3.1 times the robot's radius."""

    @model_validator(mode="after")
    def _one_kind(self) -> "PlaceFile":
        kinds = sum(map(bool, (self.grid, self.map, self.junctions)))
        if kinds != 1 or bool(self.junctions) != bool(self.corridors):
            raise ValueError("give one of `grid`, `map`, or `junctions` with `corridors`")
        return self


class Lamp(Settings):
    at: Any
    """The spot that it hangs over."""
    reach: float = Field(1.5, gt=0)
    """The distance, in cells, within which it saturates a sensor that faces it."""
    height: float = Field(0.3, ge=0)
    """How far above the light sensors it hangs, in cells."""


class LightReward(Settings):
    low: float = Field(0.8, ge=0, le=1)
    """The least brightness that earns the reward: 0 is dark and 1 saturates the sensor."""
    high: float = Field(1.0, ge=0, le=1)
    """The greatest brightness that earns it."""
    reward: Reward = 1.0
    """Paid after each action that leaves the brightest sensor in this range."""
    ends: bool = False
    """Whether that ends the episode."""

    @model_validator(mode="after")
    def _in_order(self) -> "LightReward":
        if self.low >= self.high:
            raise ValueError("low must be less than high")
        return self


class Change(Settings):
    after: int = Field(ge=1)
    """The number of episodes after which this holds."""
    rewards: dict[str, Reward] = Field({})
    """New rewards for these spots; the others stay as they were."""
    blocked: Spots | None = None
    """The spots that can no longer be entered. An empty list opens them all again."""


class Scene(Settings):
    """What every task with a robot in it has."""

    place: PlaceFile
    """Where the robot is: a grid, a map file, or junctions and corridors."""
    start: Any = None
    """A spot, or `random`; by default the mark S."""
    facing: Word[Literal["up", "right", "down", "left"]] | float | None = None
    """The heading at the start: up, right, down, left, or degrees. By default right."""
    lamps: list[Lamp] = Field([], max_length=100)
    """The lamps."""


class TaskFile(Scene):
    goal: Any = None
    """A spot that ends the episode; by default the mark G, if there is one."""
    state: Listed[list[Feature]] = Field(["cell"], min_length=1)
    """What a state is made of: cell or junction, heading, light_level, light_bearing, obstacle."""
    actions: Listed[list[Action]] = Field(["up", "right", "down", "left"], min_length=1)
    """Any of up, right, down, left (on the map) and forward, turn_right, turn_back, turn_left."""
    into_walls: Word[Literal["illegal", "stay"]] = "illegal"
    """Whether a move into a wall is illegal, or leaves the robot where it is (stay)."""
    slip: float = Field(0.0, ge=0, le=1)
    """The chance that a move goes to one side or the other instead."""
    rewards: dict[str, Reward] = Field({})
    """What entering each spot pays, on top of the step reward."""
    ends: Spots = Field([])
    """Spots that end the episode."""
    back_to_start: Spots = Field([])
    """Spots that send the robot back to the start without ending the episode."""
    step_reward: Reward | None = None
    """Paid for every action; by default -1 if nothing else pays, and otherwise 0."""
    bump_reward: Reward = 0.0
    """Paid, on top, for an action that is blocked."""
    reward_noise: float = Field(0.0, ge=0, le=1e12)
    """The standard deviation of what the spots in `rewards` pay."""
    light_reward: LightReward | None = None
    """A reward for a range of brightness."""
    learned_reward: str | None = None
    """A model from `epuck-rl irl fit`, whose reward is paid on entering each cell."""
    changes: list[Change] = Field([], max_length=1000)
    """Rewards that move, and spots that become blocked, after so many episodes."""
    light_levels: Listed[list[float]] = Field([0.1, 0.3], min_length=1, max_length=20)
    """The brightnesses at which `light_level` steps up."""
    discount: float | None = Field(None, ge=0, le=1)
    """Gamma; by default 1 if episodes end and every step costs something, and otherwise 0.95."""
    max_steps: int | None = Field(None, ge=1, le=10**9)
    """Actions after which an episode times out; by default 100, or four for each cell."""
