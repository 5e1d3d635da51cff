"""The picture of an additive model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.wording import date
from ogive.models.additive.words import scale_name

if TYPE_CHECKING:
    from ogive.models.additive.model import Additive

MOST_PANELS, MOST_LEVELS = 6, 10


def curves(model: Additive) -> Figure:
    state, variables = model.state, model.design.variables
    shown = np.argsort(-state.sizes[: len(variables)], kind="stable")[:MOST_PANELS].tolist()
    figure, panels = figures.small_multiples(len(shown))
    for axes, v in zip(panels, shown, strict=True):
        axis, variable = state.fit.terms.axes[v], variables[v]
        heights = state.spread * state.fit.coefficients[:, state.fit.terms.places[v]] @ axis.table[:, :-1]
        if variable.levels is None:
            seen = (axis.knots >= variable.low) & (axis.knots <= variable.high)
            lines = [
                axes.plot(axis.knots[seen], own[seen], color=figures.colour(k))[0] for k, own in enumerate(heights)
            ]
            if model.design.inputs.get(variable.label.strip("`")) == "date":
                axes.set_xticks([variable.low, variable.high], [date(variable.low)[:10], date(variable.high)[:10]])
        else:
            order = np.argsort(-np.abs(heights).max(axis=0), kind="stable")[:MOST_LEVELS]
            order = order[np.argsort(heights[0, order])]
            lines = [axes.plot(own[order], "o", color=figures.colour(k))[0] for k, own in enumerate(heights)]
            figures.name_levels(axes, [variable.levels[k] for k in order] or ["no values"])
        axes.axhline(0, color=figures.GREY, lw=0.8)
        figures.name_axes(axes, title=variable.label[:28])
    figure.supylabel(figures.label(f"part in {scale_name(model)}"), fontsize=10, color=figures.INK)
    if len(lines) > 1:
        figures.legend(panels[-1], lines, [f"{label} vs {model.classes[0]}" for label in model.classes[1:]])
    return figure
