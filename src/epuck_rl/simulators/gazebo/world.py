"""A scene as an SDF world."""

import math
from collections.abc import Sequence
from pathlib import Path

from epuck_rl.simulators.scenery import Scenery
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene

LONGEST_STEP = 0.016  # seconds; with longer ones the wheels start to slip
ABOVE_FLOOR = 1  # the collision bit of walls and bodies; each robot's wheels have another
# A wheel that only just touches the floor may be taken to hover, and then drops 2.5 mm into it.
RESTING_Z = -2e-5


def write_sdf(scene: Scene, poses: Sequence[Pose], folder: Path) -> Path:
    period = scene.robot.period
    step = period / math.ceil(period / LONGEST_STEP - 1e-9)
    physics = {"step": step, "above_floor": ABOVE_FLOOR, "resting_z": RESTING_Z}
    return Scenery(scene, poses).write("world.sdf", folder / "world.sdf", **physics)
