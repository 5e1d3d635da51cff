"""Whether the number of components is clear, and whether each has the shape that the model gives it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Floats, thinning
from ogive.core.blocks import Check, Status
from ogive.core.wording import count, number, percent
from ogive.inference.estimation.fitted import TIED_WITHIN
from ogive.inference.hypothesis.checks import independence
from ogive.unsupervised.mixture.state import MOST_COMPONENTS

if TYPE_CHECKING:
    from ogive.unsupervised.mixture.result import Mixture

_MOST_ROWS, _MOST_COLUMNS, _FEWEST_JUDGED = 20_000, 100, 20
# A row is unsure below this chance of its likeliest component, and this share of such rows earns a caution.
_SURE, _MANY_UNSURE = 0.8, 0.25


def run(model: Mixture) -> list[Check]:
    judges = (_converged, _number_of_components, _ties, _size, _separation, _shape, _outliers, _unrelated, _units)
    found = [check for judge in judges for check in judge(model)]
    if model.state.incomplete:
        detail = "Whether a cell is missing may depend on the row's other cells, but not on its own value"
        found.append(Check("Missing at random", "assumed", detail))
    return [*found, independence()]


def _converged(model: Mixture) -> Iterator[Check]:
    if model.state.converged:
        yield Check("Convergence", "ok", "The likelihood had stopped rising")
    else:
        remedy = model.call(k=model.k - 1) if model.k > 1 else ""
        yield Check(
            "Convergence", "caution", "The likelihood was still creeping up, so the estimates are loose", remedy
        )


def _number_of_components(model: Mixture) -> Iterator[Check]:
    name, rival, criterion = "Number of components", model.rival, model.options.criterion.upper()
    if rival is None or (model.k == 1 and rival.k > 3):
        return
    lead = model.score_of(rival) - model.score_of(model.state.chosen)
    if model.k == max(trial.k for trial in model.state.trials) < MOST_COMPONENTS:
        wider = tuple(sorted({min(model.k + more, MOST_COMPONENTS) for more in (0, 1, 2, 4, 6, 9)}))
        yield Check(name, "caution", f"{model.k} is the most tried, so more may fit better", model.call(k=wider))
    elif lead < TIED_WITHIN:
        detail = f"A fit with {count(rival.k, 'component')} is about as good: its {criterion} is {lead:z.1f} higher"
        yield Check(name, "caution", detail, model.call(k=rival.k))
    else:
        yield Check(name, "ok", f"The next best, {rival.k}, has {criterion} {lead:,.1f} higher")


def _ties(model: Mixture) -> Iterator[Check]:
    """Ties matter if they spoilt a fit that might have won: one with at most one more component."""
    trials = [trial for trial in model.state.trials if trial.starts and 1 < trial.k <= model.k + 1]
    if not (trials and model.state.selection.numeric):
        return
    columns = Counter(trial.column for trial in trials if trial.column)
    if not columns:
        yield Check("Tied values", "ok", "Few runs of about this size collapsed onto ties")
        return
    name, times = columns.most_common(1)[0]
    detail = f"In {count(times, 'fit')} of about this size, most runs were lost by collapsing onto ties in {name}"
    column = model.encoded.z[:, model.state.selection.numeric.index(name)]
    few = len(np.unique(column[~np.isnan(column)])) <= 12
    others = tuple(other for other in model.state.selection.kinds if other != name)
    remedy = model.call(f"data.astype({{{name!r}: 'category'}})") if few else model.call(columns=others)
    yield Check("Tied values", "caution", detail, remedy if others else "")


def _size(model: Mixture) -> Iterator[Check]:
    rows, each = model.n * float(model.state.fit.weights[-1]), (model.state.chosen.parameters + 1) // model.k - 1
    subject = f"Component {model.k}" if model.k > 1 else "The component"
    detail = f"{subject} has about {count(round(rows), 'row')} for its {count(each, 'parameter')}"
    scant = rows < (max(each, 10) if model.covariance == "full" else 10)
    remedy = model.call(k=model.k - 1) if scant and model.k > 1 else ""
    yield Check("Enough rows", "caution" if scant else "ok", detail, remedy)


def _separation(model: Mixture) -> Iterator[Check]:
    if model.k > 1:
        unsure = float((model.posterior.shares.max(axis=1) < _SURE).mean())
        detail = f"{percent(unsure)} of rows have under an {percent(_SURE)} chance of their likeliest component"
        if unsure > _MANY_UNSURE:
            yield Check("Separation", "caution", f"{detail}: use .responsibilities rather than .labels")
        else:
            yield Check("Separation", "ok", detail)


def _probes(model: Mixture) -> slice:
    return thinning(model.rows.n, _MOST_ROWS)


def _scores(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Columns standardised within one component, with 0 where missing, and the rows that each has there."""
    known = ~np.isnan(values)
    rows = np.maximum(shares @ known, 1e-9)
    gaps = np.where(known, values - shares @ np.nan_to_num(values) / rows, 0.0)
    return gaps / np.sqrt(np.maximum(shares @ gaps**2 / rows, 1e-20)), rows


def _within(model: Mixture, component: int) -> str:
    return f"In component {component + 1}, " if model.k > 1 else ""


def _shape(model: Mixture) -> Iterator[Check]:
    name, names, probes = "Normal shape", model.state.selection.numeric[:_MOST_COLUMNS], _probes(model)
    if not names:
        return
    worst, detail = -1.0, ""
    for component, shares in enumerate(model.posterior.shares[probes].T):
        scores, rows = _scores(model.encoded.z[probes, :_MOST_COLUMNS], shares)
        squares = scores * scores
        skew, excess = shares @ (squares * scores) / rows, shares @ (squares * squares) / rows - 3
        bar = -special.ndtri(0.001 / (len(names) * model.k)) / np.sqrt(rows)
        sizes = np.maximum(
            np.abs(skew) / np.maximum(0.75, bar * 6**0.5), np.abs(excess) / np.maximum(1.5, bar * 24**0.5)
        )
        j = int(np.where(rows >= _FEWEST_JUDGED, sizes, -1).argmax())
        if rows[j] >= _FEWEST_JUDGED and sizes[j] > worst:
            figures = f"skewness {skew[j]:z.1f} and excess kurtosis {excess[j]:z.1f}"
            worst, detail = sizes[j], f"{_within(model, component)}{names[j]} has {figures}, where a Normal has 0"
    if worst < 0:
        yield Check(name, "assumed", "There are too few rows to show it")
    elif worst < 1:
        yield Check(name, "ok", detail)
    else:
        advice = ". Components may be tracing its shape: a transformation, such as a log, can help"
        yield Check(name, "caution" if worst < 2 else "failed", detail + advice * (model.k > 1))


def _outliers(model: Mixture) -> Iterator[Check]:
    fit, z = model.state.fit, model.encoded.z
    if not z.size:
        return
    homes = model.posterior.shares.argmax(axis=1)
    distances = np.nan_to_num(np.abs(z - fit.means[homes]) / np.sqrt(fit.variances)[homes])
    row, column = np.unravel_index(distances.argmax(), z.shape)
    far = float(distances[row, column])
    where = f"Row {model.rows.row_number(int(row)):,} is {far:.1f} sds from its component's mean"
    status: Status = "caution" if far > max(4.0, -special.ndtri(0.0025 / z.size)) else "ok"
    yield Check("Outliers", status, f"{where} of {model.state.selection.numeric[column]}")


def _unrelated(model: Mixture) -> Iterator[Check]:
    """The pairs that the model takes as unrelated within a component: all but two numbers under a full covariance."""
    selection, rows, probes = model.state.selection, model.encoded, _probes(model)
    names, columns = selection.numeric[:_MOST_COLUMNS], list(rows.z[probes, :_MOST_COLUMNS].T)
    numbers = len(names)
    for name, codes in list(zip(selection.levels, rows.codes[probes].T, strict=True))[: _MOST_COLUMNS // 3]:
        for level in np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:3]:
            names.append(name)
            columns.append(np.where(codes < 0, np.nan, codes == level))
    judged = np.not_equal.outer(names, names)
    judged[:numbers, :numbers] &= model.covariance != "full"
    if not judged.any():
        return
    status: Status = "ok"
    worst, detail, remedy = 0.0, "No two columns taken as unrelated are clearly related", ""
    for component, shares in enumerate(model.posterior.shares[probes].T):
        scores, sizes = _scores(np.column_stack(columns), shares)
        # A level that is almost never seen in a component, or almost always, gives a wild correlation.
        steady = shares @ scores**4 / sizes < np.where(np.arange(len(names)) < numbers, np.inf, sizes / 5)
        r = np.where(
            judged & np.outer(steady, steady), (scores.T * shares) @ scores / np.sqrt(np.outer(sizes, sizes)), 0.0
        )
        a, b = np.unravel_index(np.abs(r).round(9).argmax(), r.shape)
        bar = math.tanh(-special.ndtri(0.002 / (judged.sum() * model.k)) / math.sqrt(max(sizes[[a, b]].min() - 3, 0.1)))
        if abs(r[a, b]) > max(bar, 0.3, worst) and sizes[[a, b]].min() > 5:
            worst, status = abs(r[a, b]), "failed" if abs(r[a, b]) > 0.6 else "caution"
            pair = f"{names[a]} and {names[b]} are related (correlation {worst:.2f} in size)"
            detail = f"{_within(model, component)}{pair}, but the model takes them as unrelated"
            untried = all(trial.covariance != "full" for trial in model.state.trials)
            affordable = model.n > 2 * rows.d * model.k and rows.d <= _MOST_COLUMNS
            remedy = model.call(covariance="full") if max(a, b) < numbers and untried and affordable else ""
    yield Check("Unrelated columns", status, detail, remedy)


def _units(model: Mixture) -> Iterator[Check]:
    sds, names = model.state.scale.sds, model.state.selection.numeric
    if model.covariance == "spherical" and len(sds) > 1:
        ratio = float(sds.max() / sds.min())
        detail = f"{names[sds.argmax()]} has {number(ratio, 2)} times the sd of {names[sds.argmin()]}"
        if ratio > 5:
            detail += ", and a spherical component gives them one variance"
            yield Check("Common units", "caution", detail, model.call(covariance=("diagonal", "full")))
        else:
            yield Check("Common units", "ok", detail)
