"""A distribution given as a list of values, each with its probability."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import EPSILON, Floats
from ogive.core.errors import ModelError, require_number
from ogive.core.working import Step
from ogive.probability import display
from ogive.probability.distribution import Distribution, Shape
from ogive.probability.inversion import Tails
from ogive.probability.statement import real, shown

TOTAL_TOLERANCE = 1e-8


class Discrete(Distribution):
    """Any finite set of numbers, each with its probability: `Discrete({0: 0.2, 1: 0.5, 5: 0.3})`."""

    is_discrete = True

    def __init__(self, probabilities: Mapping[float, float]) -> None:
        if not isinstance(probabilities, Mapping | pd.Series) or not len(probabilities):
            raise ModelError("Discrete needs values and probabilities. Give them as in {0: 0.2, 1: 0.8}.")
        pairs = [(real("value", v), require_number(f"P({v})", p, high=1)) for v, p in probabilities.items()]
        values, chances = np.array(pairs).T
        if abs((total := math.fsum(chances)) - 1) > TOTAL_TOLERANCE:
            raise ModelError(f"The probabilities add up to {total:.10g}, not 1. Divide each by that total.")
        self._hold(values, chances / total, 0.0)

    @classmethod
    def of(cls, values: Floats, probabilities: Floats) -> "Discrete":
        """From arrays that are known to be sound. Values may repeat."""
        made: Discrete = cls.__new__(cls)
        made._hold(values, probabilities, _noise_in(values))
        return made

    def _hold(self, values: Floats, probabilities: Floats, noise: float) -> None:
        """Keeps the possible values in order, taking those within `noise` of each other as one."""
        order = np.argsort(values, kind="stable")
        order = order[probabilities[order] > 0]
        starts = np.flatnonzero(np.append(True, np.diff(values[order]) > noise))
        values = values[order[starts]]
        probabilities = np.add.reduceat(probabilities[order], starts)
        self.values, self.probabilities, self._noise = values, probabilities, noise
        self._below = np.minimum(np.cumsum(probabilities), 1)
        self._above = np.minimum(np.append(np.cumsum(probabilities[:0:-1])[::-1], 0), 1)
        with np.errstate(over="ignore"):
            mean = self._mean() if len(values) > 1 else values[0]
            variance = float(np.sum((values - mean) ** 2 * probabilities))
        self._define(self._listed(), mean, variance, (values[0], values[-1]))

    def _mean(self) -> float:
        return math.fsum(self.values * self.probabilities)

    def _listed(self) -> dict[Any, float]:
        return dict(zip(self.values.tolist(), self.probabilities.tolist(), strict=True))

    @property
    def label(self) -> str:
        pairs = [f"{shown(v)}: {shown(p)}" for v, p in zip(self.values[:6], self.probabilities, strict=False)]
        return f"Discrete({{{', '.join(pairs)}{', ...' * (len(self.values) > 6)}}})"

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return self.values[np.searchsorted(self._below[:-1], generator.random(shape), side="right")]

    def snapped(self, x: Floats) -> Floats:
        nearest = self.values[np.searchsorted(self.values[:-1] / 2 + self.values[1:] / 2, x)]
        return np.where(np.abs(x - nearest) <= self._noise + 8 * EPSILON * np.abs(nearest), nearest, x)

    def outcomes(self, most: int, *, trimmed: bool = False) -> tuple[Floats, Floats] | None:
        return (self.values, self.probabilities) if len(self.values) <= most else None

    def _position(self, x: Floats) -> np.ndarray:
        return np.searchsorted(self.values, x, side="right") - 1

    def _pdf(self, x: Floats) -> Floats:
        at = self._position(x)
        return np.where(self.values[at] == x, self.probabilities[at], 0.0)

    def _logpdf(self, x: Floats) -> Floats:
        return np.log(self._pdf(x))

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(self._below[self._position(x)], float)

    def _sf(self, x: Floats) -> Floats:
        return np.asarray(self._above[self._position(x)], float)

    def _quantile(self, tails: Tails) -> Floats:
        give = 1e-13 * tails.smaller + 4 * tails.slack
        from_below = np.searchsorted(self._below[:-1], tails.below - give)
        return self.values[np.where(tails.is_low, from_below, np.searchsorted(-self._above, -tails.above - give))]

    def _steps(self) -> list[Step]:
        return list(self.origin.steps(self)) if self.origin else display.listed_steps(self)


class Empirical(Discrete):
    """The finite values of a sample, each as likely as any other: drawing from it is resampling."""

    def __init__(self, values: Floats) -> None:
        self._sample = np.sort(values)
        self._hold(self._sample, np.full(len(values), 1 / len(values)), _noise_in(values))

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return self._sample.take(generator.integers(0, len(self._sample), shape))

    def _mean(self) -> float:
        return float(self._sample.mean())

    def _listed(self) -> dict[Any, float]:
        return {"n": len(self._sample)}


def _noise_in(values: Floats) -> float:
    """How far apart rounding alone may have put two computed values."""
    return 0.0 if (values == np.rint(values)).all() else float(64 * EPSILON * np.abs(values).max())
