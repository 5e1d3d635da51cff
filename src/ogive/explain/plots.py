"""The picture of a partial dependence, and the axis that it shares with those of Shapley values."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.arrays import Floats, thinning
from ogive.core.figures import BLUE, GREY
from ogive.data.columns import Factor
from ogive.explain.dependence import Dependence

MOST_CURVES = 40


def along(axes: Axes, values: Floats, is_date: bool) -> Floats:
    """Where numbers or dates lie on the horizontal axis, which is made to read as dates if they are."""
    if not is_date:
        return values
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    epoch = float(date2num(np.datetime64(0, "D")))  # type: ignore[no-untyped-call]
    return np.asarray(values + epoch)


def dependence_curve(curve: Dependence, output: int, lower: Floats, upper: Floats, axis: str) -> Figure:
    means, title = curve.means[:, output], f"Partial dependence on {curve.column}"
    if isinstance(curve.values, Factor):
        return figures.interval_chart(curve.names, means, lower, upper, axis=axis, title=title, reference=None)
    figure, (axes,) = figures.panels()
    x, each = along(axes, curve.values, curve.is_date), curve.estimates[:, :, output]
    thin = axes.plot(x, each[:, thinning(each.shape[1], MOST_CURVES)], color=GREY, lw=0.6, alpha=0.4)
    axes.fill_between(x, lower, upper, color=BLUE, alpha=0.2, lw=0)
    thick = axes.plot(x, means, "o-", color=BLUE, lw=2, ms=3)
    figures.legend(axes, [thick[0], thin[0]], ["average", "single rows"], beside=True)
    figures.name_axes(axes, curve.column, axis, title)
    return figure
