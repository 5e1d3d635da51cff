"""How a table becomes points: which columns are used, and what is done about missing cells."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, cast

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Floats
from ogive.core.blocks import Check
from ogive.core.errors import DataError, require_choice
from ogive.core.parts import pairwise
from ogive.core.wording import count, listing, percent, shorten
from ogive.data.partitions.frames import empty_like, examined_rows, excerpt, joined, tables_of
from ogive.data.table import Data, Table, is_partitioned
from ogive.data.variables import LARGEST, SMALLEST
from ogive.unsupervised.partitioned import select_in_partitions
from ogive.unsupervised.points import Points, Tall, TallPoints
from ogive.unsupervised.selection import Selection, column_names
from ogive.unsupervised.tables import plain_places, table_from

Missing = Literal["auto", "drop", "impute"]
# From a summary of some rows, and the way to merge two, to the summary of them all.
Total = Callable[[Callable[[Table], Any], Callable[[Any, Any], Any]], Any]
# Stands in for the data in a remedy.
RESCALED = "og.scaler(data).transform(data)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Intake:
    """How a table became points. `gappy` names the columns with missing cells, and `fill` is what goes in them."""

    selection: Selection
    n: int
    dropped: int = 0
    filled: int = 0
    gappy: tuple[str, ...] = ()
    fill: Floats | None = None

    @property
    def names(self) -> list[str]:
        return list(self.selection.kinds)

    @property
    def subject(self) -> str:
        names = listing(self.names, most=4)
        return names if len(self.names) <= 4 and len(names) <= 40 else count(len(self.names), "column")

    @property
    def remarks(self) -> list[str]:
        where, said = listing(map(shorten, self.gappy), most=4, joiner="or"), [self.selection.remark]
        if self.dropped:
            said.append(f"{count(self.dropped, 'row is', 'rows are')} left out for lacking {where}.")
        if self.filled:
            said.append(f"{count(self.filled, 'missing cell is', 'missing cells are')} put at the column's mean.")
        return said

    @property
    def tamed(self) -> str:
        """Source for the data with far rows drawn in. Clipping at percentiles does little to a short table."""
        return RESCALED if self.n < 100 else 'og.scaler(data, "clip").transform(data)'

    def points(self, new: Data) -> Points:
        """New rows, with gaps treated as they were in the fit."""
        table = self.selection.table_of(new)
        return Points.of(table, _numbers(self.selection, table)[0], self.fill)

    def missing_check(self, remedy: str) -> list[Check]:
        if self.filled:
            share = self.filled / (self.n * len(self.names))
            detail = f"{percent(share)} of the cells are filled in with means, which blurs any structure."
            status: Any = "ok" if share < 0.02 else "caution" if share < 0.25 else "failed"
        elif self.dropped:
            share = self.dropped / (self.n + self.dropped)
            detail = f"{percent(share)} of the rows are incomplete and left out, and they may differ from the rest."
            status = "ok" if share < 0.05 else "caution"
        else:
            return []
        return [Check("Few missing cells", status, detail, "" if status == "ok" else remedy)]

    def units_check(self, sds: Floats, standardized: bool, remedy: str) -> Check:
        if standardized:
            return Check("Units", "ok", "Each column is divided by its sd, so its units do not matter.")
        shares, top = (sds / sds.max()) ** 2 / ((sds / sds.max()) ** 2).sum(), int(sds.argmax())
        if sds.max() <= 3 * np.median(np.delete(sds, top) if len(sds) > 1 else sds) or shares[top] < 0.25:
            return Check("Units", "assumed", "The columns are not scaled, which is right if they share one unit.")
        detail = (
            f"{shorten(self.names[top])} has {percent(shares[top])} of the variance, so it leads the result. "
            "That is right only if the columns share one unit."
        )
        return Check("Units", "failed" if shares[top] > 0.9 else "caution", detail, remedy)

    def validate(self) -> None:
        self.selection.validate()
        fits = self.fill is None or (self.fill.shape == (len(self.names),) and np.isfinite(self.fill).all())
        ensure(fits and not self.selection.levels and self.n > 1 and min(self.dropped, self.filled) >= 0, "the rows")


def take_in(data: Data, columns: str | Iterable[str] | None, missing: Missing, seed: int) -> tuple[Intake, Points]:
    """Incomplete rows are left out, unless that is most of them.

    Then "auto" leaves out the columns that are mostly missing and, if that is not enough, fills in the gaps.
    """
    require_choice("missing", missing, ("auto", "drop", "impute"))
    if is_partitioned(data):
        return _from_partitions(data, column_names(columns), missing, seed)
    return _from_table(table_from(data), column_names(columns), missing)


def _require_rows(n: int) -> None:
    if n == 1:
        raise DataError("The data have only one row, so nothing varies. Give at least two.")


def _from_table(table: Table, columns: tuple[str, ...] | None, missing: Missing) -> tuple[Intake, Points]:
    _require_rows(table.n)
    selection = Selection.of(table, columns, categories=False)
    matrix, complete = _numbers(selection, table)
    if complete:
        means = matrix.mean(axis=0) if missing == "impute" else None  # For the gaps of new rows.
        return Intake(selection=selection, n=table.n, fill=means), Points(table, matrix)
    intake = _settle_gaps(selection, table.n, lambda summary, _: summary(table), missing, chosen=columns is None)
    kept = matrix[:, [name in intake.selection.kinds for name in selection.kinds]]
    if not intake.dropped:
        return intake, Points.of(table, kept, intake.fill)
    whole = np.flatnonzero(~np.isnan(matrix[:, [name in intake.gappy for name in selection.kinds]]).any(axis=1))
    return intake, Points(table, kept[whole], whole)


def _from_partitions(data: Data, columns: tuple[str, ...] | None, missing: Missing, seed: int) -> tuple[Intake, Points]:
    for name in columns or ():
        Table(empty_like(data)).require(name, " for columns=")
    tables = tables_of(data, columns, spare_crowded=True)
    _require_rows(tables.n)
    some = joined(tables.at(examined_rows(tables.n, len(data.columns), seed), excerpt))
    selection = select_in_partitions(tables, some, columns)
    if selection.left_out:
        tables = tables_of(data, selection.kinds)
    intake = _settle_gaps(selection, tables.n, tables.total, missing, chosen=columns is None)
    parts = tables.map(partial(_points, intake.selection, intake.fill))
    parts = parts.sized(parts.each(lambda own: len(own.matrix))) if intake.dropped else parts
    tall = Tall(parts.map(operator.attrgetter("matrix")), len(intake.names))
    return intake, TallPoints(some, cast(Floats, tall), parts=parts, data=data)


def _points(selection: Selection, fill: Floats | None, table: Table) -> Points:
    return Points.of(table, selection.numbers(table), fill)


def _settle_gaps(selection: Selection, n: int, total: Total, missing: Missing, *, chosen: bool) -> Intake:
    """What becomes of missing cells, from summaries alone, so that partitions are treated as one table is."""
    gaps, sums = total(partial(_gaps_and_sums, selection), operator.add)
    if missing == "auto" and chosen and (sparse := gaps > n / 2).any() and (~sparse).sum() >= 2:
        selection, gaps, sums = selection.without(sparse, "sparse"), gaps[~sparse], sums[~sparse]
    intake = Intake(selection=selection, n=n, gappy=tuple(itertools.compress(selection.kinds, gaps)))
    if missing != "impute" and not gaps.any():
        return intake
    whole, low, high = total(partial(_complete_range, selection), pairwise(operator.add, np.minimum, np.maximum))
    if missing == "impute" or (missing == "auto" and (2 * whole < n or whole < 2)):
        return replace(intake, filled=int(gaps.sum()), fill=sums / (n - gaps))
    if (flat := high - low <= 8 * EPSILON * np.abs(low)).all():
        raise DataError(
            f"Nothing varies in the {count(whole, 'row')} with no missing cell. Fill the gaps with og.impute(data), "
            'give missing="impute", or name fuller columns with columns=.'
        )
    return replace(intake, selection=selection.without(flat, "constant"), n=whole, dropped=n - whole)


def _gaps_and_sums(selection: Selection, table: Table) -> Floats:
    matrix = selection.numbers(table)
    return np.array([np.isnan(matrix).sum(axis=0), np.nansum(matrix, axis=0)])


def _complete_range(selection: Selection, table: Table) -> tuple[int, Floats, Floats]:
    matrix = _points(selection, None, table).matrix
    return len(matrix), matrix.min(axis=0, initial=np.inf), matrix.max(axis=0, initial=-np.inf)


def _numbers(selection: Selection, table: Table) -> tuple[Floats, bool]:
    """The numbers, and whether none is missing. A frame that is one block of floats is not copied."""
    frame, names = table.frame(), list(selection.kinds)
    frame = frame if names == list(table.names) else frame[names]
    if len(plain_places(frame, "iuf")) == len(names):
        matrix = frame.to_numpy(float)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.einsum("ij,ij->j", matrix, matrix)
        if ((squares < LARGEST**2) & (squares > table.n * SMALLEST**2)).all():
            return matrix, True
    matrix = selection.numbers(table)
    return matrix, not np.isnan(matrix).any()
