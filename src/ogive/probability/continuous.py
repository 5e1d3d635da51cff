"""The continuous families."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.errors import ModelError
from ogive.probability import special as logs
from ogive.probability.distribution import Distribution, Shape
from ogive.probability.inversion import Tails
from ogive.probability.statement import positive, real

REALS, POSITIVES = (-math.inf, math.inf), (0.0, math.inf)


class Normal(Distribution):
    """The Normal distribution, by its mean and either its `sd` or its `variance`. `Normal()` is standard."""

    formulas = ("exp(-(x - mean)^2 / (2 * sd^2)) / (sd * sqrt(2 * pi))", "mean", "sd^2")
    meaning = "The second parameter is the standard deviation, not the variance."

    def __init__(self, mean: float = 0.0, sd: float | None = None, *, variance: float | None = None) -> None:
        mean = real("mean", mean)
        if (sd is None) == (variance is None) and (sd is not None or mean):
            raise ModelError("A Normal needs one measure of spread. Give either sd= or variance=.")
        if variance is None:
            sd = positive("sd", 1.0 if sd is None else sd)
        else:
            sd = math.sqrt(positive("variance", variance))
        self._define({"mean": mean, "sd": sd}, mean, variance or sd * sd, REALS)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.normal(self.mean, self.sd, shape)

    def _logpdf(self, x: Floats) -> Floats:
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - (math.log(self.sd) + logs.LOG_ROOT_TWO_PI)

    def _cdf(self, x: Floats) -> Floats:
        return special.ndtr((x - self.mean) / self.sd)

    def _sf(self, x: Floats) -> Floats:
        return special.ndtr((self.mean - x) / self.sd)

    def _far_logcdf(self, x: Floats) -> Floats:
        return special.log_ndtr(-np.abs(x - self.mean) / self.sd)

    _far_logsf = _far_logcdf

    def _quantile(self, tails: Tails) -> Floats:
        z = special.ndtri_exp(tails.given) if tails.log else special.ndtri(tails.given)
        return np.asarray(self.mean + (-self.sd if tails.upper else self.sd) * z)


class LogNormal(Distribution):
    """The variable whose natural log is Normal, with mean `meanlog` and standard deviation `sdlog`."""

    formulas = (
        "exp(-(log(x) - meanlog)^2 / (2 * sdlog^2)) / (x * sdlog * sqrt(2 * pi))",
        "exp(meanlog + sdlog^2 / 2)",
        "(exp(sdlog^2) - 1) * exp(2 * meanlog + sdlog^2)",
    )
    meaning = "The parameters are the mean and standard deviation of log X, not of X."

    def __init__(self, meanlog: float = 0.0, sdlog: float = 1.0) -> None:
        self.meanlog, self.sdlog = real("meanlog", meanlog), positive("sdlog", sdlog)
        self._log = Normal(meanlog, sdlog)
        with np.errstate(all="ignore"):
            mean = np.exp(self.meanlog + self._log.variance / 2)
            variance = np.expm1(self._log.variance) * mean * mean
        self._define({"meanlog": self.meanlog, "sdlog": self.sdlog}, mean, variance, POSITIVES)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self._log.draw(generator, shape))

    def _logpdf(self, x: Floats) -> Floats:
        return np.where(x > 0, self._log._logpdf(np.log(x)) - np.log(x), -np.inf)

    def _cdf(self, x: Floats) -> Floats:
        return self._log._cdf(np.log(x))

    def _sf(self, x: Floats) -> Floats:
        return self._log._sf(np.log(x))

    def _far_logcdf(self, x: Floats) -> Floats:
        return self._log._far_logcdf(np.log(x))

    _far_logsf = _far_logcdf

    def _quantile(self, tails: Tails) -> Floats:
        return np.exp(self._log._quantile(tails))


class Logistic(Distribution):
    """The logistic distribution, by its centre and scale."""

    formulas = (
        "exp(-(x - location) / scale) / (scale * (1 + exp(-(x - location) / scale))^2)",
        "location",
        "(pi * scale)^2 / 3",
    )

    def __init__(self, location: float = 0.0, scale: float = 1.0) -> None:
        self.location, self.scale = real("location", location), positive("scale", scale)
        variance = math.pi**2 / 3 * self.scale * self.scale
        self._define({"location": self.location, "scale": self.scale}, location, variance, REALS)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.logistic(self.location, self.scale, shape)

    def _logpdf(self, x: Floats) -> Floats:
        fall = self._far_logcdf(x)
        return np.asarray(fall - 2 * np.log1p(np.exp(fall)) - math.log(self.scale), float)

    def _cdf(self, x: Floats) -> Floats:
        return special.expit((x - self.location) / self.scale)

    def _sf(self, x: Floats) -> Floats:
        return special.expit((self.location - x) / self.scale)

    def _far_logcdf(self, x: Floats) -> Floats:
        return -np.abs(x - self.location) / self.scale

    _far_logsf = _far_logcdf

    def _quantile(self, tails: Tails) -> Floats:
        return self.location + self.scale * (tails.log_below - tails.log_above)


class Uniform(Distribution):
    """Every value from `a` to `b` is as likely as any other."""

    formulas = ("1 / (b - a)", "(a + b) / 2", "(b - a)^2 / 12")

    def __init__(self, a: float = 0.0, b: float = 1.0) -> None:
        self.a, self.b = real("a", a), real("b", b)
        self._width = self.b - self.a
        if not 0 < self._width < math.inf:
            raise ModelError(f"A Uniform cannot run from a={a!r} to b={b!r}. Give an a that is below b.")
        self._define({"a": self.a, "b": self.b}, a / 2 + b / 2, self._width * self._width / 12, (a, b))

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.uniform(self.a, self.b, shape)

    def _pdf(self, x: Floats) -> Floats:
        return np.full_like(x, 1 / self._width)

    def _logpdf(self, x: Floats) -> Floats:
        return np.log(self._pdf(x))

    def _cdf(self, x: Floats) -> Floats:
        return (x - self.a) / self._width

    def _sf(self, x: Floats) -> Floats:
        return (self.b - x) / self._width

    def _quantile(self, tails: Tails) -> Floats:
        return np.where(tails.is_low, self.a + tails.below * self._width, self.b - tails.above * self._width)


class Weibull(Distribution):
    """The Weibull distribution: P(X > x) = exp(-(x / scale)^shape)."""

    formulas = (
        "(shape / scale) * (x / scale)^(shape - 1) * exp(-(x / scale)^shape)",
        "scale * gamma(1 + 1 / shape)",
        "scale^2 * (gamma(1 + 2 / shape) - gamma(1 + 1 / shape)^2)",
    )
    meaning = "The scale is in the units of X; 63% of values fall below it."

    def __init__(self, shape: float, scale: float = 1.0) -> None:
        self.shape, self.scale = positive("shape", shape), positive("scale", scale)
        step, orders = 1 / self.shape, np.arange(2.0, 12)
        with np.errstate(all="ignore"):
            mean = self.scale * special.gamma(1 + step)
            # log(E[X^2] / E[X]^2), by its series where the two log-gammas would cancel.
            series = np.sum(special.zeta(orders) * (2**orders - 2) / orders * (-step) ** orders)
            excess = series if step < 0.01 else special.gammaln(1 + 2 * step) - 2 * special.gammaln(1 + step)
            self._define({"shape": self.shape, "scale": self.scale}, mean, mean**2 * np.expm1(excess), POSITIVES)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return self.scale * generator.weibull(self.shape, shape)

    def _logpdf(self, x: Floats) -> Floats:
        rise = logs.power(self.shape - 1, np.minimum(x / self.scale, 1e308))
        return rise + self._far_logsf(x) + (math.log(self.shape) - math.log(self.scale))

    def _cdf(self, x: Floats) -> Floats:
        return -np.expm1(self._far_logsf(x))

    def _sf(self, x: Floats) -> Floats:
        return np.exp(self._far_logsf(x))

    def _far_logcdf(self, x: Floats) -> Floats:
        return self.shape * (np.log(x) - math.log(self.scale))

    def _far_logsf(self, x: Floats) -> Floats:
        return -((x / self.scale) ** self.shape)

    def _quantile(self, tails: Tails) -> Floats:
        far = np.exp(tails.log_below / self.shape)
        return self.scale * np.where(tails.below > 1e-300, (-tails.log_above) ** (1 / self.shape), far)


class Inverted(Distribution):
    """A family whose quantiles SciPy finds, except in the far tails, where they are searched for."""

    def _invert(self, tails: Tails, lower: Callable[[Floats], Any], upper: Callable[[Floats], Any]) -> Floats:
        answers, low = np.empty(len(tails.below)), tails.is_low
        answers[low], answers[~low] = lower(tails.below[low]), upper(tails.above[~low])
        if (far := (tails.smaller < 1e-30) | ~(np.abs(answers) < 1e100)).any():
            answers[far] = self._search(tails[far], *self.support)
        return answers


class Gamma(Inverted):
    """The Gamma distribution, by shape and rate. Its mean is shape / rate."""

    formulas = ("rate^shape * x^(shape - 1) * exp(-rate * x) / gamma(shape)", "shape / rate", "shape / rate^2")
    meaning = "The second parameter is a rate: the scale is 1 / rate."

    def __init__(self, shape: float, rate: float = 1.0) -> None:
        self.shape, self.rate = positive("shape", shape), positive("rate", rate)
        mean = self.shape / self.rate
        self._define({"shape": self.shape, "rate": self.rate}, mean, mean / self.rate, POSITIVES)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.gamma(self.shape, 1 / self.rate, shape)

    def _logpdf(self, x: Floats) -> Floats:
        scaled = self.rate * x
        if self.shape > logs.PLAIN_UP_TO:
            return logs.log_poisson(self.shape - 1, scaled) + math.log(self.rate)
        rise = logs.power(self.shape - 1, np.minimum(scaled, 1e308))
        return rise - scaled + math.log(self.rate) - math.lgamma(self.shape)

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(special.gammainc(self.shape, self.rate * x), float)

    def _sf(self, x: Floats) -> Floats:
        return np.asarray(special.gammaincc(self.shape, self.rate * x), float)

    def _far_logcdf(self, x: Floats) -> Floats:
        return logs.log_gamma_below(self.shape, self.rate * x)

    def _far_logsf(self, x: Floats) -> Floats:
        return logs.log_gamma_above(self.shape, self.rate * x)

    def _quantile(self, tails: Tails) -> Floats:
        return self._invert(
            tails,
            lambda p: special.gammaincinv(self.shape, p) / self.rate,
            lambda p: special.gammainccinv(self.shape, p) / self.rate,
        )


class Exponential(Gamma):
    """The wait for an event that comes at a constant `rate`. Its mean is 1 / rate."""

    formulas = ("rate * exp(-rate * x)", "1 / rate", "1 / rate^2")
    meaning = "The parameter is a rate, not the mean."

    def __init__(self, rate: float = 1.0) -> None:
        super().__init__(1.0, rate)
        self.parameters = {"rate": self.rate}

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.exponential(self.mean, shape)

    def _logpdf(self, x: Floats) -> Floats:
        return math.log(self.rate) - self.rate * x

    def _cdf(self, x: Floats) -> Floats:
        return -np.expm1(-self.rate * x)

    def _sf(self, x: Floats) -> Floats:
        return np.exp(-self.rate * x)

    def _quantile(self, tails: Tails) -> Floats:
        return -tails.log_above / self.rate


class ChiSquared(Gamma):
    """The sum of the squares of `df` independent standard Normals."""

    formulas = ("x^(df / 2 - 1) * exp(-x / 2) / (2^(df / 2) * gamma(df / 2))", "df", "2 * df")
    meaning = ""

    def __init__(self, df: float) -> None:
        self.df = positive("df", df)
        super().__init__(self.df / 2, 0.5)
        self.parameters = {"df": self.df}


class StudentT(Inverted):
    """Student's t on `df` degrees of freedom. It has a mean only above 1 df, and a variance above 2."""

    formulas = ("(1 + x^2 / df)^(-(df + 1) / 2) / (sqrt(df) * beta(df / 2, 1 / 2))", "0", "df / (df - 2)")

    def __init__(self, df: float) -> None:
        self.df = self.tail_index = df = positive("df", df)
        variance = df / (df - 2) if df > 2 else math.inf if df > 1 else math.nan
        self._define({"df": df}, 0.0 if df > 1 else math.nan, variance, REALS)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        return generator.standard_t(self.df, shape)

    def _logpdf(self, x: Floats) -> Floats:
        scaled = np.abs(x) / math.sqrt(self.df)
        fall = np.where(scaled < 1e100, np.log1p(scaled**2), 2 * np.log(scaled))
        peak = math.log(special.poch(self.df / 2, 0.5) / math.sqrt(self.df * math.pi))
        return peak - (self.df + 1) / 2 * fall

    def _cdf(self, x: Floats) -> Floats:
        below = special.stdtr(self.df, x)
        if (far := x < -1e100).any():
            below[far] = np.exp(self._far_logcdf(x[far]))
        return np.asarray(below, float)

    def _sf(self, x: Floats) -> Floats:
        return self._cdf(-x)

    def _far_logcdf(self, x: Floats) -> Floats:
        near = logs.log_beta_below(self.df / 2, 0.5, self.df / (self.df + x * x), 1 / (1 + self.df / (x * x)))
        # Where the square overflows, the tail is a pure power.
        return np.where(np.abs(x) < 1e100, near - math.log(2), self._logpdf(x) + np.log(np.abs(x) / self.df))

    _far_logsf = _far_logcdf

    def _quantile(self, tails: Tails) -> Floats:
        return self._invert(tails, lambda p: special.stdtrit(self.df, p), lambda p: -special.stdtrit(self.df, p))
