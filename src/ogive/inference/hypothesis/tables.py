"""Pearson's chi-squared test and Fisher's exact test, on tables of counts."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.core.wording import listing
from ogive.data.columns import match_levels
from ogive.data.table import Data
from ogive.inference.hypothesis import exact
from ogive.inference.hypothesis.counts import Counts, read_counts
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.hypothesis.deferred import later
from ogive.inference.hypothesis.result import Interval, Question
from ogive.inference.hypothesis.table_results import ChiSquaredTest, FisherTest, FitTest, OddsRatioTest, pearson_terms
from ogive.inference.values import column_of, floats_of

MOST_DRAWS = 10**8


def chi2_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    p: Any = None,
    correct: bool = True,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> ChiSquaredTest:
    """Pearson's chi-squared test that two variables are independent, or that one has given shares.

    For independence, give a table of counts, two samples, or "a ~ b" and the data. `correct` applies Yates's
    correction to a 2 x 2 table. The estimate is Cramér's V. For shares, give a list of counts, a sample of
    categories, or "a" and the data; `p` lists the shares, or maps levels to them, and they are equal by
    default. The estimate is then Cohen's w. `units` names what was counted, such as "births".
    """
    require_choice("correct", correct, (False, True))
    question = Question(alternative, level, alpha, units)
    counts = read_counts(x, y, data)
    _require_two_sided(question, "A chi-squared test")
    if len(counts.rows) > 1 or counts.names[0]:
        if p is not None:
            raise ModelError("p= gives the shares of one variable, but this is a table of two. Leave it out.")
        return independence_test(counts, question, correct)
    counts, shares = _with_shares(counts, p)
    expected, curve = counts.n * shares[None], Squares(len(shares) - 1)
    statistic = float(pearson_terms(counts.cells, expected).sum())
    size = _size(statistic, curve, counts.n, math.sqrt(1 / shares.min() - 1), question)
    return FitTest(
        counts=counts, fitted=expected, statistic=statistic, df=curve.df, p_value=curve.above(statistic), **size
    )


def independence_test(counts: Counts, question: Question, correct: bool = True) -> ChiSquaredTest:
    counts = counts.two_way()
    expected = counts.independent
    curve = Squares((len(counts.rows) - 1) * (len(counts.columns) - 1))
    plain = float(pearson_terms(counts.cells, expected).sum())
    correction = min(0.5, float(np.abs(counts.cells - expected).min())) if correct and curve.df == 1 else 0.0
    statistic = float(pearson_terms(counts.cells, expected, correction).sum())
    return ChiSquaredTest(
        counts=counts,
        fitted=expected,
        correction=correction,
        statistic=statistic,
        df=curve.df,
        p_value=curve.above(statistic),
        **_size(plain, curve, counts.n * (min(expected.shape) - 1), 1.0, question),
    )


def fisher_test(
    x: Any,
    y: Any = None,
    *,
    data: Data = None,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
    resamples: int = 9999,
    seed: int = 0,
) -> OddsRatioTest | FisherTest:
    """Fisher's exact test of independence: from a table of counts, two samples, or "a ~ b" and the data.

    For a 2 x 2 table the estimate is the conditional odds ratio, and "greater" means that it is above 1. For
    a larger one it is Cramér's V. If that has too many rearrangements to list, `resamples` random ones are
    drawn from `seed`, and the result says so. `units` names what was counted, such as "births".
    """
    question = Question(alternative, level, alpha, units)
    counts = read_counts(x, y, data).two_way()
    resamples, seed = require_count("resamples", resamples), require_count("seed", seed, least=0)
    return _two_by_two(counts, question) if counts.cells.shape == (2, 2) else _larger(counts, question, resamples, seed)


def _two_by_two(counts: Counts, question: Question) -> OddsRatioTest:
    tables = exact.TwoByTwo(counts.cells)
    return OddsRatioTest(
        question=question,
        counts=counts,
        fitted=counts.independent,
        estimate=later(tables.odds_ratio),
        effect_size=later(tables.odds_ratio),
        statistic=float(counts.cells[0, 0]),
        p_value=tables.p_value(question),
        interval=later(tables.interval, question),
        null=1.0,
    )


def _larger(counts: Counts, question: Question, resamples: int, seed: int) -> FisherTest:
    _require_two_sided(question, "A table larger than 2 x 2")
    exact.require_countable(counts.cells)
    p, rough = exact.table_p(counts.cells), independence_test(counts, question)
    if p is None and counts.cells.size * resamples > MOST_DRAWS:
        raise DataError(
            f"{resamples:,} random tables of {counts.cells.size:,} cells are too many. "
            "Lower resamples=, merge levels, or use og.chi2_test."
        )
    return FisherTest(
        question=question,
        counts=counts,
        fitted=counts.independent,
        estimate=rough.estimate,
        effect_size=rough.estimate,
        interval=rough.interval,
        statistic=math.exp(exact.log_table_chance(counts.cells)),
        p_value=exact.simulated_table_p(counts.cells, resamples, seed) if p is None else p,
        resamples=resamples if p is None else 0,
    )


def _require_two_sided(question: Question, what: str) -> None:
    if question.alternative != "two-sided":
        raise ModelError(
            f"{what} has no direction, so alternative={question.alternative!r} cannot be used. "
            "For a one-sided question, use og.proportion_test, or og.fisher_test on a 2 x 2 table."
        )


def _size(statistic: float, curve: Squares, scale: float, most: float, question: Question) -> dict[str, Any]:
    """Cramér's V or Cohen's w, which is the root of the statistic over `scale`, with its interval."""
    size = min(math.sqrt(statistic / scale), most)
    interval = later(_ends, statistic, curve, scale, most, question)
    return {"question": question, "estimate": size, "effect_size": size, "interval": interval}


def _ends(statistic: float, curve: Squares, scale: float, most: float, question: Question) -> Interval:
    lower, upper = (min(math.sqrt(square / scale), most) for square in curve.noncentrality(statistic, question.level))
    return lower, upper


def _with_shares(counts: Counts, p: Any) -> tuple[Counts, Floats]:
    """The counts, and the shares under H0 in the same order. A named level that never occurs counts 0."""
    if isinstance(p, Mapping) or (isinstance(p, pd.Series) and not isinstance(p.index, pd.RangeIndex)):
        names = tuple(str(key).upper() if isinstance(key, bool) else str(key) for key in dict(p))
        places = match_levels(counts.columns, names)
        if absent := [name for name, place in zip(counts.columns, places, strict=True) if place < 0]:
            raise ModelError(f"p= has no share for {listing(map(repr, absent))}. Give one for every level.")
        cells = np.bincount(places, counts.cells[0], len(names)).astype(np.int64)[None]
        counts = dataclasses.replace(counts, cells=cells, columns=names)
        p = list(dict(p).values())
    k = len(counts.columns)
    if k < 2:
        raise DataError("There is only one category, so there are no shares to test. Give two or more.")
    shares = np.full(k, 1 / k) if p is None else floats_of(column_of(p, "p"), "p")
    if len(shares) != k or not (shares > 1e-30).all() or abs(shares.sum() - 1) > 1e-6:
        raise ModelError(f"p= needs {k} shares above zero that add up to 1, for {listing(counts.columns)}.")
    return counts, shares / shares.sum()
