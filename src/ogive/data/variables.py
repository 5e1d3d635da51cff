"""One variable of a design, such as `log(x)` or `species`: what is learnt, and how it is replayed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Array, Codes, Floats, Mask, extremes
from ogive.core.errors import DataError
from ogive.core.wording import listing, shorten
from ogive.data.columns import Column, Factor, Label, is_missing, level_name, match_levels

OTHER = "(other)"
# Squares and their sums must stay within floating point.
LARGEST, SMALLEST = 1e140, 1e-140


@dataclass(frozen=True, slots=True, kw_only=True)
class Pooling:
    """Levels with under `fewest_rows` rows, or beyond the `most_levels` commonest, share one level."""

    fewest_rows: int = 1
    most_levels: int = 2**31 - 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Variable:
    """A number, a basis of `width` numbers, or a factor with `levels`, whose last level takes the `pooled`.

    `fill` stands in for a missing value: the median of each number, or the share of each level.
    """

    label: str
    width: int = 1
    levels: tuple[str, ...] | None = None
    pooled: tuple[str, ...] = ()
    fill: tuple[float, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    missing_rows: int = 0

    def codes_of(self, factor: Factor) -> tuple[Codes, Mask]:
        """Each row's position among the levels (-1 if missing or unseen), and which levels are unseen."""
        assert self.levels is not None
        named = self.levels[:-1] if self.pooled else self.levels
        positions = np.minimum(match_levels(factor.levels, (*named, *self.pooled)), len(self.levels) - 1)
        return factor.lookup(positions, -1, np.int32), positions < 0

    def unseen_error(self, levels: list[str]) -> DataError:
        assert self.levels is not None
        found, known = (listing([repr(shorten(name)) for name in names]) for names in (levels, self.levels))
        return DataError(
            f"Cannot predict: {self.label} holds {found}, but the model was fitted on {known}. "
            'Recode those rows, refit with them included, or use unseen="missing".'
        )

    def suffixes(self, every_level: bool) -> list[str]:
        if self.levels is not None:
            return list(self.levels[0 if every_level else 1 :])
        return [str(k + 1) for k in range(self.width)] if self.width > 1 else [""]

    def columns(self, value: Array, every_level: bool, gaps: Mask | None) -> list[Array]:
        """The variable's columns of the design matrix, filled where `gaps` says. Indicators stay one byte."""
        first = 0 if every_level or self.levels is None else 1
        if self.levels is not None:
            columns = [value == k for k in range(first, len(self.levels))]
        else:
            columns = [value] if value.ndim == 1 else list(value.T)
        if gaps is None:
            return columns
        fill = self.fill[first:] or [math.nan] * len(columns)
        return [np.where(gaps, stand_in, column) for column, stand_in in zip(columns, fill, strict=True)]


def learn_variable(label: str, column: Column, pooling: Pooling, fill: bool) -> tuple[Variable, Array]:
    """The variable that describes the training rows' `column`, and their values under it."""
    if isinstance(column, Factor):
        variable, codes = learn_factor(label, column.levels, column.counts(), len(column), pooling)
        return variable, column.lookup(codes, -1, np.int32)
    (low, high), known = extremes(column), column
    if math.isnan(low):
        known = column[~is_missing(column)]
        low, high = extremes(known) if len(known) else (0.0, 0.0)
    require_workable(label, low, high)
    width = 1 if column.ndim == 1 else column.shape[1]
    centre = _medians(known, width) if fill else ()
    missing = len(column) - len(known)
    return Variable(label=label, width=width, fill=centre, low=low, high=high, missing_rows=missing), column


def median_step(known: int) -> int:
    return known // 5000 or 1


def _medians(known: Floats, width: int) -> tuple[float, ...]:
    """Exact up to 10,000 rows, and of evenly spaced rows beyond: a stand-in needs no more digits."""
    if not len(known):
        return (0.0,) * width
    if known.ndim > 1:
        return tuple(_medians(part, 1)[0] for part in known.T)
    ordered = known[:: median_step(len(known))].copy()
    ordered.sort()
    return ((ordered.item((len(ordered) - 1) // 2) + ordered.item(len(ordered) // 2)) / 2,)


def require_workable(label: str, low: float, high: float) -> None:
    size = max(-low, high)
    if math.isinf(size):
        cause = " The log of zero is infinite: log1p() allows zeros." if "log" in label else ""
        raise DataError(f"{label} is infinite in some rows. Correct them, or make them missing.{cause}")
    if size > LARGEST or 0 < size < SMALLEST:
        raise DataError(f"{label} is of size {size:.0e}, too extreme to square. Change its units.")


def learn_factor(label: str, found: Sequence[Label], counts: Array, n: int, pooling: Pooling) -> tuple[Variable, Array]:
    """The variable whose `n` rows have so many of each level found, and each of those levels' positions in it."""
    named = counts >= pooling.fewest_rows
    if named.sum() >= pooling.most_levels:
        named[np.argsort(-counts, kind="stable")[pooling.most_levels - 1 :]] = False
    rare = (counts > 0) & ~named
    if rare.sum() < 2:
        named, rare = named | rare, rare & False
    levels, pooled = ([level_name(found[k]) for k in np.flatnonzero(part).tolist()] for part in (named, rare))
    shares = np.append(counts[named], counts[rare].sum()) if pooled else counts[named]
    variable = Variable(
        label=label,
        levels=(*levels, OTHER) if pooled else tuple(levels),
        pooled=tuple(pooled),
        fill=tuple((shares / max(shares.sum(), 1)).tolist()),
        missing_rows=n - int(counts.sum()),
    )
    return variable, np.where(named, np.cumsum(named) - 1, len(levels))
