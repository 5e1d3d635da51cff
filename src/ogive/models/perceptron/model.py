"""The perceptron: a flat boundary between classes, learnt from its own mistakes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError, require_choice, require_count, require_number
from ogive.core.wording import count, percent
from ogive.core.working import Step
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.table import Data
from ogive.models import notes, summary
from ogive.models.entry import Entry
from ogive.models.fitted import in_blocks
from ogive.models.intake import require_classes
from ogive.models.model import Model
from ogive.models.perceptron import learning, words
from ogive.models.perceptron.bounds import Bound, error_for_rows
from ogive.models.perceptron.learning import PerceptronOptions, Run
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice, Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Perceptron(Model[PerceptronOptions, Run]):
    """A fitted perceptron. See `og.perceptron`."""

    kind, options_type, state_type = "perceptron", PerceptronOptions, Run
    method = "Perceptron"

    @classmethod
    def _learn(cls, sample: Sample, options: PerceptronOptions) -> Run:
        if not sample.design.terms or not sample.design.intercept:
            raise ModelError("A perceptron needs a predictor, and always has a bias. Use a formula such as y ~ x.")
        return learning.run(sample, options)

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        """None: logistic regression draws the same boundary, with better probabilities."""
        return ()

    @classmethod
    def sample_of(cls, data: Data, spec: Spec, *, folds: FoldChoice | None = None, weights: Any = None) -> Sample:
        return require_classes(super().sample_of(data, spec, folds=folds, weights=weights), cls.kind)

    def scores(self, features: Features) -> Floats:
        """One for each row or, past two classes, rows x classes."""
        scaler, weights = self.state.scaler, self.state.weights.T

        def score(block: Features) -> Floats:
            return np.asarray(scaler.apply_to_new(self.design.matrix(block)) @ weights[1:] + weights[0])

        return in_blocks(score, features, len(weights))

    def _estimate(self, features: Features) -> Floats:
        odds = self.state.steepness * self.scores(features)
        return self.response.probabilities(special.expit(odds)) if odds.ndim == 1 else special.softmax(odds, axis=1)

    def decision_function(self, new: Data = None, *, unseen: Unseen | None = None) -> Any:
        """Each row's score, which is positive for the event. Past two classes, a frame with a score for each."""
        table, features = self.new_rows(new, unseen)
        with pool.using(self.spec.threads):
            scores = self.scores(features)
        scores[notes.unpredictable(self.design, features)] = np.nan
        return self._by_class(scores, table.index, "score")

    @property
    def coef(self) -> Any:
        """The bias and the weights, in the data's units. Past two classes, a frame with a column for each."""
        weights, scaler = self.state.weights, self.state.scaler
        slopes = weights[..., 1:] * scaler.factors
        names = pd.Index(["(Intercept)", *self.design.column_names], name="term")
        return self._by_class(np.insert(slopes.T, 0, weights[..., 0] - slopes @ scaler.means, 0), names, "estimate")

    def _by_class(self, values: Floats, index: pd.Index[Any], name: str) -> Any:
        if values.ndim == 1:
            return pd.Series(values, index, name=name)
        return pd.DataFrame(values, index, pd.Index(self.classes))

    @property
    def mistakes(self) -> int:
        """How many updates it made while learning."""
        return int(self.state.history.sum())

    @property
    def passes(self) -> int:
        return len(self.state.history)

    @property
    def converged(self) -> bool:
        """Whether it ended with every training row on the right side."""
        return not self.state.wrong

    @property
    def training_error(self) -> float:
        return self.state.wrong / self.n

    @property
    def margin(self) -> float:
        """The nearest training row's distance from the boundary, as fitted. Negative if a row is wrong."""
        return self.state.margin

    @property
    def mistake_bound(self) -> float:
        """Novikoff's (R / gamma)^2, from the margin found. Infinite if no separating boundary was found."""
        state = self.state
        return float(state.radius * np.linalg.norm(state.weights) / state.least) ** 2 if self.converged else math.inf

    @property
    def vc_dimension(self) -> int:
        """That of one flat boundary."""
        return int(self.state.weights.shape[-1])

    def pac_bound(self, delta: float) -> Bound | None:
        """The theorem behind `error_bound`, which needs two classes and independent rows."""
        if not self.response.is_binary or self.spec.group is not None or self.spec.time is not None:
            return None
        return error_for_rows(self.n, self.state.wrong, self.vc_dimension, delta)

    def error_bound(self, delta: float = 0.05) -> float:
        """The PAC bound: in all but `delta` of samples, the error on the population is no more than this.

        It is 1, which says nothing, past two classes, or if the rows are too few or related by `group=` or `time=`.
        """
        bound = self.pac_bound(require_number("delta", delta, high=1, strict=True))
        return 1.0 if bound is None else min(bound.value, 1.0)

    def leading_columns(self) -> list[str]:
        return summary.by_weight(self.design, self.state.weights[..., 1:])

    def _validate(self) -> None:
        state, width = self.state, self.design.width
        state.scaler.validate(width)
        shape = (width + 1,) if self.response.is_binary else (len(self.classes), width + 1)
        ensure(self.classes and state.weights.shape == shape and np.isfinite(state.weights).all(), "the weights")
        ensure(state.history.ndim == 1 and state.history.size and 0 <= state.wrong <= self.n, "the mistakes")
        ensure(0 <= state.steepness < math.inf and (state.wrong or state.least > 0), "the margin")

    def _arguments(self) -> dict[str, object]:
        return {**super()._arguments(), "task": None}

    @property
    def conclusion(self) -> str:
        spent = f"{count(self.mistakes, 'mistake')} in {count(self.passes, 'pass', 'passes')}"
        if self.converged:
            what = "A flat boundary separates" if self.response.is_binary else "Flat boundaries separate"
            outcome = f"{what} the classes of {self.response.label} in these rows, after {spent}"
        else:
            outcome = f"After {spent}, it still gets {percent(self.training_error)} of these rows wrong"
        return f"{outcome}. {self.performance.sentence(self.response, self.spec.modelled_units)}"

    def table(self) -> pd.DataFrame:
        """Each term's `estimate` in the data's units, and its `weight` on the scale fitted; or `coef`."""
        table = pd.DataFrame(self.coef)
        return table.assign(weight=self.state.weights) if self.response.is_binary else table

    def plot(self) -> Figure:
        """The mistakes of each pass, and the training rows' distances from the boundary."""
        from ogive.models.perceptron.plots import learning_and_margins

        return learning_and_margins(self)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _run_checks(self) -> Sequence[Check]:
        if self.converged:
            separable = Check("Separable", "ok", "Every training row is on the right side of the boundary.")
        else:
            detail = (
                "No boundary that separates the classes was found, so the mistake bound does not apply and the "
                "weights are their mean over the run. Logistic regression allows for overlap."
            )
            unused = dict.fromkeys(("passes", "shuffle", "standardize"))
            remedy = self.call(None, "logistic", missing=self.spec.missing, **unused)
            separable = Check("Separable", "failed", detail, remedy)
        rows = f"{count(self.n, 'row')} for {count(self.vc_dimension, 'weight')}{' a class' * (len(self.classes) > 2)}"
        # Cover (1965): with up to two rows a weight, most labellings can be separated.
        if self.n > 2 * self.vc_dimension:
            enough = Check("Enough rows", "ok", f"There are {rows}.")
        else:
            enough = Check("Enough rows", "caution", f"With {rows}, even random labels could usually be separated.")
        return [separable, enough, self.performance.check(), self.independence()]

    def _steps(self) -> Sequence[Step]:
        return words.fitting(self)

    def _row_steps(self, features: Features) -> Sequence[Step]:
        return words.prediction(self, features, self._estimate(features)[0])

    def _figures(self) -> dict[str, Any]:
        names = ("mistakes", "passes", "converged", "training_error", "margin", "mistake_bound", "performance")
        return {**{name: getattr(self, name) for name in names}, "error_bound": self.error_bound()}


def perceptron(
    formula: str,
    data: Data,
    *,
    passes: int | None = None,
    shuffle: bool = True,
    standardize: bool = True,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Perceptron:
    """Learn a flat boundary between two classes, by adding each row that it gets wrong to the weights.

    Past two classes each has its own weights, and the row is also taken from those of the class that beat its own.
    It stops after a pass without mistakes, or after `passes` (by default 1,000; fewer on a large table).
    `shuffle=False, standardize=False` gives the run that one would do by hand, from zero weights.

    The result has `.coef`, `.mistakes`, `.converged`, `.margin`, `.mistake_bound`, `.error_bound(delta)` and
    `.decision_function(new)`.
    """
    require_choice("shuffle", shuffle, (True, False))
    require_choice("standardize", standardize, (True, False))
    passes = None if passes is None else require_count("passes", passes, most=10_000_000)
    spec = Spec(formula, "classification", event, missing, unseen, group, time, frequency, None, seed, threads)
    return Perceptron.of(data, spec, PerceptronOptions(passes, shuffle, standardize))
