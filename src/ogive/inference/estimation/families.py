"""Each family's maximum likelihood fit, with standard errors from the observed information."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from ogive.core.arrays import Floats
from ogive.core.errors import DataError
from ogive.core.metrics import t_multiplier
from ogive.core.working import Math, Step, call, step, symbol, value
from ogive.inference.estimation import equations
from ogive.inference.hypothesis.exact import clopper_pearson
from ogive.inference.moments import mean_and_sd
from ogive.probability import continuous, discrete, ratios
from ogive.probability.distribution import Distribution

Support = Literal[
    "any number", "numbers above zero", "numbers from zero up", "numbers between 0 and 1", "counts", "0 and 1"
]
N, Y = symbol("n"), symbol("y")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    estimate: float
    std_error: float
    lower: float
    upper: float


@dataclass(frozen=True, slots=True)
class Fit:
    distribution: Distribution
    parameters: list[Parameter]
    steps: list[Step]


def _positive(name: str, estimate: float, relative_error: float, level: float) -> Parameter:
    """A Wald interval on the log scale, which stays above zero."""
    stretch = float(np.exp(t_multiplier(math.inf, level) * relative_error))
    return Parameter(name, estimate, estimate * relative_error, estimate / stretch, estimate * stretch)


def _gamma_ends(low_shape: float, high_shape: float, level: float) -> Floats:
    tail = (1 - level) / 2
    return np.array([special.gammaincinv(low_shape, tail) if low_shape else 0, special.gammainccinv(high_shape, tail)])


def _mean_step(name: str, y: Floats, mean: float, of: Math = Y) -> Step:
    return step("", symbol(name), call("sum", of) / N, value(mean * len(y), 6) / len(y), mean)


def _normal_parts(y: Floats, names: tuple[str, str], of: Math, level: float) -> tuple[list[Parameter], list[Step]]:
    """The intervals are the exact ones, from t and chi-squared."""
    n = len(y)
    mean, sd = mean_and_sd(y, ddof=0)
    margin = t_multiplier(n - 1, level) * sd / math.sqrt(n - 1)
    upper, lower = (sd * np.sqrt(n / 2 / _gamma_ends((n - 1) / 2, (n - 1) / 2, level))).tolist()
    spread = call("sqrt", call("sum", (of - symbol(names[0])) ** 2) / N)
    found = [
        Parameter(names[0], mean, sd / math.sqrt(n), mean - margin, mean + margin),
        Parameter(names[1], sd, sd / math.sqrt(2 * n), lower, upper),
    ]
    sd_step = step("", symbol(names[1]), spread, call("sqrt", value(n * sd * sd, 6) / n), sd)
    return found, [_mean_step(names[0], y, mean, of), sd_step]


def normal(y: Floats, level: float) -> Fit:
    found, steps = _normal_parts(y, ("mean", "sd"), Y, level)
    return Fit(continuous.Normal(found[0].estimate, found[1].estimate), found, steps)


def lognormal(y: Floats, level: float) -> Fit:
    found, steps = _normal_parts(np.log(y), ("meanlog", "sdlog"), call("log", Y), level)
    return Fit(continuous.LogNormal(found[0].estimate, found[1].estimate), found, steps)


def exponential(y: Floats, level: float) -> Fit:
    n, mean = len(y), mean_and_sd(y)[0]
    if not mean:
        raise DataError("every value is zero, so the rate would be infinite")
    rate = Parameter("rate", 1 / mean, 1 / mean / math.sqrt(n), *(_gamma_ends(n, n, level) / n / mean).tolist())
    working = step("", symbol("rate"), N / call("sum", Y), value(n) / value(n * mean, 6), rate.estimate)
    return Fit(continuous.Exponential(rate.estimate), [rate], [working])


def gamma(y: Floats, level: float) -> Fit:
    n, mean = len(y), mean_and_sd(y)[0]
    shape, gap, excess = equations.gamma_shape(y, mean)
    rate, k = shape / mean, symbol("shape")
    found = [
        _positive("shape", shape, 1 / math.sqrt(n * shape * excess), level),
        _positive("rate", rate, math.sqrt((1 + excess) / (n * shape * excess)), level),
    ]
    sides = (call("log", k) - call("digamma", k), call("log", call("mean", Y)) - call("mean", call("log", Y)), gap)
    steps = [
        step("Solve numerically", *sides),
        step("", k, shape),
        step("", symbol("rate"), k / call("mean", Y), value(shape) / mean, rate),
    ]
    return Fit(continuous.Gamma(shape, rate), found, steps)


def beta(y: Floats, level: float) -> Fit:
    shapes, errors = equations.beta(y)
    found = [_positive(*parameter, level) for parameter in zip("ab", shapes, errors, strict=True)]
    both = call("digamma", symbol("a") + symbol("b"))
    steps = [
        step("Solve numerically", call("digamma", symbol("a")) - both, call("mean", call("log", Y))),
        step("", call("digamma", symbol("b")) - both, call("mean", call("log", value(1) - Y))),
        *(step("", symbol(parameter.name), parameter.estimate) for parameter in found),
    ]
    return Fit(ratios.Beta(*shapes), found, steps)


def weibull(y: Floats, level: float) -> Fit:
    (shape, scale), errors = equations.weibull(y)
    k, log_y = symbol("shape"), call("log", Y)
    steps = [
        step("Solve numerically", value(1) / k, call("sum", Y**k * log_y) / call("sum", Y**k) - call("mean", log_y)),
        step("", k, shape),
        step("", symbol("scale"), call("mean", Y**k) ** (value(1) / k), scale),
    ]
    found = [_positive("shape", shape, errors[0], level), _positive("scale", scale, errors[1], level)]
    return Fit(continuous.Weibull(shape, scale), found, steps)


def logistic(y: Floats, level: float) -> Fit:
    (location, scale), (error, relative_error) = equations.logistic(y)
    margin, z = t_multiplier(math.inf, level) * error, symbol("z")
    found = [
        Parameter("location", location, error, location - margin, location + margin),
        _positive("scale", scale, relative_error, level),
    ]
    steps = [
        step("With z = (y - location) / scale, solve by Newton's method", call("mean", call("tanh", z / 2)), 0),
        step("", call("mean", z * call("tanh", z / 2)), 1),
        *(step("", symbol(parameter.name), parameter.estimate) for parameter in found),
    ]
    return Fit(continuous.Logistic(location, scale), found, steps)


def uniform(y: Floats, level: float) -> Fit:
    """The true ends lie outside the sample's, so each exact interval is one-sided."""
    n, low, high = len(y), float(y.min()), float(y.max())
    error = (high - low) * math.sqrt(n / (n + 2)) / (n - 1)
    reach = (high - low) * math.expm1(-math.log1p(-level) / (n - 1))
    found = [Parameter("a", low, error, low - reach, low), Parameter("b", high, error, high, high + reach)]
    steps = [step("", symbol("a"), call("min", Y), low), step("", symbol("b"), call("max", Y), high)]
    return Fit(continuous.Uniform(low, high), found, steps)


def poisson(y: Floats, level: float) -> Fit:
    n, total = len(y), float(y.sum())
    rate = Parameter("rate", total / n, math.sqrt(total) / n, *(_gamma_ends(total, total + 1, level) / n).tolist())
    return Fit(discrete.Poisson(total / n), [rate], [_mean_step("rate", y, total / n)])


def geometric(y: Floats, level: float) -> Fit:
    n, total = len(y), float(y.sum())
    p = n / (n + total)
    # The last trial is a success by design, so the upper end leaves it out.
    lower = clopper_pearson(n, n + int(total), (1 - level) / 2)[0]
    upper = clopper_pearson(n - 1, n - 1 + int(total), (1 - level) / 2)[1]
    found = Parameter("p", p, p * math.sqrt((1 - p) / n), lower, upper)
    working = step("", symbol("p"), N / (N + call("sum", Y)), value(n) / (value(n) + total), p)
    return Fit(discrete.Geometric(p), [found], [working])


def binomial(y: Floats, level: float, trials: int = 1) -> Fit:
    if y.max() > trials:
        raise DataError(f"a count of {y.max():,.0f} is more than trials={trials}")
    wins, tries = float(y.sum()), len(y) * trials
    p, ends = wins / tries, clopper_pearson(int(wins), tries, (1 - level) / 2)
    working = step("", symbol("p"), call("sum", Y) / (N if trials == 1 else N * trials), value(wins) / tries, p)
    distribution = discrete.Bernoulli(p) if trials == 1 else discrete.Binomial(trials, p)
    return Fit(distribution, [Parameter("p", p, math.sqrt(p * (1 - p) / tries), *ends)], [working])


def negative_binomial(y: Floats, level: float) -> Fit:
    mean, r = float(y.mean()), symbol("size")
    size, relative_error = equations.negative_binomial_size(y, mean)
    found = [
        _positive("size", size, relative_error, level),
        _positive("mean", mean, math.sqrt((1 / mean + 1 / size) / len(y)), level),
    ]
    sides = (call("mean", call("digamma", Y + r)) - call("digamma", r), call("log", value(1) + symbol("mean") / r))
    steps = [_mean_step("mean", y, mean), step("Solve numerically", *sides), step("", r, size)]
    return Fit(discrete.NegativeBinomial(size, mean=mean), found, steps)


@dataclass(frozen=True, slots=True)
class Family:
    """`spread` marks a family with a parameter for spread, which a constant sample cannot settle."""

    label: str
    support: Support
    fit: Callable[..., Fit]
    spread: bool = True

    @property
    def is_discrete(self) -> bool:
        return self.support in ("counts", "0 and 1")

    def outside(self, y: Floats) -> Floats:
        """The values that the family cannot produce."""
        if self.is_discrete:
            return y.compress((y < 0) | (y != np.floor(y)) | (y > (1 if self.support == "0 and 1" else 1e15)))
        if self.support == "numbers between 0 and 1":
            return y.compress((y <= 0) | (y >= 1))
        if self.support == "any number":
            return y[:0]
        return y[y <= 0] if self.support == "numbers above zero" else y[y < 0]


FAMILIES = {
    "normal": Family("Normal", "any number", normal),
    "logistic": Family("logistic", "any number", logistic),
    "exponential": Family("exponential", "numbers from zero up", exponential, spread=False),
    "gamma": Family("Gamma", "numbers above zero", gamma),
    "lognormal": Family("log-normal", "numbers above zero", lognormal),
    "weibull": Family("Weibull", "numbers above zero", weibull),
    "beta": Family("Beta", "numbers between 0 and 1", beta),
    "uniform": Family("uniform", "any number", uniform),
    "bernoulli": Family("Bernoulli", "0 and 1", binomial, spread=False),
    "binomial": Family("binomial", "counts", binomial, spread=False),
    "poisson": Family("Poisson", "counts", poisson, spread=False),
    "geometric": Family("geometric", "counts", geometric, spread=False),
    "negative_binomial": Family("negative binomial", "counts", negative_binomial),
}
