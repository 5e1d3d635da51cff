"""Sandwich covariances, for errors whose spread varies, that cluster in groups or that follow in time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.errors import DataError, ModelError
from ogive.core.parts import Held, Parts, glimpse, total
from ogive.models.sample import Sample

Robust = Literal["HC0", "HC1", "HC2", "HC3", "HAC"]
ROBUST = (None, "HC0", "HC1", "HC2", "HC3", "HAC")
# The sums by group or time that partitions may send back.
MOST_CELLS_SUMMED = 50_000_000


@dataclass(frozen=True, slots=True)
class Scored:
    """`scores` is (coefficients, rows), in coordinates where the model's own covariance is the identity."""

    sample: Sample
    rows: Indices
    scores: Floats
    leverage: Floats

    def sums(self, units: Array | None) -> tuple[Floats, Array]:
        """The scores added up by group or by time, given one for each row of the sample."""
        assert units is not None
        return _sums(self.scores, units[self.rows])


def is_needed(sample: Sample, robust: Robust | None) -> bool:
    return robust is not None or sample.spec.group is not None or sample.spec.time is not None


def sandwich(rows: Held[Scored], robust: Robust | None, n: int) -> tuple[Floats, float, str]:
    """A root of the scores' covariance, its degrees of freedom (infinite: the fit's own) and its description."""
    some = glimpse(rows)
    size, spec = len(some.scores), some.sample.spec
    if robust is None and some.sample.groups is not None:
        sums = total(rows, lambda own: own.sums(own.sample.groups), _merged)[0]
        groups = sums.shape[1]
        if groups < 2:
            raise DataError(f"{spec.group} has one value, so it gives no groups to compare. Leave group= out.")
        inflation = groups / (groups - 1) * (n - 1) / max(n - size, 1)
        return _root(sums @ sums.T, inflation), groups - 1, f"allow for the {groups:,} groups of {spec.group}"
    if robust in (None, "HAC") and spec.time is not None:
        return _serial(total(rows, lambda own: own.sums(own.sample.times), _merged)[0], spec.time)
    if robust in (None, "HAC"):
        if isinstance(rows, Parts):
            raise ModelError(
                'robust="HAC" in row order needs every row in memory. Name a column of times with time=, '
                "or fit to data.compute()."
            )
        return _serial(rows.scores, None)
    inflation = n / max(n - size, 1) if robust == "HC1" else 1.0
    products = total(rows, partial(_products, {"HC2": 0.5, "HC3": 1.0}.get(str(robust), 0.0)))
    return _root(products, inflation), math.inf, f"allow for unequal spread ({robust})"


def _products(power: float, own: Scored) -> Floats:
    # A row fitted exactly has no residual to learn from.
    scores = own.scores * np.where(own.leverage < 1 - 1e-10, np.maximum(1 - own.leverage, 1e-10) ** -power, 0.0)
    return scores @ scores.T


def _sums(scores: Floats, units: Array) -> tuple[Floats, Array]:
    """The scores added up for each of the units, and those in order."""
    names, positions = np.unique_inverse(units)
    return np.array([np.bincount(positions, row) for row in scores], float).reshape(len(scores), len(names)), names


def _merged(first: tuple[Floats, Array], second: tuple[Floats, Array]) -> tuple[Floats, Array]:
    sums, names = _sums(np.hstack([first[0], second[0]]), np.append(first[1], second[1]))
    if sums.size > MOST_CELLS_SUMMED:
        raise DataError(
            f"There are over {MOST_CELLS_SUMMED // len(sums):,} groups or times, which is past the limit for a Dask "
            "frame. Use coarser ones, or fit to data.compute()."
        )
    return sums, names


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
    windows = running[:, window:] - running[:, :-window]
    return _root(windows @ windows.T, inflation), 1.5 / share, said


def _root(products: Floats, inflation: float) -> Floats:
    values, vectors = np.linalg.eigh(products * inflation)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0.0)))
