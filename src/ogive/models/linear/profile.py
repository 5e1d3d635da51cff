"""Profile-likelihood intervals: the values of a coefficient that a likelihood-ratio test would keep."""

import math

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.parts import Held
from ogive.models.linear.newton import Problem, maximise, surface_of

MOST_DOUBLINGS = 12


def profile_intervals(problem: Held[Problem], reach: float) -> Floats:
    """Each coefficient's lower and upper end, where the root of the deviance's rise is `reach`."""
    from scipy.optimize import brentq

    best, (surface, _) = maximise(problem), surface_of(problem)
    top, neutral = best.point, surface.start()
    covariance = np.linalg.pinv(top.information * surface.problem.weight_scale, hermitian=True)

    def end(position: int, side: int) -> float:
        fixed, estimate = surface.to_original[position], float(best.coefficients.flat[position])
        # From a fit that has run off to infinity, no step can be trusted: start from the neutral one.
        separated = best.unbounded.any()
        origin, direction = (neutral, fixed) if separated else (top.theta, covariance @ fixed)

        def excess(value: float) -> float:
            start = origin + direction * (value - fixed @ origin) / (fixed @ direction)
            rise = (surface.climb(start, fixed)[0].objective - top.objective) * surface.problem.weight_scale
            return math.sqrt(max(rise, 0.0)) - reach

        if best.unbounded.flat[position] and side * estimate > 0:
            return side * math.inf
        inner, stride = estimate, reach * math.sqrt(fixed @ direction * (4 if separated else 1))
        for _ in range(MOST_DOUBLINGS):
            if excess(outer := inner + side * stride) > 0:
                return float(
                    brentq(lambda v: excess(v) if v != estimate else -reach, inner, outer, xtol=stride * 1e-10)
                )
            inner, stride = outer, 2 * stride
        return side * math.inf

    return np.array(pool.run(lambda j: [end(j, -1), end(j, 1)], range(surface.size), "Profiling")).reshape(-1, 2)
