"""`describe`: the centre, spread and shape of every column, perhaps by group."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, require_count, suggest
from ogive.core.result import Result
from ogive.core.wording import and_more, compact, count, date, shorten
from ogive.core.working import Step, step, value
from ogive.data.columns import Column, Factor, Kind, Label, as_factor, level_name
from ogive.data.partitions.frames import empty_like
from ogive.data.table import Data, Table, is_partitioned
from ogive.inference.description import findings
from ogive.inference.description.profile import Profile, is_usable, number_steps, profile_of, table_with_rows
from ogive.inference.description.shape import Ordered
from ogive.inference.hypothesis.result import Question
from ogive.inference.hypothesis.steps import positions
from ogive.inference.samples import by_level

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PROFILES = 200_000
MOST_SHOWN = 40
MOST_WORKED = 6


def describe(data: Data, by: str | None = None, *, ddof: int = 1, units: str | None = None) -> Description:
    """The centre, spread, shape and outliers of each numeric column, and the counts of categories.

    `data` is a table or a single sample. `by` names a column whose groups are described apart. Variances
    divide by n - `ddof`. Quartiles are R's default, and outliers are those of R's boxplot: over 1.5 box
    lengths from the hinges. `units` are those of the first numeric column, on which the conclusion reports.
    """
    ddof = require_count("ddof", ddof, least=0, most=1)
    if hasattr(data, "map_partitions") and hasattr(data, "to_frame"):
        data = data.to_frame("x" if data.name is None else data.name)
    table = Table(empty_like(data)) if is_partitioned(data) else table_with_rows(data)
    if by is not None:
        table.require(by, " to group by")
    if is_partitioned(data):
        from ogive.inference.description.partitioned import describe_partitions

        return describe_partitions(data, by, ddof, Question(units=units))
    if by is not None:
        require_groups(by, len(table.factor(by).used().levels), len(table.names), MOST_PROFILES)
    groups = groups_of(table, by)
    table.encode_together(list(table.names))
    columns = {name: table.column(name) for name in table.names if name != by}
    profiles = {
        (name, group): profile_of(columns[name][rows], ddof) for name in columns for group, rows in groups.items()
    }
    kinds = {name: table.kind(name) for name in columns}
    used = sum(table.n if isinstance(rows, slice) else len(rows) for rows in groups.values())
    return Description(table.frame(), columns, kinds, by or "", groups, profiles, used, ddof, Question(units=units))


def require_groups(by: str, groups: int, columns: int, most: int, *, at_least: bool = False) -> None:
    if not groups or columns == 1:
        raise DataError(f"There is nothing to describe by {by!r}. It needs values, and another column beside it.")
    if groups * columns > most:
        found = f"{groups:,}{' or more' * at_least}"
        raise DataError(f"{by!r} has {found} levels, too many to describe. Group by a coarser column.")


def groups_of(table: Table, by: str | None) -> dict[str, Indices | slice]:
    """Each group's rows, as positions or a slice."""
    if by is None:
        return {"": slice(None)}
    factor = table.factor(by).used()
    return dict(zip(map(level_name, factor.levels), by_level(np.arange(table.n), factor), strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """The answer of `describe`. In its table, dates are days since 1970."""

    method = "Description"

    _frame: pd.DataFrame  # Held so that pandas copies on write, and the user's edits cannot reach the columns.
    _columns: Mapping[str, Column]
    kinds: Mapping[str, Kind]
    by: str
    _groups: Mapping[str, Indices | slice]
    _profiles: Mapping[tuple[str, str], Profile]
    _used: int
    ddof: int
    _question: Question

    @property
    def n(self) -> int:
        return self._used

    @property
    def dropped(self) -> int:
        return len(self._frame) - self._used

    def table(self) -> pd.DataFrame:
        """A row for each column or, with `by`, for each column and group."""
        names = [field.name for field in dataclasses.fields(Profile)]
        figures = {name: [getattr(profile, name) for profile in self._profiles.values()] for name in names}
        index: pd.Index[Any] = pd.Index(list(self._columns), name="column")
        if self.by:
            index = pd.MultiIndex.from_tuples(list(self._profiles), names=["column", "group"])
        return pd.DataFrame({**figures, "kind": [self.kinds[name] for name, _ in self._profiles]}, index)

    def counts(self, column: str) -> pd.DataFrame:
        """How often each value of a column occurs: `count` and `share` or, with `by`, each group's count."""
        if not isinstance(column, str) or column not in self._columns:
            raise DataError(f"No column {column!r} was described. {suggest(str(column), self._columns)}")
        levels, by_group = self._tally(column, list(self._groups))
        index = pd.Index(list(map(level_name, levels)), name=column)
        if self.by:
            return pd.DataFrame(dict(by_group), index).rename_axis(columns=self.by)
        return pd.DataFrame({"count": by_group[""], "share": by_group[""] / max(by_group[""].sum(), 1)}, index)

    def _tally(self, name: str, groups: list[str]) -> tuple[Sequence[Label], Mapping[str, Array]]:
        """A column's different values, and each group's count of each."""
        factor = as_factor(self._columns[name])
        return factor.levels, {group: factor[self._groups[group]].counts() for group in groups}

    def _is_counted(self, name: str) -> bool:
        return isinstance(self._columns[name], Factor)

    def _ordered(self, key: tuple[str, str]) -> Ordered:
        return np.sort(self._values(*key))

    @property
    def conclusion(self) -> str:
        numeric = self._of_kind("number")
        counted = {key: p for key, p in self._of_kind("category", "boolean").items() if self._is_counted(key[0])}
        estimate = findings.mean(numeric, self.by, self.ddof, self._question)
        estimate = estimate or findings.share(counted, self.by, self._question)
        nothing = "No column has a mean or a share that can be estimated for the population."
        return " ".join(filter(None, (estimate, findings.skews(numeric, self.by)))) or nothing

    def plot(self) -> Figure:
        """A histogram over a boxplot for each numeric column, or boxplots by group; bars for categories."""
        from ogive.core.figures import name_axes
        from ogive.inference.description import plots

        figure, every = plots.sheet(len(self._columns), width=3.6 if self.by else 2.9)
        for axes, name in zip(every, self._columns, strict=False):
            if not self._can_draw(name):
                axes.set(xticks=[], yticks=[])
            elif isinstance(self._columns[name], Factor) and self.by:
                plots.stacked_shares(axes, self.counts(name).T.rename_axis(columns=None))
            elif isinstance(self._columns[name], Factor):
                plots.bars(axes, self.counts(name)["count"])
            elif self.by:
                shown = list(self._groups)[: plots.MOST_BOXES]
                plots.boxes(axes, [self._values(name, group) for group in shown], shown)
            else:
                plots.histogram(axes, self._values(name, ""))
            axis = "days since 1970" if self.kinds[name] == "date" else axes.get_xlabel()
            name_axes(axes, axis, title=shorten(name, 26))
        return figure

    def _can_draw(self, name: str) -> bool:
        if isinstance(self._columns[name], Factor):
            return self._is_counted(name) and any(self._profiles[name, group].n for group in self._groups)
        return any(len(self._values(name, group)) for group in self._groups)

    def _values(self, name: str, group: str) -> Floats:
        values = np.asarray(self._columns[name][self._groups[group]])
        return np.asarray(values[is_usable(values)])

    def _of_kind(self, *kinds: Kind) -> dict[tuple[str, str], Profile]:
        return {key: profile for key, profile in self._profiles.items() if self.kinds[key[0]] in kinds}

    def _subject(self) -> str:
        what = next(iter(self._columns)) if len(self._columns) == 1 else count(len(self._columns), "column")
        return f"{what} by {self.by}" if self.by else what

    def _body(self) -> Sequence[Block]:
        return [
            *self._grid(["mean", "sd", "min", "q1", "median", "q3", "max", "skew"], self._number_cells, "number"),
            *self._grid(["first", "median", "last"], self._date_cells, "date"),
            *self._grid(["levels", "commonest"], self._level_cells, "category", "boolean"),
        ]

    def _grid(self, header: list[str], cells: Callable[[tuple[str, str]], list[str]], *kinds: Kind) -> list[Grid]:
        profiles, rows, last = self._of_kind(*kinds), [], None
        for (name, group), profile in list(profiles.items())[:MOST_SHOWN]:
            start = [shorten(name, 20) if name != last else "", *[shorten(group, 14)] * bool(self.by)]
            rows.append([*start, f"{profile.n:,}", *cells((name, group))])
            last = name
        align = "l" * (1 + bool(self.by)) + "r" * len(header) + ("l" if "boolean" in kinds else "r")
        note = and_more(len(profiles), len(rows), ".table()")
        return [Grid(["", *[shorten(self.by, 14)] * bool(self.by), "n", *header], rows, align, note)] * bool(rows)

    def _number_cells(self, key: tuple[str, str]) -> list[str]:
        p = self._profiles[key]
        located = positions(p.mean, p.sd, p.mean, p.min, p.q1, p.median, p.q3, p.max)
        cells = [located[0], compact(p.sd, 3), *located[1:], "NA" if math.isnan(p.skew) else f"{p.skew:z.1f}"]
        return [cell.replace("NA", "") for cell in cells]

    def _date_cells(self, key: tuple[str, str]) -> list[str]:
        profile = self._profiles[key]
        return [date(days) if profile.n else "" for days in (profile.min, profile.median, profile.max)]

    def _level_cells(self, key: tuple[str, str]) -> list[str]:
        if not self._is_counted(key[0]):
            return [f"{self._profiles[key].distinct:,}", "too many to count"]
        levels, by_group = self._tally(key[0], [key[1]])
        counts = by_group[key[1]]
        top = [k for k in np.argsort(-counts, kind="stable")[:3] if counts[k]]
        shown = ", ".join(f"{shorten(level_name(levels[k]), 14)} {counts[k]:,}" for k in top)
        return [f"{self._profiles[key].distinct:,}", shown + ", ..." * (self._profiles[key].distinct > 3)]

    def _remarks(self) -> list[str]:
        said = [f"Left out for having no {self.by}: {count(self.dropped, 'row')}."] * bool(self.dropped)
        return said + ["Variances divide by n, not n - 1."] * (self.ddof == 0)

    def _run_checks(self) -> Sequence[Check]:
        return findings.checks(self._profiles, grouped=bool(self.by))

    def _steps(self) -> Sequence[Step]:
        steps = []
        for key, profile in [item for item in self._profiles.items() if item[1].n][:MOST_WORKED]:
            where = findings.where(key, self.by)
            if self.kinds[key[0]] in ("number", "date"):
                steps += number_steps(where, self._ordered(key), profile, self.ddof)
            elif self._is_counted(key[0]):
                share = value(profile.mode_count) / profile.n
                steps.append(step(f"{where}: the share of {profile.mode!r}", share, profile.mode_count / profile.n))
        if len(self._profiles) > MOST_WORKED:
            steps.append(step("And so on for the rest."))
        return steps or [step("There are no values.")]

    def _figures(self) -> dict[str, Any]:
        counted = filter(self._is_counted, self._columns)
        few = [name for name in counted if len(as_factor(self._columns[name]).levels) <= 100]
        counts = {name: self.counts(name).to_dict("index") for name in few}
        return {"by": self.by or None, "ddof": self.ddof, "counts": counts}
