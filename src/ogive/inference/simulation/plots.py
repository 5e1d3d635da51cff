"""The pictures that simulations and resampling share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.arrays import Floats

MOST_BINS = 40


def grid(count: int) -> tuple[Figure, list[Axes]]:
    """`count` panels, up to three abreast."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure, every = figures.panels(rows, columns, width=max(3.6 * columns, 6), height=max(2.9 * rows, 3.6))
    for spare in every[count:]:
        spare.remove()
    return figure, every[:count]


def histogram(axes: Axes, values: Floats, weights: Floats | None = None, tint: str = figures.BLUE) -> float:
    """Bars of the shares of `values`, far outliers apart, and their width. A lattice fills bars evenly."""
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights
    low, high = np.quantile(values, [0.001, 0.999], weights=weights, method="inverted_cdf")
    gaps = np.diff(np.unique(values[(values >= low) & (values <= high)]))
    gaps = gaps[gaps > 1e-9 * (high - low)]
    width = (high - low) / min(2.5 * len(values) ** (1 / 3), MOST_BINS) or abs(low) / 100 or 1.0
    if len(gaps) and gaps.min() > width / 40:
        width, low = gaps.min() * np.ceil(width / gaps.min()), low - gaps.min() / 2
    elif not len(gaps):
        low -= width / 2
    bars = int((high - low) / width) + 1
    position = np.floor((values - low) / width)
    shown = (position >= 0) & (position < bars)
    shares = np.bincount(position[shown].astype(int), weights[shown], bars)
    figures.bins(axes, low + width * np.arange(bars + 1), shares, tint)
    return float(width)
