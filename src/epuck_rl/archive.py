"""Versioned files that hold a tree of numbers, text and arrays: checkpoints and models.

The file is a NumPy `.npz`. Its entry `manifest` is JSON, in which each array is replaced by
`{"$array": NAME}`. Nothing is pickled.
"""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.files import replacing


def save(path: Path, kind: str, version: int, tree: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise InputError(f"a {kind} holds numbers, text and arrays, not {type(value).__name__}")
        name = str(len(arrays))
        arrays[name] = value
        return {"$array": name}

    manifest = json.dumps({"kind": kind, "version": version, "tree": tree}, default=set_aside)
    whole = io.BytesIO()  # savez does not clean up after a write that fails
    np.savez(whole, manifest=np.frombuffer(manifest.encode(), np.uint8), **arrays)
    with replacing(path) as file:
        file.write(whole.getbuffer())


def load(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The tree as it was saved, except that tuples come back as lists and keys as text."""
    try:
        with np.lib.npyio.NpzFile(path, allow_pickle=False) as arrays:  # type: ignore[arg-type]
            manifest = json.loads(
                arrays["manifest"].tobytes(),
                object_hook=lambda item: arrays[item["$array"]] if "$array" in item else item,
            )
        found_kind, found_version = manifest["kind"], manifest["version"]
    except FileNotFoundError:
        raise InputError(f"{path}: no such {kind}") from None
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
        raise InputError(f"{path}: damaged, or not a {kind}") from None
    if found_kind != kind:
        raise InputError(f"{path}: a {found_kind}, not a {kind}")
    if found_version > version:
        raise InputError(f"{path}: {kind} version {found_version} needs a newer epuck_rl")
    return manifest["tree"]
