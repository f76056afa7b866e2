"""Robot profiles: a robot's geometry, its sensors, and the topics that it speaks."""

import math
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from epuck_rl.errors import InputError, suggestion
from epuck_rl.files import CONFIG, read_yaml
from epuck_rl.settings import Settings, Word, plain_key
from epuck_rl.world.mounts import NOISE_STEPS

TOPIC = r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$"


class Sensors(Settings):
    topic: str = Field(pattern=TOPIC)
    """The topic; with several mounts, each has this name followed by its number."""
    mounts: list[tuple[float, float, float]] = Field([(0, 0, 0)], min_length=1, max_length=64)
    """x forward and y left of the axle's middle in metres, and the bearing in degrees."""
    period: float | None = Field(None, ge=0.001, le=0.25)
    """Seconds from one message to the next; by default as for odometry."""
    best_effort: bool = False
    """Whether the driver publishes with best-effort QoS."""
    corrections: list[tuple[float, float]] = Field([], max_length=64)
    """A gain and an offset for each mount, which turn its reading into the truth."""

    @model_validator(mode="after")
    def _one_correction_each(self) -> "Sensors":
        if self.corrections and len(self.corrections) != len(self.mounts):
            raise ValueError(
                f"corrections: give one pair for each of the {len(self.mounts)} mounts"
            )
        if any(gain <= 0 for gain, _ in self.corrections):
            raise ValueError("corrections: a gain must be greater than 0")
        return self

    @property
    def topics(self) -> list[str]:
        numbers = range(len(self.mounts))
        return [f"{self.topic}{n}" for n in numbers] if len(numbers) > 1 else [self.topic]

    def geometry(self) -> np.ndarray:
        x, y, degrees = np.array(self.mounts, float).T
        return np.stack([x, y, np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1)


class Rangers(Sensors):
    """Sensors that each publish a `sensor_msgs/Range`."""

    min_range: float = Field(0.0, ge=0)
    """Readings below this many metres are not used."""
    max_range: float = Field(gt=0, le=1000)
    """Readings from this many metres up are not used."""
    nothing: float | None = Field(None, gt=0)
    """The reading with nothing in view, if it is not infinity."""
    field_of_view: float = Field(0.1, gt=0)
    """The beam's width in radians."""
    noise: list[tuple[float, float]] = Field([(0, 0.01)], min_length=1)
    """Pairs of a distance and the standard deviation there, in metres."""
    lag: float = Field(0.0, ge=0, le=1)
    """Seconds by which the moment of a reading may differ from its stamp."""

    def metres(self, mount: int, reading: float) -> float:
        """A reading after its correction, which must not turn nothing into something."""
        if not self.corrections or not reading < self.trusted:
            return reading
        gain, offset = self.corrections[mount]
        return gain * reading + offset

    @property
    def trusted(self) -> float:
        """Up to here an uncorrected reading is still of something."""
        return max(self.max_range, 0.6 * (self.nothing or 0))

    def rays(self) -> np.ndarray:
        reach = self.nothing or self.max_range
        noise = np.interp(np.linspace(0, reach, NOISE_STEPS + 1), *np.array(sorted(self.noise)).T)
        geometry = self.geometry()
        shared = [self.min_range, self.max_range, reach, *noise]
        return np.hstack([geometry, np.tile(shared, (len(geometry), 1))])


class Lidar(Rangers):
    """A `sensor_msgs/LaserScan`."""

    mounts: list[tuple[float, float, float]] = Field([(0, 0, 0)], min_length=1, max_length=1)
    """x forward and y left of the axle's middle in metres, and the bearing of angle zero."""
    beams: int = Field(360, ge=8, le=4096)
    """Beams in a full turn."""

    def geometry(self) -> np.ndarray:
        x, y, degrees = self.mounts[0]
        angles = np.radians(degrees) + np.arange(self.beams) * 2 * np.pi / self.beams
        return np.stack(np.broadcast_arrays(x, y, np.cos(angles), np.sin(angles)), 1)

    def arrange(
        self, first: float, step: float, ranges: Sequence[float], low: float, high: float
    ) -> np.ndarray:
        """A scan's ranges in the order of our beams, in whichever direction the scan runs.

        The arguments are a LaserScan's angle_min, angle_increment, ranges, range_min and range_max.
        """
        beams, given = np.full(self.beams, np.nan, np.float32), np.asarray(ranges, np.float32)
        if math.isfinite(first + step):
            places = np.rint((first + step * np.arange(len(given))) / math.tau * self.beams)
            given = np.where(given > (high or math.inf), np.inf, given)
            # Drivers write 0 for "no echo", which must not pass for something touching the sensor.
            gain, offset = self.corrections[0] if self.corrections else (1.0, 0.0)
            beams[places.astype(int) % self.beams] = np.where(
                given < max(low, 1e-6), -np.inf, gain * given + offset
            )
        return beams


class LightSensors(Sensors):
    """Sensors that each publish a `sensor_msgs/Illuminance`."""

    dark: float = 1.0
    """The reading in the dark."""
    bright: float = 2.0
    """The reading at saturation; it may be lower than `dark`."""
    noise: float = Field(0.01, ge=0)
    """The standard deviation in the dark, as a share of the span from dark to bright."""

    def brightness(self, mount: int, reading: float) -> float:
        """From 0 in the dark to 1 at saturation."""
        gain, offset = self.corrections[mount] if self.corrections else (1.0, 0.0)
        return gain * (reading - self.dark) / (self.bright - self.dark) + offset


class Wheels(Settings):
    """How one robot's odometry errs, as `epuck-rl calibrate` measures it."""

    distance: float = Field(1.0, ge=0.5, le=2)
    """Metres driven for each metre of odometry."""
    turn: float = Field(1.0, ge=0.5, le=2)
    """Radians turned for each radian of odometry."""
    veer: float = Field(0.0, ge=-10, le=10)
    """Radians turned to the left, unnoticed, in each metre."""


class Profile(Settings):
    version: int = Field(1, ge=1, le=1)
    """The version of the profile format."""
    name: str = "robot"
    """What messages call this robot."""
    radius: float = Field(gt=0, le=5)
    """The radius in metres of the circle around the axle's middle that holds the body."""
    height: float = Field(0.1, gt=0)
    """The body's height in metres."""
    wheel_radius: float = Field(gt=0)
    """In metres."""
    axle: float = Field(gt=0)
    """The distance between the wheels in metres, as it acts in a turn."""
    max_wheel_speed: float = Field(gt=0)
    """In radians a second."""
    period: float = Field(0.064, ge=0.005, le=0.2)
    """Seconds from one odometry message to the next."""
    odom_topic: str = Field("odom", pattern=TOPIC)
    """Where the robot publishes `nav_msgs/Odometry`."""
    cmd_vel_topic: str = Field("cmd_vel", pattern=TOPIC)
    """Where the robot takes its commands."""
    cmd_vel_type: Literal["Twist", "TwistStamped"] = "TwistStamped"
    """Twist, TwistStamped, or by_distribution: Twist on Humble and TwistStamped after it."""
    cmd_vel_timeout: float | None = Field(None, gt=0)
    """Seconds without a command after which the driver stops by itself, if it ever does."""
    speed_share: float = Field(1.0, ge=0.5, le=1.5)
    """The share of a commanded speed that the wheels give."""
    slip: float = Field(1.0, ge=0.01, le=10)
    """How much the wheels slip at random: 1 on a table, less in a simulator, more on a carpet."""
    wheels: Wheels = Wheels()
    """Corrections to this robot's odometry."""
    clock: Word[Literal["wall", "simulated"]] = "wall"
    """The robot's time, wall or simulated. Only `epuck-rl emulate` needs to know."""
    base_frame: str = "base_link"
    """The frame of the body."""
    proximity: Rangers | None = None
    """Short-range sensors."""
    tof: Rangers | None = None
    """Time-of-flight sensors."""
    lidar: Lidar | None = None
    """A laser scanner."""
    light: LightSensors | None = None
    """Light sensors."""

    @field_validator("cmd_vel_type", mode="before")
    @classmethod
    def _type_of_commands(cls, name: Any) -> Any:
        usual = "Twist" if os.environ.get("ROS_DISTRO") == "humble" else "TwistStamped"
        names = {"twist": "Twist", "twiststamped": "TwistStamped", "by_distribution": usual}
        return names.get(plain_key(name).rpartition("/")[2], name)

    @model_validator(mode="after")
    def _can_sense_walls(self) -> "Profile":
        if not self.rangers:
            raise ValueError("a robot needs `proximity`, `tof` or `lidar` to keep off walls")
        if any(group.min_range >= group.max_range for group in self.rangers):
            raise ValueError("a sensor's min_range must be less than its max_range")
        if any((group.nothing or math.inf) < group.max_range for group in self.rangers):
            raise ValueError("a sensor's `nothing` must not be less than its max_range")
        topics = [self.odom_topic, self.cmd_vel_topic, *(t for g in self.sensors for t in g.topics)]
        if twice := [topic for topic in topics if topics.count(topic) > 1]:
            raise ValueError(f"two parts of the robot share the topic {twice[0]}")
        if self.max_speed * self.period > self.radius:
            raise ValueError("period: at top speed the robot would pass its own radius unseen")
        if self.light and self.light.dark == self.light.bright:
            raise ValueError("light: dark and bright must differ")
        return self

    @property
    def max_speed(self) -> float:
        return self.wheel_radius * self.max_wheel_speed

    @property
    def reach(self) -> float:
        """How far the robot sees, in metres."""
        return self.rangers[-1].max_range

    @property
    def rangers(self) -> list[Rangers]:
        """The groups of range sensors, in the order that their rays have in `rays`."""
        return [group for group in (self.proximity, self.tof, self.lidar) if group]

    @property
    def sensors(self) -> list[Sensors]:
        return [*self.rangers, *filter(None, [self.light])]

    @cached_property
    def rays(self) -> np.ndarray:
        """One row for each proximity sensor, then each ToF sensor, then each lidar beam."""
        return np.vstack([group.rays() for group in self.rangers])

    @cached_property
    def eyes(self) -> np.ndarray:
        """One row for each light sensor."""
        return self.light.geometry() if self.light else np.zeros((0, 4))


def built_in_profiles() -> list[str]:
    return sorted(path.stem for path in (CONFIG / "robots").glob("*.yaml"))


def load_profile(robot: str, find: Callable[[Path], Path] = Path) -> Profile:
    """A built-in profile, or one in a file. `find` turns a file's name into where it is kept."""
    if Path(robot).suffix:
        return Profile.parse(_with_base(read_yaml(find(Path(robot)))), robot)
    return Profile.parse(_built_in(robot), robot)


def _built_in(name: str) -> dict[str, Any]:
    if plain_key(name) not in built_in_profiles():
        raise InputError(f"unknown robot {name!r}; {suggestion(name, built_in_profiles())}")
    return _with_base(read_yaml(CONFIG / "robots" / f"{plain_key(name)}.yaml"))


def changed_profile(robot: str, changes: dict[str, Any]) -> dict[str, Any]:
    """The lines of a file that differs from a built-in profile, or from another file, by these."""
    written = read_yaml(Path(robot)) if Path(robot).suffix else {"version": 1, "based_on": robot}
    lines = _merged(_merged({}, written), changes)
    Profile.parse(_with_base(lines), "what was measured")
    return lines


def _with_base(written: dict[str, Any]) -> dict[str, Any]:
    """`based_on: NAME` starts from a built-in profile, so a file need only say what differs."""
    own = {plain_key(key): value for key, value in written.items()}
    if len(own) < len(written):
        raise InputError("the profile has a key twice, in different spellings")
    return _merged(_built_in(str(own.pop("based_on"))) if "based_on" in own else {}, own)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        before = merged.get(plain_key(key))
        if isinstance(value, dict) and isinstance(before, dict):
            value = _merged(_merged({}, before), value)
        merged[plain_key(key)] = value
    return merged
