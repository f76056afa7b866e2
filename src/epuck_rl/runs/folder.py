"""A run's folder: making a new one, taking up an old one, and the files in it."""

import fcntl
import itertools
import json
import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from epuck_rl import archive
from epuck_rl.errors import InputError
from epuck_rl.files import read_text, read_yaml, replacing, write_yaml
from epuck_rl.runs.experiment import Experiment, Summary, load_experiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.world.source import TaskSource, find_task, read_task

FOLDER_VERSION = 1
CHECKPOINT_VERSION = 1
# What was learned means nothing under other values of these.
FIXED = ("learner", "allocator", "start", "goal")
# These describe one start of the program, so that a later one does not inherit them.
MOMENTARY = (
    *("out", "resume", "speed", "paced", "network", "processes", "gui", "watch", "rviz"),
    *("trace", "step", "from_bag"),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / "checkpoint.npz"
        self.bag = path / "bag"

    def settings(self) -> RunSettings:
        if not (self.path / "settings.yaml").is_file():
            raise InputError(f"{self.path}: not a run's folder, since it has no settings.yaml")
        saved = read_yaml(self.path / "settings.yaml")
        if saved.get("version") != str(FOLDER_VERSION):
            raise InputError(f"{self.path}: run version {saved.get('version')} is not supported")
        return RunSettings.from_flat(saved["given"])

    def source(self) -> TaskSource:
        return read_task(self.path / "task.yaml")

    def experiment(self) -> Experiment:
        """The run's experiment, built from this folder alone."""
        return load_experiment(self.settings().changed(out=self.path), self.source())

    def save_checkpoint(self, tree: dict[str, Any]) -> None:
        archive.save(self.checkpoint, "checkpoint", CHECKPOINT_VERSION, tree)

    def load_checkpoint(self) -> dict[str, Any] | None:
        if not self.checkpoint.exists():
            return None
        return archive.load(self.checkpoint, "checkpoint", CHECKPOINT_VERSION)

    def save_summary(self, summary: Summary) -> None:
        with replacing(self.path / "summary.json") as file:
            file.write(json.dumps(summary, allow_nan=False).encode())

    def load_summary(self) -> Summary:
        return json.loads(read_text(self.path / "summary.json", max_bytes=10**9))

    def take(self, experiment: Experiment) -> None:
        """Hold the folder until this process ends, and note the settings in force."""
        self._held = hold(self.path)
        if not (self.path / "task.yaml").exists():
            experiment.source.save(self.path)
        settings = experiment.settings
        saved = {"given": settings.flat(), "in_force": settings.model_dump(mode="json")}
        for values in saved.values():
            values.pop("out", None)  # the folder may be moved, or handed on
        write_yaml(self.path / "settings.yaml", {"version": FOLDER_VERSION, **saved})

    def clear(self) -> None:
        """Empty the folder of a new run that never started."""
        for path in self.path.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def release(self) -> None:
        os.close(self._held)


def hold(path: Path) -> int:
    """Keep other programs out of a folder until this process ends, or closes the result."""
    held = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(held)
        raise InputError(f"{path}: another run is using this folder") from None
    return held


def open_run(
    settings: RunSettings, check: Callable[[Experiment], None] = lambda experiment: None
) -> tuple[Experiment, RunFolder]:
    """Check everything, then make the run's folder, or take up the one to resume."""
    folder = None
    if settings.resume:
        folder = RunFolder(settings.out or _latest(find_task(settings.task).name))
        experiment = _continued(folder, settings, fixed=(*FIXED, "seed"))
        folder.load_checkpoint()
    elif settings.policy:
        experiment = _continued(RunFolder(settings.policy), settings, fixed=FIXED)
    else:
        experiment = load_experiment(settings)
    experiment.check_runnable()
    check(experiment)
    folder = folder or RunFolder(new_folder(settings.out, experiment.source.name))
    folder.take(experiment)
    return experiment, folder


def _continued(folder: RunFolder, settings: RunSettings, fixed: tuple[str, ...]) -> Experiment:
    """The folder's experiment, under what the user gave this time."""
    before, given, source = folder.settings(), settings.flat(), folder.source()
    for key in fixed:
        if key in given and getattr(settings, key) != getattr(before, key):
            was = getattr(before, key)
            raise InputError(f"{folder.path} was run with {key} {was}, which cannot change")
    if "task" in given and find_task(settings.task).body != source.body:
        raise InputError(f"{folder.path} was run on another task than {settings.task} now is")
    dropped = set(MOMENTARY)
    if not settings.resume or given.keys() & {"episodes", "steps"}:
        dropped |= {"episodes", "steps"}
        source.settings = {k: v for k, v in source.settings.items() if k not in dropped}
    if not settings.resume:
        dropped |= {"backend", "namespace", "world"}  # evaluating never moves a robot unasked
    kept = {key: value for key, value in before.flat().items() if key not in dropped}
    return load_experiment(RunSettings.from_flat(kept | given), source)


def new_folder(out: Path | None, name: str) -> Path:
    if out:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} already exists; choose another --out, or add --resume")
        out.mkdir(parents=True, exist_ok=True)
        return out
    stem = f"{_slug(name)}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}").absolute()
        try:
            path.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return path


def _latest(name: str) -> Path:
    found = sorted(Path("runs").absolute().glob(f"{_slug(name)}-{'[0-9]' * 8}-*/settings.yaml"))
    if not found:
        raise InputError(f"no run of {name} under runs/ to resume; name its folder with --out")
    return found[-1].parent


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]
