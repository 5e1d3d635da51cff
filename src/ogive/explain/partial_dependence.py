"""`og.partial_dependence`: the average prediction as one column is set to each of some values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import metrics, pool
from ogive.core.arguments import require_values
from ogive.core.arrays import Array, Floats, Indices, spaced
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, require_count
from ogive.core.result import Result
from ogive.core.wording import alike, count, percent, shorten
from ogive.core.working import Step, step, value, words
from ogive.data.columns import Column, Factor, Label, is_missing
from ogive.data.design import Design
from ogive.data.table import Data, Table
from ogive.explain.checks import NOT_CAUSAL, separate_columns, within_range
from ogive.explain.dependence import Dependence, dependence, some_rows, usual_values
from ogive.explain.rows import holding, require_used
from ogive.explain.target import Target, named_output, target_of
from ogive.models.contributions import require_finite
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, rows_held

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRIM, MOST_POINTS, MOST_SHOWN = 0.025, 1000, 10
# The average hides much once this share of the rows' own changes is not in it.
UNLIKE = 0.5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PartialDependence(Result):
    """The result of `og.partial_dependence`. It averages over `rows`, in `units`, out of `held`."""

    method = "Partial dependence"

    design: Design
    target: Target
    curve: Dependence
    rows: Table
    units: Array
    held: int

    @property
    def n(self) -> int:
        return self.rows.n

    @property
    def _each(self) -> Floats:
        return self.curve.estimates[:, :, self.target.output]

    @property
    def _index(self) -> pd.Index[Any]:
        values, name = self.curve.values, self.curve.column
        labels = [values.levels[code] for code in values.codes] if isinstance(values, Factor) else values
        index: pd.Index[Any] = pd.Index(labels, name=name)
        if self.curve.is_date:
            index = pd.to_datetime(index, unit="D")
        return index

    @property
    def individual(self) -> pd.DataFrame:
        """Each row's own curve, with a column for each value."""
        return pd.DataFrame(self._each.T, self.rows.index, self._index)

    def table(self) -> pd.DataFrame:
        """The mean `prediction` at each value. Its interval allows for the rows averaged, not for the fit."""
        means, errors = np.array([metrics.mean_and_error(own, self.units) for own in self._each]).T
        margin = errors * metrics.t_multiplier(len(np.unique(self.units)) - 1)
        least, most = (0.0, 1.0) if self.target.is_chance else (-np.inf, np.inf)
        lower, upper = np.clip([means - margin, means + margin], least, most)
        columns = {"prediction": means, "std_error": errors, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, self._index)

    @property
    def conclusion(self) -> str:
        means, column = self._each.mean(axis=1), self.curve.column
        names = [shorten(name, 24) for name in self.curve.names]
        shown = list(map(self.target.level, means))
        subject = f"the {self.target.name}"
        low = int(means.argmin())
        high = int(means.argmax())
        opening = "With the other columns as they are,"
        if np.ptp(means) <= 1e-13 * np.abs(means).max():
            return f"{opening} {subject} averages {shown[0]} at every value of {column} tried."
        if isinstance(self.curve.values, Factor):
            return (
                f"{opening} {subject} averages {shown[high]} when {column} is {names[high]}, "
                f"against {shown[low]} when it is {names[low]}."
            )
        net, ends = means[-1] - means[0], means[[0, -1]]
        if abs(net) >= 0.7 * np.ptp(means):
            course = f"{'rises' if net > 0 else 'falls'} from {shown[0]} to {shown[-1]}"
        else:
            turn, at = ("peaks at", high) if means[high] - ends.max() > ends.min() - means[low] else ("dips to", low)
            course = f"starts at {shown[0]}, {turn} {shown[at]} near {names[at]} and ends at {shown[-1]}"
        return f"{opening} {subject} {course}, on average, as {column} goes from {names[0]} to {names[-1]}."

    def plot(self) -> Figure:
        from ogive.explain.plots import dependence_curve

        lower, upper = self.table()[["lower", "upper"]].to_numpy().T
        return dependence_curve(self.curve, self.target.output, lower, upper, self.target.name)

    def _subject(self) -> str:
        return f"{self.target.response.label} on {self.curve.column}"

    def _shown(self) -> Indices:
        return spaced(len(self.curve.names), MOST_SHOWN)

    def _body(self) -> Sequence[Block]:
        table, rows = self.table()[["prediction", "lower", "upper"]].to_numpy(), []
        widest = table[np.argmax(table[:, 2] - table[:, 1])]
        for k in self._shown():
            mean, low, high = alike(widest[0], widest[1], widest[2], *table[k])[3:]
            rows.append([shorten(self.curve.names[k]), mean, f"{low} to {high}"])
        note = f"All {len(table):,} values are in .table()." * (len(rows) < len(table))
        return [Grid([shorten(self.curve.column), "average", "95% interval"], rows, note=note)]

    def _remarks(self) -> list[str]:
        drawn = f"The rows are a random {self.n:,} of {self.held:,}." * (self.n < self.held)
        return ["Intervals allow for which rows are averaged, not for error in the fit.", drawn, self.target.remark()]

    def _run_checks(self) -> Sequence[Check]:
        column, size = self.curve.column, len(self.curve.values)
        tried = self.rows.take(np.zeros(size, np.int64)).replacing({column: self.curve.values})
        harm = "some of the rows tried are unlike any real one"
        apart = separate_columns(self.rows, list(self.design.inputs), [column], harm)
        return [self._alike(), apart, within_range(self.design, tried), NOT_CAUSAL]

    def _alike(self) -> Check:
        changes, name = self._each - self._each.mean(axis=0), "Rows alike"
        if np.abs(changes).max() <= 1e-13 * np.abs(self._each).max():
            return Check(name, "ok", "No row's prediction changes.")
        hidden = float(changes.var(axis=1).sum() / np.square(changes).mean(axis=1).sum())
        detail = f"The average curve carries {percent(round(1 - hidden, 9))} of the rows' own changes."
        if hidden <= UNLIKE:
            return Check(name, "ok", detail)
        return Check(name, "caution", f"{detail} The effect depends on other columns: see .individual.")

    def _steps(self) -> Sequence[Step]:
        column, sums = self.curve.column, self._each.sum(axis=1)
        means = (
            step("", words(f"average at {self.curve.names[k]}"), value(sums[k], 6) / value(self.n, 9), sums[k] / self.n)
            for k in self._shown()
        )
        return [step(f"Set {column} to one value in all {count(self.n, 'row')}, predict, and average."), *means]

    def _figures(self) -> dict[str, Any]:
        return {"column": self.curve.column, "of": self.target.label}


def _given(model: Model[Any, Any], table: Table, column: str, values: Iterable[Any]) -> Column:
    listed = require_values("values", values)
    require_count("len(values)", len(listed), most=MOST_POINTS)
    found = Table.of({column: listed}, {column: model.design.inputs[column]}).column(column)
    if is_missing(found).any() or (not isinstance(found, Factor) and np.isinf(found).any()):
        raise DataError(f"values= has something that is missing, infinite or no value of {column}. Leave it out.")
    found = found if isinstance(found, Factor) else np.unique(found)
    model.design.features(table.take(np.zeros(len(found), np.int64)).replacing({column: found}), "error")
    return found


def partial_dependence(
    model: GivenModel,
    column: str,
    data: Data = None,
    *,
    values: Iterable[Any] | None = None,
    points: int = 20,
    rows: int = 1000,
    of: Label | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> PartialDependence:
    """The model's average prediction when `column` is set to one value in every row, for each of some values.

    The values are `values`, or else up to `points` quantiles or commonest levels. The average is over at
    most `rows` of the model's own rows, or of `data`, which a loaded model needs. It is of the mean, or of
    the probability of the event or of the class `of`: by default, the class that the column moves most.
    """
    points, rows = require_count("points", points, least=2, most=MOST_POINTS), require_count("rows", rows, least=2)
    with pool.using(threads):
        model = holding(model, data)
        named_output(model, of)
        require_used(model.design, column)
        sample = rows_held(model)
        table = some_rows(sample.table, rows, require_count("seed", seed, least=0))
        units = np.arange(table.n) if sample.spec.group is None else table.factor(sample.spec.group).codes
        if len(np.unique(units)) < 2:
            raise DataError("An average needs at least two rows, or two groups. Give more in data=.")
        own = sample.table.column(column)
        grid = usual_values(own, points, TRIM) if values is None else _given(model, table, column, values)
        if not len(grid):
            raise DataError(f"{column} is missing in every row. Give the values to try as values=.")
        curve = dependence(model, table, column, grid)
    target = target_of(model, of, np.ptp(require_finite(curve.means), axis=0))
    return PartialDependence(design=model.design, target=target, curve=curve, rows=table, units=units, held=sample.n)
