"""Checks of options that many calls share: text, units, a confidence level, and lists of values."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from ogive.core.errors import ModelError, require_number


def require_text(option: str, value: object, example: str, *, optional: bool = False) -> None:
    if not (isinstance(value, str) or (optional and value is None)):
        raise ModelError(f'{option}={reprlib.repr(value)} cannot be used. Give text, such as "{example}".')


def require_units(units: object) -> None:
    require_text("units", units, "kg", optional=True)


def require_level(level: object) -> float:
    """A confidence level. Nearer zero, an interval's width is lost to rounding."""
    return require_number("level", level, low=0.0001, high=1, strict=True)


def require_values(option: str, given: Any) -> list[Any]:
    """One value or several, as a list of at least one. Text is one value."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    nested = any(isinstance(value, Iterable) and not isinstance(value, str) for value in values)
    if not values or nested or isinstance(given, Mapping):
        raise ModelError(f"{option}={reprlib.repr(given)} cannot be used. Give one value, or a plain list of them.")
    return values


def type_of(given: object) -> str:
    """As in "a list" or "an Analysis"."""
    name = type(given).__name__
    return f"{'an' if name[0].lower() in 'aeiou' else 'a'} {name}"
