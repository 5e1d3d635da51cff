"""The checks on a linear model's errors: equal spread, and a normal shape where that matters."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Check
from ogive.core.parts import Held, mapped
from ogive.core.wording import number, p_phrase
from ogive.models.linear.least_squares import Rows, Solution, solve
from ogive.models.linear.stacking import combine
from ogive.models.linear.thresholds import ALARM, FEWEST_TO_JUDGE, too_few

if TYPE_CHECKING:
    from ogive.models.linear.lm import LinearModel


@dataclass(frozen=True, slots=True)
class SpreadTest:
    statistic: float
    df: int
    p_value: float


def spread_test(rows: Held[Rows], mean: float, *, studentize: bool = True) -> tuple[SpreadTest, Solution]:
    """Whether the rows' response, which is the squared errors with that `mean`, follows their columns."""
    fit = solve(mapped(rows, lambda own: replace(own, y=np.asarray(own.y) / mean)), intercept=True)
    explained, df = float(fit.effects[1:] @ fit.effects[1:]), fit.decomposition.basis.rank - 1
    statistic = rows.n * explained / ((explained + fit.rss) or 1.0) if studentize else explained / 2
    return SpreadTest(statistic, df, float(special.chdtrc(df, statistic)) if df else 1.0), fit


def breusch_pagan(errors: Floats, columns: list[Array]) -> tuple[SpreadTest, Floats]:
    """The test, and the squares that the columns predict."""
    test, fit = spread_test(Rows(columns, None, len(errors), errors**2), float(np.mean(errors**2)))
    kept = [columns[j] for j in fit.decomposition.basis.kept]
    return test, combine(kept, fit.coefficients[None, 1:], len(errors))[0]


def equal_spread(model: LinearModel) -> Check | None:
    name, residuals = "Equal spread", model._residuals[0]
    if not len(model.state.basis.kept):
        return None
    if model.df_residual < FEWEST_TO_JUDGE:
        return too_few(name, "unequal spread")
    errors = np.nan_to_num(residuals.standardized)
    link = residuals.link - residuals.link.mean()
    # Along the fitted values is the usual way to fail, and along a predictor the other.
    trials = [(*breusch_pagan(errors, along), along) for along in ([link, np.abs(link)], list(residuals.columns))]
    test, predicted, along = min(trials, key=lambda trial: trial[0].p_value)
    narrow, *_, wide = np.array_split(errors[np.argsort(predicted, kind="stable")], 4)
    ratio = math.sqrt(float(np.mean(wide**2)) / max(float(np.mean(narrow**2)), 1e-12))
    # One large error in a far-out row can carry the test of the squares, so their cube roots must agree with it.
    if test.p_value >= ALARM or ratio < 1.3 or breusch_pagan(np.cbrt(errors), along)[0].p_value >= ALARM:
        return Check(name, "ok", "The errors are about as large everywhere.")
    detail = f"The errors are {number(ratio, 2)} times as large in some rows as in others"
    detail += f" (Breusch-Pagan {p_phrase(test.p_value)})."
    if model.state.allowance:
        return Check(name, "caution", f"{detail} The standard errors allow for it, but prediction intervals do not.")
    return Check(name, "failed" if ratio >= 1.5 else "caution", detail, model.plain_call(robust="HC3"))


def normal_scores(n: int) -> Floats:
    return np.asarray(special.ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25)))


def normal_errors(model: LinearModel) -> Check:
    """Shapiro and Francia's statistic, with Royston's (1993) p-value. Many rows make the shape matter less."""
    name, errors = "Normal errors", model._residuals[0].standardized
    errors = np.sort(errors[~np.isnan(errors)])
    if model.df_residual < FEWEST_TO_JUDGE or errors[0] == errors[-1]:
        return too_few(name, "the errors' shape")
    straightness = min(float(np.corrcoef(errors, normal_scores(len(errors)))[0, 1]) ** 2, 1 - 1e-12)
    u = math.log(min(len(errors), 5000))
    z = (math.log1p(-straightness) + 1.2725 - 1.0521 * (math.log(u) - u)) / (1.0308 - 0.26758 * (math.log(u) + 2 / u))
    p, skew = float(special.ndtr(-z)), float(np.mean((errors - errors.mean()) ** 3) / errors.std() ** 3)
    if p >= ALARM or straightness > 0.96:
        return Check(name, "ok", "The errors are near enough to normal.")
    shape = f"skewed to the {'right' if skew > 0 else 'left'}" if abs(skew) > 0.7 else "not bell-shaped"
    detail = f"The errors are {shape} ({p_phrase(p)})"
    # Cochran's rule: an average is near normal once there are 25 rows for each unit of squared skew.
    if model.df_residual >= max(50, 25 * skew**2):
        return Check(name, "caution", f"{detail}. With this many rows that harms only prediction intervals.")
    return Check(
        name, "failed", f"{detail}, and the rows are too few to make up for it.", f"og.bootstrap({model.plain_call()})"
    )
