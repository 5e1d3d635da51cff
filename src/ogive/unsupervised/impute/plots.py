"""The patterns of missing cells, beside each method's error."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.wording import count, percent
from ogive.unsupervised.impute import words

if TYPE_CHECKING:
    from ogive.unsupervised.impute.result import Imputer

_MOST_COLUMNS, _MOST_PATTERNS = 15, 12


def overview(imputer: Imputer) -> Figure:
    compared = bool(words.finalists(imputer))
    figure, axes = figures.panels(1, 1 + compared, width=9.5 if compared else 6.0, height=4.2)
    _patterns(axes[0], imputer)
    if compared:
        _errors(axes[1], imputer)
    return figure


def _patterns(axes: Axes, imputer: Imputer) -> None:
    gaps = imputer.state.gaps
    names = sorted(gaps.missing, key=lambda name: -gaps.missing[name])[:_MOST_COLUMNS]
    patterns = gaps.patterns[:_MOST_PATTERNS]
    marks = np.array([[name in pattern.columns for pattern in patterns] for name in names], float)
    tints = ListedColormap(["#dde3e8", figures.ORANGE])
    axes.pcolormesh(marks, cmap=tints, vmin=0, vmax=1, edgecolors="white", lw=1.5)
    shares = [f"{figures.label(name, 20)} ({percent(gaps.missing[name] / gaps.rows)})" for name in names]
    axes.set_yticks(np.arange(len(names)) + 0.5, shares)
    slant = 90 if len(patterns) > 8 and patterns[0].rows > 99 else 0
    axes.set_xticks(np.arange(len(patterns)) + 0.5, [f"{pattern.rows:,}" for pattern in patterns], rotation=slant)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    partial = f" (the commonest of {count(gaps.distinct, 'pattern')})" * (gaps.distinct > len(patterns))
    figures.name_axes(axes, f"rows with each pattern{partial}", "", "Missing cells, in orange")


def _errors(axes: Axes, imputer: Imputer) -> None:
    scores = words.finalists(imputer)
    tints = [figures.BLUE if entry == imputer.entry else figures.GREY for entry in scores]
    axes.bar_label(axes.barh(range(len(scores)), list(scores.values()), 0.6, color=tints), fmt="%.2f", padding=3)
    axes.set_yticks(range(len(scores)), [words.short_name(entry) for entry in scores])
    axes.invert_yaxis()
    axes.margins(x=0.12)
    figures.name_axes(axes, "error, as a multiple of the mean's", "", "Restoring hidden cells")
