"""The errors and the warning that ogive raises, and the checks of options that raise them."""

import contextlib
import difflib
import math
import numbers
import reprlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from ogive.core.wording import printable


class OgiveError(Exception):
    """Anything that ogive refuses. The message names the cause and the way out."""

    def __init__(self, message: str = "") -> None:
        super().__init__(printable(message))


class DataError(OgiveError):
    """The file or the table cannot serve as it is."""


class FormulaError(OgiveError):
    """The formula cannot be read, or names something that does not exist."""


class ModelError(OgiveError):
    """The model cannot be fitted, used or loaded as asked."""


class OgiveWarning(UserWarning):
    """The answer stands, but something about it deserves a look."""


_quiet = ContextVar("quiet", default=False)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Silence this thread's warnings. `warnings.catch_warnings` would silence every thread's, perhaps for good."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str) -> None:
    if _quiet.get():
        return
    warnings.warn("\n".join(map(printable, message.split("\n"))), OgiveWarning, stacklevel=3)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to `name`, or else the first few of them."""
    names = list(known)
    by_folded = {candidate.casefold(): candidate for candidate in reversed(names)}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    shown = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
    return f"The choices are {shown}."


def require_choice(option: str, value: object, choices: Sequence[object]) -> None:
    if not (isinstance(value, str | bool | None) and value in choices):
        raise ModelError(f"{option}={reprlib.repr(value)} is not known. Use one of {', '.join(map(repr, choices))}.")


def require_count(option: str, value: Any, *, least: int = 1, most: int = 2**63 - 1) -> int:
    whole = isinstance(value, numbers.Integral) or (isinstance(value, numbers.Real) and float(value).is_integer())
    if not whole or isinstance(value, bool) or not least <= value <= most:
        span = f"of at least {least}" if most == 2**63 - 1 else f"from {least} to {most:,}"
        raise ModelError(f"{option}={reprlib.repr(value)} cannot be used. Give a whole number {span}.")
    return int(value)


def require_number(option: str, value: Any, *, low: float = 0.0, high: float = math.inf, strict: bool = False) -> float:
    """`value` as a finite float from `low` to `high`; with `strict`, the ends are not allowed."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
    if not real or not (low < value < high if strict else low <= value <= high):
        if math.isinf(high):
            span = "" if math.isinf(low) else f" above {low:g}" if strict else f" of at least {low:g}"
        else:
            span = f" between {low:g} and {high:g}"
        raise ModelError(f"{option}={reprlib.repr(value)} cannot be used. Give a number{span}.")
    return float(value)
