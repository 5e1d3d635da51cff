"""The pictures of an analysis."""

from collections.abc import Container, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ogive.analysis.contest import Contest
from ogive.analysis.drivers import Driver
from ogive.core import figures
from ogive.data.columns import Factor
from ogive.data.response import Response


def within_reach(contest: Contest) -> list[str]:
    """The models to draw: all but those so far behind that they would squeeze the others together."""
    behind = {name: contest.standings[name].behind for name in contest.ranking}
    reach = float(np.median([gap.upper for gap in behind.values()]))
    return [name for name, gap in behind.items() if name == contest.chosen or not gap.value > 4 * reach > 0]


def comparison(contest: Contest) -> Figure:
    behind = {name: contest.standings[name].behind for name in within_reach(contest)}
    ends = np.nan_to_num([(gap.value, gap.lower, gap.upper) for gap in behind.values()], posinf=np.nan, neginf=np.nan)
    tints = [
        figures.ORANGE if name == contest.chosen else figures.BLUE if gap.tied else figures.GREY
        for name, gap in behind.items()
    ]
    axis = f"how much worse than the best in {contest.label}"
    return figures.interval_chart(list(behind), *ends.T, axis=axis, title="The models compared", tints=tints)


def effects(drivers: Sequence[Driver], response: Response, columns: Container[str]) -> Figure:
    """One panel each, on one scale. Levels of `columns` go by their effects, and those of a cycle keep their order."""
    figure, panels = figures.small_multiples(len(drivers))
    for position, (axes, driver) in enumerate(zip(panels, drivers, strict=True)):
        curve, heights = driver.curve, list(driver.lines.values())
        if isinstance(curve.values, Factor):
            order = np.argsort(heights[0]) if curve.column in columns else np.arange(len(curve.names))
            lines = [axes.plot(own[order], "o", color=figures.colour(k))[0] for k, own in enumerate(heights)]
            figures.name_levels(axes, [curve.names[k] for k in order])
        else:
            style = "o-" if len(curve.names) < 6 else "-"
            lines = [axes.plot(curve.values, own, style, color=figures.colour(k))[0] for k, own in enumerate(heights)]
            if curve.is_date:
                axes.set_xticks(curve.values[[0, -1]], [curve.names[0][:10], curve.names[-1][:10]])
        if len(lines) > 1:
            figures.legend(axes, lines, list(driver.lines))
        axes.grid(axis="y", alpha=0.25)
        if response.classes:
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if np.ptp(axes.get_ylim()) > 0.06 else 1))
        name = f"chance of {response.quoted(driver.output)}" if response.classes else response.label
        figures.name_axes(
            axes, y=name[:28] if position % 2 == 0 or response.outputs > 2 else "", title=curve.column[:28]
        )
    return figure
