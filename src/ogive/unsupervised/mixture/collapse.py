"""Telling a real component from one that has closed in on a few rows, or on tied values.

Such a component has as high a likelihood as you please, and says nothing of the population.
"""

from dataclasses import replace

import numpy as np

from ogive.core.arrays import Floats, thinning
from ogive.unsupervised.mixture.em import Fit
from ogive.unsupervised.mixture.kernel import EMPTIED

# A floor is never above this share of what one component leaves unexplained in the column.
_MOST_OF_WHOLE = 0.1
# A component of few rows is an accident if its variance in some direction is under this share of the usual.
_THIN = 0.005
_MOST_PROBED = 50_000


def resolution(column: Floats) -> float:
    """The step to which most of a standardised column is rounded or, failing that, its smallest gap."""
    known = column[~np.isnan(column)]
    values, counts = np.unique(known[thinning(len(known), _MOST_PROBED)], return_counts=True)
    gaps = np.diff(values)
    gaps[gaps < 1e-12] = np.inf  # As between 0.1 + 0.2 and 0.3.
    if np.isinf(gaps).all():
        return 1e-6
    if 2 * np.count_nonzero(counts == 1) >= counts.sum():  # Most values stand alone, so there is no step.
        return float(gaps.min())
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    steps = np.repeat(np.where((counts > 1) & np.isfinite(nearest), nearest, 0.0), counts)
    return float(max(np.quantile(steps, 0.5, method="lower"), gaps.min()))


def floors(steps: Floats, single: Fit) -> Floats:
    """The variance of rounding to each column's step. `single` is the fit of one component."""
    left = 1 / np.diag(np.linalg.inv(single.spreads[0])) if single.shape.full else single.variances[0]
    return np.asarray(np.minimum(steps * steps / 12, _MOST_OF_WHOLE * left))


def fewest_rows(d: int, *, full: bool) -> int:
    """The rows that a component needs: one more than give it a covariance at all."""
    return d + 2 if full and d else 3


def judged(fit: Fit, n: int) -> Fit:
    """`fit`, marked as collapsed if a component rests on too few of the `n` rows."""
    if fit.collapsed or len(fit.theta) == 1:
        return fit
    sizes, least = fit.weights * n, fewest_rows(fit.means.shape[1], full=fit.shape.full)
    small = sizes < 2 * least + 2
    if sizes.min() < least - 0.5 or (small.any() and fit.means.size and _thinness(fit)[small].min() < _THIN):
        return replace(fit, objective=-np.inf, ending=EMPTIED)
    return fit


def _thinness(fit: Fit) -> Floats:
    """Each component's least variance in any direction, as a share of the components' average in that direction."""
    usual = np.tensordot(fit.weights, fit.spreads, 1)
    if not fit.shape.full:
        return np.asarray((fit.spreads / usual).min(axis=(1, 2)))
    whitener = np.linalg.inv(np.linalg.cholesky(usual))
    return np.asarray(np.linalg.eigvalsh(whitener @ fit.spreads @ whitener.T)[:, 0])
