"""`scaler`: rescalings learnt from one table, to be applied to any other."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arguments import require_values
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.calls import DATA, written
from ogive.core.errors import DataError, ModelError, require_choice, require_count, require_number
from ogive.core.result import Result
from ogive.core.wording import and_more, count, listing, shorten
from ogive.core.working import Step, step, symbol, value
from ogive.data.columns import Kind
from ogive.data.table import Data, Table
from ogive.inference.description.profile import as_data, is_one_sample, table_with_rows
from ogive.inference.description.rescalings import METHODS, Buckets, Unchanged, choose, learn
from ogive.inference.description.shape import box_of
from ogive.inference.moments import is_tame, mean_and_sd
from ogive.inference.values import floats_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BINS = 1000
MOST_SHOWN = 30
Ends = tuple[float, float]


def scaler(
    data: Data,
    method: str | Mapping[str, str] = "auto",
    *,
    columns: Sequence[str] | None = None,
    range: Ends | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    bins: int | None = None,
) -> Scaler:
    """Learn a rescaling of each numeric column, or of `columns`; `.transform(new)` then applies it.

    `method` is "zscore" (sd with divisor n - 1), "minmax" (onto `range`, 0 to 1 by default), "clip" (to
    `bounds`, the 1st and 99th percentiles by default), "log", "log1p", "bucket" or "quantile_bucket" (`bins`
    of equal width or equal count, 4 by default), or "none". "auto" picks for each column and says why. A dict
    names a method for each column. Missing values stay missing, and other columns pass through.
    """
    table = table_with_rows(data)
    table.encode_together(list(table.names))
    wanted = _methods(table, method, columns)
    for option, given, users in (("range", range, "minmax"), ("bounds", bounds, "clip"), ("bins", bins, "bucket")):
        if given is not None and not any(name == "auto" or name.endswith(users) for name in wanted.values()):
            raise ModelError(f"{option}= is for {users!r}, which is not the method here. Leave it out.")
    span = (0.0, 1.0) if range is None else _ends("range", range, open_ended=False)
    limits = None if bounds is None else _ends("bounds", bounds, open_ended=True)
    pieces = 4 if bins is None else require_count("bins", bins, least=2, most=MOST_BINS)
    fitted = {}
    for name, asked in wanted.items():
        values = table.numbers(name, "scaling")
        values = values if is_tame(values) else values[~np.isnan(floats_of(values, name))]
        if len(values):
            chosen, reason = choose(np.sort(values)) if asked == "auto" else (asked, "")
            fitted[name] = Scaling(chosen, reason, learn(name, values, chosen, span, limits, pieces))
        else:
            fitted[name] = Scaling("none", "it has no values", Unchanged())
    return Scaler(table, fitted, pieces)


def _methods(table: Table, method: str | Mapping[str, str], columns: Sequence[str] | None) -> dict[str, str]:
    if isinstance(method, Mapping):
        if columns is not None:
            raise ModelError("A dict of methods already names the columns. Leave columns= out.")
        wanted = dict(method)
    elif columns is None:
        wanted = {name: method for name in table.names if table.kind(name) == "number"}
    else:
        wanted = dict.fromkeys(map(str, require_values("columns", columns)), method)
    for name in wanted.values():
        require_choice("method", name, ("auto", *METHODS))
    if not wanted:
        raise DataError("There is no numeric column to scale. Give a table with numbers, or convert its text.")
    return wanted


def _ends(option: str, given: Any, *, open_ended: bool) -> Ends:
    if isinstance(given, tuple | list | np.ndarray) and len(require_values(option, given)) == 2:
        lower, upper = (
            far if open_ended and end in (None, far) else require_number(option, end, low=-math.inf)
            for end, far in zip(given, (-math.inf, math.inf), strict=True)
        )
        if lower < upper:
            return lower, upper
    raise ModelError(f"{option}={given!r} cannot be used. Give a lower and a higher number, as in (0, 1).")


@dataclass(frozen=True, slots=True)
class Scaling:
    method: str
    reason: str
    rule: Unchanged


@dataclass(frozen=True, eq=False, repr=False)
class Scaler(Result):
    """The answer of `scaler`."""

    method = "Scaler"

    _table: Table
    _fitted: Mapping[str, Scaling]
    _bins: int

    @property
    def n(self) -> int:
        return self._table.n

    @property
    def data(self) -> pd.DataFrame:
        """The training table, rescaled."""
        return pd.DataFrame(self.transform(self._table.frame()))

    def transform(self, new: Data) -> pd.DataFrame | pd.Series[float]:
        """`new` with its columns, matched by name, rescaled as was learnt. A lone sample gives a Series."""
        return self._applied(new, forward=True)

    def inverse_transform(self, new: Data) -> pd.DataFrame | pd.Series[float]:
        """Rescaled values back in their own units. A bucket gives its middle; clipping is not undone."""
        return self._applied(new, forward=False)

    def _applied(self, new: Data, *, forward: bool) -> pd.DataFrame | pd.Series[float]:
        lone, first = is_one_sample(new), next(iter(self._fitted))
        kinds: dict[str, Kind] = {name: self._table.kind(name) for name in self._fitted}
        table = Table.of(as_data(new, first), kinds)
        frame, block = table.frame(), np.empty((len(kinds), table.n))
        with np.errstate(over="ignore"):
            for scaled, (name, scaling) in zip(block, self._fitted.items(), strict=True):
                values = floats_of(table.numbers(name, "scaling"), name)
                if forward:
                    scaling.rule.forward(values, scaled)
                else:
                    scaled[:] = scaling.rule.backward(values)
        if not is_tame(block) and (overflows := np.isinf(block).any(axis=1)).any():
            name = list(kinds)[overflows.argmax()]
            raise DataError(f"Rescaling {name!r} overflows. Check that its values are on the scale expected.")
        rescaled = pd.DataFrame(block.T, frame.index, pd.Index(list(kinds), name=frame.columns.name), copy=False)
        if lone:
            return rescaled[first]
        if list(kinds) == list(table.names):
            return rescaled
        return pd.concat([frame.drop(columns=list(kinds)), rescaled], axis=1)[frame.columns]

    def table(self) -> pd.DataFrame:
        """Each column's method, its formula with the learnt numbers and, under "auto", the reason."""
        rows = [[s.method, s.rule.formula(symbol("x")).plain, s.reason] for s in self._fitted.values()]
        return pd.DataFrame(rows, pd.Index(list(self._fitted), name="column"), ["method", "formula", "reason"])

    @property
    def conclusion(self) -> str:
        outcomes = {
            "zscore": "measured in standard deviations from the mean",
            "minmax": "stretched over a fixed range",
            "clip": "held within bounds",
            "log": "put on a log scale",
            "log1p": "put on a log scale after adding 1",
            "bucket": "cut into buckets of equal width",
            "quantile_bucket": "cut into buckets of about equal count",
            "none": "left unchanged",
        }
        clauses = [
            f"{listing(names, most=4)} {'is' if len(names) == 1 else 'are'} {outcome}"
            for method, outcome in outcomes.items()
            if (names := self._using(method))
        ]
        return f"In any table, {'; '.join(clauses)}. New rows get the numbers learnt from these {count(self.n, 'row')}."

    def plot(self) -> Figure:
        """Histograms before and after, for eight columns. Those whose shape changes come first."""
        from ogive.inference.description.plots import before_and_after

        reshaped = sorted(self._fitted.items(), key=lambda pair: pair[1].method in ("zscore", "minmax", "none"))
        pairs = {
            name: (values, scaling.rule.forward(values), scaling.method)
            for name, scaling in reshaped[:MOST_SHOWN]
            if len(values := self._ordered(name))
        }
        if not pairs:
            raise DataError("The scaled columns have no values to draw. Give a table with some.")
        return before_and_after(pairs)

    def _using(self, *methods: str) -> list[str]:
        return [name for name, scaling in self._fitted.items() if scaling.method in methods]

    def _ordered(self, name: str) -> Floats:
        values = self._table.numbers(name, "scaling")
        return np.sort(values[~np.isnan(values)])

    def _subject(self) -> str:
        return count(len(self._fitted), "column")

    def _body(self) -> Sequence[Block]:
        table = self.table().head(MOST_SHOWN)
        detail = "reason" if all(table["reason"]) else "formula"
        rows = [[shorten(str(name), 20), row["method"], row[detail]] for name, row in table.iterrows()]
        note = and_more(len(self._fitted), len(rows), ".table()")
        return [Grid(["", "method", detail], rows, "lll", note)]

    def _run_checks(self) -> Sequence[Check]:
        ordered = {name: self._ordered(name) for name in self._fitted}
        flat = [name for name, values in ordered.items() if not len(values) or not mean_and_sd(values)[1]]
        idle = f"Nothing varies in {listing(flat)}, so there is no scale to learn."
        found = [Check("Variation", "caution", idle) if flat else Check("Variation", "ok", "Every column varies.")]
        if stretched := [name for name in self._using("zscore", "minmax", "bucket") if name not in flat]:
            found.append(_outliers([name for name in stretched if _is_squeezed(ordered[name])]))
        edges = {name: s.rule.edges for name, s in self._fitted.items() if isinstance(s.rule, Buckets)}
        if short := [name for name in edges if len(edges[name]) <= self._bins]:
            detail = f"Tied values leave {listing(short)} with under {self._bins} buckets."
            found.append(Check("Buckets", "caution", detail))
        return [*found, Check("Training rows", "assumed", "These rows include none that a model will be tested on.")]

    def _steps(self) -> Sequence[Step]:
        steps = []
        for name, scaling in list(self._fitted.items())[:MOST_SHOWN]:
            steps.append(step(f"{name}: {scaling.method}", symbol("x'"), scaling.rule.formula(symbol("x"))))
            values = self._table.numbers(name, "scaling")
            for x in values[~np.isnan(values)][:1]:
                steps.append(
                    step("Its first value", scaling.rule.formula(value(x, 12)), scaling.rule.forward(np.array([x]))[0])
                )
        return steps

    def _figures(self) -> dict[str, Any]:
        return {"learnt": {name: scaling.rule for name, scaling in self._fitted.items()}}


def _outliers(squeezed: list[str]) -> Check:
    if not squeezed:
        return Check("Outliers", "ok", "None sets a scale.")
    detail = f"A few far values set the scale of {listing(squeezed)}, and squeeze the rest together."
    return Check("Outliers", "caution", detail, written("scaler", DATA, "quantile_bucket", columns=squeezed))


def _is_squeezed(ordered: Floats) -> bool:
    """Whether all but a few far values fit in a third of the range."""
    low, high = box_of(ordered, reach=3).whiskers
    return bool(0 < 3 * (high - low) < ordered[-1] - ordered[0])
