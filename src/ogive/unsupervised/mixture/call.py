"""`og.mixture`: from a table to the chosen mixture."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ogive.core import pool
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.core.metrics import CRITERIA, charge
from ogive.core.wording import count, listing
from ogive.data.columns import as_factor, level_name
from ogive.data.table import Data, Table
from ogive.models.spec import tuning_values
from ogive.unsupervised.mixture import collapse, em, kernel
from ogive.unsupervised.mixture.heaps import Cut, has_ties
from ogive.unsupervised.mixture.result import Mixture
from ogive.unsupervised.mixture.search import STRUCTURES, Candidate, Search
from ogive.unsupervised.mixture.state import (
    MOST_COMPONENTS,
    USUAL_KS,
    Options,
    State,
    Trial,
    gaps,
    log_scales,
    rows_of,
)
from ogive.unsupervised.selection import Selection, column_names
from ogive.unsupervised.tables import table_from

# Full covariances are tried unasked up to the first number of columns, and refused past the second.
_USUALLY_FULL, _MOST_FULL = 50, 1000


def mixture(
    data: Data,
    *,
    k: int | Iterable[int] | None = None,
    covariance: str | Iterable[str] | None = None,
    criterion: str = "bic",
    columns: str | Iterable[str] | None = None,
    starts: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Mixture:
    """A mixture of `k` Normal components, fitted by EM. Category columns and missing cells are allowed.

    `covariance` is "spherical", "diagonal" or "full". Given several values of either, or none (1 to 9 components,
    and every structure), `criterion` chooses: "aic", "kic" or "bic". `starts` is the number of runs for each.
    """
    require_choice("criterion", criterion, CRITERIA)
    ks, structures = tuning_values("k", k), tuning_values("covariance", covariance)
    for structure in structures or ():
        require_choice("covariance", structure, STRUCTURES)
    options = Options(
        k=ks and tuple(sorted({require_count("k", each, most=MOST_COMPONENTS) for each in ks})),
        covariance=structures and tuple(each for each in STRUCTURES if each in structures),
        criterion=criterion,
        columns=column_names(columns),
        starts=None if starts is None else require_count("starts", starts, most=10_000),
        seed=require_count("seed", seed, least=0),
    )
    table = table_from(data)
    with pool.using(threads):
        return Mixture(options=options, state=_fit(table, options), own_rows=table, threads=threads)


def _select(table: Table, columns: Sequence[str] | None) -> Selection:
    """A number with only two values is a category: a Normal could only collapse on one of them."""
    selection = Selection.of(table, columns, categories=True)
    levels = dict(selection.levels)
    for name in selection.numeric:
        column = table.numbers(name, "a mixture")
        ends = (column == np.nanmin(column)) | (column == np.nanmax(column))
        if ends.sum() > 3 and (ends | np.isnan(column)).all() and table.kind(name) == "number":
            levels[name] = tuple(map(level_name, as_factor(column).levels))
    return replace(selection, levels=levels)


def _fit(table: Table, options: Options) -> State:
    """If a heap of one value has kept components from being fitted, every such column is cut into categories."""
    selection = _select(table, options.columns)
    trials, found = _search(table, selection, {}, options)
    k = found.chosen.k if isinstance(found, State) else None
    if cuts := _cuts(table, selection, _blamed(trials, k + 1 if k else MOST_COMPONENTS)):
        levels = {name: cut.levels(table.numbers(name, "a mixture")) for name, cut in cuts.items()}
        _, again = _search(table, replace(selection, levels=selection.levels | levels), cuts, options)
        if isinstance(again, State) and (k is None or again.chosen.k > 1):  # Or else numbers are better left as such.
            return again
    if isinstance(found, ModelError):
        raise found
    return found


def _blamed(trials: Sequence[Trial], most: int) -> set[str]:
    """The columns whose ties sank every run of the freest structure, at some size up to `most`."""
    lost = (trial for trial in trials if math.isnan(trial.log_likelihood) and trial.k <= most)
    return {trial.column for trial in lost if trial.column and trial.covariance == trials[-1].covariance}


def _cuts(table: Table, selection: Selection, blamed: set[str]) -> dict[str, Cut]:
    """None for a lone column, since one category cannot show components."""
    if not blamed or len(selection.kinds) < 2:
        return {}
    numbers = (name for name in selection.numeric if selection.kinds[name] == "number")
    cuts = {name: cut for name in numbers if (cut := Cut.of(table.numbers(name, "a mixture")))}
    return cuts if blamed & set(cuts) else {}


def _search(
    table: Table, selection: Selection, cuts: dict[str, Cut], options: Options
) -> tuple[tuple[Trial, ...], State | ModelError]:
    """Every trial, and the best or, if all collapsed, why."""
    numbers = selection.numbers(table)
    scale = em.learn_scale(numbers)
    if not scale.varies.all():
        raise DataError(f"{selection.numeric[scale.varies.argmin()]} varies only by rounding. Leave it out.")
    rows = rows_of(table, selection, cuts, em.standardized(numbers, scale))
    missing = gaps(rows)
    empty = missing.all(axis=1)
    rows = rows.take(np.flatnonzero(~empty)) if empty.any() else rows
    price, shift = charge(options.criterion, rows.n), float(log_scales(rows, scale).sum())
    search = Search(rows, scale.sds, options.starts, options.seed)
    found = search.run(options.k or _usual_ks(rows), _structures(options, rows), price)
    trials = tuple(_trial(candidate, shift, selection.numeric, rows) for candidate in found)
    scores = np.array([candidate.score(price) for candidate in found])
    if np.isinf(scores).all():
        return trials, ModelError(_why_none(trials, rows))
    best = int(np.argmax(scores <= scores.min() + 1e-6))
    fit = found[best].fit
    order = np.lexsort((*fit.theta.T[rows.d + 1 :: -1][:-1].round(5), -fit.weights.round(7)))
    return trials, State(
        selection=selection,
        cuts=cuts,
        scale=scale,
        theta=fit.theta[order],
        chosen=trials[best],
        trials=trials,
        converged=fit.ending == kernel.CONVERGED,
        n=rows.n,
        dropped=int(empty.sum()),
        incomplete=int((missing.any(axis=1) & ~empty).sum()),
    )


def _usual_ks(rows: em.Rows) -> list[int]:
    """Categories alone cannot support more parameters than their joint table has cells."""
    cells = math.inf if rows.d else math.prod(rows.sizes)
    each = 1 + sum(rows.sizes) - len(rows.sizes)
    return [k for k in USUAL_KS if k == 1 or (k * collapse.fewest_rows(0, full=False) <= rows.n and k * each <= cells)]


def _structures(options: Options, rows: em.Rows) -> Sequence[str]:
    if options.covariance and "full" in options.covariance and rows.d > _MOST_FULL:
        raise ModelError(
            f"A full covariance takes at most {_MOST_FULL:,} columns, and there are {rows.d:,}. "
            'Use covariance="diagonal", or the scores of og.pca.'
        )
    if rows.d < 2:  # The structures are then all the same.
        return (options.covariance or STRUCTURES)[-1:]
    return options.covariance or STRUCTURES[: 3 if rows.d <= _USUALLY_FULL else 2]


def _trial(candidate: Candidate, shift: float, names: Sequence[str], rows: em.Rows) -> Trial:
    fit = candidate.fit
    tied = fit.ending if fit.ending >= 0 else candidate.tied
    return Trial(
        k=candidate.k,
        covariance=candidate.structure,
        log_likelihood=math.nan if fit.collapsed else fit.objective - shift,
        parameters=candidate.parameters,
        starts=candidate.starts,
        column=names[tied] if tied is not None and has_ties(rows.z[:, tied]) else None,
    )


def _why_none(trials: Sequence[Trial], rows: em.Rows) -> str:
    k, only_full = trials[0].k, all(trial.covariance == "full" for trial in trials) and rows.d > 1
    columns = Counter(trial.column for trial in trials if trial.column)
    least = k * collapse.fewest_rows(rows.d, full=only_full)
    ways = ["a smaller k"] * (k > 1) + ['covariance="diagonal"'] * only_full
    if rows.n < least:
        cause = f"that needs at least {least:,} rows, and there are {rows.n:,}"
    elif only_full and all(trial.starts == 0 or trial.k == 1 for trial in trials):
        cause = "some columns are exact combinations of others"
        ways = ['covariance="diagonal"', "columns= to leave those out"]
    elif columns and rows.n >= 2 * least:
        name = columns.most_common(1)[0][0]
        cause = f"in every run, a component collapsed onto tied values of {name}"
        ways += ["that column as a category", "columns= to leave it out"]
    else:
        cause = "in every run, a component collapsed onto a few rows, such as outliers"
    return f"Cannot fit {count(k, 'component')}: {cause}. Use {listing(ways or ['more rows'], joiner='or')}."
