"""Command-line options made from the declaration of the settings."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from epuck_rl.errors import InputError
from epuck_rl.files import parse_yaml
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Settings, plain_key

PLACE = ("robot", "start", "goal", "cell")
LEARNING = ("learner", "episodes", "steps", "seed", "out", "robots", "jobs", "allocator")
GRAPH = (
    *("backend", "namespace", "speed", "paced", "home", "network", "processes"),
    *("gui", "world", "watch", "rviz"),
)


def with_settings(
    *names: str, group: type[Settings] = RunSettings
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these settings as options, and `--set`; it receives them as `settings`."""
    parse = getattr(group, "from_flat", group.parse)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            given = {name: values.pop(name) for name in names}
            given = {name: value for name, value in given.items() if value not in (None, False)}
            flat = assignments(values.pop("set_") or ()) | given
            settings = parse(flat)

            from epuck_rl.cli.compiling import announce_compiling

            announce_compiling()
            command(settings=settings, **values)

        own = inspect.signature(command).parameters.values()
        option = typer.Option("--set", metavar="KEY=VALUE", help="Any other setting; may repeat.")
        parameters = [
            *(_parameter(group, name) for name in names),
            _keyword("set_", Annotated[list[str] | None, option]),
            *(p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name != "settings"),
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


def assignments(pairs: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as a mapping. A value in brackets or braces is read as YAML."""
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"expected KEY=VALUE, not {pair!r}")
        if plain_key(key) == "learned_reward":  # typed here, and so not beside the task's file
            value = str(Path(value).expanduser().resolve())
        values[key] = parse_yaml(value, key) if value.startswith(("[", "{")) else value
    return values


def _parameter(group: type[Settings], name: str) -> inspect.Parameter:
    field = group.model_fields[name]
    text = field.description or ""
    if field.annotation is bool:
        return _keyword(name, Annotated[bool, typer.Option(_flag(name), help=text)], False)
    if field.default not in (None, ""):
        text += f"  [default: {field.default}]"
    if name == "task" and group is RunSettings:
        return _keyword(name, Annotated[str | None, typer.Argument(metavar="TASK", help=text)])
    # Options arrive as text, so that a wrong one gets the same message as in a file.
    option = typer.Option(_flag(name), metavar=name.upper(), help=text)
    return _keyword(name, Annotated[str | None, option])


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)
