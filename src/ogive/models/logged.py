"""Any model of a skewed amount, fitted to its log and predicting on the original scale."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ogive.core import archive
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError
from ogive.core.wording import compact, number
from ogive.core.working import Step, call, step, value, words
from ogive.data.design import Features
from ogive.data.formula.syntax import deparse
from ogive.data.formula.terms import sides
from ogive.data.response import Response
from ogive.inference.description.shape import skewness
from ogive.models.lineup import family
from ogive.models.model import Model
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A line on the log scale soon runs away, so predictions stop this share of the logs' range above the largest.
HEADROOM = 0.05


@dataclass(frozen=True, slots=True)
class LogOptions:
    """The family and the options of the model of the log."""

    kind: str
    options: Any


@dataclass(frozen=True, slots=True)
class Retransform:
    """The mean is `smearing` * exp(min(log, `ceiling`)) - `shift`."""

    shift: float
    smearing: float
    ceiling: float


def shift_for(y: Floats) -> float:
    """What is added before the log: nothing, or where there are zeros a small positive value of the response."""
    return 0.0 if y.min() > 0 else float(f"{np.quantile(y[y > 0], 0.05, method='lower'):.3g}")


def is_worth_a_log(sample: Sample) -> bool:
    y = sample.y
    if sample.response.classes or y.min() < 0 or np.mean(y == 0) > 0.25:
        return False
    # Growth over time is in proportion long before it looks skewed.
    return skewness(y) > max(abs(skewness(np.log(y + shift_for(y)))), 0.75 if sample.spec.time is None else 0.0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Logged(Model[LogOptions, Retransform]):
    """`of_log` is the model of the log, with its own coefficients, table and checks."""

    kind, options_type, state_type = "logged", LogOptions, Retransform

    of_log: Model[Any, Any]

    @classmethod
    def train(cls, sample: Sample, options: LogOptions) -> Self:
        if sample.response.classes or sample.y.min() < 0:
            raise DataError(
                f"{sample.response.label} is not an amount of zero or more, so it has no log. Analyze afresh."
            )
        shift, (left, right) = shift_for(sample.y), sides(sample.spec.formula)
        added = f" + {shift!r}" if shift else ""
        spec = replace(sample.spec, formula=f"log({deparse(left)}{added}) ~ {deparse(right)}", units=None)
        schema = replace(sample.schema, spec=spec, response=Response(label=f"log({sample.response.label}{added})"))
        logs = replace(sample, schema=schema, y=np.log(sample.y + shift))
        inner = family(options.kind).train(logs, options.options)
        rows = replace(sample, schema=replace(sample.schema, design=inner.design), features=inner.sample.features)
        ceiling = float(logs.y.max() + (HEADROOM if spec.time is None else 1.0) * np.ptp(logs.y))
        # The errors of the log do not average out once it is undone, so the total is matched (after Duan, 1983).
        smearing = float(np.sum(sample.y + shift) / np.exp(np.minimum(inner._estimate(rows.features), ceiling)).sum())
        state = Retransform(shift, smearing, ceiling)
        return cls(schema=rows.schema, options=options, state=state, own_rows=rows, of_log=inner)

    @classmethod
    def _learn(cls, sample: Sample, options: LogOptions) -> Retransform:
        return cls.train(sample, options).state

    def _estimate(self, features: Features) -> Floats:
        logs = np.minimum(self.of_log._estimate(features), self.state.ceiling)
        return np.asarray(np.maximum(self.state.smearing * np.exp(logs) - self.state.shift, 0.0))

    def leading_columns(self) -> list[str]:
        return self.of_log.leading_columns()

    def parameters(self) -> pd.Series[float] | None:
        return self.of_log.parameters()

    def _settled_options(self) -> LogOptions:
        return replace(self.options, options=self.of_log._settled_options())

    def call(self, formula: str | None = None, function: str | None = None, **changes: object) -> str:
        return self.of_log.call(formula, function, **changes)

    def parts(self) -> dict[str, object]:
        return {**super().parts(), **{f"log_{name}": part for name, part in self.of_log.parts().items()}}

    @classmethod
    def restore(cls, saved: archive.Archive, prefix: str = "") -> Self:
        fields = cls._restored_fields(saved, prefix)
        kind = fields["options"].kind
        archive.ensure(kind != cls.kind, "the kind of model")
        inner = family(kind).restore(saved, f"{prefix}log_")
        fields["options"] = LogOptions(kind, inner.options)
        return cls(**fields, of_log=inner)._validated()

    def _validate(self) -> None:
        state = self.state
        archive.ensure(self.design == self.of_log.design and not (self.classes or self.of_log.classes), "the design")
        archive.ensure(math.isfinite(state.shift + state.smearing) and state.ceiling < 700, "the retransformation")

    @property
    def method(self) -> str:
        return f"{self.of_log.method} on the log scale"

    @property
    def conclusion(self) -> str:
        scored = self.performance.sentence(self.response, self.spec.modelled_units)
        return f"{self.response.label} is modelled by its log, and predicted in its own units. {scored}"

    def table(self) -> pd.DataFrame:
        """The table of the model of the log."""
        return self.of_log.table()

    def plot(self) -> Figure:
        return self.of_log.plot()

    def _body(self) -> Sequence[Block]:
        return self.of_log.details()

    def _remarks(self) -> list[str]:
        return [
            f"These figures are for {self.of_log.response.label}. A prediction undoes the log and multiplies by "
            f"{number(self.state.smearing)}, which makes it a mean."
        ]

    def _run_checks(self) -> Sequence[Check]:
        own = self.performance.check()
        return [own, *(check for check in self.of_log.checks if check.name != own.name)]

    def _steps(self) -> Sequence[Step]:
        return self.of_log._steps()

    def _row_steps(self, features: Features) -> Sequence[Step]:
        state, log = self.state, float(self.of_log._estimate(features)[0])
        undone = value(state.smearing, 5) * call("exp", value(min(log, state.ceiling), 6))
        held = f", held to {compact(state.ceiling)}, just above the largest seen" * (log > state.ceiling)
        mean = (undone - state.shift if state.shift else undone, float(self._estimate(features)[0]))
        return [*self.of_log._row_steps(features), step(f"Undo the log{held}", words(self.response.label), *mean)]

    def _figures(self) -> dict[str, Any]:
        return {"retransform": self.state, "performance": self.performance, "of_log": self.of_log._figures()}
