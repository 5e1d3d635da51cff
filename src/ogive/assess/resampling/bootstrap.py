"""`og.bootstrap`: resample rows, a batch at a time, and recompute a statistic or refit a model."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from ogive.assess.resampling.intervals import METHODS, Spread, influences
from ogive.assess.resampling.result import Bootstrap
from ogive.assess.resampling.scheme import resample_keys
from ogive.assess.resampling.subject import Subject, of_sample
from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, spans
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import listing
from ogive.data.table import Data
from ogive.inference.hypothesis.result import Question
from ogive.inference.simulation.statistics import statistic_name, threads_for

RESAMPLES, REFITS = 9999, 999
MOST_RESAMPLES, MOST_REPLICATES = 10**7, 2 * 10**8
# A batch holds this many counts, or else this many resamples that Python works through one by one.
BATCH_CELLS, BATCH_ONE_BY_ONE = 2**19, 16
FEWEST_BLOCKS, MOST_BLOCKS = 50, 500
MOST_TASKS = 64


def bootstrap(
    sample: Any,
    statistic: str | Callable[..., Any] | None = None,
    *,
    resamples: int | None = None,
    method: str = "bca",
    level: float = 0.95,
    exact: bool = False,
    strata: Any = None,
    group: Any = None,
    paired: bool | None = None,
    data: Data = None,
    new: Data = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Bootstrap:
    """The standard error, bias and interval of any statistic, by resampling with replacement.

    `sample` is a sample, two samples `(x, y)`, a table, a fitted model or an analysis, or a column's name or
    "y ~ group" with `data=`. `statistic` is "mean" (the default), "median", "sd", "variance", "ml_sd",
    "ml_variance", "q1", "q3", "iqr", "correlation", or a function that returns one number or several. One that
    takes `axis` is given many resamples at once. Of two samples, a named statistic gives the first's minus the
    second's or, with `paired=True`, that of the differences.

    A model is refitted on each resample. The result covers its coefficients and how often each term is
    chosen; or its predictions for `new`; or `statistic(model)`; or, lacking all those, its out-of-bag scores.

    `method` is "bca", "percentile" or "basic". `resamples` is 9,999, or 999 where each is a full refit.
    `exact=True` weighs every possible resample of a tiny sample. `strata` keep their sizes, and the rows of
    a `group` are drawn together; each is a column's name or a label for every row. `executor`, a Dask client or a
    `concurrent.futures` executor, takes the random resamples, and gives the same answer.
    """
    require_choice("method", method, tuple(METHODS))
    require_choice("exact", exact, (False, True))
    require_choice("paired", paired, (None, False, True))
    require_count("seed", seed, least=0)
    question = Question(level=level, units=units)
    is_model = isinstance(sample, Result)
    if resamples is not None:
        resamples = require_count("resamples", resamples, least=2, most=MOST_RESAMPLES)
        if exact:
            raise ModelError("exact=True uses every possible resample. Leave resamples= out.")
    if executor is not None and not hasattr(executor, "submit"):
        raise ModelError("executor= takes a Dask client or a concurrent.futures executor.")
    recipe = partial(_subject, sample, statistic, data, new, strata, group, paired)
    with np.errstate(all="ignore"):
        subject = recipe()
    own_function = callable(statistic) and not statistic_name(statistic)
    resamples = resamples or (REFITS if is_model and subject.target.one_by_one else RESAMPLES)
    with pool.using(threads_for(threads, calls_python=own_function)):
        draw = partial(_drawn, subject) if executor is None else partial(_sent_out, subject, recipe, executor)
        replicates, chances = _replicates(subject, None if exact else resamples, seed, draw)
        spreads = _spreads(subject, replicates, chances, method, seed)
    return Bootstrap(
        subject=subject, spreads=spreads, drawn=replicates, chances=chances, asked=method, question=question
    )


def _subject(sample: Any, statistic: Any, data: Data, new: Data, strata: Any, group: Any, paired: Any) -> Subject:
    if not isinstance(sample, Result):
        if new is not None:
            raise ModelError("new= gives rows for a model to predict, but this is a sample. Leave it out.")
        return of_sample(sample, "mean" if statistic is None else statistic, data, strata, group, paired)
    from ogive.assess.resampling.refits import of_model
    from ogive.models.other_rows import as_model

    if paired is not None:
        raise ModelError("paired= is for two samples, not for a model. Use group= for rows that belong together.")
    return of_model(as_model(sample), statistic, data, new, strata, group)


def _spreads(
    subject: Subject, replicates: Floats, chances: Floats | None, method: str, seed: int
) -> tuple[Spread, ...]:
    target = subject.target
    if np.isfinite(replicates[:, : len(target.names)]).sum(axis=0).max() < 2:
        raise DataError(
            f"The {listing(target.names, most=3)} could not be computed on the resamples, in which some rows "
            "repeat and others are absent. Give more rows, or keep rare levels in with strata=."
        )
    jackknife = _jackknife(subject, len(replicates), seed) if method == "bca" and not target.rough else None
    spreads = []
    for k in range(len(target.names)):
        values = replicates[:, k]
        estimate = float(target.estimates[k] if len(target.estimates) else values[np.isfinite(values)].mean())
        with np.errstate(all="ignore"):
            pulls = influences(jackknife[0][:, k], estimate, jackknife[1]) if jackknife else None
        spreads.append(Spread.of(estimate, values, chances, pulls, target.rough))
    return tuple(spreads)


def _replicates(
    subject: Subject, resamples: int | None, seed: int, draw: Callable[[Array], Floats]
) -> tuple[Floats, Floats | None]:
    """The target on each resample and, if those are all that there can be, each one's probability."""
    scheme, target = subject.scheme, subject.target
    if len(target.estimates) and not np.isfinite(target.estimates).any():
        raise DataError(
            f"The {listing(target.names, most=3)} is undefined or infinite on the sample itself. "
            "Check the statistic, the missing values and the units."
        )
    if resamples is None:
        every, chances = scheme.every_resample()
        return _in_batches(subject, len(every), lambda batch: every[batch]), chances
    if target.shortcut is not None and scheme.is_simple:
        return target.shortcut(stream(seed, "bootstrap"), resamples)[:, None], None
    return draw(resample_keys(seed, "bootstrap", resamples)), None


def _drawn(subject: Subject, keys: Array) -> Floats:
    return _in_batches(subject, len(keys), lambda batch: subject.scheme.draw(keys[batch]))


def _drawn_elsewhere(recipe: Callable[[], Subject], keys: Array) -> Floats:
    """A subject holds closures, which cannot be sent to another process, so each task makes its own."""
    with pool.using(1), np.errstate(all="ignore"):
        return _drawn(recipe(), keys)


def _sent_out(subject: Subject, recipe: Callable[[], Subject], executor: Executor, keys: Array) -> Floats:
    size = _batch_size(subject, len(keys))
    tasks = spans(len(keys), size * -(-len(keys) // (size * MOST_TASKS)))
    work = partial(_drawn_elsewhere, recipe)
    return np.concatenate(pool.run_on(executor, work, (keys[task] for task in tasks), "Resampling"))


def _jackknife(subject: Subject, resamples: int, seed: int) -> tuple[Floats, Indices]:
    """The target without each block of units, and each block's stratum."""
    scheme = subject.scheme
    block, strata = scheme.jackknife_blocks(min(max(resamples // 10, FEWEST_BLOCKS), MOST_BLOCKS), seed)
    blocks = np.arange(len(strata))[:, None]
    return _in_batches(subject, len(blocks), lambda batch: block != blocks[batch]), strata


def _batch_size(subject: Subject, total: int) -> int:
    if total * (width := subject.width) > MOST_REPLICATES:
        raise ModelError(
            f"{total:,} resamples of {width:,} quantities are past the limit of {MOST_REPLICATES:,} values. "
            "Ask for fewer of either."
        )
    return max(min(BATCH_CELLS // subject.cells, BATCH_ONE_BY_ONE if subject.target.one_by_one else total), 1)


def _in_batches(subject: Subject, total: int, counts_of: Callable[[slice], Array]) -> Floats:
    size = _batch_size(subject, total)
    found = np.empty((total, subject.width))

    def work(batch: slice) -> None:
        with np.errstate(all="ignore"):
            found[batch] = subject.values(counts_of(batch))

    pool.run(work, spans(total, size), "Resampling")
    return found
