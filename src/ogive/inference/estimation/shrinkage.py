"""`og.shrinkage_mean`: a mean pulled towards zero, which trades bias for variance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, require_number
from ogive.core.metrics import t_multiplier
from ogive.core.result import Result
from ogive.core.wording import compact, dropped_remark, number, unit_suffix
from ogive.core.working import Step, call, step, symbol, value
from ogive.data.table import Data
from ogive.inference.estimation.fitting import one_sample
from ogive.inference.hypothesis.result import Question
from ogive.inference.samples import Numbers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LARGEST = 1e150


def shrinkage_mean(
    y: Any,
    c: float,
    *,
    mean: float | None = None,
    variance: float | None = None,
    data: Data = None,
    level: float = 0.95,
    units: str | None = None,
) -> ShrinkageMean:
    """n / (n + c) times the sample mean, as if `c` zeros had been added to the sample.

    Its bias, variance and mean squared error rest on the population's `mean` and `variance`; the sample's own
    stand in for whichever is not given. `y` is the sample, or a column's name with `data=`.
    """
    sample, c = one_sample(y, data), require_number("c", c, high=1e15)
    if variance is None and not sample.sd:
        raise DataError(f"{sample.name} does not vary, so it cannot show the population's variance. Give variance=.")
    if abs(sample.mean) > LARGEST or (variance is None and not 1 / LARGEST < sample.sd < LARGEST):
        raise DataError(f"The values of {sample.name} are too large or too small to square. Change their units.")
    return ShrinkageMean(
        sample=sample,
        c=c,
        population_mean=sample.mean if mean is None else require_number("mean", mean, low=-LARGEST, high=LARGEST),
        population_variance=sample.sd**2 if variance is None else require_number("variance", variance, strict=True),
        plugged_in=("mean",) * (mean is None) + ("variance",) * (variance is None),
        question=Question(level=level, units=units),
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ShrinkageMean(Result):
    """`bias`, `variance` and `mse` are the shrunk mean's. `plugged_in` names what the sample supplied."""

    method = "Shrinkage mean"

    sample: Numbers
    c: float
    population_mean: float
    population_variance: float
    plugged_in: tuple[str, ...]
    question: Question

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def dropped(self) -> int:
        return self.sample.dropped

    @property
    def factor(self) -> float:
        return self.n / (self.n + self.c)

    @property
    def estimate(self) -> float:
        return self.factor * self.sample.mean

    @property
    def bias(self) -> float:
        return 0.0 - self.c / (self.n + self.c) * self.population_mean

    @property
    def variance(self) -> float:
        return self.factor**2 * self._plain_mse

    @property
    def mse(self) -> float:
        return self.bias**2 + self.variance

    @property
    def _plain_mse(self) -> float:
        return self.population_variance / self.n

    @property
    def beats_mean(self) -> bool:
        return self.mse < self._plain_mse

    @property
    def threshold(self) -> float:
        """It beats the sample mean just when the population's mean is nearer to zero than this."""
        return math.sqrt(self._plain_mse * (2 * self.n + self.c) / self.c) if self.c else 0.0

    @property
    def best_c(self) -> float:
        """The c with the lowest MSE: the variance over the squared mean."""
        return self.population_variance / self.population_mean**2 if self.population_mean**2 else math.inf

    @property
    def interval(self) -> tuple[float, float]:
        """The ordinary interval for the population's mean. One around a biased estimate would not cover."""
        df = self.n - 1 if "variance" in self.plugged_in else math.inf
        margin = t_multiplier(df, self.question.level) * math.sqrt(self._plain_mse)
        return self.sample.mean - margin, self.sample.mean + margin

    def _subject(self) -> str:
        return f"{self.sample.name}, c = {compact(self.c)}"

    @property
    def conclusion(self) -> str:
        units = unit_suffix(self.question.units)
        start = (
            f"The mean of {self.sample.name} in the population is estimated to be {number(self.estimate)}"
            f"{units}, shrunk from the sample's {self.question.amount(self.sample.mean, self.interval)}."
        )
        if not self.c:
            return f"{start} With c = 0 the two are the same."
        basis = "Going by this sample" if self.plugged_in else "For this population"
        return (
            f"{start} {basis}, shrinking {'lowers' if self.beats_mean else 'raises'} the mean squared "
            f"error from {number(self._plain_mse)} to {number(self.mse)}. It beats the sample mean just when "
            f"the population's mean is within {number(self.threshold)}{units} of zero."
        )

    def table(self) -> pd.DataFrame:
        """`estimate bias variance mse`, for the shrinkage mean and the sample mean."""
        rows = [
            (self.estimate, self.bias, self.variance, self.mse),
            (self.sample.mean, 0.0, self._plain_mse, self._plain_mse),
        ]
        index = pd.Index(["shrinkage mean", "sample mean"], name="estimator")
        return pd.DataFrame(rows, index, pd.Index(["estimate", "bias", "variance", "mse"]))

    def _body(self) -> Sequence[Block]:
        rows = [[str(name), *map(number, row)] for name, row in self.table().iterrows()]
        note = f"The MSE would be lowest at c = {number(self.best_c)}." if math.isfinite(self.best_c) else ""
        return [Grid(["", "estimate", "bias", "variance", "MSE"], rows, note=note)]

    def _remarks(self) -> list[str]:
        said = [f"The sample stands in for the population's {' and '.join(self.plugged_in)}."] * bool(self.plugged_in)
        return said + dropped_remark(self.dropped)

    def _run_checks(self) -> Sequence[Check]:
        lower, upper = self.interval
        if "mean" not in self.plugged_in:
            gap = abs(self.sample.mean - self.population_mean) / math.sqrt(self._plain_mse)
            detail = f"The sample's mean is {number(gap, 2)} standard errors from the mean given."
            found = Check("Given mean", "ok" if lower <= self.population_mean <= upper else "caution", detail)
        elif self.c and any(lower < edge < upper for edge in (-self.threshold, self.threshold)):
            detail = "The interval holds both means for which shrinking helps and means for which it hurts."
            found = Check("Clear verdict", "caution", detail)
        else:
            found = Check("Clear verdict", "ok", "The verdict is the same for every mean in the interval.")
        return [
            found,
            Check("Independence", "assumed", "The values are independent, and c was chosen without seeing them."),
        ]

    def _steps(self) -> Sequence[Step]:
        n = symbol("n")
        c = symbol("c")
        mu = symbol("mu", r"\mu")
        sigma2 = symbol("sigma", r"\sigma") ** 2
        rows, added, mean, spread = map(value, (self.n, self.c, self.population_mean, self.population_variance))
        shrunk = (n / (n + c) * call("mean", symbol("y")), rows / (rows + added) * self.sample.mean)
        biases = (value(-1) * c * mu / (n + c), value(-self.c) * mean / (rows + added))
        errors = (symbol("bias") ** 2 + symbol("variance"), value(self.bias) ** 2 + self.variance)
        limits = (
            call("sqrt", s * (value(2) / k + value(1) / m)) for s, k, m in ((sigma2, c, n), (spread, added, rows))
        )
        return [
            step("The estimate", *shrunk, self.estimate),
            step("Its bias", *biases, self.bias),
            step("Its variance", n * sigma2 / (n + c) ** 2, rows * spread / (rows + added) ** 2, self.variance),
            step("Its mean squared error", *errors, self.mse),
            step("The sample mean's", sigma2 / n, spread / rows, self._plain_mse),
            *[step("Shrinking wins where the size of mu is below", *limits, self.threshold)] * bool(self.c),
        ]

    def plot(self) -> Figure:
        """Both estimators' MSE against the population's mean."""
        from ogive.core import figures

        reach = 1.5 * max(self.threshold, abs(self.population_mean), math.sqrt(self._plain_mse))
        means = np.linspace(-reach, reach, 200)
        figure, (axes,) = figures.panels()
        (curve,) = axes.plot(means, np.square((1 - self.factor) * means) + self.variance, color=figures.BLUE)
        flat = axes.axhline(self._plain_mse, color=figures.GREY)
        here = axes.scatter([self.population_mean], [self.mse], color=figures.ORANGE, zorder=3)
        figures.legend(axes, [curve, flat, here], ["shrinkage mean", "sample mean", "this case"])
        figures.name_axes(axes, f"population mean of {self.sample.name}", "mean squared error", "Where shrinking pays")
        return figure

    def _figures(self) -> dict[str, Any]:
        names = "estimate c factor bias variance mse beats_mean threshold best_c interval plugged_in"
        return {name: getattr(self, name) for name in names.split()}
