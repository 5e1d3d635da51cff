"""`og.coverage`: how often an interval procedure catches the true value."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arguments import require_level
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, ModelError, suggest
from ogive.core.metrics import t_multiplier, wilson_end, wilson_interval
from ogive.core.wording import interval_name, listing, number, shorten
from ogive.core.working import Step, step, symbol, value
from ogive.inference.simulation.population import Simulation, Study, by_name, indexed, share_error
from ogive.inference.simulation.statistics import as_numbers, ask, statistic_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAMED = ("t", "z", "known_sigma", "wald", "wilson")
MOST_DRAWN = 60


def coverage(
    interval: str | Callable[..., Any] | Sequence[str] | Mapping[str, Any],
    population: Any,
    *,
    n: int | Sequence[int],
    truth: float | str = "mean",
    level: float = 0.95,
    repeats: int = 10_000,
    seed: int = 0,
    threads: int | None = None,
) -> Coverage:
    """How often an interval procedure covers `truth`, over `repeats` samples of each size `n`.

    `interval` is "t", "z" (plug-in) or "known_sigma" for a mean; "wald" or "wilson" for a proportion; a
    function from a sample to a pair or to a result with an `.interval`, such as `og.t_test`; or a list or
    dict of those. `level` is the coverage claimed. `truth` is a number, or a name such as "median" for the
    population's own. `population` is a distribution, or values to draw from with replacement.
    """
    level = require_level(level)
    given = by_name(interval, "interval")
    study = Study.of(population, n, repeats, seed, 2 if {"t", "z"} & set(map(str, given.values())) else 1)
    true_value = study.truth(truth)
    makers = [_procedure(way, study, level) for way in given.values()]

    def of_samples(samples: Floats) -> Floats:
        return np.stack([make(samples) for make in makers], axis=1)

    ends = study.run(of_samples, threads, calls_python=any(map(callable, given.values())))
    if (ends[..., 0] > ends[..., 1]).any():
        raise ModelError("An interval's first end was above its second. Return (lower, upper).")
    return Coverage(study=study, names=tuple(given), truth=true_value, level=level, ends=ends)


def _procedure(way: Any, study: Study, level: float) -> Callable[[Floats], Floats]:
    if callable(way):
        return lambda samples: np.array([_ends_from(way, sample.copy()) for sample in samples])
    if not isinstance(way, str) or way not in NAMED:
        raise ModelError(f"No interval is named {shorten(repr(way))}. {suggest(str(way), NAMED)} Or give a function.")
    if way == "known_sigma" and not math.isfinite(study.population.sd):
        raise ModelError(f'{study.label} has no finite standard deviation, so "known_sigma" cannot be used. Try "t".')
    return functools.partial(_named_ends, way, study.population.sd, level)


def _ends_from(function: Callable[..., Any], sample: Floats) -> Floats:
    try:
        answer = ask(function, sample)
    except DataError:  # Such as a constant sample, which gives no interval, and so a miss.
        return np.full(2, np.nan)
    ends = as_numbers(getattr(answer, "interval", answer))
    if len(ends) != 2:
        raise ModelError("Your function must return an interval's two ends, or a result that has an .interval.")
    return ends


def _named_ends(name: str, sigma: float, level: float, samples: Floats) -> Floats:
    n, centre = samples.shape[1], samples.mean(axis=1)
    multiplier = t_multiplier(n - 1 if name == "t" else math.inf, level)
    if name in ("wald", "wilson") and ((samples != 0) & (samples != 1)).any():
        raise ModelError(f"The {name!r} interval is for a proportion. Use 0s and 1s, such as og.Bernoulli gives.")
    if name == "wilson":
        return np.stack([wilson_end(centre, n, side * multiplier) for side in (-1, 1)], axis=1)
    if name == "wald":
        sd: Floats | float = np.sqrt(centre * (1 - centre))
    else:
        sd = sigma if name == "known_sigma" else statistic_of("sd").of_rows(samples)
    margin = multiplier / math.sqrt(n) * sd
    return np.stack([centre - margin, centre + margin], axis=1)


def _share(share: float) -> str:
    return f"{100 * share:.1f}%"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Coverage(Simulation):
    """`ends` holds every interval: sizes x repeats x procedures x 2."""

    names: tuple[str, ...]
    truth: float
    level: float
    ends: Floats

    @cached_property
    def _rows(self) -> dict[tuple[str, int], dict[str, float]]:
        return {
            (name, n): self._summary(*self.ends[i, :, k].T)
            for k, name in enumerate(self.names)
            for i, n in enumerate(self.study.sizes)
        }

    def _summary(self, lower: Floats, upper: Floats) -> dict[str, float]:
        share = float(((lower <= self.truth) & (self.truth <= upper)).mean())
        given = ~(np.isnan(lower) | np.isnan(upper))
        low, high = wilson_interval(share, self.repeats)
        with np.errstate(invalid="ignore"):
            width = float((upper - lower)[given].mean()) if given.any() else math.nan
        return {
            "coverage": share,
            "std_error": math.sqrt(share * (1 - share) / self.repeats),
            "lower": low,
            "upper": high,
            "too_low": float((upper < self.truth).mean()),
            "too_high": float((lower > self.truth).mean()),
            "undefined": float((~given).mean()),
            "width": width,
        }

    def table(self) -> pd.DataFrame:
        """`coverage` with its Monte Carlo error and interval, the shares that miss, and the mean `width`."""
        return indexed(self._rows, "interval")

    @property
    def coverage(self) -> Any:
        """The share of intervals that cover: a number, or a Series for several procedures or sizes."""
        shares = self.table()["coverage"]
        return float(shares.iloc[0]) if len(shares) == 1 else shares

    @property
    def method(self) -> str:
        return f"Coverage of {interval_name(self.level)}s"

    def _verdict(self, row: Mapping[str, float]) -> str:
        """A shortfall counts if it is past both the simulation's noise and a tenth of the misses allowed."""
        noise = 3 * math.sqrt(self.level * (1 - self.level) / self.repeats)
        gap = row["coverage"] - self.level
        if abs(gap) <= max(noise, (1 - self.level) / 10):
            return "as claimed"
        return "too seldom" if gap < 0 else "more than claimed"

    @property
    def conclusion(self) -> str:
        def at(n: int) -> str:
            rows = ((f" for {name}" * (len(self.names) > 1), self._rows[name, n]) for name in self.names)
            return listing(
                f"{_share(row['coverage'])} of the time{which} ({self._verdict(row)})" for which, row in rows
            )

        sizes = self.study.sizes
        covers = f"the interval covers the true value ({number(self.truth)})"
        said = f"In samples of {sizes[0]:,}, {covers} {at(sizes[0])}."
        return said + (f" In samples of {self.n:,}, it does so {at(self.n)}." if len(sizes) > 1 else "")

    def _body(self) -> Sequence[Block]:
        header = ["", "n", "covers", "simulation error", "too low", "too high", "mean width"]
        rows = [
            [
                shorten(name),
                f"{n:,}",
                _share(row["coverage"]),
                f"{100 * row['std_error']:.2f}%",
                *map(_share, (row["too_low"], row["too_high"])),
                number(row["width"]),
            ]
            for (name, n), row in self._rows.items()
        ]
        return [Grid(header, rows)]

    def _run_checks(self) -> Sequence[Check]:
        misses = self.repeats * min(self.level, 1 - self.level)
        detail = f"About {misses:,.0f} misses are expected, and it takes 50 to judge the rate well."
        checks = [Check("Enough repeats", "ok" if misses >= 49.999 else "caution", detail)]
        if (lost := max(row["undefined"] for row in self._rows.values())) > 0:
            detail = f"Up to {_share(lost)} of the samples gave no interval, and count as misses."
            checks.append(Check("Always defined", "caution" if lost < 0.5 else "failed", detail))
        return [*checks, self._population_check()]

    def _steps(self) -> Sequence[Step]:
        repeats, formula = self.repeats, symbol("count") / symbol("R")
        lines = [step(f"Draw R = {repeats:,} samples, and count the intervals that hold {number(self.truth, 4)}")]
        for (name, n), row in self._rows.items():
            share = row["coverage"]
            counted = value(round(share * repeats)) / repeats
            lines.append(step(f"{name}, n = {n:,}", symbol("p"), formula, counted, share))
            lines.append(step("", symbol("se"), *share_error(share, repeats, "R"), row["std_error"]))
        return lines

    def plot(self) -> Figure:
        """The first intervals of the procedure that covers least, and each procedure's coverage."""
        from ogive.core import figures

        figure, (ladder, rates) = figures.panels(1, 2, width=8.5, height=4)
        name, n = min(self._rows, key=lambda key: self._rows[key]["coverage"])
        ends = self.ends[self.study.sizes.index(n), :MOST_DRAWN, self.names.index(name)]
        reach = np.append(ends[np.isfinite(ends)], self.truth)
        lower, upper = np.clip(ends, reach.min(), reach.max()).T
        tints = np.where((lower <= self.truth) & (self.truth <= upper), figures.BLUE, figures.ORANGE)
        ladder.hlines(np.arange(1, len(ends) + 1), lower, upper, colors=tints.tolist(), lw=1.5)
        ladder.axvline(self.truth, color=figures.INK, lw=1)
        figures.name_axes(ladder, "interval (misses in orange)", "sample", f"{name}, n = {n:,}")
        places, lines = np.arange(len(self.study.sizes)), []
        for k, name in enumerate(self.names):
            share, error = (
                np.array([self._rows[name, n][key] for n in self.study.sizes]) for key in ("coverage", "std_error")
            )
            lines.append(rates.errorbar(places, share, 2 * error, marker="o", color=figures.colour(k)))
        rates.axhline(self.level, color=figures.GREY, lw=1)
        rates.set_xticks(places, [f"{n:,}" for n in self.study.sizes])
        figures.legend(rates, lines, self.names)
        figures.name_axes(rates, "sample size", "share that cover", "Coverage against the claim")
        return figure

    def _figures(self) -> dict[str, Any]:
        return {"population": self.study.label, "truth": self.truth, "level": self.level, "repeats": self.repeats}
