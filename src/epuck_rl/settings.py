"""The base of every declared group of settings: task files, profiles, options and parameters."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from epuck_rl.errors import InputError, suggestion

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


def plain_key(key: object) -> str:
    """`Max-Steps` and `max steps` both mean `max_steps`."""
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


Word = Annotated[T, BeforeValidator(lambda text: plain_key(text))]
"""One of a fixed set of words in any letter case, as in `Word[Literal["drive", "teleport"]]`."""

Listed = Annotated[
    T, BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)
]
"""A sequence that may also be typed as `a,b,c`."""


class Settings(BaseModel):
    """Each field is declared once, with its type, default, range and meaning (its docstring)."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        values = {}
        for key, value in given.items():
            name = plain_key(key)
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggestion(name, cls.model_fields)}")
            if name in values:
                raise ValueError(f"{name!r} is given twice")
            values[name] = value
        return values

    @classmethod
    def parse(cls: type[S], values: Any, source: str = "") -> S:
        """Check `values`, or raise one line that names the source, the field and the cause."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            if problem["input"] is None:
                cause = "no value is given"
            elif problem["type"] not in ("value_error", "missing"):
                cause += f", not {problem['input']!r:.60}"
            field = ".".join(str(part) for part in problem["loc"])
            parts = (source, field, cause[0].lower() + cause[1:])
            raise InputError(": ".join(part for part in parts if part)) from None

    def changed(self: S, **changes: Any) -> S:
        """A checked copy with some fields replaced."""
        return self.parse({name: getattr(self, name) for name in self.model_fields_set} | changes)
