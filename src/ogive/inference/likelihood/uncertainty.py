"""Standard errors and intervals at a maximum, and the refusal of what is not one."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats, Mask
from ogive.core.errors import DataError, ModelError
from ogive.core.metrics import t_multiplier
from ogive.core.wording import listing
from ogive.data.formula.syntax import Chain, names_in
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.search import neighbours
from ogive.probability.expressions import arguments_of
from ogive.probability.inversion import first_where


@dataclass(frozen=True, slots=True)
class Estimate:
    """`regular` marks the parameters at a smooth peak. The others, on an edge, have no standard error."""

    theta: Floats
    loss: float
    regular: Mask
    information: Floats
    covariance: Floats
    lower: Floats
    upper: Floats

    @property
    def std_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


def estimate_at(objective: Objective, theta: Floats, level: float) -> Estimate:
    loss = objective.loss(theta)
    regular = _off_edges(objective, theta)
    information = _information(objective, theta)
    covariance = np.full_like(information, np.nan)
    if regular.any():
        covariance[np.ix_(regular, regular)] = _covariance(objective, theta, information, regular)
    margins = t_multiplier(math.inf, level) * np.sqrt(np.diag(covariance))

    def end(k: int, side: int) -> float:
        if not regular[k]:
            return _reach(objective, theta, k, side, loss - math.log1p(-level))
        moved = theta.copy()
        moved[k] += side * margins[k]
        if math.isinf(objective.loss(moved)):  # Impossible, so stop at the last value that is not.
            return _reach(objective, theta, k, side, sys.float_info.max, float(margins[k]))
        return float(moved[k])

    lower, upper = (np.array([end(k, side) for k in range(len(theta))]) for side in (-1, 1))
    return Estimate(theta, loss, regular, information, covariance, lower, upper)


def _off_edges(objective: Objective, theta: Floats) -> Mask:
    def blocked(thetas: Floats) -> Mask:
        return np.asarray(np.isinf(objective.losses(thetas)).reshape(2, -1).any(axis=0))

    # A search can only creep up to an edge at zero, but there the slope is still not zero.
    with np.errstate(all="ignore"):
        is_flat = objective.slope(theta) ** 2 < 1e-6 * np.diag(objective.curvature(theta))
    nudges = 1e-9 * np.eye(len(theta))
    at_zero = blocked(theta + np.vstack([nudges, -nudges])) & ~is_flat & ~_kinked(objective)
    in_ends = np.isin(objective.density.parameters, objective.support.names)
    return ~(blocked(neighbours(theta, 1e-7)) | at_zero | in_ends)


def _kinked(objective: Objective) -> Mask:
    inside = [set(names_in(part)) for part in arguments_of(objective.density.node, ("abs", "sign"))]
    moving = [name for names in inside if objective.density.variable in names for name in names]
    return np.isin(objective.density.parameters, moving)


def _information(objective: Objective, theta: Floats) -> Floats:
    """The curvature. At a kink it says nothing, so products of the rows' slopes stand in."""
    information, slopes = objective.curvature(theta), objective.calculus.slopes
    for k in np.flatnonzero(_kinked(objective)):
        products = [Chain(slopes[k], (("*", other),)) for other in slopes]
        information[k] = information[:, k] = objective.sums(products, objective.values(theta))
    return information


def _covariance(objective: Objective, theta: Floats, information: Floats, regular: Mask) -> Floats:
    """The inverse of the information, once it is clear that the likelihood falls away on every side."""
    information = information[np.ix_(regular, regular)]
    slope = np.where(_kinked(objective), 0.0, objective.slope(theta))[regular]
    with np.errstate(all="ignore"):
        scale = np.sqrt(np.diag(information))
        scaled = information / scale / scale[:, None]
        if np.isfinite(scaled).all() and np.linalg.eigvalsh(scaled)[0] > 1e-11:
            covariance = np.linalg.inv(scaled) / scale / scale[:, None]
            # Two standard errors out, a parabola has fallen by 2.
            moves = 2 * (covariance / np.sqrt(np.diag(covariance))[:, None]) @ np.eye(len(theta))[regular]
            falls = objective.losses(theta + np.vstack([moves, -moves])) - objective.loss(theta)
            if slope @ covariance @ slope < 1e-4 and falls.min() > 0.01:
                return np.asarray(covariance)
    raise ModelError(
        "The likelihood has no single peak in "
        f"{listing(np.array(objective.density.parameters)[regular])}: it keeps rising, or is flat in "
        "some direction. Remove a redundant parameter, or give start= or bounds=."
    )


def _reach(objective: Objective, theta: Floats, k: int, side: int, ceiling: float, most: float = 1e300) -> float:
    """Where, as one parameter moves, the negative log-likelihood first passes `ceiling`.

    From an edge the likelihood decays exponentially, so its fall to 1 - level marks the end of an interval.
    For the end of a uniform, that interval is exact.
    """

    def beyond(distance: Floats) -> Mask:
        return objective.losses(theta + side * distance[:, None] * np.eye(len(theta))[k]) > ceiling

    distance = first_where(beyond, np.zeros(1), np.full(1, most), whole=False)[0]
    end = theta[k] + side * (math.inf if distance == 1e300 else np.nextafter(distance, 0))
    return float(end) if abs(end) > 1e-15 * abs(theta[k]) else 0.0


def require_variation(objective: Objective, theta: Floats | None) -> None:
    """Refuse a sample of one value unless a closed form, such as a rate's, makes sense of it."""
    y = objective.y
    if y[-1] - y[0] <= 1e-15 * abs(y[0]) and not objective.support.is_discrete and (theta is None or len(theta) > 1):
        raise DataError(
            f"Every value is {y[0]:g}, so the sample is constant and cannot show a spread. Give values that differ."
        )
