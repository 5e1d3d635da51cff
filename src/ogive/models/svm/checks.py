"""What can go wrong with a support vector machine, judged on its own rows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ogive.core import metrics
from ogive.core.blocks import Check
from ogive.core.wording import compact, count, listing, number, percent
from ogive.models.svm.kernels import MOST_DEGREE
from ogive.models.svm.options import LEAST, MOST

if TYPE_CHECKING:
    from ogive.models.svm.model import SupportVectorMachine

FEWEST_TO_CALIBRATE = 10
WORST_CALIBRATION = 0.05
WIDEST_ACCURACY_GAP = 0.2
ROWS_FOR_EIGENVALUES = 300


def run(model: SupportVectorMachine) -> list[Check]:
    found = (_solver, _grid, _overfit, _classes_found, _calibration, _outliers, _inner_product)
    return [model.performance.check(), *(result for check in found if (result := check(model)))]


def _solver(model: SupportVectorMachine) -> Check:
    if model.converged:
        return Check("Convergence", "ok", "The solver reached the optimum.")
    gap = number(model.state.machines.gap, 2)
    detail = f"The solver stopped with a row {gap} from where the optimum puts it. Lower costs solve sooner."
    return Check("Convergence", "failed", detail, model.call(cost=_within_limits(model.cost / 100)))


def _within_limits(value: float) -> float:
    return float(f"{min(max(value, LEAST), MOST):.3g}")


def _grid(model: SupportVectorMachine) -> Check | None:
    """Whether the error was still falling, by enough to matter, at the end of the grid where it was least."""
    cv = model.cv
    if cv is None or len(cv) < 2:
        return None
    chosen = cv[(cv[list(model.settings)] == list(model.settings.values())).all(axis=1)].iloc[0]
    for option in ("cost", "gamma", "degree"):
        if option not in cv or chosen[option] == math.inf or not chosen["error"]:
            continue
        profile = cv.groupby(option)["error"].min()
        for end, inner, factor in ((0, 1, 0.1), (-1, -2, 10.0)):
            if len(profile) < 2 or profile.index[end] != chosen[option]:
                continue
            if profile.iloc[inner] - chosen["error"] > max(chosen["std_error"], chosen["error"] / 50):
                if (further := _further(option, float(chosen[option]), factor)) is None:
                    continue
                detail = f"The error was still falling at {option} {compact(chosen[option], 3)}, the grid's end."
                return Check("Tuning grid", "caution", detail, model.call(None, None, **{option: further}))
    return Check("Tuning grid", "ok", "The error is not still falling at an end of the grid.")


def _further(option: str, value: float, factor: float) -> tuple[float, ...] | None:
    """A grid that goes on from `value`, upwards or downwards, if anything lies that way."""
    if option == "degree":
        values: set[float] = {min(max(int(value) + (k if factor > 1 else -k), 1), MOST_DEGREE) for k in range(2)}
    else:
        values = {_within_limits(value * factor**power) for power in (0, 0.5, 1)}
    return tuple(sorted(values)) if len(values) > 1 else None


def _overfit(model: SupportVectorMachine) -> Check:
    sample, performance = model.sample, model.performance
    rows = np.arange(0, sample.n, sample.n // 5000 + 1)
    fitted, held = model.estimates_for(sample.table.take(rows)), performance.score
    if model.classes:
        own = float(metrics.hits(sample.y[rows], fitted).mean())
        wide = own - held.value > WIDEST_ACCURACY_GAP and own > held.upper
        detail = f"Accuracy is {percent(own)} on its own rows and {percent(held.value)} on held-out ones."
    else:
        own = math.sqrt(metrics.squared_errors(sample.y[rows], fitted).mean())
        wide = held.value - own > performance.baseline / 3 and own < held.lower
        detail = f"RMSE is {number(own)} on its own rows and {number(held.value)} on held-out ones."
    if not wide:
        return Check("Overfitting", "ok", detail)
    fixed = any(len(grid or ()) == 1 for grid in (model.options.cost, model.options.gamma))
    remedy = model.call(cost=None, gamma=None) if fixed else ""
    return Check("Overfitting", "caution", f"{detail} It follows the noise in its rows.", remedy)


def _classes_found(model: SupportVectorMachine) -> Check | None:
    if not model.classes:
        return None
    truth, labels = model.sample.y[model.held_out.rows], model.held_out.estimates.argmax(axis=1)
    rows, right = (np.bincount(part, minlength=len(model.classes)) for part in (truth, truth[labels == truth]))
    missed = np.flatnonzero(right < rows / 10).tolist()
    if not missed:
        return Check("Classes found", "ok", "Every class is recognised among held-out rows.")
    shares = listing((f"{right[k]:,} of {rows[k]:,} for {model.response.quoted(k)}" for k in missed), most=3)
    advice = " Rank rows by decision_function(), and choose a cut-off." if model.response.is_binary else ""
    return Check("Classes found", "caution", f"Held-out rows given their own label: {shares}.{advice}")


def _calibration(model: SupportVectorMachine) -> Check | None:
    if not model.calibrated:
        return None
    sizes = np.bincount(model.sample.y)
    if sizes.min() < FEWEST_TO_CALIBRATE:
        rarest = f"{model.response.quoted(int(sizes.argmin()))} has {count(int(sizes.min()), 'row')}"
        return Check("Calibration", "caution", f"{rarest}, too few to calibrate: read probabilities as ranks.")
    truth, estimates = model.sample.y[model.held_out.rows], model.held_out.estimates
    sure, right = estimates.max(axis=1), metrics.hits(truth, estimates)
    bands = np.array_split(np.argsort(sure, kind="stable"), min(max(len(sure) // 50, 1), 10))
    gaps = np.array([(right[band] - sure[band]).mean() for band in bands])
    noise = np.array([(sure[band] * (1 - sure[band])).mean() / len(band) for band in bands])
    typical, allowed = (math.sqrt(np.mean(gaps**2)), math.sqrt(noise.mean() * (1 + 3 * math.sqrt(2 / len(bands)))))
    if typical <= math.hypot(allowed, WORST_CALIBRATION):
        return Check("Calibration", "ok", "Held-out labels are right about as often as their probabilities say.")
    detail = f"Held-out probabilities are typically {100 * typical:.0f} points from how often the label is right."
    return Check("Calibration", "caution", detail, model.call(cost=None) if model.options.cost else "")


def _outliers(model: SupportVectorMachine) -> Check:
    """One row that makes most of a column's variance squeezes the other rows together on that column."""
    sample, scaling = model.sample, model.state.scaling
    for k, column in enumerate(sample.columns if sample.n >= 20 else ()):
        scores = np.abs(column - scaling.means[k]) * scaling.factors[k]
        row = int(scores.argmax())
        if scores[row] ** 2 > 0.75 * (sample.n - 1) and len(np.unique(column)) > 3:
            name, place = model.design.column_names[k], sample.table.row_number(row)
            detail = f"Row {place:,} makes most of the variance of {name}, so scaling hides how the others differ."
            return Check("Outliers", "caution", f"{detail} Correct it, or transform the column.")
    if sample.n < 20:
        return Check("Outliers", "assumed", "There are too few rows to tell whether one sets a column's scale.")
    return Check("Outliers", "ok", "No single row sets the scale of a column.")


def _inner_product(model: SupportVectorMachine) -> Check | None:
    machines = model.state.machines
    if model.kernel != "sigmoid" and not (model.coef0 or 0) < 0:
        return None
    points = machines.kernel.lift(machines.vectors[:: len(machines.vectors) // ROWS_FOR_EIGENVALUES + 1])
    if len(points) < 2:
        return None
    matrix = machines.kernel.matrix(points, points)
    matrix -= matrix.mean(axis=0)
    values = np.linalg.eigvalsh(matrix - matrix.mean(axis=1, keepdims=True))
    share = float(-values[values < 0].sum() / (np.abs(values).sum() or 1.0))
    if share < 0.01:
        return Check("Valid kernel", "ok", "Among the support vectors it is very nearly an inner product.")
    detail = f"Negative eigenvalues make {percent(share)} of the kernel matrix, so this optimum may be only local."
    return Check("Valid kernel", "caution", detail, model.call(kernel="rbf", coef0=None, degree=None))
