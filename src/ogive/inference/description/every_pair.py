"""The strength of the association in every pair of a table's columns, on one scale."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.calls import DATA, written
from ogive.core.errors import DataError, require_choice
from ogive.core.result import Result
from ogive.core.wording import and_more, count, listing, p_value, shorten, with_interval
from ogive.core.working import Step, step
from ogive.data.columns import Factor
from ogive.data.table import Table
from ogive.inference.description.links import Link, flaw, links_of, present
from ogive.inference.hypothesis.adjust import adjust_p
from ogive.inference.hypothesis.checks import independence
from ogive.inference.hypothesis.correlation import correlate
from ogive.inference.hypothesis.counts import tabulate
from ogive.inference.hypothesis.one_way import compare_groups
from ogive.inference.hypothesis.result import HypothesisTest, Question
from ogive.inference.hypothesis.tables import independence_test
from ogive.inference.samples import Columns, split

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PAIRS = 2_000_000
MOST_SHOWN = 12
MEASURES = {"r": "Pearson's r", "V": "Cramér's V", "eta": "the correlation ratio eta"}


def every_pair(table: Table, focus: str | None) -> Associations:
    if focus is None and math.comb(len(table.names), 2) > MOST_PAIRS:
        raise DataError(f"{len(table.names):,} columns make over {MOST_PAIRS:,} pairs. Name one column, or give fewer.")
    names = list(table.names)
    table.encode_together(names)
    columns = {k: (column, present(column)) for k, column in enumerate(map(table.column, names))}
    skipped = {names[k]: why for k, column in columns.items() if (why := flaw(*column))}
    if focus in skipped:
        raise DataError(f"{focus!r} cannot be related to other columns ({skipped[focus]}). Name another.")
    usable = {k: column for k, column in columns.items() if names[k] not in skipped}
    with pool.using(None):
        links = links_of(usable, None if focus is None else names.index(focus))
    if not len(links):
        raise DataError("No two columns both vary over three shared rows. Give more rows or columns.")
    return Associations(table, tuple(names), links, skipped)


@dataclass(frozen=True, eq=False, repr=False)
class Associations(Result):
    """The answer of `associate` for many pairs. `skipped` says why any column was left out."""

    method = "Associations"

    _table: Table
    _names: tuple[str, ...]
    _links: Array  # Records with the fields of `Link`, strongest first.
    skipped: Mapping[str, str]

    @property
    def n(self) -> int:
        return self._table.n

    def table(self) -> pd.DataFrame:
        """A row for each pair, strongest first. `p_adjusted` allows for all of them, by Holm's method."""
        links: Any = self._links
        names: Any = pd.Index(self._names, dtype=object)
        figures = {name: links[name].copy() for name in ("n", "measure", "strength", "p_value", "spearman")}
        figures |= {"curved": links["rough"] & (links["measure"] == "r"), "p_adjusted": self._adjusted.copy()}
        index = pd.MultiIndex([names, names], [links["a"], links["b"]], names=["a", "b"], verify_integrity=False)
        return pd.DataFrame(figures, index, copy=False)

    def matrix(self, measure: str = "strength") -> pd.DataFrame:
        """A square of each pair's "strength" or, for the numeric columns, of "pearson" or "spearman"."""
        require_choice("measure", measure, ("strength", "pearson", "spearman"))
        links = self._links if measure == "strength" else self._links[self._links["measure"] == "r"]
        linked, (i, j) = np.unique_inverse(np.array([links["a"], links["b"]]))
        cells = np.where(np.eye(len(linked)), 1.0, np.nan)
        names = [self._names[k] for k in linked]
        cells[i, j] = cells[j, i] = links["spearman" if measure == "spearman" else "strength"]
        return pd.DataFrame(cells, names, names)

    def _first(self, most: int) -> list[Link]:
        return [Link(*fields) for fields in self._links[:most].tolist()]

    def _named(self, link: Link) -> tuple[str, str]:
        return self._names[link.a], self._names[link.b]

    @property
    def conclusion(self) -> str:
        top, size = self._first(1)[0], "1, since the group settles the number"
        if self._strongest is not None:
            ends = self._strongest.interval
            size = with_interval(top.strength, *(map(math.sqrt, ends) if top.measure == "eta" else ends))
        measured = f"in the population, {MEASURES[top.measure]} is estimated to be {size}"
        first = f"The closest link is between {listing(self._named(top))}: {measured}."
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

        if np.ptp(self._links["a"]):
            return heatmap(self.matrix(), "Strength of association: r, V or eta")
        links = self._first(30)
        sizes = [link.strength for link in links]
        axis = f"association with {self._names[links[0].a]}: r, V or eta"
        names = [self._names[link.b] for link in links]
        return interval_chart(names, sizes, [0.0] * len(sizes), sizes, axis=axis, title="Strength of association")

    @cached_property
    def _adjusted(self) -> Floats:
        return adjust_p(self._links["p_value"], "holm")

    @cached_property
    def _strongest(self) -> HypothesisTest | None:
        """The test of the first pair, unless its groups are constant, which leaves nothing to test."""
        (top,) = self._first(1)
        names = sorted(self._named(top), key=lambda name: isinstance(self._table.column(name), Factor))
        first, second = map(self._table.column, names)
        rows = present(first) & present(second)
        found = Columns(columns=(first[rows], second[rows]), names=tuple(names))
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
                *(shorten(name, 20) for name in self._named(link)),
                f"{link.n:,}",
                f"{link.measure} = {link.strength:z5.2f}",
                p_value(p),
                "curved" * (link.rough and link.measure == "r"),
            ]
            for link, p in zip(self._first(MOST_SHOWN), self._adjusted, strict=False)
        ]
        meanings = {
            "r": "r is the correlation of two numbers",
            "V": "V is Cramér's, for two categories",
            "eta": "eta is the correlation ratio, for one of each",
        }
        used = {link.measure for link in self._first(MOST_SHOWN)}
        note = f"Each runs from 0 to 1 in size: {'; '.join(text for key, text in meanings.items() if key in used)}."
        note = f"{note} {and_more(len(self._links), len(rows), '.table()')}".rstrip()
        return [Grid(["", "", "n", "strength", "adjusted p", ""], rows, "llrrrl", note)]

    def _remarks(self) -> list[str]:
        said = ["Each pair uses the rows where both have a finite value."] if self._links["n"].min() < self.n else []
        left_out = listing(f"{name} ({why})" for name, why in self.skipped.items())
        return [*said, f"Left out: {left_out}."] if left_out else said

    def _run_checks(self) -> Sequence[Check]:
        found = []
        for name, measure, trouble in (
            ("Linearity", "r", "r misses a curve in"),
            ("Enough counts", "V", "Small counts make p rough for"),
        ):
            links = self._links[self._links["measure"] == measure]
            if flagged := [self._named(Link(*fields)) for fields in links[links["rough"]].tolist()]:
                pairs = listing(map(" with ".join, flagged), most=4)
                found.append(Check(name, "caution", f"{trouble} {pairs}.", written("associate", DATA, *flagged[0])))
            elif len(links):
                found.append(Check(name, "ok", "No pair is flagged."))
        return [*found, independence()]

    def _steps(self) -> Sequence[Step]:
        pair = listing(self._named(*self._first(1)))
        worked = [step("Each group is constant, so eta is 1.")] if self._strongest is None else self._strongest._steps()
        return [step(f"The strongest pair, {pair}; the others go the same way."), *worked]

    def _figures(self) -> dict[str, Any]:
        return {"skipped": self.skipped}
