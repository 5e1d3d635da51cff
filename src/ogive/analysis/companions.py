"""Columns that must be moved together, since moving one alone would make rows that never occur."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.seeds import stream
from ogive.data.columns import Column, Factor

# Numbers are companions if their ranks agree this well, and categories if one fixes the other in so many rows.
AGREEING, NESTED = 0.9, 0.99
ROWS_COMPARED = 4000

# A leading column and then its companions, each with 1 if it rises with the first and -1 if it falls.
Bundle = dict[str, float]


def bundles(columns: Mapping[str, Column], leading: Sequence[str], most: int) -> list[Bundle]:
    """The first few leading columns, each with those that go with it, or with one that does."""
    n = max(map(len, columns.values()), default=0)
    some = np.sort(stream(0, "companions").choice(n, min(n, ROWS_COMPARED), replace=False))
    numbers = {name: own[some] for name, own in columns.items() if not isinstance(own, Factor)}
    factors = {name: own[some] for name, own in columns.items() if isinstance(own, Factor)}
    agreement = pd.DataFrame(numbers).rank().corr(min_periods=max(len(some) // 2, 10))

    def partners(name: str) -> Bundle:
        if name in numbers:
            return {other: np.sign(r) for other, r in zip(numbers, agreement[name], strict=True) if abs(r) >= AGREEING}
        own = factors[name]
        # A finer category is brought along only if the model relies on it.
        return {k: 1.0 for k, other in factors.items() if _fixes(own, other) or (k in leading and _fixes(other, own))}

    found: list[Bundle] = []
    for name in leading:
        if len(found) < most and not any(name in bundle for bundle in found):
            bundle, reached = {name: 1.0}, [name]
            for member in reached:
                new = {other: bundle[member] * sign for other, sign in partners(member).items() if other not in bundle}
                bundle |= new
                reached += new
            found.append(bundle)
    return found


def _fixes(fine: Factor, coarse: Factor) -> bool:
    """Whether rows that share a level of one share a level of the other, as towns do a county, and not by default."""
    known = np.flatnonzero((fine.codes >= 0) & (coarse.codes >= 0))
    order = known[np.argsort(fine.codes[known], kind="stable")]
    is_repeat, is_same = np.diff(fine.codes[order]) == 0, np.diff(coarse.codes[order]) == 0
    if is_repeat.sum() < len(fine) / 2 or np.bincount(coarse.codes[known]).max() > 0.9 * len(known):
        return False
    return bool(is_same[is_repeat].mean() >= NESTED)


def carried(own: Floats, other: Floats, values: Floats, sign: float) -> Floats:
    """(values, rows) of the other column, as the first is set to each value.

    It moves as far as it usually does, and keeps whatever sets each row apart from the usual.
    """
    both = ~np.isnan(own + other)
    if min(len(np.unique(own[both])), len(np.unique(other[both]))) < 2:
        return np.tile(other, (len(values), 1))
    known, matched = np.sort(own[both]), np.sort(other[both])[:: int(sign)]
    steps, which = np.unique_inverse(known)
    usual = np.bincount(which, matched) / np.bincount(which)
    now = np.interp(own, steps, usual)
    # Equal ranks overstate how far a companion goes, unless the two agree perfectly.
    slope = np.cov(now[both], other[both])[0, 1] / np.var(now[both], ddof=1)
    shifts = slope * np.nan_to_num(np.interp(values, steps, usual)[:, None] - now)
    return np.asarray(np.clip(other + shifts, np.nanmin(other), np.nanmax(other)))
