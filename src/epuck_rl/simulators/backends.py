"""The simulators that we step ourselves, by the name of their backend."""

from collections.abc import Sequence
from pathlib import Path

from epuck_rl.errors import InputError
from epuck_rl.simulators.base import Simulator, SimulatorSettings
from epuck_rl.simulators.embedded import EmbeddedSimulator
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene


def make_simulator(
    backend: str,
    scene: Scene,
    poses: Sequence[Pose],
    settings: SimulatorSettings,
    seed: int,
    world: Path | None = None,
    gui: bool = False,
) -> Simulator:
    if backend == "embedded":
        return EmbeddedSimulator(scene, poses, settings, seed)
    if backend == "gazebo":
        from epuck_rl.simulators.gazebo.simulator import GazeboSimulator

        return GazeboSimulator(scene, poses, settings, seed, world, gui)
    raise InputError(f"backend: {backend} needs ROS; use `epuck-rl run`")
