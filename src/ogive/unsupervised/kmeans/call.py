"""`og.kmeans`: from a table to its clusters."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.core.errors import ModelError, require_choice, require_count
from ogive.core.wording import count
from ogive.data.table import Data
from ogive.models.standardize import Standardizer
from ogive.unsupervised.components.decompose import moments
from ogive.unsupervised.intake import Missing, take_in
from ogive.unsupervised.kmeans.choice import choose
from ogive.unsupervised.kmeans.passes import search_partitions
from ogive.unsupervised.kmeans.result import KMeans, Options, State
from ogive.unsupervised.kmeans.search import Partition, search
from ogive.unsupervised.points import Tall, TallPoints

MOST_K, MOST_STARTS = 10_000, 10_000


def kmeans(
    data: Data,
    k: int | Iterable[int] | None = None,
    *,
    starts: int = 10,
    standardize: bool = True,
    columns: str | Iterable[str] | None = None,
    missing: Missing = "auto",
    seed: int = 0,
    threads: int | None = None,
) -> KMeans:
    """Split the rows into `k` clusters, each as close about its mean as can be found.

    With no `k`, or several, it takes the most clusters that have valleys between them, which may be one.
    `standardize` divides each numeric column, or each of `columns`, by its sd. Incomplete rows are left out
    unless that is most of them; `missing="drop"` or `"impute"` decides it.
    """
    require_choice("standardize", standardize, (True, False))
    candidates, seed = _candidates(k), require_count("seed", seed, least=0)
    starts = require_count("starts", starts, most=MOST_STARTS)
    with pool.using(threads):
        intake, points = take_in(data, columns, missing, seed)
        if candidates and candidates[-1] > intake.n:
            raise _too_many(candidates[-1], len(np.unique(points.matrix[np.arange(intake.n)], axis=0)))
        learnt = _standardizer(points.matrix)
        scaling = learnt if standardize else Standardizer(learnt.means, np.ones(len(learnt.sds)))
        scaled = _scaled(points.matrix, scaling)
        choice = None if candidates and len(candidates) == 1 else choose(scaled, candidates, seed)
        wanted = choice.k if choice else (candidates or (1,))[0]
        found, sizes = _searched(scaled, wanted, starts, seed)
    if len(found.centres) < (candidates or (1,))[0]:
        raise _too_many(wanted, len(found.centres))
    state = State(
        intake=intake,
        scaling=scaling,
        sds=learnt.sds,
        centres=found.centres,
        sizes=sizes,
        within=found.within,
        settled=bool(found.settled),
        choice=choice,
    )
    named = None if columns is None else tuple(intake.names)
    options = Options(k=candidates, starts=starts, standardize=standardize, columns=named, missing=missing, seed=seed)
    codes = None if isinstance(points, TallPoints) else found.labels
    return KMeans(
        options=options, state=state, own_rows=points.table, own_points=points, threads=threads, own_codes=codes
    )


def _standardizer(matrix: Floats | Tall) -> Standardizer:
    if not isinstance(matrix, Tall):
        return Standardizer.learn(matrix)
    whole = matrix.parts.total(moments)
    return Standardizer(whole.origin + whole.offsets, np.sqrt(whole.products.diagonal() / (whole.n - 1)))


def _scaled(matrix: Floats | Tall, scaling: Standardizer) -> Any:
    return Tall(matrix.parts.map(scaling.apply), matrix.width) if isinstance(matrix, Tall) else scaling.apply(matrix)


def _searched(scaled: Floats | Tall, k: int, starts: int, seed: int) -> tuple[Partition, Indices]:
    if isinstance(scaled, Tall):
        return search_partitions(scaled, k, starts, seed)
    found = search(scaled, k, starts, seed)
    return found, np.bincount(found.labels)


def _candidates(k: object) -> tuple[int, ...] | None:
    if k is None:
        return None
    several = isinstance(k, Iterable) and not isinstance(k, str) and getattr(k, "shape", None) != ()
    found = sorted({require_count("k", one, most=MOST_K) for one in (k if several else [k])})  # type: ignore[attr-defined]
    if not found:
        raise ModelError("k= holds no number. Give one or several, or leave it out to have it chosen.")
    return tuple(found)


def _too_many(k: int, distinct: int) -> ModelError:
    return ModelError(
        f"k={k} is too many: the data have only {count(distinct, 'distinct row')} in the columns used. "
        "Ask for no more clusters than that, or leave k out to have it chosen."
    )
