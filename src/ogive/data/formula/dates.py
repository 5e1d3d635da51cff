"""The functions of a formula that take a date apart. Dates are days since 1970."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats
from ogive.core.errors import DataError
from ogive.core.wording import shorten
from ogive.data.columns import Factor, encode

# Farther from 1970 than this, a number of days is no date.
MOST_DAYS = 1e8
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_YEAR_FIRST = re.compile(rf"{_YEAR}(?P<part>-\d\d|[ -]?[A-Za-z]\w+)")
_YEAR_LAST = re.compile(rf"(?P<part>[A-Za-z]\w+[ -]){_YEAR}")
_NAMES = pd.date_range("2000-01", periods=12, freq="MS").month_name().str.lower()
_STARTS = {
    **{f"{month:02}": month for month in range(1, 13)},
    **{spelling: month for month, name in enumerate(_NAMES, 1) for spelling in (name, name[:3])},
    **{f"q{quarter}": 3 * quarter - 2 for quarter in range(1, 5)},
}


def first_month(text: str) -> str | None:
    """The month, as 2024-03, that begins a period written as 2024-03, 2024 Mar, March 2024, 2024 Q1 or Q1 2024."""
    if not (found := _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)):
        return None
    month = _STARTS.get(found["part"].strip(" -").lower())
    return None if month is None else f"{found['year']}-{month:02}"


def from_text(text: Factor | str) -> Floats | float:
    """ISO dates as days. A month or a quarter counts as its first day."""
    written = pd.Series([str(level) for level in text.levels] if isinstance(text, Factor) else [text], dtype="str")
    moments = pd.to_datetime(
        written.map(lambda own: first_month(own) or own), format="ISO8601", errors="coerce", utc=True
    )
    if moments.isna().any():
        raise DataError(f"{shorten(written[moments.isna()].iloc[0])!r} is not a date such as 2024-03-01")
    days = np.asarray(encode(moments, "date"))
    return text.lookup(days, np.nan, float) if isinstance(text, Factor) else float(days[0])


def _part(of_moments: Callable[[Array], Array]) -> Callable[[Floats], Floats]:
    def part(days: Floats) -> Floats:
        known = np.abs(days) < MOST_DAYS
        # Days in floating point can fall a hair short of the hour that they mean.
        moments = np.round(np.where(known, days, 0) * 86_400_000).astype(np.int64).astype("datetime64[ms]")
        return np.where(known, of_moments(moments), np.nan)[()]

    return part


def _since_1970(moments: Array, unit: str) -> Array:
    return moments.astype(f"datetime64[{unit}]").astype(np.int64)


PARTS = {
    "year": _part(lambda moments: _since_1970(moments, "Y") + 1970),
    "month": _part(lambda moments: _since_1970(moments, "M") % 12 + 1),
    "day": _part(lambda moments: _since_1970(moments, "D") - _since_1970(moments.astype("datetime64[M]"), "D") + 1),
    "weekday": _part(lambda moments: (_since_1970(moments, "D") + 3) % 7 + 1),
    "hour": _part(lambda moments: _since_1970(moments, "h") % 24),
}
