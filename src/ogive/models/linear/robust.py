"""Sandwich covariances, for errors whose spread varies, that cluster in groups or that follow in time."""

import math
from typing import Literal

import numpy as np

from ogive.core.arrays import Array, Floats
from ogive.core.errors import DataError
from ogive.models.sample import Sample

Robust = Literal["HC0", "HC1", "HC2", "HC3", "HAC"]
ROBUST = (None, "HC0", "HC1", "HC2", "HC3", "HAC")


def is_needed(sample: Sample, robust: Robust | None) -> bool:
    return robust is not None or sample.spec.group is not None or sample.spec.time is not None


def sandwich(sample: Sample, robust: Robust | None, scores: Floats, leverage: Floats) -> tuple[Floats, float, str]:
    """A root of the scores' covariance, its degrees of freedom (infinite: the fit's own) and its description.

    `scores` is (coefficients, rows), in coordinates where the model's own covariance is the identity.
    """
    size, n = scores.shape
    spec = sample.spec
    if robust is None and sample.groups is not None:
        sums = _sums(scores, sample.groups)
        groups = sums.shape[1]
        if groups < 2:
            raise DataError(f"{spec.group} has one value, so it gives no groups to compare. Leave group= out.")
        inflation = groups / (groups - 1) * (n - 1) / max(n - size, 1)
        return _root(sums, inflation), groups - 1, f"allow for the {groups:,} groups of {spec.group}"
    if robust in (None, "HAC"):
        return _serial(scores if sample.times is None else _sums(scores, sample.times), spec.time)
    power = {"HC2": 0.5, "HC3": 1.0}.get(str(robust), 0.0)
    # A row fitted exactly has no residual to learn from.
    stretch = np.where(leverage < 1 - 1e-10, np.maximum(1 - leverage, 1e-10) ** -power, 0.0)
    inflation = n / max(n - size, 1) if robust == "HC1" else 1.0
    return _root(scores * stretch, inflation), math.inf, f"allow for unequal spread ({robust})"


def _sums(scores: Floats, units: Array) -> Floats:
    names, positions = np.unique_inverse(units)
    return np.array([np.bincount(positions, row) for row in scores], float).reshape(len(scores), len(names))


def _serial(scores: Floats, time: str | None) -> tuple[Floats, float, str]:
    """Newey and West's (1987) estimate, over the long window that Lazarus and others (2018) advise."""
    moments = scores.shape[1]
    if moments < 3:
        raise DataError(f"{time} has too few different values to allow for dependence in time. Leave time= out.")
    window = min(math.ceil(1.3 * math.sqrt(moments)), moments - 1)
    running = np.cumsum(np.pad(scores, ((0, 0), (window, window - 1))), axis=1)
    share = window / moments
    inflation = 1 / window / (1 - share + share**2 / 3)  # Residuals sum to zero, which shrinks the estimate.
    said = f"allow for dependence over {window:,} steps of {time or 'row order'} (Newey-West)"
    return _root(running[:, window:] - running[:, :-window], inflation), 1.5 / share, said


def _root(parts: Floats, inflation: float) -> Floats:
    values, vectors = np.linalg.eigh(parts @ parts.T * inflation)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0.0)))
