"""Whether the predictors are distributed within the classes as a generative model takes them to be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, thinning
from ogive.core.blocks import Check
from ogive.core.wording import count, listing, number, p_phrase
from ogive.models.generative.gaussians import by_class
from ogive.models.generative.margins import NumberMargin
from ogive.models.generative.moments import Moments, in_class_order

if TYPE_CHECKING:
    from ogive.models.generative.base import Generative
    from ogive.models.generative.discriminant import Discriminant
    from ogive.models.generative.naive_bayes import NaiveBayes

# A departure counts when it is this large, and also more than chance would give.
SKEW, EXCESS_KURTOSIS, CORRELATION, SD_RATIO = 1.0, 3.0, 0.5, 1.5
FEWEST_ROWS, ROWS_PER_COLUMN = 20, 5
MOST_ROWS, MOST_COLUMNS, MOST_LEVELS = 20_000, 300, 8


def _beyond_chance(tests: int) -> float:
    """How many standard errors the largest of some statistics passes one time in a hundred."""
    return -float(special.ndtri(0.005 / tests))


def _residuals(columns: Sequence[Array], y: Array) -> Floats:
    """Columns x rows in order of class, standardised within it: NaN where missing, or the class has no spread."""
    x, sizes = np.array(columns, float).reshape(-1, len(y))[:, in_class_order(y)], np.unique_counts(y).counts
    found = Moments.of(x, sizes)
    sds = np.where((found.counts > 2) & (found.variances > 1e-24), np.sqrt(found.variances) * found.scaler.sds, np.nan)
    return np.where(np.isnan(x), np.nan, found.deviations / np.repeat(sds.T, sizes, axis=1))


def _thinned(model: Generative[Any, Any]) -> tuple[list[Array], Array]:
    rows = thinning(model.n, MOST_ROWS)
    return [values[rows] for values in model.sample.features.values], model.sample.y[rows]


def _logistic(model: Generative[Any, Any]) -> str:
    return model.call(function="logistic", priors=None, smoothing=None, missing=model.spec.missing)


def normal_within_classes(model: Generative[Any, Any], *, categories_allowed: bool) -> Check | None:
    name, (values, y), variables = "Normal within classes", _thinned(model), model.design.variables
    numbers = [v for v, variable in enumerate(variables) if variable.levels is None]
    faults = [f"{each.label} (a category)" for each in variables if each.levels and not categories_allowed]
    own = [(v, column) for v in numbers[:MOST_COLUMNS] for column in values[v].reshape(len(y), -1).T]
    reach, shapes = _beyond_chance(2 * len(numbers) or 1), dict[int, str]()
    for (v, _), residuals in zip(own, _residuals([column for _, column in own], y), strict=True):
        shapes[v] = shapes.get(v) or _shape_fault(residuals, reach)
    faults += [f"{variables[v].label} ({fault})" for v, fault in shapes.items() if fault]
    if faults:
        detail = (
            f"Not so for {listing(faults, most=3)}, so the probabilities may be off. "
            "Logistic regression does not assume this."
        )
        return Check(name, "caution", detail, _logistic(model))
    if numbers and model.n < FEWEST_ROWS:
        return Check(name, "assumed", f"{count(model.n, 'row')} are too few to show the predictors' shapes.")
    return Check(name, "ok", "No number is badly skewed or heavy-tailed within the classes.") if numbers else None


def _shape_fault(residuals: Floats, reach: float) -> str:
    z = residuals[~np.isnan(residuals)]
    if not len(z):
        return ""
    squares = z * z
    variance = squares.mean()
    skew, excess = (squares * z).mean() / variance**1.5, (squares * squares).mean() / variance**2 - 3
    if abs(skew) > max(SKEW, reach * math.sqrt(6 / len(z))):
        return f"skew {number(skew, 2)}"
    return "heavy tails" if excess > max(EXCESS_KURTOSIS, reach * math.sqrt(24 / len(z))) else ""


def independent_within_classes(model: NaiveBayes) -> Check | None:
    """Correlations within each class, of numbers and of the commonest levels, pooled by their size."""
    name, (values, y) = "Independent within classes", _thinned(model)
    owners, columns = list[int](), list[Array]()
    for v in model.leading_variables()[:MOST_COLUMNS]:
        own = list(values[v].reshape(len(y), -1).T)
        if model.design.variables[v].levels is not None:
            commonest = np.argsort(-np.bincount(own[0] + 1)[1:], kind="stable")[:MOST_LEVELS]
            own = [np.where(values[v] < 0, np.nan, values[v] == level) for level in commonest]
        owners, columns = owners + [v] * len(own), columns + own
    if len(set(owners[:MOST_COLUMNS])) < 2:
        return None
    if model.n < FEWEST_ROWS:
        return Check(name, "assumed", f"{count(model.n, 'row')} are too few to show how the predictors are related.")
    residuals = np.nan_to_num(_residuals(columns[:MOST_COLUMNS], y)).T
    apart = np.not_equal.outer(owners[:MOST_COLUMNS], owners[:MOST_COLUMNS])
    groups = [group for group in by_class(residuals, np.sort(y)) if len(group) > 2]
    df = max(sum(len(group) - 1 for group in groups), 1)
    # Squares, so that correlations of opposite sign in two classes do not cancel; less their share by chance.
    squares = sum((np.square(group.T @ group) / (len(group) - 1) for group in groups), 0.0 * apart) * apart
    first, second = np.unravel_index(np.argmax(squares), squares.shape)
    size = math.sqrt(max(squares[first, second] - len(groups), 0) / df)
    if size < CORRELATION or special.chdtrc(len(groups), squares[first, second]) * apart.sum() / 2 > 0.01:
        return Check(name, "ok", "No two predictors are clearly and strongly correlated within the classes.")
    pair = listing(model.design.variables[owners[j]].label for j in (first, second))
    detail = (
        f"{pair} are correlated within classes (about {size:.2f} in size), so their evidence is "
        "counted twice and the probabilities are too extreme."
    )
    return Check(name, "failed" if size > 0.8 else "caution", detail, model.call(function="lda", smoothing=None))


def every_class_varies(model: NaiveBayes) -> Check:
    name = "Variety in each class"
    numbers = [
        model.name_of(margin) for margin in model.margins if margin.borrowed and isinstance(margin, NumberMargin)
    ]
    categories = [model.name_of(margin) for margin in model.state.categories if margin.borrowed]
    if not numbers and not categories:
        return Check(name, "ok", "Each class has a spread of each number, and a chance of each level.")
    flat = f"A class has no spread in {listing(numbers, most=3)}, and borrows a little from the others."
    absent = f"A class never has some level of {listing(categories, most=3)}, whose chance is set to at most 0.001."
    detail = " ".join([flat] * bool(numbers) + [absent] * bool(categories))
    return Check(name, "caution", detail, model.call(smoothing=1) if categories else "")


def equal_covariances(model: Discriminant) -> Check:
    """Box's M test, with the largest ratio of two classes' sds along any direction as the size."""
    name, whitener = "Equal covariances", model.state.normals.whiteners[0]
    rank, classes = whitener.shape[1], len(model.classes)
    if not rank or model.state.counts.min() <= rank + 1:
        return Check(name, "assumed", "A class has too few rows for its own covariance to be compared.")
    groups = by_class(model.points(model.sample.features) @ whitener, model.sample.y)
    covariances, dfs = (np.array([np.cov(group.T).reshape(rank, rank) for group in groups]), model.state.counts - 1)
    values, vectors = np.linalg.eigh(covariances)
    if values.min() < 1e-10:
        detail = f"{model.response.quoted(int(values[:, 0].argmin()))} has no spread in some direction."
        return Check(name, "caution", detail, _logistic(model))
    box = dfs.sum() * np.linalg.slogdet(np.average(covariances, 0, dfs))[1] - dfs @ np.log(values).sum(axis=1)
    correction = ((1 / dfs).sum() - 1 / dfs.sum()) * (2 * rank**2 + 3 * rank - 1) / (6 * (rank + 1) * (classes - 1))
    p = float(special.chdtrc(rank * (rank + 1) * (classes - 1) / 2, max(box * (1 - correction), 0)))
    extremes = np.concatenate([vectors[:, :, 0], vectors[:, :, -1]])
    along = ((extremes @ covariances) * extremes).sum(axis=2)
    ratio = math.sqrt((along.max(axis=0) / along.min(axis=0)).max())
    if p > 0.01 or ratio < SD_RATIO:
        return Check(name, "ok", f"The classes' spreads are not clearly far apart (Box's M, {p_phrase(p)}).")
    detail = f"In one direction, a class is {number(ratio, 2)} times as spread out as another (Box's M, {p_phrase(p)})."
    return Check(name, "caution", f"{detail} Curved boundaries may do better.", model.call(function="qda"))


def enough_rows(model: Discriminant) -> Check:
    name, normals, counts = "Enough rows", model.state.normals, model.state.counts
    rank, simpler = normals.whiteners.shape[2], "" if model.pooled else model.call(function="lda")
    if model.pooled and all(len(term) == 1 for term in model.design.terms):
        simpler = model.call(function="naive_bayes")
    if any(normals.shrunk):
        singular = listing((model.response.quoted(k) for k in np.flatnonzero(normals.shrunk).tolist()), most=4)
        whose, towards = ("within the classes", "a sphere") if model.pooled else (f"of {singular}", "the pooled one")
        detail = (
            f"The covariance {whose} is singular, from too few rows or a column that is constant in a class. "
            f"It was shrunk towards {towards}, so the probabilities are rough."
        )
        return Check("Full covariance", "failed", detail, simpler)
    rows = model.n if model.pooled else int(counts.min())
    whose = "The covariance" if model.pooled else f"The covariance of {model.response.quoted(int(counts.argmin()))}"
    detail = f"{whose} over {count(rank, 'column')} rests on {count(rows, 'row')}"
    if rows >= ROWS_PER_COLUMN * rank:
        return Check(name, "ok", f"{detail}.")
    return Check(name, "caution", f"{detail}, so it is noisy and the probabilities are too extreme.", simpler)
