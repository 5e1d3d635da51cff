"""Cutting a column into bins, so that a split is found from a histogram rather than by sorting."""

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.jit import kernel

MOST_ROWS_FOR_EDGES = 200_000
TAIL_BINS, LANES = 8, 256


def edges_of(values: Floats, most: int) -> Floats:
    """The upper ends of at most `most` bins: every value, or else quantiles, with more across any long tail."""
    ordered = np.sort(values[:: len(values) // MOST_ROWS_FOR_EDGES + 1])
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered))
    if len(ends) <= most:
        return np.asarray(ordered[ends[:-1] - 1])
    distinct, quantiles = ordered[ends - 1], most - 2 * TAIL_BINS
    # A very common value counts as just one bin's worth, which leaves the other bins to the other values.
    running = np.cumsum(np.minimum(np.diff(ends, prepend=0), len(ordered) / quantiles))
    inner = distinct[np.searchsorted(running, np.arange(1, quantiles) * running[-1] / quantiles)]
    # Ordinary tails get no more bins: cuts that shave off a few extreme rows mostly fit noise.
    steps, tails = np.arange(1, TAIL_BINS), []
    for edge, end in ((inner[0], distinct[0]), (inner[-1], distinct[-1])):
        stride = max((inner[-1] - inner[0]) * 0.2**0.5, abs(end - edge) / TAIL_BINS)
        tails.append(edge + np.copysign(stride, end - edge) * steps[steps * stride < abs(end - edge)])
    return np.unique(np.append(inner, distinct[np.searchsorted(distinct, np.concatenate(tails), "right") - 1]))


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
