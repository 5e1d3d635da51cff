"""A bootstrap's answer: estimates, standard errors and intervals, for one quantity or several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.assess.resampling import checks
from ogive.assess.resampling.intervals import METHODS, Quantity, Reading, Spread
from ogive.assess.resampling.subject import Subject
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.result import Result
from ogive.core.wording import alike, and_more, count, listing, number, percent, shorten
from ogive.core.working import Step, call, step, symbol, value
from ogive.inference.hypothesis.result import Question
from ogive.inference.simulation.statistics import value_phrase

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN, MOST_DRAWN = 20, 6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Bootstrap(Result):
    """`estimate`, `std_error`, `bias` and each end of `interval` are numbers or, for several, Series."""

    subject: Subject
    spreads: tuple[Spread, ...]
    drawn: Floats
    chances: Floats | None
    asked: str
    question: Question

    @property
    def _names(self) -> tuple[str, ...]:
        return self.subject.target.names

    @cached_property
    def _quantities(self) -> list[Quantity]:
        pairs = zip(self._names, self.spreads, strict=True)
        return [Quantity(name, spread, spread.read(self.asked, self.level)) for name, spread in pairs]

    @cached_property
    def _judged(self) -> list[Quantity]:
        return [quantity for quantity in self._quantities if quantity.spread.is_defined]

    def _each(self, values: Sequence[Any]) -> Any:
        return values[0] if len(values) == 1 else pd.Series(values, self._names)

    @property
    def estimate(self) -> Any:
        return self._each([spread.estimate for spread in self.spreads])

    @property
    def std_error(self) -> Any:
        return self._each([spread.std_error for spread in self.spreads])

    @property
    def bias(self) -> Any:
        return self._each([spread.bias for spread in self.spreads])

    @property
    def interval(self) -> tuple[Any, Any]:
        reads = [quantity.read for quantity in self._quantities]
        return self._each([read.lower for read in reads]), self._each([read.upper for read in reads])

    @property
    def interval_method(self) -> Any:
        """The method that gave the interval, which is "percentile" where BCa is undefined."""
        return self._each([quantity.read.method for quantity in self._quantities])

    @property
    def level(self) -> float:
        return self.question.level

    @property
    def resamples(self) -> int:
        return len(self.drawn)

    @property
    def exact(self) -> bool:
        """Whether every distinct resample was used, each with its probability in `chances`."""
        return self.chances is not None

    @property
    def replicates(self) -> Any:
        """The value on each resample, NaN where undefined: an array, or a frame if there are several."""
        found = self.drawn[:, : len(self._names)].copy()
        return found[:, 0] if len(self._names) == 1 else pd.DataFrame(found, columns=pd.Index(self._names))

    @property
    def selection(self) -> pd.Series[float] | None:
        """For a model that chooses its terms, the share of resamples in which each is chosen."""
        if not self.subject.scope:
            return None
        chosen = self.drawn[:, len(self._names) :]
        fitted = ~np.isnan(chosen[:, 0])
        shares = np.average(chosen[fitted], axis=0, weights=None if self.chances is None else self.chances[fitted])
        return pd.Series(shares, pd.Index(self.subject.scope, name="term"), name="chosen")

    @property
    def method(self) -> str:
        return "Exact bootstrap" if self.exact else "Bootstrap"

    @property
    def n(self) -> int:
        return self.subject.scheme.n

    @property
    def dropped(self) -> int:
        return self.subject.dropped

    def table(self) -> pd.DataFrame:
        """`estimate bias std_error lower upper` for each quantity."""
        rows = [(own.estimate, own.bias, own.std_error, read.lower, read.upper) for _, own, read in self._quantities]
        columns = pd.Index(["estimate", "bias", "std_error", "lower", "upper"])
        return pd.DataFrame(rows, pd.Index(self._names, name="term"), columns)

    @cached_property
    def _leading(self) -> Quantity:
        """The quantity to speak of: the first or, of coefficients, the clearest but the intercept."""
        if not self.subject.of_coefficients:
            return self._judged[0]
        slopes = [quantity for quantity in self._judged if "(Intercept)" not in quantity.name] or self._judged
        return max(slopes, key=lambda slope: abs(slope.spread.estimate) / (slope.spread.std_error or math.inf))

    @property
    def conclusion(self) -> str:
        name, spread, read = self._leading
        amount = self.question.amount(spread.estimate, (read.lower, read.upper))
        phrase = self.subject.phrase.replace("The value of {name}", value_phrase(name)).replace("{name}", name, 1)
        said = [f"In the population, {phrase[0].lower()}{phrase[1:]} is estimated to be {amount}."]
        if (selection := self.selection) is not None:
            steady, unsure = selection[selection >= 0.9].index, selection[selection.between(0.3, 0.9, "left")].index
            verb = "are" if len(steady) > 1 else "is"
            found = f"{listing(steady) or 'No term'} {verb} chosen in at least 90% of resamples"
            said.append(found + (f"; the choice of {listing(unsure)} depends on the sample." if len(unsure) else "."))
        if any(check.status == "failed" for check in self.checks):
            said.append("A check failed, so do not rely on this interval.")
        return " ".join(said)

    def plot(self) -> Figure:
        """The resamples' values with the estimate and its interval, and how often each term is chosen."""
        from ogive.core import figures
        from ogive.inference.simulation.plots import grid, histogram

        selection = self.selection
        shown = [self._leading, *(found for found in self._judged if found is not self._leading)]
        shown = shown[: MOST_DRAWN - (selection is not None)]
        figure, every = grid(len(shown) + (selection is not None))
        for axes, (name, spread, read) in zip(every, shown, strict=False):
            histogram(axes, spread.values, spread.chances)
            band = axes.axvspan(read.lower, read.upper, color=figures.ORANGE, alpha=0.15, lw=0, zorder=0)
            line = axes.axvline(spread.estimate, color=figures.ORANGE)
            axes.margins(y=0.22)
            figures.name_axes(axes, name, "share of resamples", "Over the resamples" * (axes is every[0]))
            if axes is every[0]:
                figures.legend(axes, [line, band], ["estimate", self.question.interval_name])
        if selection is not None:
            top = selection.sort_values(kind="stable").tail(12)
            every[-1].barh(range(len(top)), top, color=figures.BLUE)
            every[-1].set_yticks(range(len(top)), [figures.label(term, 20) for term in top.index])
            figures.name_axes(every[-1], "share of resamples chosen")
        return figure

    def _subject(self) -> str:
        return shorten(self.subject.title, 140)

    def _body(self) -> Sequence[Block]:
        rows = []
        for name, spread, read in self._quantities[:MOST_SHOWN]:
            estimate, lower, upper, bias = alike(spread.estimate, read.lower, read.upper, spread.bias)
            rows.append([shorten(name), estimate, bias, number(spread.std_error), f"{lower} to {upper}"])
        header = ["", "estimate", "bias", "std error", self.question.interval_name]
        blocks = [Grid(header, rows, note=and_more(len(self._names), len(rows), ".table()"))]
        if (selection := self.selection) is not None:
            top = selection.sort_values(ascending=False, kind="stable").head(MOST_SHOWN)
            note = "The other terms are in .selection." if len(top) < len(selection) else ""
            blocks.append(Grid(["", "chosen"], [[shorten(str(k)), percent(s)] for k, s in top.items()], note=note))
        return blocks

    def _remarks(self) -> list[str]:
        scheme = self.subject.scheme
        amount = f"all {self.resamples:,} distinct" if self.exact else f"{self.resamples:,}"
        within = f", within {len(scheme.sizes):,} strata" if len(scheme.sizes) > 1 else ""
        used = listing(dict.fromkeys(METHODS[read.method] for _, _, read in self._judged))
        kind = f"{used[0].upper()}{used[1:]} interval{'s' * (len(self._names) > 1)}"
        said = [f"{kind} from {amount} resamples of {count(scheme.units, scheme.noun)}{within}."]
        if lapsed := [(name, read.why) for name, _, read in self._judged if read.why]:
            some = f" for {listing((name for name, _ in lapsed), most=3)}" if len(lapsed) < len(self._judged) else ""
            said.append(f"BCa cannot be used{some}, because {lapsed[0][1]}.")
        if unknown := [name for name, spread, _ in self._quantities if not spread.is_defined]:
            said.append(f"There is no interval for {listing(unknown, most=3)}, which cannot be estimated.")
        return [*said, *self.subject.notes]

    def _run_checks(self) -> Sequence[Check]:
        scheme, judged = self.subject.scheme, self._judged
        return [
            checks.enough_units(scheme, self.level),
            *([] if self.exact else [checks.enough_resamples(judged)]),
            checks.defined(judged, self.resamples),
            checks.smooth(judged, bool(self.subject.scope)),
            checks.small_bias(judged),
            *checks.no_dominant_unit(judged, scheme),
            checks.independence(scheme),
        ]

    def _steps(self) -> Sequence[Step]:
        name, spread, read = self._leading
        t, star, scheme = symbol("t"), symbol("t*", "t^*"), self.subject.scheme
        drawn = "List every way, with its probability, to draw" if self.exact else f"{self.resamples:,} times, draw"
        lines = [
            step(f"The estimate of {name}", t, spread.estimate),
            step(f"{drawn} {count(scheme.units, scheme.noun)} with replacement, and work it out again as t*"),
            step("Bias", call("mean", star) - t, value(spread.estimate + spread.bias) - spread.estimate, spread.bias),
            step("Standard error", call("sd", star), spread.std_error),
            *(_bca_steps(spread, read, self.level) if read.method == "bca" else []),
        ]
        shares = read.shares[::-1] if read.method == "basic" else read.shares
        for end, share, found in zip(("Lower", "Upper"), shares, (read.lower, read.upper), strict=True):
            quantile = call("quantile", star, share)
            reflected = (value(2) * t - quantile, value(2) * spread.estimate - spread.quantile(share))
            lines.append(step(f"{end} end", *(reflected if read.method == "basic" else [quantile]), found))
        return lines

    def _figures(self) -> dict[str, Any]:
        names = "estimate std_error bias interval interval_method level resamples exact selection"
        return {name: getattr(self, name) for name in names.split()}


def _bca_steps(spread: Spread, read: Reading, level: float) -> list[Step]:
    assert spread.influence is not None
    shift = float(special.ndtri(spread.share_below))
    a = spread.acceleration
    one = value(1)
    z0, z, u = symbol("z0", "z_0"), symbol("z"), symbol("u")
    with np.errstate(all="ignore"):
        cubes, squares = (float((spread.influence**power).sum()) for power in (3, 2))
    skewness = call("sum", u**3) / (value(6) * call("sum", u**2) ** 1.5)
    worked = value(cubes) / (value(6) * value(squares) ** 1.5)
    lines = [
        step("Bias correction, from the share of t* below t", z0, call("qnorm", spread.share_below), shift),
        step("Acceleration, from each jackknife pull u on the estimate", symbol("a"), skewness, worked, a),
        step("Each normal quantile z becomes the share", call("pnorm", z0 + (z0 + z) / (one - symbol("a") * (z0 + z)))),
    ]
    for tail, share in zip(((1 - level) / 2, (1 + level) / 2), read.shares, strict=True):
        both = value(shift) + float(special.ndtri(tail))
        lines.append(step("", call("pnorm", value(shift) + both / (one - value(a) * both)), share))
    return lines
