"""Where a model errs on held-out rows: the rows that hurt most, and the kinds of row that it predicts worst."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ogive.core import metrics
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.wording import compact, date, number, percent, shorten, unit_suffix
from ogive.data.columns import Column, Factor, level_name
from ogive.data.table import Table
from ogive.models.intervals import Intervals
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample

MOST_ROWS_NAMED, MOST_SPOTS, MOST_COLUMNS, FEWEST_IN_A_SPOT = 5, 3, 60, 20
# A kind of row is named once its mean loss is this many times that of the rest, and chance cannot explain it.
NOTABLY_WORSE = 1.5
LEAST_COVERED, MOST_WIDENING = 0.93, 5.0


@dataclass(frozen=True, slots=True)
class Errors:
    """The held-out `rows` of a sample, with each one's mean estimate and its mean loss over the repeats."""

    sample: Sample
    rows: Indices
    estimates: Floats
    losses: Floats

    @classmethod
    def of(cls, sample: Sample, held_out: HeldOut) -> Errors:
        order = np.argsort(held_out.rows, kind="stable")
        rows, estimates = held_out.rows[order], held_out.estimates[order]
        losses = (metrics.log_losses if sample.response.classes else metrics.squared_errors)(sample.y[rows], estimates)
        size = len(np.unique(rows))
        repeats = len(rows) // size
        means = estimates.reshape(size, repeats, *estimates.shape[1:]).mean(axis=1)
        return cls(sample, rows[::repeats], means, losses.reshape(size, repeats).mean(axis=1))

    def worst_rows(self, most: int = MOST_ROWS_NAMED) -> pd.DataFrame:
        """By row number, from 1: `actual`, `predicted`, for classes the `chance` given to the truth, and `share`."""
        numbers, first, copies = np.unique(self.sample.table.positions[self.rows] + 1, True, True)
        totals, response = np.bincount(copies, self.losses), self.sample.response
        worst = np.argsort(-totals, kind="stable")[:most]
        truth, estimates = self.sample.y[self.rows[first[worst]]], self.estimates[first[worst]]
        columns = {"actual": truth, "predicted": estimates}
        if response.classes:
            columns = {
                "actual": response.labels(truth),
                "predicted": response.labels(self.sample.schema.decide(estimates)),
            }
            columns["chance"] = estimates[np.arange(len(worst)), truth]
        columns["share"] = totals[worst] / (totals.sum() or 1.0)
        return pd.DataFrame(columns, pd.Index(numbers[worst], name="row"))

    def weak_spots(self, columns: Sequence[str], seen: Callable[[Table, str], Column]) -> list[str]:
        """The clearest kinds of row, by one column each, on which it does much worse than on the rest."""
        sample, truth = self.sample, self.sample.y[self.rows]
        if sample.response.classes:
            losses = (sample.schema.decide(self.estimates) != truth) * 1.0
        else:
            losses = np.abs(truth - self.estimates)
        units = self.rows if sample.groups is None else sample.groups[self.rows]
        error, found = metrics.mean_and_error(losses, units)[1], []
        for name in columns[:MOST_COLUMNS] if error > 0 else ():
            column = seen(sample.table, name)[self.rows]
            for phrase, rows, inside, outside in _segments(column, sample.table.kind(name) != "number", losses):
                z = (inside - outside) * np.sqrt(rows * (len(losses) - rows)) / len(losses) / error
                found.append((z * (inside > NOTABLY_WORSE * outside), name, phrase, rows, inside, outside))
        bar, said = -special.ndtri(0.005 / max(len(found), 1)), dict[str, str]()
        for z, name, phrase, rows, inside, outside in sorted(found, key=lambda spot: -spot[0]):
            if z > bar and name not in said and len(said) < MOST_SPOTS:
                if sample.response.classes:
                    worse = f"it is wrong {percent(inside)} of the time, against {percent(outside)}"
                else:
                    miss = number(inside) + unit_suffix(sample.spec.units)
                    worse = f"it misses by {miss} on average, against {number(outside)}"
                said[name] = f"Where {name} is {phrase} ({rows:,} rows), {worse} elsewhere."
        return list(said.values())


def _segments(column: Column, is_date: bool, losses: Floats) -> Iterator[tuple[str, int, float, float]]:
    """Each level, or the lowest and highest fifths, and the missing: a phrase, its rows, and both mean losses."""
    codes: Array
    if isinstance(column, Factor):
        codes, phrases = column.codes + 1, ["missing", *(shorten(level_name(level), 24) for level in column.levels)]
    elif np.isnan(column).all():
        return
    else:
        low, high = np.nanquantile(column[:: len(column) // 20_000 or 1], [0.2, 0.8], method="nearest")
        shown = date if is_date else compact
        codes = np.select([np.isnan(column), column <= low, column >= high], [0, 1, 2], 3)
        phrases = ["missing", f"{shown(low)} or less", f"{shown(high)} or more"]
    counts, totals = np.bincount(codes), np.bincount(codes, losses)
    for k in np.flatnonzero((counts >= max(FEWEST_IN_A_SPOT, len(losses) / 100)) & (counts <= len(losses) / 2)):
        if k < len(phrases):
            rest = (totals.sum() - totals[k]) / (len(losses) - counts[k])
            yield phrases[k], int(counts[k]), float(totals[k] / counts[k]), float(rest)


@dataclass(frozen=True, slots=True)
class Coverage:
    """The `share` of rows inside their 95% interval when that is sized from the other folds, and a factor to widen by.

    Later stretches and new units can err in ways that the others did not. `widening` is 1 unless they clearly do.
    """

    share: float
    widening: float = 1.0


def interval_coverage(truth: Floats, estimates: Floats, folds: Array) -> Coverage:
    if len(labels := np.unique(folds)) < 2:
        return Coverage(math.nan)
    lower, upper = np.empty((2, len(truth)))
    for fold in labels:
        own = folds == fold
        lower[own], upper[own] = Intervals.from_held_out(truth[~own], estimates[~own]).around(estimates[own], 0.95)
    covered = float(np.mean((lower <= truth) & (truth <= upper)))
    if covered >= min(LEAST_COVERED, 0.95 - 2 * math.sqrt(0.95 * 0.05 / len(truth))):
        return Coverage(covered)
    room = np.where(truth > estimates, upper - estimates, estimates - lower)
    needed = np.divide(np.abs(truth - estimates), room, out=np.full(len(truth), MOST_WIDENING), where=room > 0)
    return Coverage(covered, float(np.clip(np.quantile(needed, 0.95), 1, MOST_WIDENING)))
