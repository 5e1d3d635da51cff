"""Columns that give the target away. They are found by what they are, never by a strong correlation."""

import math

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats
from ogive.core.wording import compact
from ogive.data.columns import Column, Factor
from ogive.data.response import Response

# A pattern counts once chance would give it, in any of the columns, less than once in this many tables.
ODDS_AGAINST = 1e6
FIRST_LOOK = 2000


def why_it_leaks(column: Column, y: Array, response: Response, columns: int) -> str:
    """The reason that a column determines the target, or nothing. `columns` counts all that are looked at."""
    if len(y) > 10 * FIRST_LOOK:
        few = slice(None, None, len(y) // FIRST_LOOK)
        if not _pattern(column[few], y[few], response)[0]:
            return ""
    reason, log_odds = _pattern(column, y, response)
    return reason if log_odds > math.log(ODDS_AGAINST * columns) else ""


def _pattern(column: Column, y: Array, response: Response) -> tuple[str, float]:
    """What holds in the rows that have the column, with the log of the odds against its being chance."""
    known = column.codes >= 0 if isinstance(column, Factor) else ~np.isnan(column)
    if response.is_binary and np.ptp(y) and (known == (y == y[known.argmax()])).all():
        return (
            f"is missing exactly when {response.label} is {response.quoted(int(y[known.argmin()]))}",
            _arrangements(y),
        )
    if known.mean() < 0.5:
        return "", 0.0
    if isinstance(column, Factor):
        return _determined(column.codes[known], y[known], response)
    return (_banded if response.classes else _monotone)(column[known], y[known], response)


def _arrangements(values: Array) -> float:
    """The log of the number of ways to put the values in order."""
    counts = np.unique_counts(values)[1]
    return float(special.gammaln(len(values) + 1) - special.gammaln(counts + 1).sum())


def _determined(codes: Array, y: Array, response: Response) -> tuple[str, float]:
    """Each level has a single value of the target. Only rows that repeat a level are evidence."""
    first = np.empty(codes.max() + 1, y.dtype)
    first[codes] = y
    if (first[codes] != y).any():
        return "", 0.0
    shares = np.unique_counts(y)[1] / len(y)
    repeats = len(y) - np.count_nonzero(np.bincount(codes))
    return f"has a single value of {response.label} for each of its levels", -repeats * math.log(shares @ shares)


def _monotone(x: Floats, y: Floats, response: Response) -> tuple[str, float]:
    for sign, way in ((1, "rises"), (-1, "falls")):
        ordered = (np.diff(y[np.lexsort((y, sign * x))]) >= 0).all()
        # Ties in x were put in the target's order, so they prove nothing unless the target ties too.
        if ordered and len(np.unique(x)) >= len(np.unique(y)) / 2:
            return f"always {way} as {response.label} rises", min(_arrangements(x), _arrangements(y))
    return "", 0.0


def _banded(x: Floats, y: Array, response: Response) -> tuple[str, float]:
    """Each class has a range of the column to itself."""
    present = np.unique(y)
    lows, highs = np.sort([(x[y == k].min(), x[y == k].max()) for k in present], axis=0).T
    if (highs[:-1] >= lows[1:]).any() or len(np.flatnonzero(np.diff(y[np.argsort(x)]))) >= len(present):
        return "", 0.0
    cut = f"a threshold between {compact(highs[0])} and {compact(lows[1])}" if len(present) == 2 else "thresholds"
    return f"gives {response.label} away, by {cut}", _arrangements(y) - math.lgamma(len(present) + 1)
