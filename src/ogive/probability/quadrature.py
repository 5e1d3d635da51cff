"""Adaptive integration of a function that takes arrays."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from ogive.core.arrays import Floats

# Lobatto's rule includes each panel's ends, so a jump cannot hide beside one.
_DEGREE = legendre.Legendre.basis(8)
_NODES = np.concatenate([[-1], _DEGREE.deriv().roots().real, [1]])
_WEIGHTS = 1 / _DEGREE(_NODES) ** 2 / np.sum(1 / _DEGREE(_NODES) ** 2)
MOST_PANELS, MOST_HALVINGS = 4000, 44


def over_panels(function: Callable[[Floats], Floats], left: Floats, width: Floats) -> Floats:
    points = left[:, None] + width[:, None] * (_NODES + 1) / 2
    return np.asarray(function(points.ravel()).reshape(points.shape) @ _WEIGHTS * width)


def integrate(function: Callable[[Floats], Floats], edges: Floats, tolerance: float = 1e-14) -> tuple[float, float]:
    """The integral over the panels between `edges`, and its likely error as a share of their summed sizes."""
    left, width = edges[:-1], np.diff(edges)
    whole = over_panels(function, left, width)
    size, settled = float(np.abs(whole).sum()), 0.0
    for _ in range(MOST_HALVINGS):
        left, width = np.concatenate([left, left + width / 2]), np.tile(width / 2, 2)
        halves = over_panels(function, left, width)
        finer = halves.reshape(2, -1).sum(axis=0)
        errors = np.abs(finer - whole)
        rough = errors > tolerance * size
        settled += math.fsum(finer[~rough])
        if not 0 < rough.sum() <= MOST_PANELS:
            break
        left, width, whole = (part[np.tile(rough, 2)] for part in (left, width, halves))
    return settled + float(finer[rough].sum()), float(errors[rough].sum()) / (size or 1)
