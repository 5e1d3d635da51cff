"""The average prediction as a column changes, over rows that could really occur."""

import calendar
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ogive.analysis.companions import Bundle, carried
from ogive.analysis.screening.screen import Screening
from ogive.core.arrays import Floats, Indices
from ogive.core.seeds import stream
from ogive.data.columns import Column, Factor
from ogive.data.formula.dates import PARTS
from ogive.explain.dependence import Dependence, dependence, usual_values, value_names
from ogive.models.model import Model

POINTS, MOST_LEVELS, ROWS_AVERAGED = 17, 10, 400
# A column is followed to within this share of its ends, if its effect is then so many times that in its middle.
TAIL, IN_THE_TAILS = 0.02, 4
_CYCLES = {"month": "time of year", "weekday": "day of week", "hour": "hour of day"}
_NAMES = {"weekday": ["", *calendar.day_name], "month": list(calendar.month_name)}


class Tracer:
    """`seen` has the columns as the models see them, in all the model's rows. `picked` are the rows averaged."""

    def __init__(self, model: Model[Any, Any], screening: Screening, columns: tuple[str, ...]) -> None:
        self.model, self.cycles, self.whole = model, screening.cycles, model.sample.table
        self.seen = {name: screening.column(self.whole, name) for name in columns}
        self.picked = np.sort(stream(model.spec.seed, "rows").choice(model.n, min(model.n, ROWS_AVERAGED), False))
        self.rows = self.whole.take(self.picked)

    def curve(self, bundle: Bundle) -> Dependence | None:
        """Over the first column's commonest levels or its middle, or further out where most lies in a tail."""
        own = self.seen[next(iter(bundle))]
        values = usual_values(own, MOST_LEVELS if isinstance(own, Factor) else POINTS, 0.1)
        if len(values) < 2:
            return None
        middle = self._over(bundle, values)
        if isinstance(own, Factor):
            return middle
        ends = self._over(bundle, usual_values(own, 2, TAIL))
        if np.ptp(ends.means, axis=0).max() <= IN_THE_TAILS * np.ptp(middle.means, axis=0).max():
            return middle
        return self._over(bundle, usual_values(own, POINTS, TAIL))

    def round_cycles(self, name: str) -> Iterator[Dependence]:
        """For a date, the effect of each part of it that the models use, such as its weekday."""
        for part in self.cycles.get(name, ()):
            days = np.asarray(self.seen[name])
            steps = np.unique(PARTS[part](days[~np.isnan(days)]))
            donors = _nearest(days, self.cycles[name], self.picked, {part: steps[:, None]})
            names = tuple(_NAMES[part][int(step)] if part in _NAMES else f"{step:02.0f}:00" for step in steps)
            values = Factor(np.arange(len(names), dtype=np.int32), names) if part in _NAMES else steps
            estimates = self._estimates([{name: self.whole.column(name)[at]} for at in donors])
            yield Dependence(f"{name} ({_CYCLES[part]})", values, names, estimates)

    def _over(self, bundle: Bundle, values: Column) -> Dependence:
        column = next(iter(bundle))
        if len(bundle) == 1 and self.seen[column] is self.whole.column(column) and column not in self.cycles:
            return dependence(self.model, self.rows, column, values)
        cells = self._levels(bundle, values) if isinstance(values, Factor) else self._numbers(bundle, values)
        is_date = column in self.cycles or self.whole.kind(column) == "date"
        shown, written = values, self.whole.column(column)
        if is_date and isinstance(written, Factor):  # Periods go by the names that the table gives them.
            shown = written[np.array([np.argmax(self.seen[column] == value) for value in np.asarray(values)])]
        elif is_date and np.ptp(days := np.asarray(values)) > 5 * POINTS:
            shown = np.floor(days)  # Over months, the time of day is clutter.
        return Dependence(column, values, value_names(shown, is_date), self._estimates(cells), is_date)

    def _estimates(self, changes: list[dict[str, Column]]) -> Floats:
        tables = map(self.rows.replacing, changes)
        return np.array([self.model.estimates_for(table).reshape(self.rows.n, -1) for table in tables])

    def _levels(self, bundle: Bundle, values: Factor) -> list[dict[str, Column]]:
        """For each level, the bundle's cells in real rows, spread over all that have the level."""
        own, n = self.seen[next(iter(bundle))], self.rows.n
        having = (np.flatnonzero(own.codes == code) for code in values.codes) if isinstance(own, Factor) else ()
        donors = (found[np.arange(n) * len(found) // n] for found in having)
        return [{name: self.whole.column(name)[at] for name in bundle} for at in donors]

    def _numbers(self, bundle: Bundle, values: Floats) -> list[dict[str, Column]]:
        """For each value of the first column, the bundle's cells. A date keeps its weekday and so on."""
        column, *companions = bundle
        own = {name: np.asarray(self.seen[name])[self.picked] for name in bundle}
        grids = {name: carried(own[column], own[name], values, bundle[name]) for name in companions}
        grids[column] = np.repeat(values[:, None], self.rows.n, axis=1)
        cells: dict[str, list[Column]] = {name: list(grid) for name, grid in grids.items()}
        for name in bundle.keys() & self.cycles:
            donors = _nearest(np.asarray(self.seen[name]), self.cycles[name], self.picked, {"time": grids[name]})
            cells[name] = [self.whole.column(name)[at] for at in donors]
        return [{name: cells[name][k] for name in bundle} for k in range(len(values))]


def _nearest(days: Floats, parts: tuple[str, ...], rows: Indices, changed: Mapping[str, Floats]) -> Indices:
    """(values, rows) of the row whose date is most like each row's own, with its "time" or one of its parts changed.

    Dates are put on one line, by their parts and then by time. A changed part comes first, so it is always met.
    """
    known = np.flatnonzero(~np.isnan(days))
    start, span = days[known].min(), np.ptp(days[known]) + 1

    def place(own: Floats, given: Mapping[str, Floats]) -> Floats:
        key = np.zeros(len(own))
        for part in sorted(parts, key=lambda part: part not in changed):
            key = key * 32 + given.get(part, PARTS[part](own))
        return np.asarray(key * 2 * span + given.get("time", own) - start)

    line, first = np.unique(place(days[known], {}), return_index=True)
    wanted = place(days[rows], changed)
    found = known[first[np.searchsorted((line[1:] + line[:-1]) / 2, wanted)]]
    return np.where(np.isnan(wanted), rows, found)
