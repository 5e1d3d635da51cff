"""The ways to rescale one column, and the rule that picks among them."""

import math
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats, extremes
from ogive.core.errors import DataError
from ogive.core.wording import compact, count, listing, number
from ogive.core.working import Math, call, value
from ogive.inference.description.shape import box_of, quantile, skewness, standardised
from ogive.inference.hypothesis.steps import digits_for
from ogive.inference.moments import is_constant, mean_and_sd, rounding_noise

METHODS = ("zscore", "minmax", "clip", "log", "log1p", "bucket", "quantile_bucket", "none")


@dataclass(frozen=True, slots=True)
class Unchanged:
    def forward(self, x: Floats, out: Floats | None = None) -> Floats:
        return np.positive(x, out=out)

    def backward(self, y: Floats) -> Floats:
        return y.copy()

    def formula(self, x: Math) -> Math:
        return x


@dataclass(frozen=True, slots=True)
class Linear(Unchanged):
    """`origin` goes to `start`, and each `unit` beyond it adds `length`."""

    origin: float
    unit: float
    start: float = 0.0
    length: float = 1.0

    def forward(self, x: Floats, out: Floats | None = None) -> Floats:
        scaled = np.subtract(x, self.origin, out=out)
        scaled /= self.unit
        if (self.start, self.length) != (0, 1):
            scaled *= self.length
            scaled += self.start
        return scaled

    def backward(self, y: Floats) -> Floats:
        return (y - self.start) / self.length * self.unit + self.origin

    def formula(self, x: Math) -> Math:
        scaled = (x - value(self.origin, digits_for(self.origin, self.unit))) / self.unit
        scaled = scaled if self.length == 1 else scaled * self.length
        return scaled + self.start if self.start else scaled


@dataclass(frozen=True, slots=True)
class Clip(Unchanged):
    lower: float
    upper: float

    def forward(self, x: Floats, out: Floats | None = None) -> Floats:
        return np.clip(x, self.lower, self.upper, out=out)

    def formula(self, x: Math) -> Math:
        return call("min", call("max", x, value(self.lower, 6)), value(self.upper, 6))


@dataclass(frozen=True, slots=True)
class Log(Unchanged):
    name: str
    plus_one: bool

    def forward(self, x: Floats, out: Floats | None = None) -> Floats:
        if beyond := int(np.count_nonzero(x <= -self.plus_one)):
            raise DataError(
                f"{self.name!r} has {count(beyond, 'value')} at or below {-self.plus_one}, where the "
                "log is undefined. "
                'Use "log1p" for counts with zeros, or "zscore" or "quantile_bucket" for any values.'
            )
        return np.asarray((np.log1p if self.plus_one else np.log)(x, out=out))

    def backward(self, y: Floats) -> Floats:
        return np.asarray(np.expm1(y) if self.plus_one else np.exp(y))

    def formula(self, x: Math) -> Math:
        return call("log", value(1) + x if self.plus_one else x)


@dataclass(frozen=True, slots=True)
class Buckets(Unchanged):
    """Numbered from 0. A value on an edge is in the lower bucket, and the outer two take any new value."""

    edges: tuple[float, ...]

    def forward(self, x: Floats, out: Floats | None = None) -> Floats:
        inner = np.array(self.edges[1:-1])
        noise = rounding_noise(np.array([np.median(np.abs(self.edges))])) + rounding_noise(np.ones(1)) * np.abs(inner)
        blanks = 0 * x  # NaN where a value is missing.
        return np.asarray(np.add((inner + noise).searchsorted(x), blanks, out=out))

    def backward(self, y: Floats) -> Floats:
        edges = np.array(self.edges)
        return np.where(np.isnan(y), np.nan, np.interp(y, np.arange(len(edges) - 1), (edges[1:] + edges[:-1]) / 2))

    def formula(self, x: Math) -> Math:
        cuts = listing((compact(edge, 6) for edge in self.edges[1:-1]), most=10) or "none"
        return Math(f"how many of the cuts {cuts} are below {x.plain}", rf"\#\{{\text{{cuts {cuts}}} < {x.latex}\}}")


def learn(
    name: str, values: Floats, method: str, span: tuple[float, float], bounds: tuple[float, float] | None, bins: int
) -> Unchanged:
    """The rescaling of a column with these finite values. A constant column is shifted but not stretched."""
    low, high = extremes(values)
    match method:
        case "zscore":
            mean, sd = mean_and_sd(values)
            return Linear(mean, sd or 1.0)
        case "minmax":
            return Linear(low, 1.0 if is_constant(low, high) else high - low, span[0], span[1] - span[0])
        case "clip":
            return Clip(*(bounds or _quantiles(values, [0.01, 0.99])))
        case "log" | "log1p":
            log = Log(name, method == "log1p")
            log.forward(values[values <= 0])
            return log
        case "bucket":
            return Buckets(tuple(np.linspace(low, high, 2 if is_constant(low, high) else bins + 1).tolist()))
        case "quantile_bucket":
            cuts = set(_quantiles(values, [k / bins for k in range(1, bins)])) - {high}
            return Buckets((low, *sorted(cuts), high))
    return Unchanged()


def _quantiles(values: Floats, shares: list[float]) -> list[float]:
    ordered = np.sort(values)
    return [quantile(ordered, share) for share in shares]


def choose(ordered: Floats) -> tuple[str, str]:
    """The method that suits a column with these sorted values, and the reason."""
    if not mean_and_sd(ordered)[1]:
        return "none", "it is constant"
    if np.isin(ordered, ordered[[0, -1]]).all():
        return "minmax", "it has two values"
    skew, far = skewness(ordered), box_of(ordered, reach=3).outliers
    core = np.clip(ordered, quantile(ordered, 0.01), quantile(ordered, 0.99))
    core_skew = skewness(core)
    if core_skew > 1 and ordered[0] >= 0:
        method = "log" if ordered[0] > 0 else "log1p"
        logged = skewness(np.log(ordered) if ordered[0] > 0 else np.log1p(ordered))
        if abs(logged) < skew / 2:
            return (method, f"a long right tail: the log takes its skew from {number(skew, 2)} to {logged:z.1f}")
    if abs(core_skew) > 2:
        return "quantile_bucket", f"a skew of {number(skew, 2)} that a log cannot cure"
    normal_reach = math.sqrt(2 * math.log(len(ordered))) + 1.5  # Well past the largest of n Normal values.
    if len(far) and mean_and_sd(core)[1] and np.abs(standardised(ordered)).max() > normal_reach:
        return "clip", f"{count(len(far), 'value')} far from the rest"
    if float(np.mean(standardised(ordered) ** 4)) < 2.1:
        return "minmax", "spread across its range, with no tails"
    return "zscore", "no strong skew or extreme outlier" if abs(skew) < 1 else f"a moderate skew of {number(skew, 2)}"
