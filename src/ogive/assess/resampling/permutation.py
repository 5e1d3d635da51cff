"""`og.permutation_test`: how unusual the observed statistic is among rearrangements of the same values."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.assess.resampling import contrasts
from ogive.assess.resampling.bootstrap import MOST_RESAMPLES, bootstrap
from ogive.assess.resampling.contrasts import CORRELATIONS, Contrast, Given
from ogive.assess.resampling.functions import UserFunction
from ogive.assess.resampling.permutation_result import Compared, PermutationTest, Tally
from ogive.assess.resampling.subject import require_variation
from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.data.columns import Factor
from ogive.data.table import Data, Table
from ogive.inference import samples
from ogive.inference.description.ranking import Ranking
from ogive.inference.hypothesis.result import Interval, Question
from ogive.inference.moments import rounding_noise, unit_of
from ogive.inference.simulation.statistics import statistic_name, threads_for

INTERVAL_RESAMPLES = 1999


def permutation_test(
    x: Any,
    y: Any = None,
    statistic: str | Callable[..., Any] | None = None,
    *,
    data: Data = None,
    resamples: int = 9999,
    paired: bool = False,
    alternative: str = "two-sided",
    level: float = 0.95,
    alpha: float | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> PermutationTest:
    """Test whether groups differ, or two columns are related, by rearranging the values.

    Give two samples, or "y ~ x" and the data. The default statistic is the difference in means of two groups,
    F for more, and the correlation where x is numeric with over two values. `statistic` may be a name
    ("median", "sd", "correlation", "spearman" and so on) or a function of the samples, in their order.
    One that takes `axis` is given many arrangements at once.
    With `paired=True`, or one sample of differences, signs are flipped instead.

    p = (1 + count) / (resamples + 1); or exactly count / arrangements, when there are no more of those than
    `resamples`. `seed` fixes the random arrangements.
    """
    question = Question(alternative, level, alpha, units)
    require_choice("paired", paired, (False, True))
    resamples, seed = require_count("resamples", resamples, most=MOST_RESAMPLES), require_count("seed", seed, least=0)
    name = None if statistic is None else statistic_name(statistic, tuple(CORRELATIONS))
    if data is not None and not isinstance(x, str):
        raise DataError('data= goes with a formula, such as "y ~ group". Give one, or leave data= out.')
    given = [Table.of(part) if isinstance(x, str) and part is not None else part for part in (y, data)]
    compared = _compared([x, *given], name, paired)
    name = compared.default_statistic if name is None else name
    if compared.kind == "spread of means" and name and alternative != "two-sided":
        raise ModelError("Three or more groups can differ in any direction. Leave alternative= out.")
    with pool.using(threads_for(threads, calls_python=not name)), np.errstate(all="ignore"):
        measure = UserFunction(statistic) if callable(statistic) and not name else name
        contrast = _contrast(compared, measure, resamples, seed)
        tally = _tally(contrast, compared, question)
        interval = _interval(contrast, compared, question, seed)
    return PermutationTest.of(compared, contrast, tally, question, interval)


def _compared(given: list[Any], name: str | None, paired: bool) -> Compared:
    found = samples.read_columns(*given) if name in CORRELATIONS or (isinstance(given[0], str) and not paired) else None
    found = found and _with_events(found)
    if found is not None and (name in CORRELATIONS or (not name and _is_measured(found))):
        if len(found.columns) != 2:
            raise DataError('A correlation takes two columns. Give two samples, or "y ~ x" and the data.')
        groups = tuple(samples.Numbers(found.numbers(k), own) for k, own in enumerate(found.names))
        for group in groups:
            require_variation(group.values, group.name)
        return Compared("association", samples.Samples(groups=groups, formula=found.formula, dropped=found.dropped))
    read = samples.read_samples(*given, paired=paired) if found is None else samples.split(found)
    if read.by:
        read.require_groups(2, math.inf, "A permutation test")
    values = [group.values for group in read.raw()]
    if paired or len(values) == 1:
        if np.abs(values[0] - (values[1] if paired else 0)).max() <= rounding_noise(*values):
            raise DataError("Every difference is zero, so there are no signs to flip. Give values that differ.")
        return Compared("signs", read)
    require_variation(np.concatenate(values), read.response or read.subject)
    if read.n == len(values):
        raise DataError("Every group has a single value, so all arrangements are alike. Give some groups more rows.")
    return Compared("difference" if len(values) == 2 else "spread of means", read)


def _with_events(found: samples.Columns) -> samples.Columns:
    """A text response of two levels as 1 for the second and 0 for the first, so that its mean is a share."""
    response, name = found.columns[0], found.names[0]
    if not (isinstance(response, Factor) and any(isinstance(level, str) for level in response.levels)):
        return found
    response = response.used()
    if len(response.levels) != 2 or len(found.columns) != 2:
        raise DataError(
            f"{name} must be numbers, or have two levels and a column to be tested against. For categories, use "
            'og.fisher_test; for a number by group, put the number first, as in "y ~ group".'
        )
    events, label = response.codes.astype(float), f"({name} = {response.levels[1]})"
    return dataclasses.replace(found, columns=(events, found.columns[1]), names=(label, found.names[1]))


def _is_measured(found: samples.Columns) -> bool:
    """Whether the formula's right side is a number with more than two values, and so no label for groups."""
    right = found.columns[-1]
    return len(found.columns) == 2 and not isinstance(right, Factor) and len(np.unique(right)) > 2


def _contrast(compared: Compared, given: Given, resamples: int, seed: int) -> Contrast:
    values = compared.values
    if compared.kind == "association":
        found = contrasts.association(values[0], values[1], given, resamples, seed)
    else:
        build = contrasts.within_pairs if compared.kind == "signs" else contrasts.between_groups
        found = build(values, given, resamples, seed)
    if not (math.isfinite(found.observed) and np.isfinite(found.arranged).all()):
        raise DataError(
            f"The {found.label} is undefined or infinite for some arrangements of the data. Use a statistic "
            "that always has a value, or change the units."
        )
    return found


def _tally(contrast: Contrast, compared: Compared, question: Question) -> Tally:
    """The arrangements at least as extreme as the one observed, with ties judged to within rounding."""
    unit = unit_of(np.append(contrast.arranged, contrast.observed))
    arranged, observed = contrast.arranged / unit, contrast.observed / unit
    noise = max(rounding_noise(g.values) / g.sd if g.sd else 0.0 for g in compared.samples.raw())
    slack = (1e-13 + min(noise, 1e-6)) * max(abs(observed), float(arranged.std()))
    below, above = int((arranged <= observed + slack).sum()), int((arranged >= observed - slack).sum())
    if question.alternative != "two-sided" or (contrast.kind == "spread of means" and contrast.name):
        return Tally(below, "at most") if question.alternative == "less" else Tally(above, "at least")
    centred = abs(arranged.mean()) <= (0.25 + 3 / math.sqrt(len(arranged))) * arranged.std()
    if contrast.name or centred:
        return Tally(int((np.abs(arranged) >= abs(observed) - slack).sum()), "as far from zero as")
    return Tally(min(below, above), "at most" if below < above else "at least", tails=2)


def _interval(contrast: Contrast, compared: Compared, question: Question, seed: int) -> Interval:
    """For a mean, the test inverted; for another named statistic, the bootstrap's. The rest have none."""
    if contrast.response is not None:
        return _shifts_not_rejected(contrast, contrast.response, question)
    if not contrast.name or contrast.kind == "spread of means":
        return math.nan, math.nan
    values, name = compared.values, contrast.name
    whole = (-1.0, 1.0) if name in CORRELATIONS else (-math.inf, math.inf)
    if name == "spearman":
        values, name = [Ranking(column).ranks() for column in values], "correlation"
    try:
        ends = bootstrap(
            values if len(values) == 2 else values[0],
            name,
            paired=contrast.kind != "difference" if len(values) == 2 else None,
            level=max(abs(1 - 2 * question.tail), 0.001),  # A one-sided 50% is a two-sided 0%.
            resamples=INTERVAL_RESAMPLES,
            seed=seed,
        ).interval
    except DataError:  # Too few values, or too alike, to bound it.
        return whole
    lower, upper = ends if question.tail < 0.5 else ends[::-1]
    return question.bounds(lower, upper, whole)


def _shifts_not_rejected(contrast: Contrast, response: Floats, question: Question) -> Interval:
    """With a shift d taken out, the observed value is t - d and an arranged one is t* - d g.

    So each arrangement is as extreme as the observed one over a range of d with known ends, and the p-value
    passes its threshold at an order statistic of those ends.
    """
    t, arranged, ways = contrast.observed, contrast.arranged, contrast.arrangements
    needed = math.floor(round((1 - question.level) * (ways.tried + ways.added), 9)) + 1 - ways.added
    if needed < 1:
        return -math.inf, math.inf
    same = (t - arranged) / (1 - response)
    opposite = (t + arranged) / (1 + response) if question.alternative == "two-sided" else same
    always = (np.abs(response) if question.alternative == "two-sided" else response) > 1 - 1e-9
    lows = np.sort(np.where(always, -np.inf, np.minimum(same, opposite)))
    highs = np.sort(np.where(always, np.inf, np.maximum(same, opposite)))
    return question.bounds(lows[needed - 1], highs[-needed])
