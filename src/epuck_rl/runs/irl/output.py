"""The folder that an `irl` command writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from epuck_rl.errors import InputError
from epuck_rl.files import write_yaml
from epuck_rl.runs.folder import FOLDER_VERSION, RunFolder, new_folder
from epuck_rl.settings import Settings


def check_unused(out: Path | None) -> None:
    """Called before the work, so that none is wasted."""
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists; choose another --out")


@contextmanager
def output_folder(out: Path | None, summary: dict[str, Any], settings: Settings) -> Iterator[Path]:
    folder = new_folder(out, "irl")
    summary["out"] = str(folder)
    yield folder
    write_yaml(folder / "irl.yaml", {"version": FOLDER_VERSION, **settings.model_dump(mode="json")})
    RunFolder(folder).save_summary(summary)
