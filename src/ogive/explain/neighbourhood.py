"""Made-up rows near one row, each cell a value that its column really takes."""

from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats, Indices
from ogive.data.columns import Column, Factor


@dataclass(frozen=True, slots=True)
class Nearby:
    """One column's draws: the rows they come from, and how far each is from the row's own value.

    A number's `shifts` are in standard deviations, of size `spread`. Otherwise `spread` is None, and a shift
    is -1 for any value but the row's own, so that a slope is what having that value adds.
    """

    picks: Indices
    shifts: Floats
    spread: float | None


def draw(column: Column, size: int, width: float, generator: np.random.Generator) -> Nearby:
    """Values near the column's first, from among its others."""
    cells = np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Factor) else column
    known = np.flatnonzero(np.isfinite(cells))
    values = cells[known]
    others = known[values != cells[0]]
    if not len(others):
        return Nearby(np.zeros(size, np.int64), np.zeros(size), None)
    if isinstance(column, Factor) or not np.isfinite(cells[0]) or not np.ptp(cells[others]):
        changed = generator.random(size) < 0.5
        return Nearby(np.where(changed, generator.choice(others, size), 0), -changed.astype(np.float64), None)
    spread = float(values[1:].std())
    shifts = (cells - cells[0]) / spread
    # The kernel reaches at least to the nearest other value, or the column would never vary.
    reach = max(width, float(np.abs(shifts[others]).min()))
    shares = np.exp(-0.5 * np.square(np.clip(shifts[known] / reach, -30, 30))).cumsum()
    # Systematic sampling: each row comes up as often as its chance says, to within one.
    reached = (shares * (size / shares[-1]) + generator.random()).astype(np.int64)
    reached[-1] = size
    picks = generator.permutation(np.repeat(known, np.diff(np.minimum(reached, size), prepend=0)))
    return Nearby(picks, shifts[picks], spread)
