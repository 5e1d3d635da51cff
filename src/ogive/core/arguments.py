"""Checks of options that hold text or several values."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from ogive.core.errors import ModelError


def require_text(option: str, value: object, example: str, *, optional: bool = False) -> None:
    if not (isinstance(value, str) or (optional and value is None)):
        raise ModelError(f'{option}={reprlib.repr(value)} cannot be used. Give text, such as "{example}".')


def require_units(units: object) -> None:
    require_text("units", units, "kg", optional=True)


def require_values(option: str, given: Any) -> list[Any]:
    """One value or several, as a list of at least one. Text is one value."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    nested = any(isinstance(value, Iterable) and not isinstance(value, str) for value in values)
    if not values or nested or isinstance(given, Mapping):
        raise ModelError(f"{option}={reprlib.repr(given)} cannot be used. Give one value, or a plain list of them.")
    return values
