"""Finding a task by what the user typed, and keeping a copy of every file that it names."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from epuck_rl.errors import InputError, suggestion
from epuck_rl.files import CONFIG, read_yaml, write_yaml
from epuck_rl.settings import plain_key

TASK_VERSION = 1


@dataclass
class TaskSource:
    """A task file as read, before its kind (learning, warehouse, ...) gives it a meaning."""

    name: str
    kind: str
    body: dict[str, Any]
    """Every key but `version`, `name`, `kind` and `settings`."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The task's defaults for the run and the learner."""
    folder: Path = field(default_factory=Path.cwd)
    files: dict[str, Path] = field(default_factory=dict)

    @property
    def is_bare_map(self) -> bool:
        place = self.body.get("place")
        return len(self.body) == 1 and isinstance(place, dict) and list(place) == ["map"]

    def file(self, reference: str | Path) -> Path:
        """Where a file that the task names is. Asking for it gets it copied into the run folder."""
        key = os.path.normpath(reference)
        return self.files.setdefault(key, self.folder / Path(reference).expanduser())

    def save(self, folder: Path) -> None:
        """Write `task.yaml` and `inputs/`, so that the folder needs nothing outside it."""
        copies = {}
        for number, (reference, path) in enumerate(self.files.items()):
            copies[reference] = f"inputs/{number}-{path.name}"
            (folder / "inputs").mkdir(exist_ok=True)
            shutil.copyfile(path, folder / copies[reference])
        head = {"version": TASK_VERSION, "name": self.name, "kind": self.kind}
        tail = {"settings": self.settings, "copies": copies}
        write_yaml(folder / "task.yaml", head | self.body | {k: v for k, v in tail.items() if v})


def built_in_tasks() -> list[str]:
    return sorted(path.stem for path in (CONFIG / "tasks").glob("*.yaml"))


def find_task(task: str) -> TaskSource:
    """The task behind a built-in name, a task file, a map file or a Gymnasium id."""
    path = Path(task).expanduser()
    if not path.is_file() and plain_key(task) in built_in_tasks():
        path = CONFIG / "tasks" / f"{plain_key(task)}.yaml"
    if path.is_file():
        return read_task(path)
    if task.rpartition("-v")[2].isdigit():
        return TaskSource(task, "gymnasium", {"id": task})
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{task}: no such file")
    raise InputError(f"unknown task {task!r}; {suggestion(task, built_in_tasks())}")


def read_task(path: Path) -> TaskSource:
    if path.suffix.lower() in (".pgm", ".png"):
        raise InputError(f"{path}: give the map's YAML file, which names this image and its scale")
    folder = path.parent.absolute()
    written = {} if path.suffix.lower() == ".map" else read_yaml(path)
    body = {plain_key(key): value for key, value in written.items()}
    if len(body) < len(written):
        raise InputError(f"{path}: a key is given twice, in different spellings")
    if not body or "image" in body:
        return TaskSource(path.stem, "learning", {"place": {"map": path.name}}, folder=folder)
    version = str(body.pop("version", TASK_VERSION))
    if version != str(TASK_VERSION):
        raise InputError(f"{path}: version: this epuck_rl reads {TASK_VERSION}, not {version}")
    settings, copies = body.pop("settings", None) or {}, body.pop("copies", {})
    if not isinstance(settings, dict) or not isinstance(copies, dict):
        raise InputError(f"{path}: settings: expected lines of the form `key: value`")
    return TaskSource(
        name=str(body.pop("name", path.stem)),
        kind=plain_key(body.pop("kind", "learning")),
        body=body,
        settings={plain_key(key): value for key, value in settings.items()},
        folder=folder,
        files={reference: folder / str(copy) for reference, copy in copies.items()},
    )
