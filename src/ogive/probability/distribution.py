"""What every random variable can do. A family supplies its formulas for points inside its support."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Floats, Mask, spans
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError, require_choice, require_count
from ogive.core.seeds import stream
from ogive.core.working import Step
from ogive.probability import display
from ogive.probability.inversion import Tails, first_where
from ogive.probability.polynomial import Polynomial
from ogive.probability.statement import MOST_DRAWS, Statement, Worked, as_floats, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Shape = int | tuple[int, ...]
# Below this, SciPy's tails begin to lose digits to underflow.
_FAR = 1e-250
_BLOCK = 2**16  # Points worked on at a time, so that they stay in the cache and threads can share them.
_serials = itertools.count()


def _pointwise(name: str, x: Any, formula: Callable[[Floats], Floats]) -> Any:
    """A formula for flat arrays, applied to a number to give a float, or to an array of any shape."""
    points = as_floats(name, x, copy=None)
    flat, answers = points.ravel(), np.empty(points.size)

    def fill(block: slice) -> None:
        with np.errstate(all="ignore"):
            np.add(formula(flat[block]), 0.0, out=answers[block])  # Adding zero turns -0.0 into 0.0.

    if len(flat) > _BLOCK:
        pool.run(fill, spans(len(flat), _BLOCK))
    else:
        fill(slice(None))
    return answers.reshape(points.shape) if points.ndim else float(answers[0])


class Distribution(Statement):
    """A random variable. Distinct objects are independent; the same object is the same variable.

    `mean` and `variance` are infinite where they diverge, and NaN where they are undefined.
    """

    serial: int
    is_discrete: bool = False
    parameters: dict[Any, float]
    mean: float
    variance: float
    sd: float
    support: tuple[float, float]
    # The density, then the mean and the variance, in terms of x and the parameters.
    formulas: ClassVar[tuple[str, ...]] = ()
    meaning: ClassVar[str] = ""
    # Moments of this order and above do not exist.
    tail_index = math.inf
    # How this variable was made from others, if it was.
    origin: display.Origin | None = None
    _derivation: Sequence[Step] = ()
    __array_ufunc__ = None

    def __new__(cls, *_: Any, **__: Any) -> Any:
        made = super().__new__(cls)
        made.serial = next(_serials)
        return made

    def _define(self, parameters: dict[Any, float], mean: float, variance: float, support: tuple[float, float]) -> None:
        self.parameters = parameters
        self.support = (float(support[0]), float(support[1]))
        self.mean, self.variance = float(mean), float(variance)
        self.sd = parameters.get("sd", math.sqrt(variance))

    @property
    def method(self) -> str:
        return type(self).__name__

    @property
    def label(self) -> str:
        """The distribution on one line."""
        return f"{self.method}({', '.join(f'{k}={shown(v)}' for k, v in self.parameters.items())})"

    @property
    def median(self) -> float:
        """The least x with P(X <= x) of at least a half."""
        return float(self.quantile(0.5))

    def pdf(self, x: Any) -> Any:
        """The density at x or, for a discrete variable, P(X = x). x is a number or an array."""
        return self._inside(x, self._pdf, 0.0, 0.0, closed=True)

    def logpdf(self, x: Any) -> Any:
        """The log of `pdf`, finite even where that underflows."""
        return self._inside(x, self._logpdf, -math.inf, -math.inf, closed=True)

    def cdf(self, x: Any) -> Any:
        """P(X <= x)."""
        return self._inside(x, self._cdf, 0.0, 1.0)

    def sf(self, x: Any) -> Any:
        """P(X > x), accurate where 1 - cdf would round to zero."""
        return self._inside(x, self._sf, 1.0, 0.0)

    def logcdf(self, x: Any) -> Any:
        """log P(X <= x), finite even where `cdf` underflows."""
        return self._inside(x, lambda x: _log_tail(x, self._cdf, self._sf, self._far_logcdf), -math.inf, 0.0)

    def logsf(self, x: Any) -> Any:
        """log P(X > x), finite even where `sf` underflows."""
        return self._inside(x, lambda x: _log_tail(x, self._sf, self._cdf, self._far_logsf), 0.0, -math.inf)

    def quantile(self, p: Any, *, upper: bool = False, log: bool = False) -> Any:
        """The least x with P(X <= x) >= p, or with P(X > x) <= p if `upper`. With `log`, p is a log."""
        require_choice("upper", upper, (False, True))
        require_choice("log", log, (False, True))

        def formula(p: Floats) -> Floats:
            tails = Tails(p, upper, log)
            never, always = (-math.inf, 0.0) if log else (0.0, 1.0)
            if (inner := (p > never) & (p < always)).all() and len(p):
                return self._quantile(tails)
            if (wrong := (p < never) | (p > always)).any():
                span = "the log of a probability, which is at most 0" if log else "a probability from 0 to 1"
                raise ModelError(f"p={shown(p[wrong][0])} has no quantile. Give {span}.")
            answers = np.where(np.isnan(p), np.nan, np.where(tails.is_low, *self.support))
            if inner.any():
                answers[inner] = self._quantile(tails[inner])
            return answers

        return _pointwise("p", p, formula)

    def sample(self, n: int, seed: int = 0) -> Floats:
        """n independent draws. They depend on the seed alone, so give each sample its own."""
        return self.draw(stream(seed, "sample"), require_count("n", n, least=0, most=MOST_DRAWS))

    @abstractmethod
    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        """Independent draws from a NumPy generator, in an array of the given shape."""

    def expect(self, f: Callable[[Any], Any] | str) -> Worked:
        """E[f(X)], for a function or a typed expression such as "x^2": a float that has `.working()`."""
        from ogive.probability.expectation import expect

        return expect(self, f)

    def sum_of(self, n: int, *, clt: bool = False) -> Distribution:
        """The sum of n independent copies: exact where the family allows, else (or with `clt`) Normal."""
        from ogive.probability.copies import of_copies

        return of_copies(self, n, average=False, clt=clt)

    def mean_of(self, n: int, *, clt: bool = False) -> Distribution:
        """The mean of n independent copies: exact where the family allows, else (or with `clt`) Normal."""
        from ogive.probability.copies import of_copies

        return of_copies(self, n, average=True, clt=clt)

    @property
    def polynomial(self) -> Polynomial:
        """This variable in terms of independent ones."""
        made_of = self.origin.polynomial if self.origin else None
        return Polynomial.of(self) if made_of is None else made_of

    def __add__(self, other: Distribution | float) -> Distribution:
        return _variable(self.polynomial + _operand(other))

    def __sub__(self, other: Distribution | float) -> Distribution:
        return _variable(self.polynomial - _operand(other))

    def __rsub__(self, other: float) -> Distribution:
        return _variable(_operand(other) - self.polynomial)

    def __mul__(self, other: Distribution | float) -> Distribution:
        return _variable(self.polynomial * _operand(other))

    def __truediv__(self, other: float) -> Distribution:
        return _variable(self.polynomial / _operand(other))

    def __rtruediv__(self, other: float) -> Distribution:
        return _variable(_operand(other) / self.polynomial)

    def __pow__(self, power: int) -> Distribution:
        return _variable(self.polynomial**power)

    def __neg__(self) -> Distribution:
        return self * -1

    def __abs__(self, *_: object) -> Distribution:
        raise ModelError(
            "Random variables can be added, multiplied and raised to whole powers. For a probability use cdf "
            "or sf, and for any other function, X.expect(f) or og.monte_carlo."
        )

    __radd__, __rmul__ = __add__, __mul__
    __rpow__ = __lt__ = __le__ = __gt__ = __ge__ = __abs__

    @property
    def conclusion(self) -> str:
        return display.conclusion(self)

    def table(self) -> pd.DataFrame:
        """The mean, variance and standard deviation and, where the distribution is known, five quantiles."""
        return display.table(self)

    def plot(self) -> Figure:
        """The density or probabilities, beside the cumulative distribution."""
        from ogive.probability.plots import distribution_plot

        return distribution_plot(self)

    @property
    def is_known(self) -> bool:
        """Whether probabilities and quantiles can be computed, and not only moments and draws."""
        return True

    def _subject(self) -> str:
        return display.subject(self)

    def _body(self) -> Sequence[Block]:
        return display.body(self)

    def _run_checks(self) -> Sequence[Check]:
        return self.origin.checks() if self.origin else ()

    def _steps(self) -> Sequence[Step]:
        return self.origin.steps(self) if self.origin else self._derivation or display.family_steps(self)

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("label", "parameters", "support", "mean", "variance", "sd")}

    def _inside(
        self, x: Any, formula: Callable[[Floats], Floats], before: float, after: float, closed: bool = False
    ) -> Any:
        def everywhere(x: Floats) -> Floats:
            low, high = self.support
            x = self.snapped(x)
            inside = (x >= low) & (x <= high if closed else x < high) & np.isfinite(x)
            if inside.all():
                return formula(x)
            answers = np.where(np.isnan(x), np.nan, np.where(x >= high, after, before))
            answers[inside] = formula(x[inside])
            return answers

        return _pointwise("x", x, lambda x: self._at_each(x, everywhere))

    def _at_each(self, x: Floats, formula: Callable[[Floats], Floats]) -> Floats:
        return formula(x)

    def outcomes(self, most: int, *, trimmed: bool = False) -> tuple[Floats, Floats] | None:
        """The possible values and their probabilities, if there are at most `most` of them.

        With `trimmed`, tails that are too improbable to count are left off.
        """
        return None

    def snapped(self, x: Floats) -> Floats:
        """x, moved onto a possible value wherever only rounding keeps it off one."""
        return x

    def _pdf(self, x: Floats) -> Floats:
        return np.exp(self._logpdf(x))

    @abstractmethod
    def _logpdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _sf(self, x: Floats) -> Floats: ...

    def _far_logcdf(self, x: Floats) -> Floats:
        return np.log(self._cdf(x))

    def _far_logsf(self, x: Floats) -> Floats:
        return np.log(self._sf(x))

    def _quantile(self, tails: Tails) -> Floats:
        return self._search(tails, *self.support)

    def _search(self, tails: Tails, low: Any, high: Any, whole: bool = False) -> Floats:
        least, most = tails.targets(self.is_discrete)
        lower = tails.is_low

        def reached(x: Floats) -> Mask:
            holds = np.empty(len(x), bool)
            if lower.any():
                holds[lower] = self.logcdf(x[lower]) >= least[lower]
            if not lower.all():
                holds[~lower] = self.logsf(x[~lower]) <= most[~lower]
            return holds

        return first_where(reached, low + np.zeros(len(lower)), high + np.zeros(len(lower)), whole=whole)


def _log_tail(
    x: Floats, tail: Callable[[Floats], Floats], other: Callable[[Floats], Floats], far: Callable[[Floats], Floats]
) -> Floats:
    probability = tail(x)
    logs = np.log(probability)
    if (large := probability > 0.5).any():
        logs[large] = np.log1p(-other(x[large]))
    if (tiny := probability < _FAR).any():
        logs[tiny] = far(x[tiny])
    return logs


def _operand(other: Distribution | float) -> Polynomial:
    return other.polynomial if isinstance(other, Distribution) else Polynomial.constant(other)


def _variable(polynomial: Polynomial) -> Distribution:
    from ogive.probability.algebra import variable_of

    return variable_of(polynomial)
