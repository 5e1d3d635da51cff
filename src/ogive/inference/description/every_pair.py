"""The strength of the association in every pair of a table's columns, on one scale."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Indices, Mask
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, require_choice
from ogive.core.result import Result
from ogive.core.wording import count, listing, p_value, shorten, with_interval
from ogive.core.working import Step, step
from ogive.data.columns import Column, Factor
from ogive.data.table import Table
from ogive.inference.description.profile import is_usable
from ogive.inference.description.shape import dense_ranks, midranks, standardised, thinned
from ogive.inference.hypothesis.adjust import adjust_p
from ogive.inference.hypothesis.checks import independence
from ogive.inference.hypothesis.correlation import correlate, t_of
from ogive.inference.hypothesis.counts import cross, tabulate
from ogive.inference.hypothesis.curves import Bell, Squares
from ogive.inference.hypothesis.one_way import compare_groups
from ogive.inference.hypothesis.result import HypothesisTest, Question
from ogive.inference.hypothesis.straightness import Cubic, correlation, is_curved
from ogive.inference.hypothesis.table_results import pearson_terms
from ogive.inference.hypothesis.tables import independence_test
from ogive.inference.remedies import DATA, written
from ogive.inference.samples import Columns, split

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PAIRS = 125_000
MOST_LEVELS = 100
MOST_FOR_CURVE = 2000
MOST_SHOWN = 12
MEASURES = {"r": "Pearson's r", "V": "Cramér's V", "eta": "the correlation ratio eta"}


class Link(NamedTuple):
    a: str
    b: str
    n: int
    measure: str
    strength: float
    p_value: float
    spearman: float = math.nan
    curved: bool = False
    sparse: bool = False


class _Scores:
    """A numeric column on some of its rows, standardised in the ways that its pairs need."""

    def __init__(self, column: Floats, places: Callable[[], Indices], rows: Mask) -> None:
        self._places, self._rows = places, rows
        self.values = standardised(column[rows])
        self.varies = bool(self.values.any())

    @cached_property
    def ranks(self) -> Floats:
        return standardised(midranks(self._places()[self._rows]))

    @cached_property
    def few(self) -> Floats:
        return self.values if len(self.values) <= MOST_FOR_CURVE else standardised(thinned(self.values, MOST_FOR_CURVE))

    @cached_property
    def cubic(self) -> Cubic:
        return Cubic(self.few)


class _Variable:
    """A column with what its pairs share: which rows it has, its order, and its scores on those rows."""

    def __init__(self, name: str, column: Column) -> None:
        self.name, self.column = name, column
        self.present: Mask = column.codes >= 0 if isinstance(column, Factor) else is_usable(column)
        self.n = int(np.count_nonzero(self.present))
        present = self.present  # Not through `self`: a cycle would keep every column's scores after the call.
        self._places = cache(lambda: dense_ranks(np.where(present, np.asarray(column), 0.0)))

    @cached_property
    def _own(self) -> _Scores:
        return _Scores(np.asarray(self.column), self._places, self.present)

    def scores(self, rows: Mask, n: int) -> _Scores:
        """On the n `rows`, which are among those present."""
        return self._own if n == self.n else _Scores(np.asarray(self.column), self._places, rows)

    def flaw(self) -> str:
        if self.n < 3:
            return "under 3 values"
        if not isinstance(self.column, Factor):
            return "" if self._own.varies else "constant"
        levels = np.count_nonzero(self.column.counts())
        return "constant" if levels == 1 else "too many levels" if levels > min(MOST_LEVELS, self.n - 1) else ""


def _link(a: _Variable, b: _Variable) -> Link | None:
    """One pair on its shared rows, or None if they are too few or one column is constant on them."""
    rows = a.present & b.present
    if (n := int(np.count_nonzero(rows))) < 3:
        return None
    factors = [v.column[rows].used() for v in (a, b) if isinstance(v.column, Factor)]
    scores = [v.scores(rows, n) for v in (a, b) if not isinstance(v.column, Factor)]
    if not all(1 < len(factor.levels) < n for factor in factors) or not all(z.varies for z in scores):
        return None
    if len(scores) == 2:
        x, y = scores
        r, rho = correlation(x.values, y.values), correlation(x.ranks, y.ranks)
        curved = is_curved(*x.cubic.gain(y.few)) or is_curved(*y.cubic.gain(x.few))
        return Link(a.name, b.name, n, "r", r, 2 * min(Bell(n - 2).tails(t_of(r, n))), rho, curved)
    if scores:
        codes, df = factors[0].codes, len(factors[0].levels) - 1
        share = min(float(np.sum(np.bincount(codes, scores[0].values) ** 2 / np.bincount(codes))) / n, 1.0)
        p = Squares(df, n - df - 1).above(share / df * (n - df - 1) / (1 - share)) if share < 1 else 0.0
        return Link(a.name, b.name, n, "eta", math.sqrt(share), p)
    cells = cross(*factors)
    expected = np.outer(cells.sum(1) / n, cells.sum(0))
    statistic, curve = (float(pearson_terms(cells, expected).sum()), Squares((len(cells) - 1) * (cells.shape[1] - 1)))
    size = min(math.sqrt(statistic / n / (min(cells.shape) - 1)), 1.0)
    return Link(a.name, b.name, n, "V", size, curve.above(statistic), sparse=bool(np.mean(expected < 5) > 0.2))


def every_pair(table: Table, focus: str | None) -> Associations:
    if focus is None and math.comb(len(table.names), 2) > MOST_PAIRS:
        raise DataError(f"{len(table.names):,} columns make over {MOST_PAIRS:,} pairs. Name one column, or give fewer.")
    variables = {name: _Variable(name, table.column(name)) for name in table.names}
    skipped = {name: flaw for name, variable in variables.items() if (flaw := variable.flaw())}
    usable = [variable for name, variable in variables.items() if name not in skipped]
    if focus in skipped:
        raise DataError(f"{focus!r} cannot be related to other columns ({skipped[focus]}). Name another.")
    pairs = (
        itertools.combinations(usable, 2)
        if focus is None
        else ((variables[focus], v) for v in usable if v.name != focus)
    )
    links = sorted(filter(None, itertools.starmap(_link, pairs)), key=lambda link: -abs(link.strength))
    if not links:
        raise DataError("No two columns both vary over three shared rows. Give more rows or columns.")
    return Associations(table, tuple(links), skipped)


@dataclass(frozen=True, eq=False, repr=False)
class Associations(Result):
    """The answer of `associate` for many pairs. `skipped` says why any column was left out."""

    _table: Table
    _links: tuple[Link, ...]
    skipped: Mapping[str, str]

    @property
    def method(self) -> str:
        return "Associations"

    @property
    def n(self) -> int:
        return self._table.n

    def table(self) -> pd.DataFrame:
        """A row for each pair, strongest first. `p_adjusted` allows for all of them, by Holm's method."""
        columns = dict(zip(Link._fields, zip(*self._links, strict=True), strict=True))
        levels, codes = zip(
            *(np.unique(np.array(columns.pop(side), object), return_inverse=True) for side in "ab"), strict=True
        )
        figures = {name: np.array(column) for name, column in columns.items() if name != "sparse"}
        index = pd.MultiIndex(levels, codes, names=["a", "b"], verify_integrity=False)
        return pd.DataFrame(figures | {"p_adjusted": self._adjusted}, index)

    def matrix(self, measure: str = "strength") -> pd.DataFrame:
        """A square of each pair's "strength" or, for the numeric columns, of "pearson" or "spearman"."""
        require_choice("measure", measure, ("strength", "pearson", "spearman"))
        links = [link for link in self._links if measure == "strength" or link.measure == "r"]
        linked = {name for link in links for name in link[:2]}
        places = {name: k for k, name in enumerate(name for name in self._table.names if name in linked)}
        cells = np.where(np.eye(len(places)), 1.0, np.nan)
        for link in links:
            i, j = places[link.a], places[link.b]
            cells[i, j] = cells[j, i] = link.spearman if measure == "spearman" else link.strength
        return pd.DataFrame(cells, list(places), list(places))

    @property
    def conclusion(self) -> str:
        top, size = self._links[0], "1, since the group settles the number"
        if self._strongest is not None:
            ends = self._strongest.interval
            size = with_interval(top.strength, *(map(math.sqrt, ends) if top.measure == "eta" else ends))
        measured = f"in the population, {MEASURES[top.measure]} is estimated to be {size}"
        first = f"The closest link is between {top.a} and {top.b}: {measured}."
        clear = int(np.count_nonzero(self._adjusted <= 0.05))
        if len(self._links) == 1:
            return first
        return (
            f"{first} Allowing for all {len(self._links):,} pairs, there is moderate or strong evidence of an "
            f"association in {f'{clear:,}' if clear else 'none'} of them. The strongest of many tends to be overstated."
        )

    def plot(self) -> Figure:
        from ogive.core.figures import interval_chart
        from ogive.inference.description.plots import heatmap

        if len({link.a for link in self._links}) > 1:
            return heatmap(self.matrix(), "Strength of association: r, V or eta")
        sizes = [link.strength for link in self._links[:30]]
        axis = f"association with {self._links[0].a}: r, V or eta"
        return interval_chart([link.b for link in self._links[:30]], sizes, [0.0] * len(sizes), sizes, axis=axis)

    @cached_property
    def _adjusted(self) -> Floats:
        return np.asarray(adjust_p(np.array([link.p_value for link in self._links]), "holm"))

    @cached_property
    def _strongest(self) -> HypothesisTest | None:
        """The test of the first pair, unless its groups are constant, which leaves nothing to test."""
        top = self._links[0]
        pair = sorted(
            (_Variable(name, self._table.column(name)) for name in top[:2]), key=lambda v: isinstance(v.column, Factor)
        )
        rows = pair[0].present & pair[1].present
        found = Columns(columns=tuple(v.column[rows] for v in pair), names=tuple(v.name for v in pair))
        if top.measure == "r":
            return correlate(found, Question(), "pearson")
        if top.measure == "V":
            return independence_test(tabulate(found), Question(), correct=False)
        return compare_groups(split(found), Question(), pooled=True) if top.strength < 1 - 1e-12 else None

    def _subject(self) -> str:
        return count(len(self._links), "pair") + " of columns"

    def _body(self) -> Sequence[Block]:
        rows = [
            [
                shorten(link.a, 20),
                shorten(link.b, 20),
                f"{link.n:,}",
                f"{link.measure} = {link.strength:z5.2f}",
                p_value(p),
                "curved" * link.curved,
            ]
            for link, p in zip(self._links[:MOST_SHOWN], self._adjusted, strict=False)
        ]
        meanings = {
            "r": "r is the correlation of two numbers",
            "V": "V is Cramér's, for two categories",
            "eta": "eta is the correlation ratio, for one of each",
        }
        used = {link.measure for link in self._links[:MOST_SHOWN]}
        note = f"Each runs from 0 to 1 in size: {'; '.join(text for key, text in meanings.items() if key in used)}."
        note += f" {len(self._links) - len(rows):,} more in .table()." * (len(self._links) > len(rows))
        return [Grid(["", "", "n", "strength", "adjusted p", ""], rows, "llrrrl", note)]

    def _remarks(self) -> list[str]:
        gappy = any(link.n < self.n for link in self._links)
        left_out = listing(f"{name} ({flaw})" for name, flaw in self.skipped.items())
        return ["Each pair uses the rows where both have a finite value."] * gappy + [f"Left out: {left_out}."] * bool(
            left_out
        )

    def _run_checks(self) -> Sequence[Check]:
        found = []
        for name, kind, flagged, trouble in (
            ("Linearity", "r", [link for link in self._links if link.curved], "r misses a curve in"),
            ("Enough counts", "V", [link for link in self._links if link.sparse], "Small counts make p rough for"),
        ):
            if flagged:
                pairs = listing((f"{link.a} with {link.b}" for link in flagged), most=4)
                found.append(Check(name, "caution", f"{trouble} {pairs}.", written("associate", DATA, *flagged[0][:2])))
            elif any(link.measure == kind for link in self._links):
                found.append(Check(name, "ok", "No pair is flagged."))
        return [*found, independence()]

    def _steps(self) -> Sequence[Step]:
        top = self._links[0]
        worked = [step("Each group is constant, so eta is 1.")] if self._strongest is None else self._strongest._steps()
        return [step(f"The strongest pair, {top.a} and {top.b}; the others go the same way."), *worked]

    def _figures(self) -> dict[str, Any]:
        return {"skipped": self.skipped}
