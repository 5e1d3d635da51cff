"""`og.sampling_distribution`: the law of large numbers and the central limit theorem, drawn."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.core.arrays import Floats, spaced
from ogive.core.blocks import Block, Check, Grid, graded
from ogive.core.seeds import stream
from ogive.core.wording import alike, fixed, number, percent
from ogive.core.working import Step, call, step, symbol, value
from ogive.inference.description.shape import skewness, standardised
from ogive.inference.moments import mean_and_sd
from ogive.inference.simulation.population import Simulation, Study, require_defined
from ogive.inference.simulation.statistics import Statistic, statistic_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_DRAWN, PATHS = 5, 8


def sampling_distribution(
    statistic: str | Callable[..., Any],
    population: Any,
    *,
    n: int | Sequence[int],
    repeats: int = 10_000,
    seed: int = 0,
    threads: int | None = None,
) -> SamplingDistribution:
    """How a statistic varies from sample to sample, found by drawing `repeats` samples of each size `n`.

    `statistic` is a name ("mean", "median", "sd", "variance" and so on) or a function of one sample.
    `population` is a distribution, or values to draw from with replacement.
    """
    measure = statistic_of(statistic)
    study = Study.of(population, n, repeats, seed, measure.fewest)
    drawn = study.run(measure.of_rows, threads, calls_python=not measure.name)
    require_defined(drawn, f"The {measure.label}")
    return SamplingDistribution(study=study, statistic=measure, drawn=drawn)


def _summary(values: Floats) -> dict[str, float]:
    """`from_normal` is the largest gap between the cumulative shares and those of the matching Normal."""
    mean, sd = mean_and_sd(values)
    z = np.sort(standardised(values))
    steps = (np.arange(len(values)) + 0.5) / len(values)
    lower, upper = np.quantile(values, [0.025, 0.975]).tolist()
    gap = float(np.abs(special.ndtr(z) - steps).max()) + 0.5 / len(values)
    skew = skewness(values)
    return {"mean": mean, "std_error": sd, "skew": skew, "lower": lower, "upper": upper, "from_normal": gap}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SamplingDistribution(Simulation):
    """`values`, `mean` and `std_error` are for the largest n; `drawn` has a row of values for each n."""

    statistic: Statistic
    drawn: Floats

    @cached_property
    def _rows(self) -> list[dict[str, float]]:
        return [_summary(values) for values in self.drawn]

    @cached_property
    def _target(self) -> float:
        return self.study.value_of(self.statistic.name)

    @property
    def _by_theory(self) -> bool:
        return self.statistic.name == "mean" and math.isfinite(self.study.population.sd)

    @property
    def values(self) -> Floats:
        return np.array(self.drawn[-1])

    @property
    def mean(self) -> float:
        return self._rows[-1]["mean"]

    @property
    def std_error(self) -> float:
        return self._rows[-1]["std_error"]

    @property
    def method(self) -> str:
        return f"Sampling distribution of the {self.statistic.label}"

    def table(self) -> pd.DataFrame:
        """By n: `mean std_error skew`, the middle 95% as `lower upper`, and the distance `from_normal`."""
        return pd.DataFrame(self._rows, pd.Index(self.study.sizes, name="n"))

    @property
    def conclusion(self) -> str:
        first, last, label = self._rows[0], self._rows[-1], self.statistic.label
        mean, lower, upper, target = alike(last["mean"], last["lower"], last["upper"], self._target)
        own = f" (the population's is {target})" if math.isfinite(self._target) else ""
        said = [
            f"In samples of {self.n:,}, the {label} averages {mean}{own} with a standard error of "
            f"{number(last['std_error'])}, and falls between {lower} and {upper} in 95% of them."
        ]
        if len(self._rows) > 1 and (before := first["upper"] - first["lower"]):
            ratio = (last["upper"] - last["lower"]) / before
            rule = math.sqrt(self.study.sizes[0] / self.n)
            said.append(
                f"That range is {percent(ratio)} as wide as at n = {self.study.sizes[0]:,}; "
                f"shrinking as 1 / sqrt(n) would give {percent(rule)}."
            )
        shape = {"ok": "close to Normal", "caution": "only roughly Normal", "failed": "far from Normal"}
        return " ".join([*said, f"Its distribution at this size is {shape[self._normality().status]}."])

    def _body(self) -> Sequence[Block]:
        header = ["n", "mean", "std error", "sd / sqrt(n)", "skew", "middle 95%"]
        rows = []
        for n, row in zip(self.study.sizes, self._rows, strict=True):
            mean, lower, upper = alike(row["mean"], row["lower"], row["upper"])
            spreads = map(number, (row["std_error"], self.study.population.sd / math.sqrt(n)))
            rows.append([f"{n:,}", mean, *spreads, fixed(row["skew"], 2), f"{lower} to {upper}"])
        header, *rows = (row if self._by_theory else row[:3] + row[4:] for row in (header, *rows))
        return [Grid(header, rows, "r" * len(header))]

    def _normality(self) -> Check:
        gap, noise = self._rows[-1]["from_normal"], 1 / math.sqrt(self.repeats)
        detail = f"At n = {self.n:,}, a Normal curve misses the cumulative shares by up to {percent(gap)}."
        return Check("Normal shape", graded(gap, caution=0.02 + noise, failed=0.07 + noise), detail)

    def _run_checks(self) -> Sequence[Check]:
        checks = [self._normality()]
        if needed := {"mean": 2, "sd": 4, "variance": 4}.get(self.statistic.name.removeprefix("ml_")):
            holds = self.study.population.tail_index > needed
            moment = f"{'a' if holds else 'no'} finite moment of order {needed}"
            detail = f"The population has {moment}, which the central limit theorem needs."
            checks.append(Check("Light enough tails", "ok" if holds else "failed", detail))
        if self.repeats < 1000:
            checks.append(Check("Enough repeats", "caution", "The shape and the tails are rough. Raise repeats=."))
        return [*checks, self._population_check()]

    def _steps(self) -> Sequence[Step]:
        t, repeats, sd = symbol("t"), self.repeats, self.study.population.sd
        lines = [step(f"For each n, draw R = {repeats:,} samples and work out the {self.statistic.label} t of each")]
        for n, row in zip(self.study.sizes, self._rows, strict=True):
            squares = value(row["std_error"] * row["std_error"] * (repeats - 1))
            formula = call("sqrt", call("sum", (t - call("mean", t)) ** 2) / (symbol("R") - 1))
            lines += [
                step(f"n = {n:,}", call("mean", t), value(row["mean"] * repeats) / repeats, row["mean"]),
                step("", symbol("se"), formula, call("sqrt", squares / (repeats - 1)), row["std_error"]),
            ]
            if self._by_theory:
                theory = symbol("sigma", r"\sigma") / call("sqrt", symbol("n"))
                lines.append(step("", theory, value(sd) / call("sqrt", n), sd / math.sqrt(n)))
        return lines

    def plot(self) -> Figure:
        """The statistic at each n under its Normal curve, and its path as a few samples grow."""
        from ogive.core import figures
        from ogive.inference.simulation.plots import grid, histogram

        shown = spaced(len(self._rows), MOST_DRAWN)
        figure, every = grid(len(shown) + 1)
        for axes, k in zip(every, shown, strict=False):
            width, row = histogram(axes, self.drawn[k]), self._rows[k]
            if sd := row["std_error"]:
                x = np.linspace(*axes.get_xlim(), 200)
                curve = np.exp(-np.square((x - row["mean"]) / sd) / 2) * width / (sd * math.sqrt(2 * math.pi))
                axes.plot(x, curve, color=figures.ORANGE)
            figures.name_axes(axes, self.statistic.label, "share of samples", f"n = {self.study.sizes[k]:,}")
        self._draw_paths(every[-1])
        return figure

    def _draw_paths(self, axes: Axes) -> None:
        from ogive.core import figures

        # A user's function is known to work only on the sizes that were asked for, and above.
        first = 2 if self.statistic.name else self.study.sizes[0]
        sizes = np.unique(np.geomspace(first, max(min(self.n, 10**5), 1000, first), 60).round().astype(int))
        samples = self.study.population.draw(stream(self.study.seed, "paths"), (PATHS, int(sizes[-1])))
        axes.plot(sizes, [self.statistic.of_rows(samples[:, :n]) for n in sizes], color=figures.BLUE, lw=0.8, alpha=0.6)
        if math.isfinite(self._target):
            axes.axhline(self._target, color=figures.ORANGE)
        axes.set_xscale("log")
        figures.name_axes(axes, "sample size", self.statistic.label, "As a sample grows")

    def _figures(self) -> dict[str, Any]:
        own = {"statistic": self.statistic.label, "population": self.study.label, "repeats": self.repeats}
        return own | {"mean": self.mean, "std_error": self.std_error}
