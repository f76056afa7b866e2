"""Errors that reach the user as one line, without a traceback."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class EpuckError(Exception):
    """Something went wrong that the user can act on; the message says what."""


class InputError(EpuckError, ValueError):
    """A file, option or argument is wrong."""


class UnknownSetting(InputError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(f"unknown setting {key!r}; {suggestion(key, known)}")
        self.key = key


class RunError(EpuckError, RuntimeError):
    """A run cannot go on."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest of the known names, or all of them, as the end of a sentence."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"


@contextmanager
def one_line_errors(program: str) -> Iterator[None]:
    """End the program with one line for anything that is the user's to put right."""
    try:
        yield
    except (EpuckError, OSError) as error:
        sys.exit(f"{program}: {error}")
    except MemoryError:
        sys.exit(f"{program}: out of memory")
    except ImportError as error:
        sys.exit(f"{program}: {missing_package(error)}")


def missing_package(error: ImportError) -> str:
    package = str(error.name).partition(".")[0]
    if package.endswith(("_msgs", "_srvs")):
        return f"{package} is missing; install ros-$ROS_DISTRO-{package.replace('_', '-')}"
    return (
        f"the Python package {package} is missing or too old; "
        "in the epuck_rl checkout, run `make venv` and `source .venv/setup.sh`"
    )
