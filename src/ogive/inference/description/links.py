"""The strength of association in many pairs of columns, worked out for a batch of numeric columns at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Indices, Mask, extremes, spans, thinning
from ogive.core.errors import DataError
from ogive.data.columns import Column, Factor
from ogive.inference.description.profile import is_usable
from ogive.inference.description.ranking import Ranking, midranks
from ogive.inference.description.shape import standardised
from ogive.inference.hypothesis.counts import cross
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.hypothesis.straightness import NOTABLE_GAIN, Cubics, is_curved
from ogive.inference.hypothesis.table_results import pearson_terms
from ogive.inference.moments import is_constant

MOST_LEVELS = 100
MOST_FOR_CURVE = 2000
MOST_APART = 500
BATCH_CELLS = 2**20
STACK_CELLS = 2**15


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
    if (n := int(np.count_nonzero(rows))) < 3:
        return "under 3 values"
    if not isinstance(column, Factor):
        return "constant" * is_constant(*extremes(column if n == len(column) else column[rows]))
    levels = int(np.count_nonzero(column.counts()))
    return "constant" if levels == 1 else "too many levels" if levels > min(MOST_LEVELS, n - 1) else ""


class _Batch:
    """Numeric columns that have values in the same rows, and so share them with any other column."""

    def __init__(self, columns: Mapping[int, Floats], rows: Mask) -> None:
        self.positions = np.array(list(columns))
        self.rows = rows
        self.n = int(np.count_nonzero(rows))
        self._columns = list(columns.values())

    def values(self, rows: Mask) -> Floats:
        return _among(np.array(self._columns), rows)

    def places(self, rows: Mask) -> Indices:
        return _among(self._places, rows[self.rows])

    @cached_property
    def _places(self) -> Indices:
        return Ranking(self.values(self.rows)).places()

    @cached_property
    def own(self) -> _Scores:
        return _Scores([self], [self.rows])


class _Scores:
    """Batches of one size, each on as many of its rows, standardised. The axes are batch, column and row."""

    def __init__(self, batches: Sequence[_Batch], shared: Sequence[Mask]) -> None:
        sides = list(zip(batches, shared, strict=True))
        self.values = standardised(_stacked([batch.values(rows) for batch, rows in sides]))
        room = len(batches[0].positions) * len(shared[0])  # Keeps each batch's places clear of the others'.
        self.ranks = standardised(midranks(_stacked([b.places(rows) + k * room for k, (b, rows) in enumerate(sides)])))
        self.varies = np.asarray(self.ranks.any(axis=-1))
        self.positions = np.array([batch.positions for batch in batches])
        self.few = self.values
        if self.values.shape[-1] > MOST_FOR_CURVE:
            self.few = standardised(self.values[..., thinning(self.values.shape[-1], MOST_FOR_CURVE)])
        self.cubics = Cubics(self.few)


def _stacked(matrices: Sequence[Array]) -> Array:
    return matrices[0][None] if len(matrices) == 1 else np.array(matrices)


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
    numeric = [(a, b) for a, b in pairs if isinstance(a, _Batch) and isinstance(b, _Batch)]
    mixed = [pair for pair in pairs if _Category in map(type, pair)]
    found = [*itertools.starmap(_correlations, _scored(numeric)), *itertools.starmap(_with_category, mixed)]
    links = np.concatenate([np.empty(0, RECORD), *found], dtype=RECORD)
    a, b = links["a"], links["b"]
    turned = a > b if focus is None else b == focus
    a[turned], b[turned] = b[turned], a[turned]
    return links.take(np.lexsort((b, a, -np.abs(links["strength"]))))


def _with_category(first: _Batch | _Category, second: _Batch | _Category) -> Array:
    """The pairs on their shared rows, but for those with too few or with a column that is constant on them."""
    rows = first.rows & second.rows
    batches = [side for side in (first, second) if isinstance(side, _Batch)]
    categories = [side for side in (first, second) if isinstance(side, _Category)]
    factors = [category.factor[rows].used() for category in categories]
    if (n := int(np.count_nonzero(rows))) < 3 or not all(1 < len(factor.levels) < n for factor in factors):
        return np.empty(0, RECORD)
    if batches:
        return _ratios(categories[0].position, factors[0], batches[0].positions, standardised(batches[0].values(rows)))
    return np.array([] if first is second else [_cramer(categories, factors)], RECORD)


def _records(size: int, *fields: object) -> Array:
    records = np.empty(size, RECORD)
    for name, field in zip(Link._fields, fields, strict=True):
        records[name] = field
    return records


def _scored(pairs: Sequence[tuple[_Batch, _Batch]]) -> Iterator[tuple[_Scores, _Scores]]:
    """Both sides of the pairs on their shared rows. Small pairs of one shape are stacked, to be worked together."""
    alike: dict[tuple[int, int, int], list[tuple[_Batch, _Batch]]] = {}
    for a, b in pairs:
        if a is b and len(a.positions) > 1:
            yield a.own, a.own
        elif a is not b and (n := int(np.count_nonzero(a.rows & b.rows))) >= 3:
            alike.setdefault((n, len(a.positions), len(b.positions)), []).append((a, b))
    for (n, *widths), members in alike.items():
        for part in spans(len(members), max(STACK_CELLS // (max(widths) * len(members[0][0].rows)), 1)):
            shared = [a.rows & b.rows for a, b in members[part]]
            x, y = (
                side[0].own if len(side) == 1 and side[0].n == n else _Scores(side, shared)
                for side in zip(*members[part], strict=True)
            )
            yield x, y


def _correlations(x: _Scores, y: _Scores) -> Array:
    n, wanted = x.values.shape[-1], x.varies[:, :, None] & y.varies[:, None]
    stack, i, j = cells = np.nonzero(np.triu(wanted, 1) if x is y else wanted)
    both = np.array([(x.values @ y.values.mT)[cells], (x.ranks @ y.ranks.mT)[cells]]) / n
    r, rho = np.where(np.abs(both) > 1 - 1e-13, np.sign(both), both)  # On a line, but for rounding.
    curved = is_curved(*x.cubics.gain(y.few, NOTABLE_GAIN))
    curved = curved | (curved if x is y else is_curved(*y.cubics.gain(x.few, NOTABLE_GAIN))).mT
    p = np.minimum(2 * special.betainc(n / 2 - 1, n / 2 - 1, (1 - np.abs(r)) / 2), 1)
    return _records(len(r), x.positions[stack, i], y.positions[stack, j], n, "r", r, p, rho, curved[cells])


def _ratios(position: int, factor: Factor, positions: Indices, scores: Floats) -> Array:
    codes, varies = factor.codes.astype(np.intp), scores.any(axis=1)
    n, df = len(factor), len(factor.levels) - 1
    sums = np.array([np.bincount(codes, row) for row in scores])[varies]
    share = np.minimum((sums**2 / np.bincount(codes)).sum(axis=1) / n, 1.0)
    p = special.betainc((n - df - 1) / 2, df / 2, 1 - share)
    return _records(len(share), position, positions[varies], n, "eta", np.sqrt(share), p, math.nan, False)


def _cramer(categories: Sequence[_Category], factors: Sequence[Factor]) -> Link:
    a, b = (category.position for category in categories)
    cells, n = cross(*factors), len(factors[0])
    expected = np.outer(cells.sum(1) / n, cells.sum(0))
    statistic = float(pearson_terms(cells, expected).sum())
    curve = Squares((len(cells) - 1) * (cells.shape[1] - 1))
    size = min(math.sqrt(statistic / n / (min(cells.shape) - 1)), 1.0)
    return Link(a, b, n, "V", size, curve.above(statistic), math.nan, bool(np.mean(expected < 5) > 0.2))
