"""The path of a penalised fit over glmnet's grid, cross-validated along its whole length."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, for_kernel, spans
from ogive.core.errors import DataError
from ogive.core.parts import Held, Parts, glimpse, mapped
from ogive.data.folds import Folds, Rule, Split, choose
from ogive.models.linear.families import FamilyName, adjusted_response, outcomes
from ogive.models.linear.penalised.passes import PassWalker, advance_together, errors_together, pass_walkers
from ogive.models.linear.penalised.rows import matrix_of
from ogive.models.linear.penalised.walkers import (
    GramWalker,
    Objective,
    RowWalker,
    filled_levels,
    fold_grams,
    gram_walkers,
    training_weights,
)
from ogive.models.linear.stacking import middles, stack
from ogive.models.sample import Sample

Walker = GramWalker | RowWalker | PassWalker

# Tolerances on the linear predictor. On the default grid, folds only have to rank the penalties, and get about
# glmnet's; a large table's own path gets thirty times less.
FINE, FAIR, ROUGH = 1e-9, 1e-5, 3e-4
MOST_CELLS_FINE = 1_000_000
# Walkers stop together after this many penalties, to see whether the path has ended or Ctrl-C was pressed.
STRIDE = 17
MOST_GRAM_CELLS = 30_000_000
# Filling gaps afresh gives each fold its own copy of the columns. With more rows, a fold barely moves the fill.
MOST_ROWS_REFILLED, MOST_CELLS_REFILLED = 2_000, 30_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Path:
    """`coefficients` is (penalties, links, 1 + columns), in the data's units. `errors` is empty without folds."""

    penalties: Floats
    coefficients: Floats
    explained: Floats
    errors: Floats
    std_errors: Floats
    spreads: Floats
    unit: float
    converged: bool

    def position(self, rule: Rule) -> int:
        """Where on the path the rule stops."""
        return choose(self.errors, self.std_errors, rule) if len(self.errors) else 0


def objective(sample: Sample, family: FamilyName, mix: float, standardize: bool) -> tuple[Held[Objective], float]:
    """What the walkers share, and the amount taken off the response."""
    some, is_linear = sample.examined, family == "gaussian"
    level = float(middles([adjusted_response(some)], some.n)[0]) if is_linear else 0.0
    shift, filled = middles(some.columns, some.n), filled_levels(sample.design)

    def of_rows(own: Sample) -> Objective:
        return Objective(
            family=family,
            links=own.response.outputs if family == "multinomial" else 1,
            mix=mix,
            standardize=standardize,
            columns=own.columns,
            shift=shift,
            y=for_kernel(adjusted_response(own) if is_linear else outcomes(own)) - level,
            weights=own.weights,
            offset=None if is_linear else own.features.offset,
            filled=filled,
        )

    return mapped(sample.rows, of_rows), level


def _partitioned_walkers(rows: Parts[Objective], folds: Folds | None) -> Sequence[Walker]:
    task, fits = glimpse(rows), 1 + len(folds.splits if folds else [])
    if fits * (size := task.links * len(task.columns)) ** 2 > MOST_GRAM_CELLS:
        raise DataError(
            f"{size:,} coefficients are past the limit of {math.isqrt(MOST_GRAM_CELLS // fits):,} for a Dask frame "
            "with these folds. Use fewer folds or columns, fix the penalty, or fit to data.compute()."
        )
    return gram_walkers(rows, folds) if task.family == "gaussian" else pass_walkers(rows, folds)


def _walkers(task: Held[Objective], sample: Sample, folds: Folds | None) -> Sequence[Walker]:
    """The walker of all the rows, then one for each split."""
    if isinstance(task, Parts):
        if sample.n > MOST_ROWS_REFILLED or sample.examined.n < sample.n or not sample.examined.features.gaps:
            return _partitioned_walkers(task, folds)
        task, sample = glimpse(task), sample.examined
    n, width, splits = len(task.y), len(task.columns), folds.splits if folds else []
    by_gram = task.family == "gaussian" and width <= n and (len(splits) + 1) * width**2 <= MOST_GRAM_CELLS
    # Without its indicator, a walker cannot tell that its rows lack a level.
    matters = n <= MOST_ROWS_REFILLED or any(level.indicator is None for level in task.filled)
    if not (sample.features.gaps and matters and n * width * len(splits) <= MOST_CELLS_REFILLED):
        return gram_walkers(task, folds) if by_gram else _row_walkers(task, [None, *splits])

    def refilled(split: Split) -> Walker:
        own = _learnt_in_fold(task, sample, split)
        if not by_gram:
            return _row_walkers(own, [split])[0]
        train, test, _ = fold_grams(own, np.select([split.trains, split.labels == split.held], [0, 1], 2), 3)
        return GramWalker(own, train, test)

    return [*(gram_walkers(task, None) if by_gram else _row_walkers(task, [None])), *map(refilled, splits)]


def _learnt_in_fold(task: Objective, sample: Sample, split: Split) -> Objective:
    """Every row's columns under the design of the split's training rows, if those can have one."""
    try:
        design = sample.subset(split.train).design
    except DataError:
        return task
    columns = design.columns(design.features(sample.table, "missing"))
    return replace(task, columns=columns, shift=middles(columns, sample.n), filled=()) if columns else task


def _row_walkers(task: Objective, splits: Sequence[Split | None]) -> Sequence[Walker]:
    n, width = len(task.y), len(task.columns)
    x = stack(task.columns, slice(0, n), task.shift, constant=True)
    weights = np.array([training_weights(task, split) for split in splits])
    squares = np.empty((len(splits), width))
    for part in spans(width, max(2**18 // n, 8)):
        squares[:, part] = weights @ np.square(x[1:][part]).T
    del weights
    matrix = matrix_of(x)
    return pool.run(lambda k: RowWalker(task, matrix, squares[k], splits[k]), range(len(splits)))


def _default_grid(task: Objective, n: int, whole: Walker, size: int, min_ratio: float | None) -> Floats:
    """From the smallest penalty that keeps every slope at zero. Ridge starts as if its mix were 0.001."""
    live = whole.spreads > 0
    pulls = whole.null_slopes[live] / (whole.spreads[live] if task.standardize else 1.0)
    top = (float(pulls.max(initial=0.0)) or 1e-6 * whole.unit) / max(task.mix, 1e-3)
    return np.geomspace(top, top * (min_ratio or (1e-2 if n < len(task.columns) else 1e-4)), size)


def _useful_length(explained: Floats, family: FamilyName) -> int | None:
    """Where glmnet would end the path, because the fit is all but perfect or has stopped improving."""
    now = explained[4:]
    if family == "poisson":
        flat = now - explained[: len(now)] < 1e-4 * now
    else:
        flat = now - explained[3:-1] < 1e-5 * (now if family == "gaussian" else 1.0)
    ends = np.flatnonzero((flat & (now > 1e-3)) | (now > 0.999))
    return int(ends[0]) + 5 if len(ends) else None


def _advanced(
    walkers: Sequence[Walker], penalties: Floats, tolerances: Sequence[float], metric: str | None
) -> tuple[list[tuple[Floats, Floats]], list[Floats]]:
    """Each walker's coefficients and deviances at the penalties and, with a `metric`, each fold's errors."""
    if team := [walker for walker in walkers if isinstance(walker, PassWalker)]:
        steps = advance_together(team, penalties, tolerances)
        return steps, errors_together(team[1:], [path for path, _ in steps[1:]], metric) if metric else []

    def advance(k: int) -> tuple[tuple[Floats, Floats], Floats]:
        walker = walkers[k]
        assert not isinstance(walker, PassWalker)
        step = walker.advance(penalties, tolerances[k])
        return step, walker.errors(step[0], metric) if k and metric else np.empty(0)

    found = pool.run(advance, range(len(walkers)))
    return [step for step, _ in found], [errors for _, errors in found[1:]]


def _in_own_units(coefficients: Floats, task: Objective, level: float) -> Floats:
    coefficients[:, :, 0] += level - coefficients[:, :, 1:] @ task.shift
    if task.links > 1:
        coefficients[:, :, 0] -= coefficients[:, :, 0].mean(axis=1, keepdims=True)
    return coefficients


def fold_fits(rows: Held[Objective], level: float, sample: Sample, folds: Folds, penalty: float) -> Floats:
    """The coefficients at one penalty from each split's training rows, as (splits, links, 1 + columns)."""
    walkers = _walkers(rows, sample, folds)
    steps, _ = _advanced(walkers, np.array([penalty]), [FAIR] * len(walkers), None)
    return _in_own_units(np.concatenate([path for path, _ in steps[1:]]), glimpse(rows), level)


def walk(
    rows: Held[Objective],
    level: float,
    sample: Sample,
    folds: Folds | None,
    *,
    penalties: Floats | None,
    size: int,
    min_ratio: float | None,
    metric: str,
) -> Path:
    """The path at the given `penalties`, in falling order, or else over the default grid."""
    task, walkers = glimpse(rows), _walkers(rows, sample, folds)
    whole, *others = walkers
    grid = _default_grid(task, sample.n, whole, size, min_ratio) if penalties is None else penalties
    is_large = isinstance(whole, RowWalker) and len(task.y) * len(task.columns) > MOST_CELLS_FINE
    tolerances = (
        [FINE] * len(walkers) if penalties is not None else [FAIR if is_large else FINE, *[ROUGH] * len(others)]
    )
    path: list[Floats] = []
    explained: list[float] = []
    fold_errors: list[list[Floats]] = []

    def stride(part: slice) -> None:
        if penalties is not None or _useful_length(np.array(explained), task.family) is None:
            ((coefficients, deviances), *_), errors = _advanced(walkers, grid[part], tolerances, metric)
            path.append(coefficients)
            explained.extend(1 - deviances / (whole.null_deviance or np.inf))
            fold_errors.append(errors)

    pool.in_turn(stride, spans(len(grid), size if isinstance(whole, GramWalker) else STRIDE), "Trying penalties")
    length = (None if penalties is not None else _useful_length(np.array(explained), task.family)) or len(grid)
    coefficients = _in_own_units(np.concatenate(path)[:length], task, level)
    errors = std_errors = np.empty(0)
    if folds is not None:
        table = np.concatenate(fold_errors, axis=1)[:, :length]
        errors, std_errors = folds.average(table, np.array([walker.test_weight for walker in others]))
    return Path(
        penalties=grid[:length],
        coefficients=coefficients,
        explained=np.clip(explained[:length], 0.0, 1.0),
        errors=errors,
        std_errors=std_errors,
        spreads=whole.spreads,
        unit=whole.unit,
        converged=not whole.failures,
    )
