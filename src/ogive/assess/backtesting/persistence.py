"""Intervals for a gap between forecasts whose errors persist from one origin to the next."""

import math

import numpy as np
from scipy import fft

from ogive.assess.paired import Difference
from ogive.core.arrays import Floats
from ogive.core.metrics import t_multiplier

# Errors that persist longer cannot be told from a drift, for which no interval is wide enough.
FEWEST_UNRELATED = 4


def unrelated(series: Floats) -> float:
    """How many unrelated values these are worth, by their lag-one correlation with Kendall's (1954) bias removed."""
    size, swings = len(series), (series - series.mean()) / (np.ptp(series) or 1.0)
    alike = float(swings[1:] @ swings[:-1]) / (float(swings @ swings) or 1.0)
    alike = min(alike + (1 + 3 * alike) / size, 1.0) if alike > 0 else 0.0
    return size * (1 - alike) / (1 + alike)


def lasting_difference(worse: float, gaps: Floats, *, worth: float, overlap: float, loss: float) -> Difference:
    """The interval about `worse`, from each origin's gap, where the origins are `worth` so many unrelated ones.

    A series' mean moves with its slowest cosines. Under persistence even those swing less than the mean does, so
    each is scaled up as an AR(1) spectrum implies. A run of small misses also understates their spread, so the
    end away from zero is stretched, by the margin's share of the larger `loss`.
    """
    size = len(gaps)
    if size < 2:
        return Difference(worse, math.inf, -math.inf, math.inf)
    df = max(min(size - 1, 4), int(0.4 * size ** (2 / 3)))
    cosines = fft.dct(gaps, norm="ortho")[1 : df + 1]
    damping = 1 + np.square(np.pi * np.arange(1, df + 1) / (2 * max(worth, FEWEST_UNRELATED)))
    error = math.sqrt(float(np.mean(np.square(cosines) * damping)) * (1 / size + overlap))
    near = t_multiplier(df) * error
    far = near * (1 + min(near / (loss or 1.0), 1))
    below, above = (near, far) if worse > 0 else (far, near)
    return Difference(worse, error, worse - below, worse + above)
