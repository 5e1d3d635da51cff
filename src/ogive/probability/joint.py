"""The joint distribution of discrete variables, as a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats, Mask
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, warn
from ogive.core.wording import dropped_remark, listing, number, percent, shorten
from ogive.core.working import Math, Step, call, step, words
from ogive.data.table import Data
from ogive.probability.cells import Event, gather
from ogive.probability.display import exact, mean_of, series
from ogive.probability.expressions import evaluate, free_names, read
from ogive.probability.statement import Statement, Worked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 16, 7, 10_000_000


class JointTable(Statement):
    """The joint distribution of a table's columns, each taken as a discrete variable.

    Each row counts once, unless `weights` (a column's name, or numbers) gives its count or probability. A
    `pandas.crosstab` also serves. An event maps each variable to a value, a list of values or a test.
    Numbers come back as floats that have `.working()`.
    """

    method = "Joint distribution"

    def __init__(self, data: Data, weights: Any = None) -> None:
        self._cells = gather(data, weights)
        self._p = self._cells.weights / self._cells.weights.sum()
        self.names = list(self._cells.columns)

    def probability(self, event: Event | None = None, /, *, given: Event | None = None, **values: Any) -> Worked:
        """P(event), or P(event | given): `.probability(y=1, given={"x": 0})`, or `.probability({"y": 1})`."""
        event = self._event(event, values)
        inside, condition = self._cells.where(event), self._condition(given)
        both, prior, evidence = (self._mass(cells) for cells in (inside & condition, inside, condition))

        def steps() -> list[Step]:
            joint = _p({**(given or {}), **event})
            lines = [self._added(joint, inside & condition)]
            if given:
                answer, name = exact(both / evidence), _p(event, given)
                lines.append(self._added(_p(given), condition))
                lines.append(step("Divide", name, joint / _p(given), exact(both) / exact(evidence), answer))
            if given and prior:
                rule = _p(given, event) * _p(event) / _p(given)
                numbers = exact(both / prior) * exact(prior) / exact(evidence)
                lines.append(step("Or, by Bayes' rule", name, rule, numbers, answer))
            return lines

        return Worked.by(both / evidence, steps)

    def odds(self, event: Event | None = None, /, *, given: Event | None = None, **values: Any) -> Worked:
        """The probability of an event over that of its not happening. Infinite if it is certain."""
        event = self._event(event, values)
        inside, condition = self._cells.where(event), self._condition(given)
        yes, no = (self._mass(cells & condition) / self._mass(condition) for cells in (inside, ~inside))
        odds = yes / no if no else math.inf
        name = _p(event, given)
        return Worked.by(odds, lambda: [step("Odds", name / (exact(1) - name), exact(yes) / exact(no), exact(odds))])

    def marginal(self, *names: str | Sequence[str]) -> pd.Series[float]:
        """The probabilities of some variables' values, summed over all the others."""
        return self._spread(self._listed(*names), self._condition(None))

    def conditional(self, name: str | Sequence[str], given: Event | str | Sequence[str]) -> Any:
        """The probabilities of `name`: a Series given an event, or a frame given variables."""
        if isinstance(given, Mapping):
            return self._spread(self._listed(name), self._condition(given))
        grid = self._grid(self._listed(given), self._listed(name))
        return grid.div(grid.sum(axis=1), axis=0)

    def expectation(self, of: str | Callable[..., float], given: Event | None = None) -> Worked:
        """The mean of a variable, an expression such as "x * y^2", or a function of all the variables."""
        values, p = self._values(of, given)
        name = mean_of(_stated(of if isinstance(of, str) else "f", given))
        return _weighted("Each value times its probability", name, values, p, lambda k: exact(values[k]))

    def covariance(self, a: str | None = None, b: str | None = None, given: Event | None = None) -> Worked:
        """The mean product of two variables' distances from their means, by the table's probabilities."""
        a, b = self._pair(a, b)
        x, p = self._values(a, given)
        y, _ = self._values(b, given)
        x_mean, y_mean = math.fsum(x * p), math.fsum(y * p)
        return _weighted(
            "Each product of distances from the means, times its probability",
            call("Cov", words(a), _stated(b, given)),
            (x - x_mean) * (y - y_mean),
            p,
            lambda k: (exact(x[k]) - exact(x_mean)) * (exact(y[k]) - exact(y_mean)),
        )

    def variance(self, of: str, given: Event | None = None) -> Worked:
        """The variance of a variable or an expression."""
        return self.covariance(of, of, given)

    def correlation(self, a: str | None = None, b: str | None = None, given: Event | None = None) -> float:
        """The covariance over both standard deviations."""
        a, b = self._pair(a, b)
        if constant := [name for name in (a, b) if not np.ptp(self._values(name, given)[0])]:
            raise DataError(f"{constant[0]!r} has only one value, so it has no correlation. Choose another.")
        spread = math.sqrt(self.variance(a, given)) * math.sqrt(self.variance(b, given))
        return min(max(self.covariance(a, b, given) / spread, -1.0), 1.0)

    def independent(
        self, a: str | None = None, b: str | None = None, given: Event | str | Sequence[str] | None = None
    ) -> bool:
        """Whether each joint probability is the product of its margins, within an event or each value given.

        This describes the table exactly. Whether a sample shows dependence is a matter for `og.chi2_test`.
        """
        return bool(np.all(np.abs(self._lift(*self._pair(a, b), given) - 1) < 1e-9))

    def classify(self, name: str, given: Event | str | Sequence[str] | None = None) -> Any:
        """The most probable value of `name`, given an event: the Bayes classifier.

        Given variables (by default, all the others), it is the whole rule: a frame of `prediction`, its
        `probability`, and each row's share of the `error`, which adds up to the Bayes error.
        """
        others = [other for other in self.names if other != name]
        if isinstance(given, Mapping) or not others:
            chances = self.conditional(name, given or {})
            best = chances.index[chances >= chances.max() * (1 - 1e-12)].tolist()
            if len(best) > 1:
                warn(f"{listing(map(repr, best))} are equally probable, so the first is given.")
            return best[0]
        grid = self._grid(self._listed(others if given is None else given), self._listed(name))
        top, mass = grid.max(axis=1), grid.sum(axis=1)
        return pd.DataFrame({"prediction": grid.idxmax(axis=1), "probability": top / mass, "error": mass - top})

    def _event(self, event: Event | None, values: Event) -> Event:
        self._cells.where({} if event is None else event)
        if not (event or values):
            raise DataError(f"Name an event, as in .probability({{{self.names[0]!r}: ...}}).")
        return {**(event or {}), **values}

    def _condition(self, given: Event | None) -> Mask:
        cells = self._cells.where({} if given is None else given)
        if not cells.any():
            raise DataError(f"{_p(given or {}).plain} is 0, so nothing follows from it. Condition on what occurs.")
        return cells

    def _mass(self, cells: Mask) -> float:
        return float(self._cells.weights[cells].sum() / self._cells.weights.sum())

    def _added(self, name: Math, cells: Mask) -> Step:
        terms = [series(map(exact, self._p[cells]))] if cells.sum() > 1 else []
        return step("Add the cells", name, *terms, exact(self._mass(cells)))

    def _listed(self, *names: Any) -> list[str]:
        flat = [name for each in names for name in (each if isinstance(each, list | tuple) else [each])]
        for name in flat:
            self._cells.column(name)
        if not 0 < len(flat) == len(set(flat)):
            raise DataError(f"Name at least one of {listing(self.names)}, and each only once.")
        return flat

    def _pair(self, a: str | None, b: str | None) -> tuple[str, str]:
        if a is None and b is None and len(self.names) == 2:
            return self.names[0], self.names[1]
        if not (isinstance(a, str) and isinstance(b, str)):
            raise DataError(f"Name two of the variables: {listing(self.names)}.")
        return a, b

    def _spread(self, names: list[str], cells: Mask) -> pd.Series[float]:
        _, totals, index = self._cells.margin(names, self._cells.weights * cells)
        return pd.Series(totals / totals.sum(), index, name="probability")

    def _grid(self, down: list[str], across: list[str]) -> pd.DataFrame:
        self._listed(down, across)
        (i, _, rows), (j, _, columns) = (self._cells.margin(names, self._p) for names in (down, across))
        if (size := len(rows) * len(columns)) > MOST_CELLS:
            raise DataError(f"The table would have over {MOST_CELLS:,} cells. Group the values into fewer.")
        totals = np.bincount(i * len(columns) + j, self._cells.weights, size).reshape(len(rows), -1)
        return pd.DataFrame(totals / totals.sum(), rows, columns)

    def _values(self, of: str | Callable[..., float], given: Event | None) -> tuple[Floats, Floats]:
        cells = self._condition(given)
        if callable(of):
            try:
                values = np.array([of(*row) for row in self._cells.frame(self.names)[cells].itertuples(False)], float)
            except (TypeError, ValueError, ArithmeticError) as error:
                raise DataError(f"The function must take {listing(self.names)} and return a number: {error}") from error
        elif of in self.names:
            values = self._cells.numbers(of)[cells]
        else:
            node = read(of, "the expression")
            columns = {name: self._cells.numbers(name)[cells] for name in free_names(node, tuple(self.names))}
            values = evaluate(node, columns) + np.zeros(cells.sum())
        if not (np.abs(values) < 1e150).all():
            raise DataError("Some values are undefined or beyond 1e150. Rule them out with given=, or rescale.")
        return values, self._p[cells] / self._p[cells].sum()

    def _lift(self, a: str, b: str, given: Any = None) -> Floats:
        """Each occurring pair's probability over the product of its margins. Independence makes it 1."""
        strata = [] if given is None or isinstance(given, Mapping) else self._listed(given)
        cells = self._condition(None if strata else given)

        def mass(*names: str) -> Floats:
            return self._cells.totals([*strata, *names], self._p * cells)[cells]

        return mass(a, b) / mass(a) * mass() / mass(b)

    @property
    def n(self) -> int:
        return int(self._cells.weights.sum()) if self._cells.kind == "counts" else self._cells.rows

    @property
    def dropped(self) -> int:
        return self._cells.dropped

    @property
    def conclusion(self) -> str:
        top = self._cell(int(self._p.argmax()))
        opening = "In these rows, no outcome is commoner" if self._has_rows else "No outcome is more probable"
        sentence = f"{opening} than {_event_words(top)} ({percent(self._p.max())})."
        if len(self.names) != 2:
            return sentence
        a, b = self.names
        if self.independent():
            return f"{sentence} {a} and {b} are independent: each cell is the product of its margins."
        cell = self._cell(int(np.abs(self._p - self._p / self._lift(a, b)).argmax()))
        event, given = {b: cell[b]}, {a: cell[a]}
        return (
            f"{sentence} {a} and {b} are not independent{' in this table' * self._has_rows}: "
            f"{_p(event, given).plain} is {number(self.probability(event, given=given))}, against "
            f"{number(self.probability(event))} overall."
        )

    def _cell(self, position: int) -> dict[str, Any]:
        return {name: column.levels[column.codes[position]] for name, column in self._cells.columns.items()}

    def table(self) -> pd.DataFrame:
        """The probability of each combination of values that occurs."""
        return self.marginal(self.names).to_frame("probability" + "_" * ("probability" in self.names))

    def plot(self) -> Figure:
        """Bars of the joint probabilities of the first two variables."""
        from ogive.probability.plots import joint_plot

        return joint_plot(self._grid(self.names[:1], self.names[1:2]) if self.names[1:] else self.table())

    @property
    def _has_rows(self) -> bool:
        return self._cells.kind != "probabilities"

    def _extent(self) -> str:
        return super()._extent() if self._has_rows else ""

    def _subject(self) -> str:
        return listing(self.names)

    def _body(self) -> Sequence[Block]:
        sizes = [len(column.levels) for column in self._cells.columns.values()]
        if len(sizes) == 2 and sizes[0] <= MOST_ROWS and sizes[1] <= MOST_COLUMNS:
            grid = self._grid(self.names[:1], self.names[1:])
            cells = np.column_stack([grid, grid.sum(axis=1)])
            header = [" \\ ".join(self.names), *(shorten(str(value), 12) for value in grid.columns), "total"]
            lines = zip([*grid.index, "total"], [*cells, cells.sum(axis=0)], strict=True)
            return [Grid(header, [[shorten(str(value), 24), *(f"{p:.3f}" for p in row)] for value, row in lines])]
        names = self.names[:MOST_COLUMNS]
        order = np.sort(np.argsort(-self._p, kind="stable")[:MOST_ROWS])
        rows = [[*(shorten(str(self._cell(k)[name]), 16) for name in names), number(self._p[k])] for k in order]
        note = f"The {MOST_ROWS} most probable of {len(self._p):,} cells." * (len(self._p) > MOST_ROWS)
        return [Grid([*names, "probability"], rows, "l" * len(names) + "r", note)]

    def _remarks(self) -> list[str]:
        return dropped_remark(self.dropped)

    def _run_checks(self) -> Sequence[Check]:
        total = float(self._cells.weights.sum())
        if not self._has_rows:
            detail = f"The probabilities add up to {total:.6g}, and each was divided by that."
            return [Check("Total of one", "ok" if abs(total - 1) < 1e-8 else "caution", detail)]
        checks = [Check("Whole population", "assumed", "Shares are taken as probabilities. A sample's are estimates.")]
        if self._cells.kind == "counts":
            thin = self._mass(self._cells.weights < 5)
            detail = f"{percent(thin)} of rows are in cells of under 5, whose shares say little about a population."
            checks.append(Check("Enough rows", "caution" if thin > 0.2 else "ok", detail))
        return checks

    def _steps(self) -> Sequence[Step]:
        total, name = exact(self._cells.weights.sum()), self.names[0]
        shares = [
            step("" if k else "Each cell over the total", _p(self._cell(k)), exact(weight) / total, exact(self._p[k]))
            for k, weight in enumerate(self._cells.weights[:MOST_ROWS])
        ]
        events = [{name: level} for level in self._cells.column(name).levels[:MOST_COLUMNS]]
        return [*shares, *(self._added(_p(event), self._cells.where(event)) for event in events)]

    def _figures(self) -> dict[str, Any]:
        return {"names": self.names, "kind": self._cells.kind}


def _event_words(event: Event) -> str:
    def one(name: str, wanted: Any) -> str:
        if callable(wanted):
            return f"{name} passes its test"
        several = np.iterable(wanted) and not isinstance(wanted, str)
        return f"{name} = {listing(wanted, joiner='or') if several else wanted}"

    return ", ".join(one(name, wanted) for name, wanted in event.items())


def _stated(text: str, given: Event | None) -> Math:
    left, right = words(text), words(_event_words(given or {}))
    return Math(f"{left.plain} | {right.plain}", rf"{left.latex} \mid {right.latex}") if given else left


def _p(event: Event, given: Event | None = None) -> Math:
    return call("P", _stated(_event_words(event), given))


def _weighted(note: str, name: Math, values: Floats, p: Floats, term: Callable[[int], Math]) -> Worked:
    answer = math.fsum(values * p)
    return Worked.by(
        answer, lambda: [step(note, name, series(term(k) * exact(p[k]) for k in range(len(p))), exact(answer))]
    )
