"""What a sweep runs, and the folder that keeps the plan and every file that it needs."""

import hashlib
import itertools
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from epuck_rl import plugins
from epuck_rl.errors import InputError, UnknownSetting
from epuck_rl.files import parse_yaml, read_yaml, write_yaml
from epuck_rl.runs.experiment import Experiment, load_experiment
from epuck_rl.runs.folder import MOMENTARY, hold, new_folder
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Settings, plain_key
from epuck_rl.world.source import TaskSource, find_task, read_task

PLAN_VERSION = 1
DEFAULT_SEEDS = 20
MAX_VARIANTS = 1000
MAX_RUNS = 1_000_000
CODE = ("learner", "allocator")
"""The settings that may name a user's own file.py:Class."""


class SweepSettings(Settings):
    vary: list[str] = Field([])
    """A setting and the values to try; repeat it to try every combination."""
    seeds: int | None = Field(None, ge=1, le=MAX_RUNS)
    """Runs of each combination, with seeds counted from --seed; 20 by default."""
    workers: int | None = Field(None, ge=1, le=1024)
    """Processes on this machine; one for each core by default."""
    scheduler: str | None = None
    """Run on the Dask cluster with this scheduler."""


class Variant(NamedTuple):
    label: str
    varied: dict[str, Any]
    experiment: Experiment


@dataclass
class Plan:
    folder: Path
    name: str
    given: dict[str, Any]
    vary: dict[str, list[Any]]
    variants: list[Variant]
    seeds: range

    def files(self) -> dict[str, bytes]:
        """All that another machine needs, by its path in the folder."""
        paths = [self.folder / "task.yaml", *self.folder.glob("inputs/*")]
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}


def open_sweep(settings: RunSettings, sweep: SweepSettings) -> Plan:
    """Check every combination, then make the sweep's folder, or take up the one to resume."""
    given = {key: value for key, value in settings.flat().items() if key not in ("out", "resume")}
    vary, seeds, saved = _parse_vary(sweep.vary), sweep.seeds or DEFAULT_SEEDS, None
    if settings.resume:
        if not settings.out:
            raise InputError("name the sweep to resume with --out")
        saved, source = _read_plan(settings.out), read_task(settings.out / "task.yaml")
        _check_same(saved, source, given, vary, settings.out)
        given, vary, seeds = saved["given"], saved["vary"], sweep.seeds or int(saved["seeds"])
    else:
        source = find_task(settings.task)
    for key in sorted({*given, *vary} & set(MOMENTARY) | set(vary) & {"task", "seed"}):
        raise InputError(f"a sweep cannot {'vary' if key in vary else 'take'} {key}")
    variants = _variants(source, given, vary)
    if len(variants) * seeds > MAX_RUNS:
        raise InputError(f"{len(variants) * seeds:,} runs are more than the limit of {MAX_RUNS:,}")
    code = {str(file): copy_name(file) for file in _code_files(variants)}
    for file in code if saved else ():
        if saved and code[file] != saved["code"].get(file):
            raise InputError(f"{file} has changed since this sweep began; start a new one")

    folder = (
        settings.out if saved and settings.out else new_folder(settings.out, f"{source.name}-sweep")
    )
    hold(folder)
    if not saved:
        source.save(folder)
        for file, copy in code.items():
            (folder / "inputs").mkdir(exist_ok=True)
            shutil.copyfile(file, folder / copy)
    plan = {"version": PLAN_VERSION, "given": given, "vary": vary, "seeds": seeds, "code": code}
    write_yaml(folder / "sweep.yaml", plan)
    first = variants[0].experiment.settings.seed
    return Plan(folder, source.name, given, vary, variants, range(first, first + seeds))


def copy_name(file: Path) -> str:
    """Where the folder keeps a user's code; the name changes with the content."""
    return f"inputs/{hashlib.sha256(file.read_bytes()).hexdigest()[:12]}-{file.name}"


def code_file(name: str) -> Path | None:
    file = name.rpartition(":")[0]
    return Path(file) if file.endswith(".py") else None


def _code_files(variants: list[Variant]) -> set[Path]:
    names = {getattr(variant.experiment.settings, key) for variant in variants for key in CODE}
    return {file for name in names if (file := code_file(name))}


def _parse_vary(options: list[str]) -> dict[str, list[Any]]:
    vary: dict[str, list[Any]] = {}
    for option in options:
        written, _, text = option.partition("=")
        key = plain_key(written)
        if text.startswith(("[", "{")):
            values = parse_yaml(f"[{text}]", f"--vary {key}")
        else:
            values = [value.strip() for value in text.split(",") if value.strip()]
        if not key or not values:
            raise InputError(f"--vary: expected KEY=A,B,C, not {option!r}")
        if key in vary or len(set(map(str, values))) < len(values):
            raise InputError(f"--vary {key}: it, or one of its values, is given twice")
        vary[key] = [plugins.absolute(str(value)) for value in values] if key in CODE else values
    return vary


def _variants(
    source: TaskSource, given: dict[str, Any], vary: dict[str, list[Any]]
) -> list[Variant]:
    """Every combination. A setting that only some learners have is left out for the others."""
    if (count := math.prod(map(len, vary.values()))) > MAX_VARIANTS:
        raise InputError(f"{count:,} combinations are more than the limit of {MAX_VARIANTS:,}")
    variants: dict[str, Variant] = {}
    refused: dict[str, UnknownSetting] = {}
    used: set[str] = set()
    for values in itertools.product(*vary.values()):
        flat = given | dict(zip(vary, values, strict=True))
        while True:
            try:
                experiment = load_experiment(RunSettings.from_flat(flat), source)
                break
            except UnknownSetting as error:
                refused[error.key] = error
                del flat[error.key]
        used |= flat.keys()
        varied = {key: flat[key] for key in vary if key in flat}
        label = _label(varied, vary) or source.name
        variants.setdefault(label, Variant(label, varied, experiment))
    for key in sorted(refused.keys() - used):
        raise refused[key]
    return list(variants.values())


def _label(varied: dict[str, Any], vary: dict[str, list[Any]]) -> str:
    words = []
    for key, value in varied.items():
        if key in CODE:  # a file's folder is left out, unless nothing else tells two apart
            short = [Path(name).name for name in vary[key]]
            words.append(Path(value).name if short.count(Path(value).name) == 1 else value)
        else:
            words.append(f"{key}={value}".replace("'", ""))
    return " ".join(words)


def _read_plan(folder: Path) -> dict[str, Any]:
    if not (folder / "sweep.yaml").is_file():
        raise InputError(f"{folder}: not a sweep's folder, since it has no sweep.yaml")
    saved = read_yaml(folder / "sweep.yaml")
    if saved.get("version") != str(PLAN_VERSION):
        raise InputError(f"{folder}: sweep version {saved.get('version')} is not supported")
    for key in sorted({"given", "vary", "seeds", "code"} - saved.keys()):
        raise InputError(f"{folder / 'sweep.yaml'}: {key}: missing")
    return saved | {"given": RunSettings.from_flat(saved["given"]).flat()}


def _check_same(
    saved: dict[str, Any],
    source: TaskSource,
    given: dict[str, Any],
    vary: dict[str, Any],
    out: Path,
) -> None:
    if "task" in given and find_task(given["task"]).body != source.body:
        raise InputError(f"{out} was a sweep of another task than {given['task']} now is")
    changed = [k for k, value in given.items() if k != "task" and saved["given"].get(k) != value]
    if vary and vary != saved["vary"]:
        changed.append("--vary")
    if changed:
        raise InputError(f"{out} began with another {changed[0]}; only --seeds can change")
