"""`og.compare_estimators`: bias, variance and mean squared error, by simulation on shared samples."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid, graded
from ogive.core.errors import ModelError
from ogive.core.metrics import Z_95
from ogive.core.wording import alike, listing, number, percent, shorten
from ogive.core.working import Step, call, step, symbol, value
from ogive.inference.moments import mean_and_sd
from ogive.inference.simulation.population import Simulation, Study, by_name, indexed, require_defined
from ogive.inference.simulation.statistics import statistic_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A bias counts as seen beyond this many Monte Carlo errors.
CLEAR = 3.0


def compare_estimators(
    estimators: Mapping[str, Any] | Sequence[Any],
    population: Any,
    *,
    n: int | Sequence[int],
    truth: float | str | None = None,
    repeats: int = 10_000,
    seed: int = 0,
    threads: int | None = None,
) -> EstimatorComparison:
    """Each estimator's bias, variance and mean squared error, over `repeats` samples of each size `n`.

    `estimators` maps names to functions of one sample, or to named statistics: "mean", "median", "variance"
    (divisor n - 1), "ml_variance" (divisor n), "sd" and so on. A list of those names will do too.
    `population` is a distribution, perhaps from `og.contaminated`, or values to draw from with replacement.
    `truth` is the value to be estimated: a number, or a name such as "mean" for the population's own.
    Several `n` show whether each estimator is consistent.
    """
    measures = {name: statistic_of(given) for name, given in by_name(estimators, "estimator").items()}
    study = Study.of(population, n, repeats, seed, max(measure.fewest for measure in measures.values()))
    true_value = study.truth(truth)

    def of_samples(samples: Floats) -> Floats:
        return np.stack([measure.of_rows(samples) for measure in measures.values()], axis=1)

    drawn = study.run(of_samples, threads, calls_python=not all(m.name for m in measures.values()))
    for k, name in enumerate(measures):
        require_defined(drawn[..., k], f"The estimator {name!r}")
    if (largest := np.abs(drawn - true_value).max()) and not 1e-145 < largest < 1e145:
        raise ModelError("The errors are too large or too small to square. Change the population's units.")
    return EstimatorComparison(study=study, names=tuple(measures), truth=true_value, drawn=drawn)


def _with_error(values: Floats) -> tuple[float, float]:
    mean, sd = mean_and_sd(values)
    return mean, sd / math.sqrt(len(values))


def _summary(errors: Floats, first: Floats) -> dict[str, float]:
    """The variance has divisor R, so that the MSE is exactly the squared bias plus the variance."""
    bias, squares = _with_error(errors), np.square(errors)
    base = _with_error(np.square(first))[0]
    found = {"bias": bias, "variance": _with_error(np.square(errors - bias[0])), "mse": _with_error(squares)}
    if base:
        ratio = found["mse"][0] / base
        found["relative_mse"] = ratio, _with_error(squares - ratio * np.square(first))[1] / base
    else:
        found["relative_mse"] = math.inf if squares.any() else 1.0, 0.0
    return {key: pair[0] for key, pair in found.items()} | {f"{key}_error": pair[1] for key, pair in found.items()}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EstimatorComparison(Simulation):
    """`drawn` holds every estimate: sizes x repeats x estimators."""

    method = "Estimators compared"

    names: tuple[str, ...]
    truth: float
    drawn: Floats

    @cached_property
    def _rows(self) -> dict[tuple[str, int], dict[str, float]]:
        errors = self.drawn - self.truth
        return {
            (name, n): _summary(errors[i, :, k], errors[i, :, 0])
            for k, name in enumerate(self.names)
            for i, n in enumerate(self.study.sizes)
        }

    def table(self) -> pd.DataFrame:
        """By name (and n, if several): `bias variance mse relative_mse`, and each one's `_error`.

        `relative_mse` is the MSE over that of the first estimator. The errors are Monte Carlo errors.
        """
        return indexed(self._rows, "estimator")

    @cached_property
    def _ranked(self) -> list[str]:
        return sorted(self.names, key=lambda name: self._rows[name, self.n]["mse"])

    @property
    def best(self) -> str:
        """The estimator with the lowest MSE at the largest n."""
        return self._ranked[0]

    @property
    def consistent(self) -> dict[str, bool] | None:
        """With several n, whether each estimator's error keeps falling with no sign of a floor."""
        return None if len(self.study.sizes) < 2 else {name: self._converges(k) for k, name in enumerate(self.names)}

    def _converges(self, k: int) -> bool:
        """Over the last two sizes, the typical error must shrink, and so must any clear bias."""
        small, large = self.study.sizes[-2:]
        before, after = (self._rows[self.names[k], n] for n in (small, large))
        # The mean absolute error of the best 90% of samples, which heavy tails cannot upset.
        errors = np.sort(np.abs(self.drawn[-2:, :, k] - self.truth), axis=1)[:, : math.ceil(0.9 * self.repeats)]
        wide, narrow = errors.mean(axis=1)
        slowest = (small / large) ** 0.2
        least_bias = abs(after["bias"]) - CLEAR * after["bias_error"]
        lasting = least_bias > slowest * (abs(before["bias"]) + CLEAR * before["bias_error"])
        return bool(narrow <= slowest * wide and not lasting)

    def _is_biased(self, name: str) -> bool:
        row = self._rows[name, self.n]
        return abs(row["bias"]) > CLEAR * row["bias_error"] + 1e-12 * abs(self.truth)

    def _lead(self) -> str:
        best, *others = self._ranked
        mse = number(self._rows[best, self.n]["mse"])
        start = f"For estimating {number(self.truth)} from samples of {self.n:,}, {best} has"
        if not others:
            return f"{start} a mean squared error of {mse}."
        own, rival = (np.square(self.drawn[-1, :, self.names.index(name)] - self.truth) for name in (best, others[0]))
        gap, error = _with_error(rival - own)
        lowest = f"{start} the lowest mean squared error ({mse})"
        if gap <= Z_95 * error:
            return f"{lowest}, but this simulation cannot tell it from {others[0]}."
        return f"{lowest}, {percent(gap / rival.mean())} below that of {others[0]}."

    @property
    def conclusion(self) -> str:
        biases = {name: self._rows[name, self.n]["bias"] for name in self.names if self._is_biased(name)}
        leaning = listing(
            f"{name} runs {'high' if b > 0 else 'low'} by {number(abs(b), 2)}" for name, b in biases.items()
        )
        said = [
            self._lead(),
            f"On average, {leaning}." if biases else "No bias stands out from the simulation's noise.",
        ]
        if (consistent := self.consistent) is not None:
            settles, stalls = ([name for name in self.names if consistent[name] == state] for state in (True, False))
            parts = [f"the error of {listing(settles)} keeps shrinking, as consistency requires"] * bool(settles)
            parts += [f"the error of {listing(stalls)} does not seem to head for zero"] * bool(stalls)
            said.append(f"As n grows, {'; '.join(parts)}.")
        return " ".join(said)

    def _body(self) -> Sequence[Block]:
        def cell(row: dict[str, float], key: str) -> str:
            figure, error = row[key], row[f"{key}_error"]
            shown, _, _, noise = alike(figure, figure - error, figure + error, error)
            return f"{shown} ({noise})" if error else shown

        rows = []
        for (name, n), row in self._rows.items():
            variance, relative = number(row["variance"]), number(row["relative_mse"])
            rows.append([shorten(name), f"{n:,}", cell(row, "bias"), variance, cell(row, "mse"), relative])
        note = f"Monte Carlo errors are in brackets. Relative MSE is against {self.names[0]}."
        return [Grid(["", "n", "bias", "variance", "MSE", "relative MSE"], rows, note=note)]

    def _run_checks(self) -> Sequence[Check]:
        noise = {key: row["mse_error"] / row["mse"] if row["mse"] else 0.0 for key, row in self._rows.items()}
        name, n = max(noise, key=noise.__getitem__)
        worst = noise[name, n]
        detail = f"The MSE of {name} at n = {n:,} has a Monte Carlo error of {percent(worst)}."
        advice = " Raise repeats=; if that does not help, its true MSE may be infinite."
        status = graded(worst, caution=0.1, failed=0.3)
        return [Check("Settled MSE", status, detail + advice * (status != "ok")), self._population_check()]

    def _steps(self) -> Sequence[Step]:
        t, truth, bias, variance = symbol("t"), symbol("truth"), symbol("bias"), symbol("variance")
        lines = [step(f"Draw {self.repeats:,} samples, and work out each estimate t on the same ones")]
        for (name, n), row in self._rows.items():
            mean = value(self.truth + row["bias"], 6)
            lines += [
                step(f"{name}, n = {n:,}", bias, call("mean", t) - truth, mean - value(self.truth, 6), row["bias"]),
                step("", variance, call("mean", (t - call("mean", t)) ** 2), row["variance"]),
                step("", symbol("MSE"), bias**2 + variance, value(row["bias"]) ** 2 + row["variance"], row["mse"]),
            ]
        return lines

    def plot(self) -> Figure:
        """The estimates around the truth, beside each MSE: by n, or for one n in its two parts."""
        from ogive.inference.estimation.plots import estimators_plot

        return estimators_plot(self)

    def _figures(self) -> dict[str, Any]:
        own = {"population": self.study.label, "truth": self.truth, "repeats": self.repeats}
        return own | {"best": self.best, "consistent": self.consistent}
