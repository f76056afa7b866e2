"""The base of every declared group of settings: task files, profiles, options and parameters."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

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


def _respelt(value: Any, is_share: bool) -> Any:
    """`0,1` and, for a share, `10%` as 0.1. `1,500` could be either of two numbers, and stays."""
    if isinstance(value, Mapping):
        return {key: _respelt(part, is_share) for key, part in value.items()}
    if not isinstance(value, str):
        return value
    text = value.replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+ ?%?", text):
        text = text.replace(",", ".")
    return re.sub(r"^([\d.]+) ?%$", r"\1e-2", text) if is_share else text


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

    @field_validator("*", mode="wrap")
    @classmethod
    def _numbers_as_typed(
        cls, value: Any, check: Callable[[Any], Any], info: ValidationInfo
    ) -> Any:
        try:
            return check(value)
        except ValidationError as error:
            if error.errors()[0]["type"] != "float_parsing":
                raise
        limits = cls.model_fields[str(info.field_name)].metadata
        return check(_respelt(value, any(getattr(limit, "le", 0) == 1 for limit in limits)))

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
