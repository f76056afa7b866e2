"""What every command shares: its Typer app, the progress bar, and how a result is printed."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any

import typer

LINE_SECONDS = 3
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `progress(done, total)`. Meanwhile all printing goes to standard error."""
    with redirect_stdout(sys.stderr):
        if not sys.stderr.isatty():
            yield _progress_lines(label)
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            row = bar.add_task(escape(label), total=None)
            yield lambda done, total: bar.update(row, completed=done, total=total)


def _progress_lines(label: str) -> Callable[[int, int], None]:
    """For a log, such as that of `ros2 launch`."""
    due = time.monotonic() + LINE_SECONDS

    def progress(done: int, total: int) -> None:
        nonlocal due
        if done and time.monotonic() > due:
            due = time.monotonic() + LINE_SECONDS
            print(f"{label}: {done:,}/{total:,}", file=sys.stderr)

    return progress


def print_result(result: dict[str, Any], text: Callable[[], str], as_json: bool) -> None:
    print(json.dumps(result, allow_nan=False) if as_json else text())
