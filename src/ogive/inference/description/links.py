"""The strength of association in many pairs of columns, worked out for a batch of numeric columns at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Indices, Mask, spans
from ogive.core.errors import DataError
from ogive.data.columns import Column, Factor
from ogive.inference.description.profile import is_usable
from ogive.inference.description.ranking import Ranking, midranks
from ogive.inference.description.shape import standardised, thinned
from ogive.inference.hypothesis.counts import cross
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.hypothesis.straightness import NOTABLE_GAIN, Cubics, is_curved
from ogive.inference.hypothesis.table_results import pearson_terms
from ogive.inference.moments import extremes, is_constant

MOST_LEVELS = 100
MOST_FOR_CURVE = 2000
MOST_APART = 500
BATCH_CELLS = 2**20


class Link(NamedTuple):
    """One pair, by its columns' positions. `rough` marks an r that misses a curve, or a V on small counts."""

    a: int
    b: int
    n: int
    measure: str
    strength: float
    p_value: float
    spearman: float
    rough: bool


RECORD = np.dtype(list(zip(Link._fields, (int, int, int, "U3", float, float, float, bool), strict=True)))


def present(column: Column) -> Mask:
    return column.codes >= 0 if isinstance(column, Factor) else is_usable(column)


def flaw(column: Column, rows: Mask) -> str:
    """Why a column with values in these rows can be related to no other, if it cannot."""
    if (n := np.count_nonzero(rows)) < 3:
        return "under 3 values"
    if not isinstance(column, Factor):
        return "constant" * is_constant(*extremes(column if n == len(column) else column[rows]))
    levels = np.count_nonzero(column.counts())
    return "constant" if levels == 1 else "too many levels" if levels > min(MOST_LEVELS, n - 1) else ""


class _Scores:
    """A batch on some of its rows, standardised in the ways that its pairs need. Each column is a row here."""

    def __init__(self, values: Floats, places: Indices) -> None:
        self.values, self.ranks = standardised(values), standardised(midranks(places))
        self.varies = self.ranks.any(axis=1)
        self.few = self.values
        if values.shape[1] > MOST_FOR_CURVE:
            self.few = standardised(thinned(self.values, MOST_FOR_CURVE))
        self.cubics = Cubics(self.few)


class _Batch:
    """Numeric columns that have values in the same rows, and so share them with any other column."""

    def __init__(self, columns: Mapping[int, Floats], rows: Mask) -> None:
        self.positions, self.rows, self._columns = np.array(list(columns)), rows, list(columns.values())
        self._n = np.count_nonzero(rows)

    def values(self, rows: Mask) -> Floats:
        return _among(np.array(self._columns), rows)

    @cached_property
    def _places(self) -> Indices:
        return Ranking(self.values(self.rows)).places()

    @cached_property
    def _own(self) -> _Scores:
        return _Scores(self.values(self.rows), self._places)

    def scores(self, rows: Mask, n: int) -> _Scores:
        """On the n `rows`, which are among its own."""
        return self._own if n == self._n else _Scores(self.values(rows), _among(self._places, rows[self.rows]))


class _Category(NamedTuple):
    position: int
    factor: Factor
    rows: Mask


def _among(cells: Array, rows: Mask) -> Array:
    return cells if np.count_nonzero(rows) == len(rows) else cells.compress(rows, axis=1)


def _gathered(columns: Mapping[int, tuple[Column, Mask]]) -> Iterator[_Batch | _Category]:
    alike: dict[bytes, dict[int, Floats]] = {}
    for position, (column, rows) in columns.items():
        if isinstance(column, Factor):
            yield _Category(position, column, rows)
        else:
            alike.setdefault(np.packbits(rows).tobytes(), {})[position] = column
    for members in (list(found.items()) for found in alike.values()):
        rows = columns[members[0][0]][1]
        for part in spans(len(members), max(BATCH_CELLS // len(rows), 1)):
            yield _Batch(dict(members[part]), rows)


def links_of(columns: Mapping[int, tuple[Column, Mask]], focus: int | None) -> Array:
    """A `RECORD` for each pair, or each with the `focus`, strongest first. Each column comes with its rows."""
    others = list(_gathered({position: column for position, column in columns.items() if position != focus}))
    if focus is None and len(others) > MOST_APART:
        raise DataError(
            f"Over {MOST_APART} columns are categories or have missing values of their own, too many to pair off. "
            "Name one column, or give fewer."
        )
    if focus is None:
        pairs = list(itertools.combinations_with_replacement(others, 2))
    else:
        pairs = list(itertools.product(_gathered({focus: columns[focus]}), others))
    links = np.concatenate([np.empty(0, RECORD), *itertools.starmap(_between, pairs)], dtype=RECORD)
    a, b = links["a"], links["b"]
    turned = a > b if focus is None else b == focus
    a[turned], b[turned] = b[turned], a[turned]
    return links.take(np.lexsort((b, a, -np.abs(links["strength"]))))


def _between(first: _Batch | _Category, second: _Batch | _Category) -> Array:
    """The pairs on their shared rows, but for those with too few or with a column that is constant on them."""
    rows = first.rows & second.rows
    batches = [side for side in (first, second) if isinstance(side, _Batch)]
    categories = [side for side in (first, second) if isinstance(side, _Category)]
    factors = [category.factor[rows].used() for category in categories]
    if (n := int(np.count_nonzero(rows))) < 3 or not all(1 < len(factor.levels) < n for factor in factors):
        return np.empty(0, RECORD)
    if not factors:
        return _correlations(batches[0], batches[1], rows, n)
    if batches:
        return _ratios(categories[0].position, factors[0], batches[0].positions, standardised(batches[0].values(rows)))
    return np.array([] if first is second else [_cramer(categories, factors)], RECORD)


def _records(size: int, *fields: object) -> Array:
    records = np.empty(size, RECORD)
    for name, field in zip(Link._fields, fields, strict=True):
        records[name] = field
    return records


def _correlations(first: _Batch, second: _Batch, rows: Mask, n: int) -> Array:
    if first is second and len(first.positions) == 1:
        return np.empty(0, RECORD)
    x, y = first.scores(rows, n), second.scores(rows, n)
    i, j = np.nonzero(x.varies[:, None] & y.varies & (first.positions[:, None] < second.positions if x is y else True))
    both = np.array([x.values @ y.values.T, x.ranks @ y.ranks.T])[:, i, j] / n
    r, rho = np.where(np.abs(both) > 1 - 1e-13, np.sign(both), both)  # On a line, but for rounding.
    curved = is_curved(*x.cubics.gain(y.few, NOTABLE_GAIN))
    curved = curved | (curved if x is y else is_curved(*y.cubics.gain(x.few, NOTABLE_GAIN))).T
    p = 2 * special.betainc(n / 2 - 1, n / 2 - 1, (1 - np.abs(r)) / 2)
    return _records(len(r), first.positions[i], second.positions[j], n, "r", r, np.minimum(p, 1), rho, curved[i, j])


def _ratios(position: int, factor: Factor, positions: Indices, scores: Floats) -> Array:
    codes, n, df, varies = factor.codes.astype(np.intp), len(factor), len(factor.levels) - 1, scores.any(axis=1)
    sums = np.array([np.bincount(codes, row) for row in scores])[varies]
    share = np.minimum((sums**2 / np.bincount(codes)).sum(axis=1) / n, 1.0)
    p = special.betainc((n - df - 1) / 2, df / 2, 1 - share)
    return _records(len(share), position, positions[varies], n, "eta", np.sqrt(share), p, math.nan, False)


def _cramer(categories: Sequence[_Category], factors: Sequence[Factor]) -> Link:
    cells, n, (a, b) = cross(*factors), len(factors[0]), (category.position for category in categories)
    expected = np.outer(cells.sum(1) / n, cells.sum(0))
    statistic, curve = float(pearson_terms(cells, expected).sum()), Squares((len(cells) - 1) * (cells.shape[1] - 1))
    size = min(math.sqrt(statistic / n / (min(cells.shape) - 1)), 1.0)
    return Link(a, b, n, "V", size, curve.above(statistic), math.nan, bool(np.mean(expected < 5) > 0.2))
