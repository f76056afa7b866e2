"""Errors that reach the user as one line, without a traceback."""

import difflib
from collections.abc import Iterable


class EpuckError(Exception):
    """Something went wrong that the user can act on; the message says what."""


class InputError(EpuckError, ValueError):
    """A file, option or argument is wrong."""


class RunError(EpuckError, RuntimeError):
    """A run cannot go on."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest of the known names, or all of them, as the end of a sentence."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
