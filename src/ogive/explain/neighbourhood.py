"""Made-up rows near one row, each cell a value that its column really takes."""

from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats, Indices
from ogive.data.columns import Column, Factor, is_missing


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
    missing = is_missing(column)
    cells = column.codes.astype(float) if isinstance(column, Factor) else column
    known = np.flatnonzero(~missing & np.isfinite(cells))
    others = known[cells[known] != cells[0]]
    if not len(others):
        return Nearby(np.zeros(size, np.int64), np.zeros(size), None)
    if isinstance(column, Factor) or not np.isfinite(cells[0]) or len(np.unique(cells[known])) < 3:
        changed = generator.random(size) < 0.5
        return Nearby(np.where(changed, generator.choice(others, size), 0), -changed.astype(np.float64), None)
    spread = float(cells[known[1:]].std())
    shifts = (cells - cells[0]) / spread
    # The kernel reaches at least to the nearest other value, or the column would never vary.
    reach = max(width, float(np.abs(shifts[others]).min()))
    chances = np.exp(-0.5 * np.square(np.clip(shifts[known] / reach, -30, 30)))
    picks = generator.choice(known, size, p=chances / chances.sum())
    return Nearby(picks, shifts[picks], spread)
