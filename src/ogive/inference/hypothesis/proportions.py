"""Tests of one proportion, or of the difference between two."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from ogive.core.errors import DataError, ModelError, require_choice, require_number, suggest
from ogive.core.metrics import wilson_end
from ogive.core.wording import count, listing
from ogive.data.columns import Label, level_name, match_levels
from ogive.data.table import Data
from ogive.inference.hypothesis import exact
from ogive.inference.hypothesis.counts import Counts, tabulate, whole_counts
from ogive.inference.hypothesis.curves import Bell
from ogive.inference.hypothesis.proportion_result import ProportionTest, Trials
from ogive.inference.hypothesis.result import Interval, Question
from ogive.inference.samples import read_columns

# A method's statistic, its p-value, and both ends of its interval.
_Outcome = tuple[float, float, Interval]


def proportion_test(
    successes: Any,
    n: Any = None,
    *,
    data: Data = None,
    p: float = 0.5,
    method: str = "score",
    correct: bool = True,
    event: Label | None = None,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
) -> ProportionTest:
    """A test that a proportion is `p`, or that two proportions are equal.

    Give `successes` out of `n`, or a pair of each to compare first minus second. Or give a two-valued sample,
    or "y" or "y ~ group" and the data; a success is then the second level, or `event`. `method` is "score"
    (R's prop.test, whose statistic is chi-squared; `correct` is its continuity correction), "wald" or
    "exact". The effect size is Cohen's h. `units` names what was counted, such as "births".
    """
    require_choice("method", method, ("score", "wald", "exact"))
    require_choice("correct", correct, (False, True))
    question = Question(alternative, level, alpha, units)
    null = require_number("p", p, high=1, strict=True)
    if isinstance(successes, str) or (n is None and not np.isscalar(successes)):
        counts = _count_events(tabulate(read_columns(successes, n, data=data)), event)
    elif event is not None or data is not None:
        raise ModelError("event= and data= are for a column of outcomes, not for counts. Leave them out.")
    else:
        counts = _given_counts(successes, n)
    if len(counts.rows) == 2 and null != 0.5:
        raise ModelError("p= is for one proportion; two are compared with each other. Leave it out.")
    trials = Trials(counts, null if len(counts.rows) == 1 else 0.0, correct and method == "score")
    if not trials.null_error and method != "exact":
        raise DataError('Every case in both groups has the same outcome, which only method="exact" can test.')
    statistic, p_value, ends = {"score": _score, "wald": _wald, "exact": _exact}[method](trials, question)
    first, second = (2 * math.asin(math.sqrt(share)) for share in [*trials.shares, null][:2])
    return ProportionTest(
        question=question,
        trials=trials,
        approach=method,
        estimate=trials.estimate,
        std_error=trials.error,
        effect_size=first - second,
        null=trials.null,
        statistic=statistic,
        df=1 if method == "score" else None,
        p_value=p_value,
        interval=question.bounds(*ends, trials.whole),
    )


def _given_counts(successes: Any, n: Any) -> Counts:
    if n is None:
        raise DataError("Give the number of trials after the successes, as in og.proportion_test(59, 189).")
    hits, sizes = (
        whole_counts([given] if np.isscalar(given) else given, name)
        for given, name in ((successes, "successes"), (n, "n"))
    )
    if len(hits) != len(sizes) or len(hits) not in (1, 2):
        raise DataError("Give one count of successes and one n, or a pair of each. For more, use og.chi2_test.")
    if (hits > sizes).any() or not sizes.all():
        raise DataError(
            f"{listing(hits)} out of {listing(sizes)} cannot be. Give successes, then an n of at least 1 "
            "that includes them."
        )
    rows = ("group 1", "group 2") if len(hits) == 2 else ("all",)
    return Counts(cells=np.column_stack([sizes - hits, hits]), rows=rows, columns=("failure", "success"))


def _count_events(counts: Counts, event: Label | None) -> Counts:
    """The counts in two columns, of which the second is the event."""
    (by, name), levels = counts.names, counts.columns
    if by and len(counts.rows) != 2:
        way_out = "For more, use og.chi2_test." if len(counts.rows) > 2 else f"To test one share, leave {by} out."
        raise DataError(f"{by} has {count(len(counts.rows), 'level')}, not two. {way_out}")
    # A sample can be all one way, and then the other level is known only for these codings.
    levels = next((pair for pair in (("0", "1"), ("FALSE", "TRUE")) if set(levels) < set(pair)), levels)
    if event is None and len(levels) != 2:
        raise DataError(f"{name} has {count(len(levels), 'value')} ({listing(levels)}). Name the success with event=.")
    (place,) = [1] if event is None else match_levels([event], levels)
    if place < 0:
        raise DataError(f"{name} is never {event!r}, the event= given. {suggest(level_name(event or ''), levels)}")
    hits = counts.cells[:, np.array(counts.columns) == levels[place]].sum(axis=1)
    cells = np.column_stack([counts.cells.sum(axis=1) - hits, hits])
    rows = counts.rows if by else ("all",)
    return dataclasses.replace(counts, cells=cells, rows=rows, columns=("other", levels[place]))


def _wilson(share: float, n: int, z: float) -> float:
    """A continuity correction may have pushed the share past 0 or 1."""
    return float(wilson_end(min(max(share, 0.0), 1.0), n, z))


def _score(trials: Trials, question: Question) -> _Outcome:
    z = Bell().critical(question.tail)
    estimate = trials.estimate
    slack = trials.correction
    if len(trials.sizes) == 1:
        ends = _wilson(estimate - slack, trials.sizes[0], -z), _wilson(estimate + slack, trials.sizes[0], z)
    else:
        margin = z * trials.error + slack
        ends = max(estimate - margin, -1.0), min(estimate + margin, 1.0)
    return trials.score**2, question.p_from(*Bell().tails(trials.score)), ends


def _wald(trials: Trials, question: Question) -> _Outcome:
    statistic = (trials.estimate - trials.null) / (trials.error or trials.null_error)
    ends = Bell().interval(trials.estimate, trials.error, question)
    return statistic, question.p_from(*Bell().tails(statistic)), ends


def _exact(trials: Trials, question: Question) -> _Outcome:
    limits = [exact.clopper_pearson(*group, question.tail) for group in zip(trials.hits, trials.sizes, strict=True)]
    if len(limits) == 1:
        p = exact.binomial_p(trials.hits[0], trials.sizes[0], trials.null, question)
        ends = limits[0]
    else:
        p = exact.TwoByTwo(trials.counts.cells[:, ::-1]).p_value(question)
        ends = _combined(trials, limits)
    return float(trials.hits[0]), p, ends


def _combined(trials: Trials, limits: list[Interval]) -> Interval:
    """Newcombe's interval for a difference: each group's distance to its own limit, added in squares."""
    first, second = trials.shares
    (low, high), (other_low, other_high) = limits
    down, up = math.hypot(first - low, other_high - second), math.hypot(high - first, second - other_low)
    return trials.estimate - down, trials.estimate + up
