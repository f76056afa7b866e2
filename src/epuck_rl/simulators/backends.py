"""The simulators that we step ourselves, by the name of their backend."""

from collections.abc import Sequence
from pathlib import Path

from epuck_rl.errors import InputError
from epuck_rl.simulators.base import Simulator, SimulatorSettings
from epuck_rl.simulators.embedded import EmbeddedSimulator
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Profile
from epuck_rl.world.scene import Scene

WORLD_FILES = {".sdf": "gazebo", ".world": "gazebo", ".wbt": "webots"}


def check_backend(backend: str, robot: Profile, world: Path | None) -> None:
    """Refuse what could never start, before a run has made its folder."""
    if world:
        if not world.is_file():
            raise InputError(f"world: {world}: no such file")
        if world.suffix.lower() not in WORLD_FILES:
            raise InputError(f"world: {world.name}: expected an .sdf or a .wbt file")
        if (needed := WORLD_FILES[world.suffix.lower()]) != backend:
            raise InputError(f"world: {world.name} needs the backend {needed}, not {backend}")
    if backend == "gazebo":
        from epuck_rl.simulators.gazebo.installation import find_gazebo

        find_gazebo()
    elif backend == "webots":
        from epuck_rl.simulators.webots.installation import find_webots
        from epuck_rl.simulators.webots.models import model_for

        model_for(robot)
        find_webots()


def make_simulator(
    backend: str,
    scene: Scene,
    poses: Sequence[Pose],
    settings: SimulatorSettings,
    seed: int,
    world: Path | None = None,
    gui: bool = False,
    namespaces: Sequence[str] = (),
) -> Simulator:
    """Webots starts a driver for each robot, in that robot's ROS namespace if it has one."""
    check_backend(backend, scene.robot, world)
    if backend == "embedded":
        return EmbeddedSimulator(scene, poses, settings, seed)
    if backend == "gazebo":
        from epuck_rl.simulators.gazebo.simulator import GazeboSimulator

        return GazeboSimulator(scene, poses, settings, seed, world, gui)
    if backend == "webots":
        from epuck_rl.simulators.webots.simulator import WebotsSimulator

        return WebotsSimulator(scene, poses, settings, seed, world, gui, namespaces)
    raise InputError(f"backend: {backend} needs ROS; use `epuck-rl run`")
