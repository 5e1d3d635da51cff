"""Whether a recommender has learnt anything, and whether the data suit it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.core.blocks import Check
from ogive.core.calls import arguments
from ogive.core.wording import compact, count, number, percent, with_interval

if TYPE_CHECKING:
    from ogive.unsupervised.recommender.result import Recommender

_COLD = 0.2


def run(model: Recommender) -> list[Check]:
    found = [*_against_baselines(model), _history(model), _grid(model), _ratings(model)]
    if model.implicit:
        name, detail = "Unchosen items", "An item that a user did not choose is, on the whole, less wanted."
    else:
        name, detail = "Unrated items", "They are like rated ones. If people rate what they like, predictions run high."
    held = "at random" if model.state.known.folds is None else "fold by fold"
    steady = Check("Steady tastes", "assumed", f"Rows are held out {held}, so drift over time is not tested.")
    return [*filter(None, found), Check(name, "assumed", detail), steady]


def _call(model: Recommender, **changes: object) -> str:
    own = model.options
    options = {"user": own.user, "item": own.item, "rating": own.rating, "method": own.method} | changes
    if options["method"] == "factors":
        del options["method"]
    return f"og.recommender(data{arguments(options)})"


def _against_baselines(model: Recommender) -> list[Check]:
    standings, other = model.verdict.standings, "knn" if model.options.method == "factors" else "factors"
    if not standings:
        return [Check("Beats popularity", "caution", "There are too few rows to hold any out and see.")]
    remedy = (
        _call(model) if model.options.penalties else "" if model.verdict.cold > _COLD else _call(model, method=other)
    )
    found = []
    for name, rival in (("popularity", "going by popularity"), ("biases", "user and item biases alone")):
        if name in standings:
            gap = standings[name].behind
            size = with_interval(gap.value, gap.lower, gap.upper)
            detail = f"Its gain in {'recall' if model.implicit else 'RMSE'} over {rival} is {size}."
            if gap.lower > 0:
                found.append(Check(f"Beats {name}", "ok", detail))
            else:
                detail += " These data do not show that personal lists are better than one list for all."
                return [*found, Check(f"Beats {name}", "failed" if gap.upper < 0 else "caution", detail, remedy)]
    return found


def _history(model: Recommender) -> Check:
    typical, cold = int(np.median(model.state.known.counts)), model.verdict.cold
    thin = [f"Half the users have no more than {count(typical, 'item')}."] * (typical < 5)
    thin += [f"In {percent(cold)} of held-out rows the user or the item was new, and got the fallback."] * (
        cold > _COLD
    )
    detail = " ".join(thin) or f"The typical user has {count(typical, 'item')}."
    return Check("Enough history", "caution" if thin else "ok", detail)


def _grid(model: Recommender) -> Check | None:
    grid = model.options.penalties or ()
    if len(grid) < 2 or not model.state.trials:
        return None
    if model.penalty in (grid[0], grid[-1]):
        detail = f"The best penalty, {compact(model.penalty)}, is at an end of the grid, so a better may lie beyond."
        return Check("Grid wide enough", "caution", detail, _call(model))
    return Check("Grid wide enough", "ok", "The best penalty lies inside the grid.")


def _ratings(model: Recommender) -> Check | None:
    if unused := model.state.unused_rating:
        detail = f"The column {unused} is not used, so an item that a user rated low counts as one that they chose."
        return Check("No ratings", "caution", detail, _call(model, rating=unused))
    if model.implicit:
        return None
    scale = model.state.scale
    reach = max(scale.high - scale.centre, scale.centre - scale.low) / scale.spread
    detail = f"The furthest {model.options.rating} is {number(reach, 2)} standard deviations from the mean."
    if reach < 8:
        return Check("No extreme ratings", "ok", detail)
    detail += " Correct any codes or slips. If these are counts or amounts, learn from the choices alone."
    return Check("No extreme ratings", "caution", detail, _call(model, rating=None))
