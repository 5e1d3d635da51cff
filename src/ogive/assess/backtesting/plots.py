"""A backtest as a picture."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.assess.backtesting.result import MODEL, NAMES, Backtest
from ogive.core import figures
from ogive.core.arrays import spaced, thinning

MOST_HORIZONS = 100


def overview(result: Backtest) -> Figure:
    figure, (course, errors) = figures.panels(2, width=7.5, height=6)
    _over_time(course, result)
    table, lines = result.table(), []
    table = table.iloc[thinning(len(table), MOST_HORIZONS)]
    for name, tint in zip(result.estimates, (figures.ORANGE, figures.GREY, figures.BLUE), strict=False):
        lines += errors.plot(table.index, table[name], "o-", color=tint, ms=4)
    errors.set_xticks(table.index[thinning(len(table), 12)])
    errors.set_ylim(0, 1.1 * table[list(result.estimates)].to_numpy().max() or 1.0)
    figures.legend(errors, lines, [NAMES[name] for name in result.estimates])
    figures.name_axes(errors, "horizon", result.metric.label, "Score by horizon")
    return figure


def _over_time(axes: Axes, result: Backtest) -> None:
    """Rows of one time, or of a run of times in a long series, are averaged. Of classes, one's share is drawn."""
    sample, steps, response = result.sample, result.plan.timeline.steps, result.sample.response
    actual = sample.y == response.event if response.classes else sample.y
    runs = steps - steps % (steps.max() // figures.MOST_POINTS + 1)
    means = pd.Series(actual).groupby(runs).mean()
    lines = axes.plot(means.index, means, color=figures.INK, lw=1)
    for split, given in zip(result.plan.splits, result.estimates[MODEL], strict=True):
        path = pd.Series(given[:, response.event] if response.classes else given).groupby(runs[split.test]).mean()
        lines += axes.plot(path.index, path, ".-", color=figures.ORANGE, lw=1.2, ms=4)
    figures.legend(axes, lines[:2], ["actual", "forecast"])
    places, rows = np.unique(steps, return_index=True)
    marked = spaced(len(places), 5)
    times = sample.table.take(rows[marked]).frame()[result.time]
    axes.set_xticks(places[marked], [figures.label(str(time).removesuffix(" 00:00:00"), 19) for time in times])
    name = f"share where {response.event_phrase}" if response.classes else response.label
    figures.name_axes(axes, result.time, name, "Forecasts from each origin")
