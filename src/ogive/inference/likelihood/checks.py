"""Whether the density suits the sample, and whether its intervals can be trusted."""

import math

import numpy as np

from ogive.core.blocks import Check
from ogive.core.metrics import t_multiplier
from ogive.core.wording import count, listing, number, percent
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.support import Spread
from ogive.inference.likelihood.uncertainty import Estimate

IID = Check("Independence", "assumed", "The values are independent, and all from this one density (iid).")


def total_check(fitted: Spread) -> Check:
    if abs(fitted.total - 1) < 1e-3:
        return Check("Total of one", "ok", "The density totals one at the estimates.")
    detail = f"At the estimates, the density's total could be confirmed only as {number(fitted.total, 4)}."
    return Check("Total of one", "caution", detail)


def fit_check(objective: Objective, fitted: Spread) -> Check:
    """The largest gap between the fitted and the sample's cumulative shares, as Kolmogorov measured it."""
    name, n = "Fit to the data", objective.n
    below = np.append(0, np.cumsum(objective.counts)) / n
    gaps = np.abs(below[np.searchsorted(objective.y, fitted.points, side="right")] - fitted.cumulative)
    if not objective.support.is_discrete:
        gaps = np.maximum(gaps, np.abs(below[np.searchsorted(objective.y, fitted.points)] - fitted.cumulative))
    gap, chance = float(gaps.max()), 1 / math.sqrt(n)
    detail = (
        f"The density puts {percent(min(fitted.cumulative[gaps.argmax()], 1))} of values below about "
        f"{number(fitted.points[gaps.argmax()])}, and the sample differs from that by {100 * gap:.0f} points."
    )
    if gap > max(0.05, 1.2 * chance):
        return Check(name, "failed" if gap > max(0.1, 1.6 * chance) else "caution", f"{detail} Try another density.")
    if n < 20:
        return Check(name, "assumed", f"{count(n, 'value')} cannot show the shape.")
    return Check(name, "ok", detail)


def peak_check(objective: Objective, estimate: Estimate, level: float) -> Check:
    """Normal intervals take the log-likelihood for a parabola: see how far it has fallen at their ends."""
    name, names = "Smooth peak", np.array(objective.density.parameters)
    if not estimate.regular.all():
        detail = (
            f"The estimate of {listing(names[~estimate.regular])} is on an edge of what is possible, so "
            "it is biased inward and has no standard error. Its interval comes from the likelihood itself."
        )
        return Check(name, "caution", detail)
    z = t_multiplier(math.inf, level)
    moves = z * estimate.covariance / estimate.std_errors[:, None]
    falls = objective.losses(estimate.theta + np.vstack([moves, -moves])) - estimate.loss
    lopsided = (np.abs(np.sqrt(2 * np.abs(falls)) / z - 1) > 0.3).reshape(2, -1).any(axis=0)
    if lopsided.any():
        detail = f"With {count(objective.n, 'value')}, the likelihood is lopsided in {listing(names[lopsided])}"
        return Check(name, "caution", f"{detail}, so a symmetric interval is rough.")
    return Check(name, "ok", "The log-likelihood is close to a parabola across each interval.")
