"""Loading a user's own class, from `file.py:Class` or from an entry point."""

import importlib.util
import sys
import zlib
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path

from epuck_rl.errors import InputError, suggestion


def load_class(name: str, kind: str, built_in: Iterable[str]) -> type:
    """The `kind` (such as "learner") called `name`, which is none of the `built_in` ones."""
    file, _, class_name = name.rpartition(":")
    if file.endswith(".py"):
        return _class_in_file(Path(file), class_name)
    if name.endswith(".py"):
        raise InputError(f"{kind} {name!r}: name the class too, as in {name}:MyClass")
    installed = entry_points(group=f"epuck_rl.{kind}s")
    if name not in installed.names:
        known = [*built_in, *sorted(installed.names)]
        raise InputError(f"unknown {kind} {name!r}; {suggestion(name, known)}")
    return installed[name].load()


def absolute(name: str) -> str:
    """`name` with its file, if it has one, spelt so that any folder can find it."""
    file, _, class_name = name.rpartition(":")
    return f"{Path(file).resolve()}:{class_name}" if file.endswith(".py") else name


def _class_in_file(path: Path, class_name: str) -> type:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    module_name = f"epuck_rl_plugin_{zlib.crc32(path.read_bytes())}"
    if module_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(module_name, path)
        assert spec and spec.loader
        sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[module_name])
        except Exception as error:
            del sys.modules[module_name]
            raise InputError(f"{path}: {type(error).__name__}: {error}") from None
    classes = {k: v for k, v in vars(sys.modules[module_name]).items() if isinstance(v, type)}
    if class_name not in classes:
        raise InputError(f"{path}: no class {class_name!r}; {suggestion(class_name, classes)}")
    return classes[class_name]
