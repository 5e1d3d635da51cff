"""What a recommender says of itself."""

from __future__ import annotations

from dataclasses import astuple
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.blocks import Grid
from ogive.core.wording import alike, compact, count, number, percent, unit_suffix, with_interval
from ogive.core.working import Math, Step, step, total, value, words
from ogive.unsupervised.recommender.holding import list_length

if TYPE_CHECKING:
    from ogive.unsupervised.recommender.result import Recommender

_TERMS = 4


def conclusion(model: Recommender) -> str:
    standings = model.verdict.standings
    if not standings:
        pairs = count(len(model.state.known), "pair")
        return f"With only {pairs} of a user and an item, none can be held out to show how good its advice is."
    own, popular = standings[model.options.method].score, standings["popularity"]
    if model.implicit:
        length = count(list_length(model.state.known), "item")
        first = (
            f"For users like these, a list of {length} is estimated to find "
            f"{percent(own.value)} of the choices hidden from it "
            f"(95% interval {percent(own.lower)} to {percent(own.upper)})."
        )
        rival = f"listing the most popular items ({percent(popular.score.value)})"
    else:
        size = with_interval(own.value, own.lower, own.upper, after=unit_suffix(model.options.units))
        first = f"For users and items like these, it predicts a new {model.options.rating} with an RMSE of {size}."
        rival = f"going by each item's average ({alike(own.value, own.lower, own.upper, popular.score.value)[3]})"
    gap = popular.behind
    how = "better than" if gap.lower > 0 else "worse than" if gap.upper < 0 else "not clearly different from"
    return f"{first} That is {how} {rival}."


def measure(model: Recommender) -> str:
    return f"recall at {list_length(model.state.known)}" if model.implicit else "RMSE"


def grid(model: Recommender) -> list[Grid]:
    rows: list[list[str]] = []
    standings = model.verdict.standings
    for name, standing in standings.items():
        own, score, gap = standings[model.options.method].score, standing.score, standing.behind
        middle, low, high, other = alike(own.value, own.lower, own.upper, *astuple(score), standing.other)[3:]
        behind = "{} ({} to {})".format(*alike(gap.value, gap.lower, gap.upper, digits=2)) if rows else ""
        rows.append([name, middle, f"{low} to {high}", other, behind])
    first, second = measure(model), "NDCG" if model.implicit else "MAE"
    note = f"On {count(model.verdict.tested, 'held-out row')}, which played no part in the tuning."
    return [Grid(["", first, "95% interval", second, "worse by"], rows, note=note)] if rows else []


def remarks(model: Recommender) -> list[str]:
    state, known = model.state, model.state.known
    size = count(state.fit.size, "factor" if model.options.method == "factors" else "neighbour")
    repeats, popular = state.rows - len(known), "most popular" if model.implicit else "best rated"
    return [
        f"{count(known.height, 'user')} and {count(known.width, 'item')}, with "
        f"{percent(len(known) / (known.height * known.width))} of the pairs known.",
        f"It uses {'up to ' * (model.options.method == 'knn')}{size} and a penalty of {compact(model.penalty, 3)}"
        f"{f', the best of {len(state.trials)} settings tried' if state.trials else ''}.",
        f"An unknown user gets the {popular} items, and an unknown item "
        f"{'a score of 0' if model.implicit else 'the mean plus the bias of the user'}.",
        f"{count(repeats, 'row repeats', 'rows repeat')} a pair, which counts once"
        f"{'' if model.implicit else ', at its mean'}."
        if repeats
        else "",
        f"Left out: {count(state.dropped, 'row')} with a missing value." if state.dropped else "",
    ]


def steps(model: Recommender, user: int, item: int) -> list[Step]:
    """One score, in the ratings' own units."""
    state, fit, scale = model.state, model.state.fit, model.state.scale
    personal, lines = _products(model, user, item) if model.options.method == "factors" else _votes(model, user, item)
    base = [
        scale.centre + scale.spread * fit.mean,
        scale.spread * fit.users[user, 0],
        scale.spread * fit.items[item, 0],
    ]
    score, formula = sum(base) + personal, "mean + user's bias + item's bias + personal part"
    lines = [step(f"{model.options.user} {state.users[user]}, {model.options.item} {state.items[item]}"), *lines]
    if model.implicit and model.options.method == "knn":
        return [*lines, step("Add a millionth of the item's share of users, to settle ties", words("score"), score)]
    lines.append(step(formula, words("score"), total([*base, personal]), score))
    if not model.implicit and not scale.low <= score <= scale.high:
        lines.append(step("Kept within the ratings seen", words("prediction"), min(max(score, scale.low), scale.high)))
    return lines


def _products(model: Recommender, user: int, item: int) -> tuple[float, list[Step]]:
    fit, root = model.state.fit, np.sqrt(model.state.scale.spread)
    personal, terms = _sum_of_products(root * fit.users[user, 1:], root * fit.items[item, 1:])
    return personal, [step("Personal part: the user's factors times the item's, largest first", terms, personal)]


def _votes(model: Recommender, user: int, item: int) -> tuple[float, list[Step]]:
    fit, own = model.state.fit, model.state.known.of_users(np.array([user]))
    weights = fit.links[[item]].toarray()[0, own.members]
    residuals = model.state.scale.spread * fit.residuals(own, fit.users[[user]])
    votes, terms = _sum_of_products(weights[weights > 0], residuals[weights > 0])
    among = f"the user has {np.count_nonzero(weights)} of the item's neighbours"
    if model.implicit:
        return votes, [step(f"The sum of similarities, where {among}", terms, votes)]
    personal = votes / (weights.sum() + fit.penalty)
    share = value(votes) / (value(weights.sum()) + fit.penalty)
    return personal, [
        step(f"Votes: similarity times what the biases leave of the rating, where {among}", terms, votes),
        step("Personal part: votes / (sum of similarities + penalty)", share, personal),
    ]


def _sum_of_products(left: Floats, right: Floats) -> tuple[float, Math]:
    products = left * right
    order = np.argsort(-np.abs(products), kind="stable")
    terms = [value(left[k]) * right[k] for k in order[:_TERMS]]
    if len(rest := order[_TERMS:]):
        terms.append(words(f"({number(products[rest].sum(), 4)} from {len(rest)} more)"))
    return float(products.sum()), total(terms)
