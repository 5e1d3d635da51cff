"""`og.recommender`."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from ogive.core import pool
from ogive.core.arguments import require_units
from ogive.core.arrays import Codes, Floats
from ogive.core.errors import DataError, ModelError, require_choice, require_count, require_number
from ogive.data.table import Data, Table
from ogive.data.variables import require_workable
from ogive.models.spec import tuning_values
from ogive.unsupervised.ids import ids_among, ids_of
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.learning import learn
from ogive.unsupervised.recommender.result import Recommender
from ogive.unsupervised.recommender.state import RecommenderOptions, RecommenderState, Scale

MOST_FACTORS, MOST_NEIGHBOURS, MOST_FOLDS = 500, 5000, 100
_RATING_NAMES = ("rating", "ratings", "stars")


def recommender(
    data: Data,
    *,
    user: str = "user",
    item: str = "item",
    rating: str | None = None,
    method: Literal["factors", "knn"] = "factors",
    factors: int | Iterable[int] | None = None,
    k: int | Iterable[int] | None = None,
    penalty: float | Iterable[float] | None = None,
    folds: int | Iterable[object] | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Recommender:
    """Learn what each user would make of each item, from a table with a row for each rating.

    With no `rating`, a row only says that the user chose the item. `method="factors"` fits biases and `factors`
    hidden traits, and `"knn"` uses each item's `k` most similar items. Those two and `penalty` take one value or a
    grid, and are chosen on held-out ratings if left out. `folds`, a count or a label for each row, asks for full
    cross-validation.
    """
    require_choice("method", method, ("factors", "knn"))
    require_units(units)
    labels = list(folds) if isinstance(folds, Iterable) and not isinstance(folds, str) else None
    penalties = tuning_values("penalty", penalty)
    options = RecommenderOptions(
        user=user,
        item=item,
        rating=rating,
        method=method,
        sizes=_sizes(method, factors, k),
        penalties=penalties and tuple(sorted({require_number("penalty", one, strict=True) for one in penalties})),
        folds=None if folds is None or labels is not None else require_count("folds", folds, least=2, most=MOST_FOLDS),
        units=units,
        seed=require_count("seed", seed, least=0),
    )
    with pool.using(threads):
        return Recommender(options=options, state=_fit(Table.of(data), options, labels), threads=threads)


def _sizes(method: str, factors: object, k: object) -> tuple[int, ...] | None:
    if (k if method == "factors" else factors) is not None:
        spare, needed = ("k", "knn") if method == "factors" else ("factors", "factors")
        raise ModelError(f"{spare}= has no use with method={method!r}. Leave it out, or give method={needed!r}.")
    name, given, most = ("k", k, MOST_NEIGHBOURS) if method == "knn" else ("factors", factors, MOST_FACTORS)
    sizes = tuning_values(name, given)
    return sizes and tuple(sorted({require_count(name, size, most=most) for size in sizes}))


def _fit(table: Table, options: RecommenderOptions, labels: list[object] | None) -> RecommenderState:
    users, items = ids_of(table, options.user, "user"), ids_of(table, options.item, "item")
    if options.user == options.item or options.rating in (options.user, options.item):
        raise DataError("user=, item= and rating= must name different columns.")
    if not table.n:
        raise DataError("The data have no rows.")
    ratings = None if options.rating is None else _ratings(table, options.rating)
    complete = (users.codes >= 0) & (items.codes >= 0) & (ratings is None or ~np.isnan(ratings))
    if not complete.all():
        users, items = users[complete].used(), items[complete].used()
        ratings = None if ratings is None else ratings[complete]
    shape = len(users.levels), len(items.levels)
    if min(shape) < 2:
        raise DataError(
            f"A recommender needs at least two users and two items, but the complete rows have {shape[0]:,} and "
            f"{shape[1]:,}. Check user= and item=, and look for missing values."
        )
    scale = Scale(0.0, 1.0, 0.0, 1.0) if ratings is None else _scale(ratings, str(options.rating))
    standard = None if ratings is None else (ratings - scale.centre) / scale.spread
    known = Feedback.of(users.codes, items.codes, standard, shape)
    if labels is not None:
        known = known.in_folds(users.codes, items.codes, _folds(labels, table.n)[complete])
    spare = (name for name in table.names if name not in (options.user, options.item) and options.rating is None)
    fit, trials = learn(known, options)
    return RecommenderState(
        users=users.levels,
        items=items.levels,
        known=known,
        scale=scale,
        fit=fit,
        trials=trials,
        rows=len(users),
        dropped=table.n - len(users),
        unused_rating=next((name for name in spare if name.casefold() in _RATING_NAMES), None),
    )


def _folds(labels: list[object], rows: int) -> Codes:
    folds = ids_among(labels, "folds")
    if len(folds) != rows or (folds.codes < 0).any() or not 2 <= len(folds.levels) <= MOST_FOLDS:
        raise ModelError(f"folds= needs a count, or a label for each of the {rows:,} rows, in 2 to {MOST_FOLDS} folds.")
    return folds.codes


def _ratings(table: Table, name: str) -> Floats:
    table.require(name, " for rating=")
    if table.kind(name) == "boolean":
        return table.factor(name).lookup([0.0, 1.0], np.nan, float)
    return table.numbers(name, "rating=")


def _scale(ratings: Floats, name: str) -> Scale:
    low, high = float(ratings.min()), float(ratings.max())
    require_workable(name, low, high)
    if low == high:
        raise DataError(f"Every {name} is {low:g}. Leave rating= out, to learn from which items each user chose.")
    return Scale(float(ratings.mean()), float(ratings.std()), low, high)
