"""Gazebo's server, held in lock-step by lines of JSON: `python server.py WORLD ROBOTS PERIOD`.

Gazebo's Python need not be ours, so this file imports nothing from epuck_rl. The first line out
describes the world. Then each line in drives one period, and is answered with the robots' poses.
The program ends when its input does, and so never outlives the run.
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

# The versions of gz-math, sdformat and gz-sim, which must be imported in that order.
RELEASES = {"Ionic": (8, 15, 9), "Harmonic": (7, 14, 8)}

answers = os.fdopen(os.dup(0), "w")  # standard input is a socket; Gazebo prints to the others


def answer(message: Any) -> None:
    print(json.dumps(message), file=answers, flush=True)


def end() -> NoReturn:
    """Gazebo has nothing to save, and can hang in its own shutdown. The window is in our group."""
    os.killpg(os.getpid(), signal.SIGKILL)
    raise SystemExit


def refuse(problem: str) -> NoReturn:
    answer({"problem": problem})
    end()


def bindings() -> list[Any]:
    for math, sdformat, sim in RELEASES.values():
        try:
            names = (f"gz.math{math}", f"sdformat{sdformat}", f"gz.sim{sim}")
            return [importlib.import_module(name) for name in names]
        except ModuleNotFoundError:
            continue
    refuse(f"{sys.executable} has the Python bindings of neither Gazebo {' nor '.join(RELEASES)}")


gz_math, sdf, gz_sim = bindings()


def describe(path: str, robots: list[str], period: float) -> dict[str, Any]:
    """What the sensors need to know of a world, and how many of its steps make a period."""
    root = sdf.Root()
    try:
        root.load(path)
    except sdf.SDFErrorsException as errors:
        refuse(" ".join(str(errors).split()))
    if root.world_count() != 1:
        refuse("expected one <world>")
    world = root.world_by_index(0)
    for name in robots:
        model = world.model_by_name(name)
        if not (model and all(model.joint_by_name(f"{s}_motor") for s in ("left", "right"))):
            refuse(f"no model {name} with a left_motor and a right_motor; start from `export`")
    step = world.physics_default().max_step_size()
    if step <= 0 or abs(round(period / step) * step - period) > 1e-8:
        refuse(f"max_step_size must go evenly into the robot's period of {period:g} s")
    models = [world.model_by_index(n) for n in range(world.model_count())]
    others = [model for model in models if model.name() not in robots]
    return {
        "steps": round(period / step),
        "models": {
            model.name(): numbers(model.semantic_pose().resolve(""))[:3] for model in others
        },
        "shapes": [shape for model in others for shape in shapes(model, gz_math.Pose3d(), False)],
    }


def shapes(model: Any, parent: Any, static: bool) -> Iterator[dict[str, Any]]:
    """Each collision shape of a model and of the models in it, with its pose in the world."""
    frame, static = parent * model.semantic_pose().resolve(""), static or model.static()
    for link in map(model.link_by_index, range(model.link_count())):
        for collision in map(link.collision_by_index, range(link.collision_count())):
            geometry = collision.geometry()
            pose = frame * collision.semantic_pose().resolve("__model__")
            shape = {"kind": geometry.type().name.lower(), "pose": numbers(pose)}
            if box := geometry.box_shape():
                shape["size"] = xyz(box.size())
            elif cylinder := geometry.cylinder_shape():
                shape["size"] = [2 * cylinder.radius(), 2 * cylinder.radius(), cylinder.length()]
            elif sphere := geometry.sphere_shape():
                shape["size"] = [2 * sphere.radius()] * 3
            elif mesh := geometry.mesh_shape():
                file = Path(mesh.file_path()).parent / mesh.uri().removeprefix("file://")
                shape |= {"size": xyz(mesh.scale()), "file": str(file)}
            yield shape | {"model": model.name(), "static": static}
    for inner in map(model.model_by_index, range(model.model_count())):
        yield from shapes(inner, frame, static)


def xyz(vector: Any) -> list[float]:
    return [vector.x(), vector.y(), vector.z()]


def numbers(pose: Any) -> list[float]:
    return [*xyz(pose.pos()), *xyz(pose.rot().euler())]


class LockStep:
    def __init__(self, robots: list[str], steps: int) -> None:
        self.robots, self.steps = robots, steps
        self.steps_left = 0
        self.links: list[Any] = []
        self.motors: list[Any] = []
        self.speeds: list[float] = []

    def before_step(self, info: Any, entities: Any) -> None:
        if info.paused:
            return
        if not self.links:
            self._find_robots(entities)
        if not self.steps_left:
            self._exchange(entities)
        self.steps_left -= 1
        for motor, speed in zip(self.motors, self.speeds, strict=True):
            motor.set_velocity(entities, [speed])

    def _model(self, entities: Any, name: str) -> Any:
        world = gz_sim.World(gz_sim.world_entity(entities))
        return gz_sim.Model(world.model_by_name(entities, name))

    def _find_robots(self, entities: Any) -> None:
        for model in (self._model(entities, name) for name in self.robots):
            self.links.append(gz_sim.Link(model.canonical_link(entities)))
            for side in ("left", "right"):
                self.motors.append(gz_sim.Joint(model.joint_by_name(entities, f"{side}_motor")))

    def _exchange(self, entities: Any) -> None:
        answer([numbers(link.world_pose(entities)) for link in self.links])
        if not (line := sys.stdin.readline()):
            end()
        self.speeds, moves = json.loads(line)
        for name, (x, y, z, heading) in moves.items():
            if (model := self._model(entities, name)).valid(entities):
                model.set_world_pose_cmd(entities, gz_math.Pose3d(x, y, z, 0, 0, heading))
        self.steps_left = self.steps


def main(path: str, robots: str, period: str, *window: str) -> None:
    names = [f"robot_{number}" for number in range(int(robots))]
    fixture = gz_sim.TestFixture(path)  # first, since it tells sdformat where included models are
    world = describe(path, names, float(period))
    answer(world)
    fixture.on_pre_update(LockStep(names, world["steps"]).before_step)
    fixture.finalize()
    if window:
        subprocess.Popen(window, stdin=subprocess.DEVNULL)
    fixture.server().run(True, 0, False)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception:
        traceback.print_exc()
    end()
