"""The model that ignores every predictor, which any other must beat."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check
from ogive.core.wording import listing, number, percent, unit_suffix
from ogive.core.working import Step, step, value, words
from ogive.data.design import Features
from ogive.data.formula.syntax import deparse
from ogive.data.formula.terms import sides
from ogive.models.entry import Entry, Tier
from ogive.models.model import Model
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class NoOptions:
    pass


@dataclass(frozen=True, slots=True)
class Average:
    """The mean of the response, or the share of each class."""

    values: Floats


class Baseline(Model[NoOptions, Average]):
    kind, options_type, state_type = "baseline", NoOptions, Average

    @classmethod
    def train(cls, sample: Sample, options: NoOptions) -> Self:
        return super().train(sample.keeping([]), options)

    @classmethod
    def _learn(cls, sample: Sample, options: NoOptions) -> Average:
        return Average(np.bincount(sample.y) / sample.n if sample.response.classes else sample.y.mean(keepdims=True))

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        return [Entry("baseline", NoOptions(), tier=Tier.BASELINE)]

    def _estimate(self, features: Features) -> Floats:
        return np.tile(self.state.values, (features.n, 1) if self.classes else features.n)

    def _validate(self) -> None:
        ensure(self.state.values.shape == (self.response.outputs,), "the average")

    @property
    def method(self) -> str:
        return "Baseline"

    @property
    def conclusion(self) -> str:
        values, response = self.state.values, self.response
        if not self.classes:
            mean = number(values[0]) + unit_suffix(self.spec.modelled_units)
            return f"Every row gets the mean of {response.label}, {mean}."
        shares = listing(f"{percent(share)} for {response.quoted(k)}" for k, share in enumerate(values))
        return f"Every row gets the overall shares of {response.label}: {shares}."

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"estimate": self.state.values}, pd.Index(self.classes or ["mean"], name="of"))

    def plot(self) -> Figure:
        from ogive.models.plots import distribution

        return distribution(self.sample.y, self.response)

    def call(self, formula: str | None = None, function: str | None = None, **changes: object) -> str:
        constant = f"{deparse(sides(self.formula)[0])} ~ 1"
        return super().call(formula or constant, function or ("logistic" if self.classes else "lm"), **changes)

    def _arguments(self) -> dict[str, object]:
        return {}

    def _body(self) -> Sequence[Block]:
        return []

    def _run_checks(self) -> Sequence[Check]:
        return [self.independence()]

    def _steps(self) -> Sequence[Step]:
        pairs = zip(self.classes or ["mean"], self.state.values, strict=True)
        sums = [step("", words(str(name)), value(average * self.n) / self.n, average) for name, average in pairs]
        return [step("The total, or each class's count, over the number of rows"), *sums]

    def _row_steps(self, features: Features) -> Sequence[Step]:
        return self._steps()

    def _figures(self) -> dict[str, Any]:
        return {}
