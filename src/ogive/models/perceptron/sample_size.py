"""The answer of `og.pac_sample_size`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Facts
from ogive.core.result import Result
from ogive.core.wording import compact, count
from ogive.core.working import Step, step, symbol, value, words
from ogive.models.perceptron import bounds

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def exact_percent(share: float) -> str:
    """A share that the user chose, which must not be rounded."""
    return f"{compact(100 * share, 12)}%"


@dataclass(frozen=True, kw_only=True, repr=False)
class SampleSize(Result):
    """The rows that are enough, as `.n` or `int(result)`. See `og.pac_sample_size`."""

    epsilon: float
    delta: float
    hypotheses: int | None
    vc_dimension: int | None
    realizable: bool

    method = "PAC sample size"

    @property
    def _bound(self) -> bounds.Bound:
        if self.hypotheses is not None:
            return bounds.rows_for_finite_class(self.epsilon, self.delta, self.hypotheses, self.realizable)
        assert self.vc_dimension is not None
        return bounds.rows_for_vc_dimension(self.epsilon, self.delta, self.vc_dimension, self.realizable)

    @property
    def n(self) -> int:
        return math.ceil(self._bound.value)

    def __index__(self) -> int:
        return self.n

    @property
    def theorem(self) -> str:
        return self._bound.theorem

    def _subject(self) -> str:
        if self.hypotheses is None:
            return f"VC dimension {self.vc_dimension:,}"
        if self.hypotheses >= 1e15:
            return f"about 10^{math.log10(self.hypotheses):.0f} hypotheses"
        return count(self.hypotheses, "hypothesis", "hypotheses")

    @property
    def conclusion(self) -> str:
        allowed = exact_percent(self.epsilon)
        promise = (
            f"any hypothesis that gets every row right errs on at most {allowed} of the population"
            if self.realizable
            else f"the hypothesis with the fewest mistakes has an error within {allowed} of the best one's"
        )
        return (
            f"With {count(self.n, 'row')}, in all but {exact_percent(self.delta)} of samples, {promise}. "
            f"This is {self.theorem}. It holds for the worst population, so fewer rows often do."
        )

    def _at(self, epsilons: Floats) -> list[int]:
        return [replace(self, epsilon=epsilon).n for epsilon in epsilons.tolist()]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"epsilon": [self.epsilon], "delta": [self.delta], "n": [self.n]})

    def plot(self) -> Figure:
        """The rows that are enough, against epsilon."""
        from ogive.models.perceptron.plots import rows_against_error

        epsilons = np.geomspace(self.epsilon / 10, min(self.epsilon * 10, max(self.epsilon, 0.5)), 60)
        return rows_against_error(epsilons, np.array(self._at(epsilons), float), self.epsilon, self.n)

    def _body(self) -> Sequence[Block]:
        halved, surer = (replace(self, epsilon=self.epsilon / 2), replace(self, delta=self.delta / 10 or self.delta))
        return [
            Facts([("For half the error", count(halved.n, "row")), ("For a tenth of delta", count(surer.n, "row"))])
        ]

    def _run_checks(self) -> Sequence[Check]:
        independent = "The rows are drawn independently from the population on which the rule will be used."
        realizable = "Some hypothesis labels the whole population rightly. If labels are noisy, use realizable=False."
        return [
            Check("Independence", "assumed", independent),
            Check("Fixed class", "assumed", "The hypotheses are chosen before the rows are seen."),
            *[Check("Realizable", "assumed", realizable)] * self.realizable,
        ]

    def _steps(self) -> Sequence[Step]:
        bound = self._bound
        return [
            step(
                f"By {bound.theorem}, it is enough to have",
                words("rows"),
                bound.formula,
                bound.filled,
                value(bound.value, 6),
            ),
            step("Rounded up", symbol("n"), value(self.n, 12)),
        ]

    def _figures(self) -> dict[str, Any]:
        names = ("epsilon", "delta", "hypotheses", "vc_dimension", "realizable", "theorem")
        return {name: getattr(self, name) for name in names}
