"""The pictures of an analysis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ogive.analysis.contest import BASELINE, Contest
from ogive.analysis.drivers import Driver
from ogive.core import figures
from ogive.data.columns import Factor
from ogive.data.response import Response


def comparison(contest: Contest) -> Figure:
    """The baseline is left out where it is so far behind that it would squeeze the others together."""
    behind = {name: contest.standings[name].behind for name in contest.ranking}
    reach = max((gap.upper for name, gap in behind.items() if name != BASELINE), default=0.0)
    if behind[BASELINE].lower > 5 * reach > 0:
        del behind[BASELINE]
    ends = np.nan_to_num([(gap.value, gap.lower, gap.upper) for gap in behind.values()], posinf=np.nan, neginf=np.nan)
    tints = [
        figures.ORANGE if name == contest.chosen else figures.BLUE if gap.tied else figures.GREY
        for name, gap in behind.items()
    ]
    axis = f"how much worse than the best in {contest.label}"
    return figures.interval_chart(list(behind), *ends.T, axis=axis, tints=tints)


def effects(drivers: Sequence[Driver], response: Response) -> Figure:
    """One panel for each column, on one scale, so that their sizes can be compared."""
    across = min(len(drivers), 2)
    down = -(-len(drivers) // across)
    figure, panels = figures.panels(down, across, height=2.25 * down + 0.2)
    heights = [driver.curve.means[:, driver.output] for driver in drivers]
    low, high = min(map(np.min, heights)), max(map(np.max, heights))
    for position, (axes, driver, own) in enumerate(zip(panels, drivers, heights, strict=False)):
        curve = driver.curve
        if isinstance(curve.values, Factor):
            order, slanted = np.argsort(own), sum(map(len, curve.names)) > 22
            axes.plot(own[order], "o", color=figures.BLUE)
            names = [figures.label(curve.names[k], 12) for k in order]
            axes.set_xticks(range(len(own)), names, rotation=40 * slanted, ha="right" if slanted else "center")
            axes.set_xlim(-0.5, len(own) - 0.5)
        else:
            axes.plot(curve.values, own, color=figures.BLUE, lw=2, marker="o" if len(own) < 6 else "")
            axes.locator_params(axis="x", nbins=4)
            if curve.is_date:
                axes.set_xticks(curve.values[[0, -1]], [curve.names[0][:10], curve.names[-1][:10]])
        axes.set_ylim(low - (high - low) / 12, high + (high - low) / 12)
        axes.grid(axis="y", alpha=0.25)
        if response.classes:
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if high - low > 0.05 else 1))
        name = f"chance of {response.quoted(driver.output)}" if response.classes else response.label
        figures.name_axes(
            axes, y=name[:28] if position % across == 0 or response.outputs > 2 else "", title=curve.column[:28]
        )
    for axes in panels[len(drivers) :]:
        axes.set_axis_off()
    return figure
