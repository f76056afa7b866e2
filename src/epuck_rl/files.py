"""Reading the user's text and YAML files, and writing files whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import yaml

from epuck_rl.errors import InputError

CONFIG = Path(__file__).parent / "config"
MAX_YAML_BYTES = 4_000_000
MAX_YAML_DEPTH = 20
MAX_YAML_VALUES = 200_000


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_yaml(path: Path) -> dict[Any, Any]:
    """The mapping in a YAML file."""
    data = parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of the form `key: value`")
    return data


def parse_yaml(text: str, source: str) -> Any:
    # Text pasted from a page comes with no-break spaces, and often with its fence.
    text = re.sub(r"(?m)^```\w*[ \r]*$", "", text.replace("\N{NO-BREAK SPACE}", " "))
    try:
        _check_size(text, source)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        has_tab = "\t" in "".join(text.splitlines()[line : line + 1])
        cause = "YAML does not allow tabs; use spaces" if has_tab else error.problem
        raise InputError(f"{source}: line {line + 1}: {cause}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not a YAML text file") from None


class _Loader(yaml.CSafeLoader):
    """Safe YAML with plain values left as text, so that each setting reads them as its own type.

    By itself YAML would make `010` eight, `no` false and `1e3` a word.
    """

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _check_size(text: str, source: str) -> None:
    """Refuse deep nesting, and aliases that multiply, before anything is built."""
    values = 0
    anchored: dict[str | None, int] = {}
    unfinished: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, values))
            anchored[event.anchor] = MAX_YAML_VALUES  # a collection may not contain itself
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unfinished.pop()
            anchored[anchor] = values - before
        if len(unfinished) > MAX_YAML_DEPTH:
            raise InputError(f"{source}: nested deeper than the limit of {MAX_YAML_DEPTH} levels")
        if values > MAX_YAML_VALUES:
            raise InputError(f"{source}: more than the limit of {MAX_YAML_VALUES:,} values")


def write_yaml(path: Path, data: Any) -> None:
    with replacing(path) as file:
        yaml.safe_dump(data, file, encoding="utf-8", sort_keys=False, allow_unicode=True)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write `path` so that a crash or a full disk leaves the old file as it was."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
