"""The families of ratios of Gamma variables: Beta and F."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.probability import special as logs
from ogive.probability.continuous import POSITIVES, Inverted
from ogive.probability.distribution import Distribution, Shape
from ogive.probability.inversion import Tails
from ogive.probability.statement import positive


class BetaTails(Distribution):
    """A family whose P(X <= x) is the chance that some Beta variable is below some point."""

    @abstractmethod
    def _as_beta(self, x: Floats) -> logs.BetaPoint: ...

    def _mirrored(self, x: Floats) -> logs.BetaPoint:
        a, b, point, rest = self._as_beta(x)
        return b, a, rest, point

    def _cdf(self, x: Floats) -> Floats:
        return logs.beta_below(*self._as_beta(x))

    def _sf(self, x: Floats) -> Floats:
        return logs.beta_below(*self._mirrored(x))

    def _far_logcdf(self, x: Floats) -> Floats:
        return logs.log_beta_below(*self._as_beta(x))

    def _far_logsf(self, x: Floats) -> Floats:
        return logs.log_beta_below(*self._mirrored(x))


class Beta(Inverted, BetaTails):
    """The Beta distribution on 0 to 1. Its mean is a / (a + b)."""

    formulas = ("x^(a - 1) * (1 - x)^(b - 1) / beta(a, b)", "a / (a + b)", "a * b / ((a + b)^2 * (a + b + 1))")

    def __init__(self, a: float, b: float) -> None:
        self.a, self.b = a, b = positive("a", a), positive("b", b)
        self._define({"a": a, "b": b}, a / (a + b), a / (a + b) * b / (a + b) / (a + b + 1), (0, 1))

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.beta(self.a, self.b, shape)

    def _shares(self, x: Floats) -> tuple[Floats, Floats]:
        """The point on the unit interval, and its distance from 1."""
        return x, 1 - x

    def _as_beta(self, x: Floats) -> logs.BetaPoint:
        return self.a, self.b, *self._shares(x)

    def _logpdf(self, x: Floats) -> Floats:
        share, rest = self._shares(x)
        plain = logs.power(self.a - 1, share) + logs.power(self.b - 1, rest) - special.betaln(self.a, self.b)
        if max(self.a, self.b) <= logs.PLAIN_UP_TO:
            return np.asarray(plain)
        inner = logs.log_beta_kernel(self.a, self.b, share, rest) - np.log(share * rest)
        return np.where(share * rest > 0, inner, plain)

    def _quantile(self, tails: Tails) -> Floats:
        a, b = self.a, self.b
        return self._invert(tails, lambda p: special.betaincinv(a, b, p), lambda p: special.betainccinv(a, b, p))


class F(Beta):
    """The ratio of two independent chi-squared variables, each divided by its degrees of freedom."""

    formulas = (
        "sqrt((df1 * x)^df1 * df2^df2 / (df1 * x + df2)^(df1 + df2)) / (x * beta(df1 / 2, df2 / 2))",
        "df2 / (df2 - 2)",
        "2 * df2^2 * (df1 + df2 - 2) / (df1 * (df2 - 2)^2 * (df2 - 4))",
    )

    def __init__(self, df1: float, df2: float) -> None:
        self.df1, self.df2 = df1, df2 = positive("df1", df1), positive("df2", df2)
        self.a, self.b, self.tail_index = df1 / 2, df2 / 2, df2 / 2
        mean = df2 / (df2 - 2) if df2 > 2 else math.inf
        variance = 2 * mean**2 * (df1 + df2 - 2) / (df1 * (df2 - 4)) if df2 > 4 else math.inf
        self._define({"df1": df1, "df2": df2}, mean, variance, POSITIVES)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.f(self.df1, self.df2, shape)

    def _shares(self, x: Floats) -> tuple[Floats, Floats]:
        ratio = self.b / self.a
        return x / (x + ratio), ratio / (x + ratio)

    def _logpdf(self, x: Floats) -> Floats:
        return np.asarray(super()._logpdf(x) + 2 * np.log(self._shares(x)[1]) + math.log(self.a / self.b))

    def _quantile(self, tails: Tails) -> Floats:
        lower, upper = special.betaincinv, special.betainccinv
        return self._invert(tails, lambda p: self._ratio(p, lower, upper), lambda p: self._ratio(p, upper, lower))

    def _ratio(self, p: Floats, inverse: Callable[..., Floats], mirrored: Callable[..., Floats]) -> Floats:
        share = inverse(self.a, self.b, p)
        rest, rounded = 1 - share, share > 0.95
        rest[rounded] = mirrored(self.b, self.a, p[rounded])
        return self.b / self.a * share / rest
