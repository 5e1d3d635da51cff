"""`og.bias_variance`: a model's expected squared error, split into its three sources by simulation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.assess.curves.world import World, world_of
from ogive.assess.validation.entrants import Entrant
from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError, OgiveError, require_count
from ogive.core.metrics import Z_95, mean_and_error
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import count, number, percent, shorten, with_interval
from ogive.core.working import Step, step, total, value
from ogive.data.table import Data
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, as_model, sample_to_refit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS_SCORED = 2000
MOST_ESTIMATES = 20_000_000
PARTS = {"squared_bias": "squared bias", "variance": "variance", "noise": "noise", "error": "expected error"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BiasVariance(Result):
    """The result of `og.bias_variance`. `fits` has each refit's estimates for the sample's `rows`."""

    method = "Bias and variance"

    model: Model[Any, Any]
    world: World
    rows: Indices
    fits: Floats
    failures: Sequence[str]

    @property
    def n(self) -> int:
        return self.world.sample.n

    @property
    def dropped(self) -> int:
        return self.world.sample.schema.dropped

    def _mean_product(self, left: Floats, right: Floats) -> Floats:
        """For each refit, the mean over the rows; for classes, on the Brier score's scale."""
        sums = (left * right).reshape(len(left), -1).sum(axis=1)
        return np.asarray(sums / len(self.rows) / (2 if self.fits.ndim > 2 else 1))

    @cached_property
    def _parts(self) -> dict[str, tuple[float, float]]:
        """Each part, with its Monte Carlo standard error."""
        repeats, centre = len(self.fits), self.fits.mean(axis=0)
        swings, lean = self.fits - centre, (centre - self.world.truth[self.rows])[None]
        spreads = self._mean_product(swings, swings) * repeats / (repeats - 1)
        pulls, variance = 2 * self._mean_product(swings, lean), mean_and_error(spreads)
        # The mean of the refits is itself noisy, which would pass for bias.
        bias = max(float(self._mean_product(lean, lean)[0]) - variance[0] / repeats, 0.0)
        noise = float(self.world.noise[self.rows].mean())
        return {
            "squared_bias": (bias, mean_and_error(pulls)[1]),
            "variance": variance,
            "noise": (noise, 0.0),
            "error": (bias + variance[0] + noise, mean_and_error(spreads + pulls)[1]),
        }

    @property
    def squared_bias(self) -> float:
        return self._parts["squared_bias"][0]

    @property
    def variance(self) -> float:
        return self._parts["variance"][0]

    @property
    def noise(self) -> float:
        return self._parts["noise"][0]

    @property
    def error(self) -> float:
        """The expected squared error (for classes, Brier score) on a fresh outcome: the other three's sum."""
        return self._parts["error"][0]

    def table(self) -> pd.DataFrame:
        """By part: its `estimate`, Monte Carlo `std_error` and `share` of the error."""
        table = pd.DataFrame.from_dict(self._parts, orient="index", columns=["estimate", "std_error"])
        return table.assign(share=table["estimate"] / (self.error or 1.0)).rename_axis("part")

    @property
    def conclusion(self) -> str:
        error, margin = self.error, Z_95 * self._parts["error"][1]
        if error <= 1e-24 * float(np.square(self.world.truth).mean()):
            return "With no noise, every refit recovers this truth exactly."
        if self.noise > 0.9 * error:
            advice = "No model could do much better on these columns."
        elif self.squared_bias > self.variance:
            advice = "Bias outweighs variance, so a more flexible model has more to gain than more rows."
        else:
            advice = "Variance outweighs bias, so more rows or a steadier model have the most to gain."
        bias, variance, noise = (percent(part / error) for part in (self.squared_bias, self.variance, self.noise))
        return (
            "If this is the truth, the expected "
            f"{'Brier score' if self.model.classes else 'squared error'} is "
            f"{with_interval(error, error - margin, error + margin)}: {bias} squared bias, {variance} variance "
            f"and {noise} noise. {advice}"
        )

    def _subject(self) -> str:
        return f"{self.model.method}, {shorten(self.model.formula, 100)}"

    def _body(self) -> Sequence[Block]:
        rows = [
            [PARTS[part], number(estimate), number(error, 2) if error else "", percent(share)]
            for part, estimate, error, share in self.table().itertuples()
        ]
        return [Grid(["", "estimate", "simulation error", "share"], rows)]

    def _remarks(self) -> list[str]:
        if not self.model.n:
            return ["Its coefficients were given, so it has no variance.", self.world.sample.schema.why_dropped]
        where = "those rows" if len(self.rows) == self.n else f"{len(self.rows):,} of those rows"
        return [
            f"The model was refitted {len(self.fits):,} times to the same rows with fresh outcomes "
            f"({self.world.description}), and its predictions for {where} were set against the truth.",
            self.world.sample.schema.why_dropped,
        ]

    def _run_checks(self) -> Sequence[Check]:
        share = self._parts["error"][1] / (self.error or 1.0)
        detail = f"The simulation's own error is {percent(share)} of the total."
        rough = share > 0.05
        checks = [Check("Enough repeats", "caution" if rough else "ok", detail + " Raise repeats=." * rough)]
        if self.failures:
            detail = f"{count(len(self.failures), 'refit')} failed, which hides some variance. {self.failures[0]}"
            checks.append(Check("Every refit ran", "caution", detail))
        return [*checks, Check("The truth", "assumed", "Outcomes scatter independently about truth=.")]

    def _steps(self) -> Sequence[Step]:
        raw = self.squared_bias + self.variance / len(self.fits)
        return [
            step("Variance: the mean squared gap between a refit and the mean of the refits", self.variance),
            step(
                "Squared bias: the mean squared gap between that mean and the truth, less the part due to chance",
                value(raw) - value(self.variance) / len(self.fits),
                self.squared_bias,
            ),
            step("Noise: the mean squared gap between an outcome and the truth", self.noise),
            step("Expected error", total([self.squared_bias, self.variance, self.noise]), self.error),
        ]

    def _figures(self) -> dict[str, Any]:
        return {**{part: found[0] for part, found in self._parts.items()}, "repeats": len(self.fits)}

    def plot(self) -> Figure:
        from ogive.assess.curves.plots import sources_of_error

        parts = {PARTS[part]: self._parts[part][0] for part in ("squared_bias", "variance", "noise")}
        return sources_of_error(self.world, self.rows, self.fits, parts)


def bias_variance(
    model: GivenModel,
    data: Data = None,
    *,
    truth: Any = None,
    noise: float | str | None = None,
    repeats: int = 100,
    seed: int = 0,
    threads: int | None = None,
) -> BiasVariance:
    """Split a model's expected squared error into squared bias, variance and noise, by simulation.

    `truth` gives each row's true mean, or its chance of the event: a function of the table, a column or an
    expression, an array, or another model. Each repeat keeps the rows and draws new outcomes. `noise` is
    their standard deviation or "poisson"; by default it matches the real outcomes' scatter about the truth.
    """
    model = as_model(model)
    if truth is None:
        raise ModelError(
            'Bias is measured against a known truth. Give one, as in truth="2 + 3 * x", a function of the '
            "table, or a flexible model to stand in for it."
        )
    repeats = require_count("repeats", repeats, least=3, most=10_000)
    with pool.using(threads):
        world = world_of(sample_to_refit(model, data), truth, noise)
        sample = world.sample
        most = min(MOST_ROWS_SCORED, math.ceil(MOST_ESTIMATES / repeats / sample.response.outputs))
        rows = np.sort(stream(seed, "rows scored").choice(sample.n, min(most, sample.n), replace=False))
        asked, fixed = sample.table.take(rows), Entrant.of(model, sample).fixed

        def refit(repeat: int) -> Floats | str:
            if fixed is not None:
                return fixed[rows]
            try:
                fitted = model.train(world.draw(stream(seed, "outcomes", repeat)), model.options)
                return fitted.estimates_for(asked, sample.response)
            except OgiveError as error:
                return str(error)

        outcomes = pool.run(refit, range(repeats), "Refitting on fresh outcomes")
    fits = [own for own in outcomes if not isinstance(own, str)]
    failures = [own for own in outcomes if isinstance(own, str)]
    if len(fits) < max(repeats / 2, 3):
        hint = "" if world.sd is None else ' For counts, use noise="poisson".'
        raise ModelError(f"The model could not be refitted to outcomes with {world.description}. {failures[0]}{hint}")
    return BiasVariance(model=model, world=world, rows=rows, fits=np.array(fits), failures=failures)
