"""The settings of a run. Options, launch arguments and ROS parameters all come from here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from epuck_rl import plugins
from epuck_rl.settings import Listed, Settings, Word, plain_key


class RunSettings(Settings):
    task: str = "double_t"
    """A built-in name, a task file, a Gymnasium id, or a map file with a start and a goal."""
    robot: str = "epuck"
    """The robot's profile: epuck, epuck_webots, epuck2, turtlebot3, or a file."""
    backend: Word[Literal["embedded", "gazebo", "webots", "robot"]] = "embedded"
    """What moves the robot: embedded, gazebo, webots or robot."""
    learner: str = "default"
    """A learner's name, or file.py:Class."""
    episodes: int | None = Field(None, ge=1, le=10_000_000)
    """Episodes in all; 50 unless the task or `steps` says otherwise."""
    steps: int | None = Field(None, ge=1, le=10**12)
    """Stop after this many actions in all."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same seed gives the same run."""
    out: Path | None = None
    """The run's folder; by default a new one under runs/."""
    resume: bool = False
    """Continue the run in the folder from its checkpoint."""
    start: Listed[tuple[float, ...]] | None = None
    """X,Y or X,Y,DEGREES: metres on a Nav2 map, column,row on a grid or MovingAI map."""
    goal: Listed[tuple[float, float]] | None = None
    """X,Y of the goal on a map, in the same units as the start."""
    cell: float | None = Field(None, gt=0, le=100)
    """The side of a cell in metres; by default 3.1 times the robot's radius."""
    physics: bool = False
    """Train with a body on the embedded simulator, not on the task's MDP."""
    policy: Path | None = None
    """Follow the policy saved in this run's folder, without learning."""

    speed: float | None = Field(None, gt=0)
    """Simulated seconds per second; unlimited by default."""
    paced: bool = False
    """Let the simulator run on the clock, as a real robot does, and not in lock-step."""
    namespace: str = Field("", pattern=r"^/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?$")
    """The ROS namespace of every node and topic."""
    network: bool = False
    """Let a simulated run be seen from other machines."""
    processes: Word[Literal["one", "many"]] = "one"
    """Whether the nodes share one process, or each has its own: one or many."""
    home: Word[Literal["teleport", "drive"]] = "teleport"
    """How the robot returns to the start: teleport, where the backend can, or drive."""
    record: bool = True
    """Write a bag of the run."""
    pose_topic: str = ""
    """Take the pose from this PoseWithCovarianceStamped topic, such as amcl_pose."""
    predict_steps: int = Field(3, ge=1, le=1000)
    """How many actions ahead `mdp/prediction` looks."""
    gui: bool = False
    """Open Gazebo's or Webots' window."""
    world: Path | None = None
    """An SDF or WBT file to run in place of the generated world."""
    watch: bool = False
    """Show the run live in a browser on this machine."""
    rviz: bool = False
    """Open RViz with a ready view."""

    trace: bool = False
    """Print each update and the table of values."""
    step: bool = False
    """Like trace, and wait for a key after each update."""
    from_bag: Path | None = None
    """Learn from the transitions, or the odometry, in this bag."""

    robots: int | None = Field(None, ge=1, le=10_000)
    """Robots in a warehouse."""
    jobs: int | None = Field(None, ge=1, le=10_000_000)
    """Jobs in all, in a warehouse."""
    allocator: str = "default"
    """An allocator's or bandit's name, or file.py:Class."""

    overrides: dict[str, Any] = Field(default_factory=dict)
    """Settings of the task, the simulator or the learner, by name."""

    @field_validator("learner", "allocator")
    @classmethod
    def _found_from_any_folder(cls, name: str) -> str:
        return plugins.absolute(name)

    @field_validator("robot")
    @classmethod
    def _profile_found_from_any_folder(cls, name: str) -> str:
        return str(Path(name).expanduser().resolve()) if Path(name).suffix else name

    @field_validator("out", "policy", "world", "from_bag")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> "RunSettings":
        """Settings from one flat mapping; names that are not a run's own become `overrides`."""
        flat = {plain_key(key): value for key, value in values.items()}
        own = {key: flat.pop(key) for key in cls.model_fields if key in flat}
        return cls.parse({**own, "overrides": flat})

    def flat(self) -> dict[str, Any]:
        """Only what was given, as plain values in the form that `from_flat` takes."""
        given = self.model_dump(mode="json", exclude_unset=True)
        return given.pop("overrides", {}) | given
