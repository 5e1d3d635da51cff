"""McNemar's exact test of two proportions measured on the same individuals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.core.arrays import Array
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, suggest
from ogive.core.wording import count, listing, shorten
from ogive.core.working import Step, step, symbol, value
from ogive.data.columns import Label, level_name, match_levels
from ogive.data.table import Data
from ogive.inference.hypothesis import exact
from ogive.inference.hypothesis.checks import independence, pairing
from ogive.inference.hypothesis.curves import Bell
from ogive.inference.hypothesis.result import Claims, HypothesisTest, Question, gap_claims
from ogive.inference.samples import Columns, read_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def mcnemar_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    event: Label | None = None,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
) -> McNemarTest:
    """Whether an outcome is as common in one column as in another, where each row is a matched pair.

    Give two samples of the same two values, or "before ~ after" and the data. The outcome is the second
    value, or `event`. The estimate is the first share minus the second, with Agresti and Min's interval.
    The p-value is exact: it is the binomial test of the pairs that disagree.
    """
    question = Question(alternative, level, alpha)
    found = read_columns(x, y, data=data)
    outcome, cells = _pairs(found, event)
    n, first, second = int(cells.sum()), int(cells[1, 0]), int(cells[0, 1])
    # Half a pair is added to each cell.
    centre = (first - second) / (n + 2)
    error = math.sqrt(first + second + 1 - (n + 2) * centre**2) / (n + 2)
    lower, upper = Bell().interval(centre, error, question)
    return McNemarTest(
        question=question,
        estimate=(first - second) / n,
        std_error=error,
        statistic=first,
        p_value=exact.binomial_p(first, first + second, 0.5, question) if first + second else 1.0,
        interval=question.bounds(max(lower, -1.0), min(upper, 1.0), (-1.0, 1.0)),
        source=found,
        outcome=outcome,
        cells=tuple(map(tuple, cells.tolist())),
    )


def _pairs(found: Columns, event: Label | None) -> tuple[str, Array]:
    """The outcome, and the counts of pairs by whether the first and the second have it."""
    if len(found.columns) != 2:
        raise DataError("McNemar's test needs two columns, with a row for each pair. Give the second.")
    factors = [found.factor(0), found.factor(1)]
    fuller, other = sorted(factors, key=lambda factor: -len(factor.levels))
    levels = list(fuller.levels)
    places = match_levels(other.levels, list(map(level_name, levels)))
    if unmatched := [level for level, place in zip(other.levels, places, strict=True) if place < 0]:
        levels = sorted(levels + unmatched, key=lambda level: (isinstance(level, str), level))
    names = list(map(level_name, levels))
    if event is None and len(names) != 2:
        raise DataError(
            f"{listing(found.names)} hold {count(len(names), 'value')} ({listing(map(shorten, names))}), not the "
            "same two. Name the outcome to count with event=."
        )
    (place,) = [1] if event is None else match_levels([event], names)
    if place < 0:
        raise DataError(f"Neither column is ever {event!r}, the event= given. {suggest(str(event), names)}")
    first, second = (factor.lookup(match_levels(factor.levels, names) == place, 0, int) for factor in factors)
    return names[place], np.bincount(2 * first + second, minlength=4).reshape(2, 2)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class McNemarTest(HypothesisTest):
    """The answer of `mcnemar_test`. `cells[1][0]` counts the pairs with the outcome in the first column alone."""

    method = "McNemar's exact test"

    source: Columns
    outcome: str
    cells: tuple[tuple[int, ...], ...]

    @property
    def n(self) -> int:
        return sum(map(sum, self.cells))

    @property
    def dropped(self) -> int:
        return self.source.dropped

    def plot(self) -> Figure:
        from ogive.core import figures

        figure, (axes,) = figures.panels(height=2.4)
        (neither, second), (first, both) = self.cells
        names = ["both", *(f"only {figures.label(name, 24)}" for name in self.source.names), "neither"]
        tints = [figures.GREY, figures.BLUE, figures.ORANGE, figures.GREY]
        axes.barh(range(4), [both, first, second, neither], color=tints)
        axes.set_yticks(range(4), names)
        axes.invert_yaxis()
        axes.locator_params("x", integer=True)
        figures.name_axes(axes, "pairs", title=f"Where the pairs have {self.outcome}")
        return figure

    @property
    def _disagreeing(self) -> int:
        return self.cells[1][0] + self.cells[0][1]

    def _subject(self) -> str:
        return listing(self.source.names)

    def _finding(self) -> str:
        gap = self.question.gap_in_points(self.estimate, self.interval, *self.source.names)
        return f"The share of {self.outcome} in the population is estimated to be {gap}."

    def _claims(self) -> Claims:
        return gap_claims(self.question, "share", *self.source.names)

    def _statistic_line(self) -> str:
        disagree = count(self._disagreeing, "pair disagrees", "pairs disagree")
        return f"{disagree}, {self.cells[1][0]:,} with {self.outcome} only in {self.source.names[0]}"

    def _exhibits(self) -> Sequence[Block]:
        first, second = (
            [f"{shorten(name, 20)} {word}{shorten(self.outcome, 12)}" for word in ("not ", "")]
            for name in self.source.names
        )
        rows = [[name, *(f"{pairs:,}" for pairs in row)] for name, row in zip(first, self.cells, strict=True)]
        return [Grid(["", *second], rows)]

    def _run_checks(self) -> Sequence[Check]:
        detail = f"{count(self._disagreeing, 'pair disagrees', 'pairs disagree')}, and only those carry evidence."
        enough = Check("Enough changes", "ok" if self._disagreeing >= 10 else "caution", detail)
        return [enough, pairing(""), independence(unit="pair")]

    def _steps(self) -> Sequence[Step]:
        first, second = self.cells[1][0], self.cells[0][1]
        gap = (symbol("b") - symbol("c")) / symbol("n")
        note = f"b and c count the pairs with {self.outcome} only in the first column, and only in the second"
        law = f"Under H0, b is Binomial({first + second}, 0.5), whose tails give the p-value"
        return [step(note, gap, (value(first) - second) / self.n, self.estimate), step(law, symbol("p"), self.p_value)]

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | {"event": self.outcome, "observed": self.cells}
