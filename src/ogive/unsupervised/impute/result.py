"""A fitted imputer: the filled table, how good its guesses are, and the same guesses for new rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError
from ogive.core.wording import listing
from ogive.core.working import Step
from ogive.data.columns import is_missing
from ogive.data.table import Data, Table
from ogive.unsupervised.impute import checks, contest, words, working, writing
from ogive.unsupervised.impute.cells import Cells, names_of
from ogive.unsupervised.impute.contest import Contest, Entry
from ogive.unsupervised.impute.fillers import Normal
from ogive.unsupervised.impute.state import Options, State
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Imputer(Structure[Options, State]):
    """`.data` is the filled table. A saved imputer holds the rows only if its method is "knn"."""

    kind, options_type, state_type = "imputer", Options, State

    # A table's names are text, and these are the user's own, such as 0 and 1.
    own_labels: Any = None
    own_cells: Cells | None = None

    @property
    def method(self) -> str:
        return f"Imputation by {words.name_of(self, self.entry)}"

    @property
    def n(self) -> int:
        return self.state.gaps.rows

    @property
    def chosen(self) -> str:
        """The method used: "mean", "median", "normal" or "knn"."""
        return self.state.filler.method

    @property
    def k(self) -> int | None:
        return self.state.filler.k

    @property
    def data(self) -> pd.DataFrame:
        """The whole table, with its holes filled in the columns used."""
        return _labelled(self._data, self.own_labels)

    @property
    def filled(self) -> pd.DataFrame:
        """True at each cell of `.data` that is a guess."""
        rows, blank = self.rows, np.zeros(self.n, bool)
        marks = {name: is_missing(rows.column(name)) if name in self.holes else blank for name in rows.names}
        return _labelled(pd.DataFrame(marks, rows.index), self.own_labels)

    def transform(self, new: Data) -> pd.DataFrame:
        """New rows, filled from what the fitted rows taught. Other columns, and unseen levels, stay as they are."""
        table = self.state.selection.table_of(new)
        with pool.using(self.threads):
            return _labelled(self._written(table, *self._guessed(table)), labels_of(new))

    @property
    def errors(self) -> pd.DataFrame:
        """Each method's error on hidden cells, as a multiple of the mean's. Lower is better."""
        entries = self.contest.entries
        ks = pd.array([entry.k for entry in entries], "Int64")
        return pd.DataFrame({"method": [entry.method for entry in entries], "k": ks, "error": self.contest.scores})

    @property
    def cv(self) -> pd.DataFrame:
        return self.errors

    @property
    def patterns(self) -> pd.DataFrame:
        """The commonest patterns, indexed by their number of rows, with True where a column is missing."""
        gaps = self.state.gaps
        names = [name for name, missing in gaps.missing.items() if missing]
        marks = [[name in lacking for name in names] for lacking in (set(each.columns) for each in gaps.patterns)]
        return pd.DataFrame(marks, pd.Index([each.rows for each in gaps.patterns], name="rows"), names, bool)

    @property
    def mean(self) -> pd.Series[float]:
        """The Normal's estimate of each numeric column's mean."""
        normal, names = self._normal, self.state.selection.numeric
        return pd.Series(normal.means[: len(names)], names, name="mean")

    @property
    def covariance(self) -> pd.DataFrame:
        """The Normal's estimate of the numeric columns' covariances, which allows for the missing cells."""
        normal, names = self._normal, self.state.selection.numeric
        spread = np.outer(normal.scale.sds, normal.scale.sds)
        spread[np.ix_(normal.scale.varies, normal.scale.varies)] *= normal.fit.spreads[0]
        return pd.DataFrame(spread[: len(names), : len(names)], names, names)

    @property
    def log_likelihood(self) -> float:
        """The Normal's, of the observed cells. NaN if it needed a prior."""
        return self._normal.log_likelihood

    def table(self) -> pd.DataFrame:
        """For each column: its missing cells, how many were filled, and the error on hidden cells beside the mean's.

        An error is the RMSE in the column's units or, for a category, the share guessed wrongly.
        """
        missing = pd.Series(self.state.gaps.missing).rename_axis("column")
        losses = self.contest.losses[[self.place, 0]]
        numeric = len(self.state.selection.numeric)
        errors = np.hstack([np.sqrt(losses[:, :numeric]), losses[:, numeric:]]).T
        counts = {"missing": missing, "share": missing / self.n, "filled": missing * missing.index.isin(self.holes)}
        return pd.DataFrame(counts).join(pd.DataFrame(errors, self.names, ["error", "baseline_error"]))

    @property
    def conclusion(self) -> str:
        return words.conclusion(self)

    def plot(self) -> Figure:
        from ogive.unsupervised.impute.plots import overview

        return overview(self)

    @cached_property
    def names(self) -> list[str]:
        """The columns used, numbers first."""
        return names_of(self.state.selection)

    @cached_property
    def holes(self) -> dict[str, int]:
        """How many cells were filled in each column that had any filled, most first."""
        missing, kinds = self.state.gaps.missing, self.state.selection.kinds
        names = [name for name, kind in kinds.items() if missing[name] and kind != "date"]
        return {name: missing[name] for name in sorted(names, key=lambda name: -missing[name])}

    @property
    def entry(self) -> Entry:
        return Entry(self.chosen, self.k)

    @property
    def place(self) -> int:
        """The place of the method used among the contest's entries."""
        return self.contest.entries.index(self.entry)

    @cached_property
    def contest(self) -> Contest:
        if self.state.contest is not None:
            return self.state.contest
        with pool.using(self.threads):
            return contest.hold(self.cells, self.names, self.state.entries, self.state.limits, self.options.seed)

    @property
    def cells(self) -> Cells:
        return self.own_cells or Cells.of(self.rows, self.state.selection)

    @cached_property
    def guesses(self) -> tuple[Cells, Indices, Floats]:
        return self._guessed(self.rows)

    @cached_property
    def _data(self) -> pd.DataFrame:
        return self._written(self.rows, *self.guesses)

    @property
    def _normal(self) -> Normal:
        if self.state.filler.normal is None:
            raise ModelError(f'Only method="normal" estimates this, and the method here is "{self.chosen}".')
        return self.state.filler.normal

    def _guessed(self, table: Table) -> tuple[Cells, Indices, Floats]:
        """A table's cells, its incomplete rows, and the guesses for those rows."""
        cells = self.cells if table is self.own_rows else Cells.of(table, self.state.selection)
        rows = np.flatnonzero(cells.missing.any(axis=1))
        filler, limits = self.state.filler, self.state.limits
        guesses = filler.guess(cells.take(rows)) if filler.normal or filler.donors else filler.centres
        return cells, rows, np.broadcast_to(limits.apply(guesses), (len(rows), len(filler.centres)))

    def _written(self, table: Table, cells: Cells, rows: Indices, guesses: Floats) -> pd.DataFrame:
        frame, selection = table.frame().copy(deep=False), self.state.selection
        gappy = np.flatnonzero(cells.missing.any(axis=0)).tolist()
        # pandas is slow to take columns one at a time, and doubles need no converting.
        typed = zip(table.names, frame.dtypes.tolist(), strict=True)
        doubles = {name: k for k, (name, dtype) in enumerate(typed) if dtype == np.float64}
        plain = [k for k in gappy if self.names[k] in doubles and selection.kinds[self.names[k]] == "number"]
        if plain:
            block = cells.values.T[plain]
            columns, places = np.divmod(np.flatnonzero(cells.missing.T[plain].take(rows, axis=1)), len(rows))
            block[columns, rows[places]] = guesses[places, np.array(plain)[columns]]
            frame.isetitem([doubles[self.names[k]] for k in plain], block.T)
        for column in sorted({*gappy} - {*plain}):
            name = self.names[column]
            kind, holes = selection.kinds[name], is_missing(table.column(name))
            if kind == "date" or not holes.any():
                continue
            own = guesses[holes[rows], column]
            if name in selection.levels:
                codes = np.nan_to_num(cells.values[:, column], nan=-1).astype(np.int64)
                frame[name] = writing.with_levels(
                    frame[name], holes, own.astype(int), codes, selection.levels[name], kind
                )
            else:
                frame[name] = writing.with_numbers(frame[name], holes, own)
        return frame

    @property
    def _function(self) -> str:
        return "impute"

    def _saved_state(self) -> State:
        return replace(self.state, contest=self.contest)

    def _validate(self) -> None:
        self.state.validate()

    def _subject(self) -> str:
        return listing(self.holes, most=3)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _remarks(self) -> list[str]:
        return words.remarks(self)

    def _run_checks(self) -> Sequence[Check]:
        return checks.run(self)

    def _steps(self) -> Sequence[Step]:
        return working.steps(self)

    def _figures(self) -> dict[str, Any]:
        left_out, patterns = self.state.selection.left_out, self.state.gaps.patterns
        return {"chosen": self.chosen, "k": self.k, "errors": self.errors, "patterns": patterns, "left_out": left_out}


def labels_of(data: Data) -> Any:
    return data.columns if isinstance(data, pd.DataFrame) else None


def _labelled(frame: pd.DataFrame, labels: Any) -> pd.DataFrame:
    return frame.set_axis(frame.columns if labels is None else labels, axis=1)
