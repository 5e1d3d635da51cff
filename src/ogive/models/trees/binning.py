"""Cutting a column into bins, so that a split is found from a histogram rather than by sorting."""

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import kernel

MOST_ROWS_FOR_EDGES = 200_000
LANES = 256


def edges_of(values: Floats, most: int) -> Floats:
    """The bins' upper ends. With too many values, equal widths join the quantiles to resolve long tails."""
    ordered = np.sort(values[:: len(values) // MOST_ROWS_FOR_EDGES + 1])
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered
    if len(distinct) <= most:
        return distinct[:-1]
    by_count = ordered[np.arange(1, quantiles := most * 7 // 8) * len(ordered) // quantiles]
    # An irrational offset keeps these off the round numbers that data lie on, where rounding would decide.
    shares = (np.arange(most - quantiles) + 0.5**0.5) / (most - quantiles)
    by_width = distinct[np.searchsorted(distinct, distinct[0] + shares * (distinct[-1] - distinct[0])) - 1]
    return np.unique(np.append(by_count, by_width))


@kernel
def _search(values: Floats, edges: Floats, bins: Array, lows: Floats, highs: Floats) -> None:
    """Binary searches side by side, in `edges` padded with infinity to a power of two."""
    missing, found = len(lows) - 1, np.zeros(LANES, np.uint64)
    for start in range(0, len(values), LANES):
        own, step = values[start : start + LANES], len(edges) >> 1
        for k in range(LANES):
            found[k] = 0
        while step:
            for k in range(len(own)):
                found[k] += np.uint64(step * (edges[found[k] + np.uint64(step - 1)] < own[k]))
            step >>= 1
        for k in range(len(own)):
            b = bins[start + k] = found[k] if own[k] == own[k] else np.uint64(missing)
            lows[b], highs[b] = min(lows[b], own[k]), max(highs[b], own[k])


def assign(values: Floats, edges: Floats, bins: Array, lows: Floats, highs: Floats) -> int:
    """Fill in each value's bin and each bin's extremes. Returns the bin for NaN, which follows the others."""
    missing, padded = len(edges) + 1, np.append(edges, np.full(2 ** len(edges).bit_length() - len(edges), np.inf))
    _search(values, padded, bins, lows[: missing + 1], highs[: missing + 1])
    return missing
