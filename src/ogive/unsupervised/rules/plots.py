"""The best rules, and where they stand among all of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.metrics import wilson_interval
from ogive.core.wording import count
from ogive.unsupervised.rules.rule import Rule

if TYPE_CHECKING:
    from ogive.unsupervised.rules.result import Rules


def draw(result: Rules) -> Figure:
    if not len(result.best):
        return _commonest(result)
    figure, (left, right) = figures.panels(1, 2, width=10.0, height=4.6)
    _best(left, [result.rule(row) for row in result.best])
    found = result.found
    support = result.lattice.counts[found.whole] / result.baskets
    cloud = figures.scatter(right, support, found.lift, figures.GREY)
    best = right.scatter(support[result.best], found.lift[result.best], color=figures.BLUE, s=30)
    right.axhline(1, color=figures.GREY, lw=1)
    right.xaxis.set_major_formatter(_as_percent)
    figures.legend(right, [best, cloud], ["the best", "the rest"])
    figures.name_axes(right, "support", "lift", count(len(found), "rule"))
    return figure


def _best(axes: Axes, rules: list[Rule]) -> None:
    rows = range(len(rules))
    lower, upper = np.transpose([wilson_interval(rule.confidence, rule.given) for rule in rules])
    axes.hlines(rows, lower, upper, colors=figures.BLUE, lw=2, alpha=0.6)
    given = axes.scatter([rule.confidence for rule in rules], rows, color=figures.BLUE, s=30, zorder=3)
    overall = axes.scatter([rule.share for rule in rules], rows, color=figures.ORANGE, s=30, marker="D")
    names = [
        f"{figures.label(', '.join(rule.antecedent), 40)}\n→ {figures.label(rule.consequent, 38)}" for rule in rules
    ]
    axes.set_yticks(rows, names)
    axes.set_ylim(len(rules) - 0.4, -1.6)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(_as_percent)
    names = ["all baskets", "with the antecedent"]
    axes.legend([overall, given], names, frameon=False, fontsize=9, ncols=2, loc="upper left", handletextpad=0)
    figures.name_axes(axes, "baskets with the consequent (95% interval)", title="The best rules")


def _commonest(result: Rules) -> Figure:
    counts = result.lattice.levels[0].counts[:10]
    lower, upper = np.reshape([wilson_interval(held / result.baskets, result.baskets) for held in counts], (-1, 2)).T
    names = [result.roll.names[item] for item in result.state.frequent[:10]]
    shares, axis = counts / result.baskets, "share of baskets (95% interval)"
    return figures.interval_chart(names, shares, lower, upper, axis=axis, title="The commonest items")


def _as_percent(share: float, _: float) -> str:
    """Matplotlib's own formatter writes 10% as 10.0%."""
    return f"{100 * share:g}%"
