"""Registering the environments without importing Gymnasium, which would slow every command.

`gymnasium.make("epuck_rl:...")` only imports this package. If that has happened already, before
Gymnasium was loaded, nothing of ours would run; so registration then waits for that import.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

ENVIRONMENTS: dict[str, dict[str, Any]] = {
    "DoubleT-v0": {"task": "double_t"},
    "AssemblyLine-v0": {"task": "assembly_line"},
    "Grid4x3-v0": {"task": "grid_4x3"},
    "LightSeeking-v0": {"task": "light_seeking", "observation": "sensors"},
    "LightPreference-v0": {"task": "light_preference", "observation": "sensors"},
    "LampAmongObstacles-v0": {"task": "lamp_among_obstacles", "observation": "sensors"},
    "Task-v0": {},
}


def register() -> None:
    if "gymnasium" in sys.modules:
        _register_with(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _WhenGymnasiumLoads())


def _register_with(gymnasium: Any) -> None:
    for name, arguments in ENVIRONMENTS.items():
        gymnasium.register(
            name,
            entry_point="epuck_rl.envs.single:RobotEnv",
            vector_entry_point="epuck_rl.envs.vector:RobotVectorEnv",
            kwargs=arguments,
        )


class _WhenGymnasiumLoads:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "gymnasium" else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: Any) -> None:
                load(module)
                _register_with(module)

            spec.loader.exec_module = load_and_register
        return spec
