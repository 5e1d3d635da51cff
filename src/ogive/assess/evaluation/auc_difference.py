"""DeLong's paired test of two AUCs on the same rows."""

from __future__ import annotations

import math
from dataclasses import dataclass

from scipy import special

from ogive.core import metrics
from ogive.core.arrays import Array, Floats, Mask
from ogive.core.errors import DataError
from ogive.core.wording import p_phrase, with_interval


@dataclass(frozen=True, slots=True, repr=False)
class AucDifference:
    """One AUC less another. `statistic` is a z score, `p_value` is two-sided, and `interval` is at 95%."""

    estimate: float
    std_error: float
    statistic: float
    p_value: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, is_event: Mask, first: Floats, second: Floats, clusters: Array | None) -> AucDifference:
        gaps = metrics.placements(is_event, first) - metrics.placements(is_event, second)
        gap, error = metrics.area_and_error(is_event, gaps, clusters)
        if math.isnan(error) or (error < 1e-12 < abs(gap)):
            raise DataError("These rows are too few or too alike to show how the two AUCs vary. Add rows.")
        z = gap / error if error >= 1e-12 else 0.0
        margin = metrics.Z_95 * error
        return cls(gap, error, z, 2 * float(special.ndtr(-abs(z))), (gap - margin, gap + margin))

    def __repr__(self) -> str:
        gap = with_interval(self.estimate, *self.interval)
        return f"The first AUC less the second is {gap}; {p_phrase(self.p_value)} by DeLong's paired test."
