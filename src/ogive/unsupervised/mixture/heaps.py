"""Numbers in which many rows share one value, such as a debt of zero, cut into categories.

A Normal component can only collapse onto such a heap, whereas a category gives it a chance of its own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Codes, Floats
from ogive.core.wording import compact

# Ties are blamed for a collapse, which is otherwise onto a few rows, if they hold this share of the column.
_MANY = 0.08
_FEWEST_HEAPED, _FEW_VALUES, _RANGES = 10, 6, 4


def has_ties(column: Floats) -> bool:
    counts = np.unique(column[~np.isnan(column)], return_counts=True)[1]
    return bool(counts.max() >= max(3, _MANY * counts.sum()))


@dataclass(frozen=True, slots=True)
class Cut:
    """The `heap` is the first level. Each of the others ends at one of `tops`, but for the last, which has no end."""

    heap: float
    tops: tuple[float, ...]

    @classmethod
    def of(cls, column: Floats) -> Cut | None:
        """A level for each of a few values, or else for a value that stands out and for each quarter of the rest."""
        known = column[~np.isnan(column)]
        values, counts = np.unique(known, return_counts=True)
        few = len(values) <= _FEW_VALUES
        if counts.max() < max(_FEWEST_HEAPED, _MANY * len(known), 0 if few else 2 * np.sort(counts)[-2]):
            return None
        heap = float(values[counts.argmax()])
        rest = known[known != heap]
        inner = np.unique(rest) if few else np.quantile(rest, np.arange(1, _RANGES) / _RANGES, method="lower")
        ends = {*inner, *values[values < heap][-1:]}
        return cls(heap, tuple(sorted(float(end) for end in ends if end < rest.max())))

    def codes(self, column: Floats) -> Codes:
        codes = np.where(column == self.heap, 0, 1 + np.searchsorted(self.tops, column))
        return np.where(np.isnan(column), -1, codes).astype(np.int32)

    def levels(self, column: Floats) -> tuple[str, ...]:
        """As "0", "1 to 500" and so on, by the values in `column`, with as many digits as tell those apart."""
        codes = self.codes(column)
        spans = [(own.min(), own.max()) for code in range(len(self.tops) + 2) for own in [column[codes == code]]]
        ends = {end for span in spans for end in span}
        digits = next((few for few in range(4, 17) if len({compact(end, few) for end in ends}) == len(ends)), 17)
        return tuple(" to ".join(compact(end, digits) for end in dict.fromkeys(span)) for span in spans)
