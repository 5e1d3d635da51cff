"""The families on consecutive whole numbers."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from ogive.core.arrays import EPSILON, Floats
from ogive.core.errors import ModelError, require_count, require_number
from ogive.probability import special as logs
from ogive.probability.distribution import Distribution, Shape
from ogive.probability.inversion import Tails
from ogive.probability.ratios import BetaTails
from ogive.probability.statement import positive

# Whole numbers up to this are exact as floats.
LARGEST = 2**53


class Counting(Distribution):
    """A family on consecutive whole numbers."""

    is_discrete = True

    def snapped(self, x: Floats) -> Floats:
        nearest = np.rint(x)
        return np.where(np.abs(x - nearest) <= 1e-12 + 8 * EPSILON * np.abs(x), nearest, x)

    def outcomes(self, most: int, *, trimmed: bool = False) -> tuple[Floats, Floats] | None:
        low, high = (self.quantile(1e-290), self.quantile(1e-290, upper=True)) if trimmed else self.support
        if high - low >= most:
            return None
        values = np.arange(low, high + 1)
        return values, self.pdf(values)

    def _quantile(self, tails: Tails) -> Floats:
        """Each lies between two points of a grid. Where that skips some counts, they are then searched."""
        least, most = tails.targets(stepped=True)
        first, last = self._reach(tails)
        grid = np.unique(np.linspace(first, last, int(min(last - first + 1, max(len(least), 256)))).round())
        from_below, from_above = self.logcdf(grid[:-1]), self.logsf(grid[:-1])
        places = np.where(tails.is_low, from_below.searchsorted(least), (-from_above).searchsorted(-most))
        low, high = np.append(first, grid[:-1] + 1).take(places), grid.take(places)
        if len(skipped := np.flatnonzero(low < high)):
            high[skipped] = self._search(tails[skipped], low[skipped], high[skipped], whole=True)
        return np.asarray(high)

    def _reach(self, tails: Tails) -> tuple[float, float]:
        """Counts that bracket all the quantiles, by Cantelli's inequality."""
        log_odds = tails.log_below - tails.log_above
        least, most = self.support[0], min(self.support[1], LARGEST)
        low = np.floor(self.mean - self.sd * np.exp(-log_odds.min() / 2)) - 1
        high = np.ceil(self.mean + self.sd * np.exp(log_odds.max() / 2)) + 1
        return float(np.fmin(np.fmax(low, least), most)), float(np.fmax(np.fmin(high, most), least))

    def _at_each(self, x: Floats, formula: Callable[[Floats], Floats]) -> Floats:
        """Counts repeat, and each is worked out once."""
        low, high = x.min(initial=LARGEST), x.max(initial=-LARGEST)
        if 0 <= high - low < len(x) / 2 and abs(high) < LARGEST and (x == np.floor(x)).all():
            return np.asarray(formula(np.arange(low, high + 1)).take((x - low).astype(np.intp)))
        return formula(x)


def _if_whole(x: Floats, log_probability: Floats) -> Floats:
    return np.where(x == np.floor(x), log_probability, -np.inf)


class Binomial(Counting, BetaTails):
    """The number of successes in `n` independent trials, each with probability `p`."""

    formulas = ("choose(n, x) * p^x * (1 - p)^(n - x)", "n * p", "n * p * (1 - p)")
    meaning = "It counts the successes in n independent trials."

    def __init__(self, n: int, p: float) -> None:
        self._trials = n = require_count("n", n, least=0, most=LARGEST)
        self.p = p = require_number("p", p, high=1)
        self._define({"n": n, "p": p}, n * p, n * p * (1 - p), (n if p == 1 else 0, n if p else 0))

    @property
    def n(self) -> int:
        """The number of trials."""
        return self._trials

    def _extent(self) -> str:
        return ""

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.binomial(self.n, self.p, shape).astype(float)

    def _logpdf(self, x: Floats) -> Floats:
        return _if_whole(x, logs.log_binomial(x, self.n - x, self.p, 1 - self.p))

    def _as_beta(self, x: Floats) -> logs.BetaPoint:
        return self.n - np.floor(x), np.floor(x) + 1, 1 - self.p, self.p

    def _sf(self, x: Floats) -> Floats:
        # p is as given, with no rounding to allow for, so the quick way always serves.
        return np.asarray(special.betainc(np.floor(x) + 1, self.n - np.floor(x), self.p), float)


class Bernoulli(Binomial):
    """1 with probability `p`, and otherwise 0."""

    formulas = ("p^x * (1 - p)^(1 - x)", "p", "p * (1 - p)")
    meaning = "p is the probability of a 1."

    def __init__(self, p: float) -> None:
        super().__init__(1, p)
        self.parameters = {"p": self.p}

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return (generator.random(shape) < self.p).astype(float)

    def _pdf(self, x: Floats) -> Floats:
        return (x == 1) * self.p + (x == 0) * (1 - self.p)  # type: ignore[no-any-return]


class Poisson(Counting):
    """The count of independent events, of which `rate` are expected."""

    formulas = ("rate^x * exp(-rate) / factorial(x)", "rate", "rate")
    meaning = "The rate is the expected count."

    def __init__(self, rate: float) -> None:
        self.rate = rate = require_number("rate", rate, high=1e15)
        self._define({"rate": rate}, rate, rate, (0, math.inf if rate else 0))

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.poisson(self.rate, shape).astype(float)

    def _logpdf(self, x: Floats) -> Floats:
        return _if_whole(x, logs.log_poisson(x, self.rate))

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(special.gammaincc(np.floor(x) + 1, self.rate), float)

    def _sf(self, x: Floats) -> Floats:
        return np.asarray(special.gammainc(np.floor(x) + 1, self.rate), float)

    def _far_logcdf(self, x: Floats) -> Floats:
        return logs.log_gamma_above(np.floor(x) + 1, self.rate)

    def _far_logsf(self, x: Floats) -> Floats:
        return logs.log_gamma_below(np.floor(x) + 1, self.rate)


class NegativeBinomial(Counting, BetaTails):
    """The failures before success number `size`, by the chance `p` of a success or by the `mean`."""

    formulas = ("choose(x + size - 1, x) * p^size * (1 - p)^x", "size * (1 - p) / p", "size * (1 - p) / p^2")
    meaning = "It counts the failures, not the trials, before success number size."

    def __init__(self, size: float, p: float | None = None, *, mean: float | None = None) -> None:
        self.size = size = positive("size", size)
        if (p is None) == (mean is None):
            raise ModelError("A NegativeBinomial needs a size and one more parameter. Give either p= or mean=.")
        if mean is None:
            self.p = require_number("p", positive("p", p), high=1)
            self._q, mean = 1 - self.p, size * (1 - self.p) / self.p
        else:
            mean = require_number("mean", mean)
            self.p, self._q = size / (size + mean), mean / (size + mean)
        if mean > 1e15 or self.p < 1e-15:
            raise ModelError("Counts this large cannot be held exactly. Use a Gamma distribution in their place.")
        self._define({"size": size, "p": self.p}, mean, mean / self.p, (0, math.inf if mean else 0))

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.poisson(generator.gamma(self.size, self.mean / self.size, shape)).astype(float)

    def _logpdf(self, x: Floats) -> Floats:
        return _if_whole(x, logs.log_binomial(self.size, x, self.p, self._q) - np.log1p(x / self.size))

    def _as_beta(self, x: Floats) -> logs.BetaPoint:
        return self.size, np.floor(x) + 1, self.p, self._q


class Geometric(NegativeBinomial):
    """The failures before the first success, from 0. Add 1 to count the trials."""

    formulas = ("p * (1 - p)^x", "(1 - p) / p", "(1 - p) / p^2")
    meaning = "It counts the failures, not the trials, before the first success."

    def __init__(self, p: float) -> None:
        super().__init__(1.0, positive("p", p))
        self.parameters = {"p": self.p}

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return np.asarray(generator.geometric(self.p, shape) - 1, float)


class DiscreteUniform(Counting):
    """Each of 1, 2, ..., `k` with the same probability: a die with k sides."""

    formulas = ("1 / k", "(k + 1) / 2", "(k^2 - 1) / 12")

    def __init__(self, k: int) -> None:
        self.k = k = require_count("k", k, most=LARGEST)
        self._define({"k": k}, (k + 1) / 2, (k * k - 1) / 12, (1, k))

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.integers(1, self.k + 1, shape).astype(float)

    def _pdf(self, x: Floats) -> Floats:
        return np.where(x == np.floor(x), 1 / self.k, 0.0)

    def _logpdf(self, x: Floats) -> Floats:
        return np.log(self._pdf(x))

    def _cdf(self, x: Floats) -> Floats:
        return np.floor(x) / self.k

    def _sf(self, x: Floats) -> Floats:
        return np.asarray((self.k - np.floor(x)) / self.k, float)
