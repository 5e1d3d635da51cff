"""The functions of a formula that take a date apart. Dates are days since 1970."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats
from ogive.core.errors import DataError
from ogive.core.wording import shorten
from ogive.data.columns import Factor, encode

# Farther from 1970 than this, a number of days is no date.
MOST_DAYS = 1e8


def from_text(text: Factor | str) -> Floats | float:
    """ISO dates, or months such as 2024-03, as days."""
    written = pd.Series([str(level) for level in text.levels] if isinstance(text, Factor) else [text], dtype="str")
    moments = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)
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
