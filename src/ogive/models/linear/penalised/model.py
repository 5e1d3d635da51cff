"""The lasso, ridge regression and the elastic net as models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError, require_choice, require_count, require_number
from ogive.core.wording import percent
from ogive.core.working import Step
from ogive.data.folds import Rule
from ogive.data.response import Response
from ogive.models.entry import Entry, Tier
from ogive.models.linear.families import REGRESSIONS, FamilyName, estimates_from, family_of, validate_family
from ogive.models.linear.penalised import words
from ogive.models.linear.penalised.path import Path, fold_fits, objective, walk
from ogive.models.linear.predictor import LinearPredictor
from ogive.models.linear.reading import Reader
from ogive.models.partitioned.sample import PartitionedSample
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Metric = Literal["deviance", "class"]


@dataclass(frozen=True, slots=True)
class PenaltyOptions:
    mix: float
    penalty: tuple[float, ...] | None = None
    folds: int = 10
    repeats: int = 1
    rule: Rule = "min"
    family: FamilyName | None = None
    metric: Metric = "deviance"
    standardize: bool = True
    points: int = 100
    min_ratio: float | None = None

    def __post_init__(self) -> None:
        require_number("mix", self.mix, high=1)
        require_count("repeats", self.repeats)
        require_count("points", self.points, least=2, most=10_000)
        require_choice("rule", self.rule, ("min", "1se"))
        require_choice("metric", self.metric, ("deviance", "class"))
        require_choice("standardize", self.standardize, (True, False))
        for penalty in self.penalty or ():
            require_number("penalty", penalty)
        if self.min_ratio is not None:
            require_number("min_ratio", self.min_ratio, high=1, strict=True)
        if self.penalty is not None and (self.min_ratio is not None or self.points != 100):
            raise ModelError("points= and min_ratio= shape the default grid, which penalty= replaces. Give one.")


@dataclass(frozen=True, slots=True)
class Shrunk:
    """The whole path, and the position on it of the penalty chosen."""

    family: FamilyName
    path: Path
    chosen: int


def _links(response: Response) -> int:
    """Past two classes, each has coefficients of its own."""
    return response.outputs if response.outputs > 2 else 1


class Penalised(LinearPredictor[PenaltyOptions, Shrunk]):
    """The result of `og.lasso`, `og.ridge` and `og.elastic_net`."""

    kind, options_type, state_type = "penalised", PenaltyOptions, Shrunk
    takes_partitions = True

    @classmethod
    def _learn(cls, sample: Sample, options: PenaltyOptions) -> Shrunk:
        family = family_of(sample, options.family)
        if not sample.design.intercept:
            raise ModelError("A penalised model always has a free intercept. Take the 0 or -1 out of the formula.")
        if not sample.design.terms:
            raise ModelError("A penalised model needs a predictor. For the mean alone, use og.lm or og.logistic.")
        if options.metric == "class" and not sample.response.classes:
            raise ModelError('metric="class" needs a response of classes. Leave it out.')
        given = None if options.penalty is None else np.unique(np.array(options.penalty, float))[::-1].copy()
        folds = sample.folds(options.folds, options.repeats) if given is None or len(given) > 1 else None
        task, level = objective(sample, family, float(options.mix), options.standardize)
        size, ratio = int(options.points), options.min_ratio
        path = walk(task, level, sample, folds, penalties=given, size=size, min_ratio=ratio, metric=options.metric)
        return Shrunk(family, path, path.position(options.rule))

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        """Coarser grids and fewer folds than the defaults. glmnet's ridge grid ends too soon for many rows."""
        lasso = PenaltyOptions(mix=1.0, folds=5, points=40)
        ridge = PenaltyOptions(mix=0.0, folds=5, points=30, min_ratio=1e-7)
        size = min(sample.design.width, sample.n) * _links(sample.response)
        heavy = f"{size:,} coefficients would take too long" if size > 1500 and sample.response.classes else ""
        return [
            Entry("lasso", lasso, heavy if size > 4000 else "", Tier.LASSO, on_log_scale=True),
            Entry("ridge", ridge, heavy, Tier.RIDGE, on_log_scale=True),
        ]

    def _hold_out(self) -> HeldOut:
        """In partitions, the folds are fitted to all the rows at the penalty chosen, and judged on those examined."""
        sample, some = self.sample, self.sample.examined
        if not isinstance(sample, PartitionedSample):
            return super()._hold_out()
        if some.n == self.n:
            return replace(self, own_rows=some)._hold_out()
        folds = sample.folds(5)
        task, level = objective(sample, self.family, self.options.mix, self.options.standardize)
        tests = [np.flatnonzero(split.labels[sample.picked] == split.held) for split in folds.splits]
        fits = zip(fold_fits(task, level, sample, folds, self.penalty), tests, strict=True)
        links = np.hstack([self._link(some.features.take(rows), weights) for weights, rows in fits])
        return HeldOut(np.concatenate(tests), estimates_from(links, self.family, self.response))

    def _settled_options(self) -> PenaltyOptions:
        return replace(self.options, penalty=(self.penalty,), points=100, min_ratio=None)

    def _validate(self) -> None:
        path, links = self.state.path, _links(self.response)
        length, width = len(path.penalties), self.design.width
        ensure(path.coefficients.shape == (length, links, width + 1) and self.design.intercept, "the coefficients")
        ensure(path.penalties.shape == path.explained.shape == (length,) and path.spreads.shape == (width,), "the path")
        ensure(path.errors.shape == path.std_errors.shape and path.errors.shape in ((length,), (0,)), "the errors")
        ensure(0 <= self.state.chosen < length and path.unit > 0, "the penalty chosen")
        validate_family(self.family, self.response)

    @property
    def _function(self) -> str:
        return {1.0: "lasso", 0.0: "ridge"}.get(self.options.mix, "elastic_net")

    def _arguments(self) -> dict[str, object]:
        mix = self.options.mix if self._function == "elastic_net" else None
        return {**super()._arguments(), "task": None, "mix": mix, "family": self.family}

    @property
    def method(self) -> str:
        name = {"lasso": "Lasso", "ridge": "Ridge"}.get(self._function, f"Elastic net (mix {self.options.mix:g})")
        return f"{name} {REGRESSIONS[self.family]}"

    @property
    def family(self) -> FamilyName:
        return self.state.family

    @property
    def _weights(self) -> Floats:
        return np.asarray(self.state.path.coefficients[self.state.chosen])

    @property
    def penalty(self) -> float:
        """The penalty chosen, on glmnet's scale."""
        return float(self.state.path.penalties[self.state.chosen])

    @property
    def penalty_min(self) -> float:
        return float(self.state.path.penalties[self.state.path.position("min")])

    @property
    def penalty_1se(self) -> float:
        return float(self.state.path.penalties[self.state.path.position("1se")])

    @property
    def _textbook(self) -> tuple[float, float]:
        mix, scaled = self.options.mix, self.n * self.penalty
        return 2 * scaled * mix, scaled * (1 - mix) / self.state.path.unit

    @property
    def textbook_penalty(self) -> float | tuple[float, float]:
        """L in RSS + L * sum|b| for the lasso, or RSS + L * sum(b²) for ridge; for the elastic net, both.

        The b are those of the standardised columns. Outside least squares, the deviance stands for the RSS.
        """
        return self._textbook if self._function == "elastic_net" else sum(self._textbook)

    @property
    def path(self) -> pd.DataFrame:
        """The coefficients, with a row for each penalty."""
        path = self.state.path
        return pd.DataFrame(
            path.coefficients.reshape(len(path.penalties), -1), pd.Index(path.penalties, name="penalty"), self._index
        )

    @property
    def cv(self) -> pd.DataFrame:
        """For each `penalty`: the held-out `error` and its `std_error` (NaN if the penalty was fixed), the
        count of `nonzero` slopes, and the share of the training deviance `explained`."""
        path = self.state.path
        errors = (
            {"error": path.errors, "std_error": path.std_errors}
            if len(path.errors)
            else dict.fromkeys(("error", "std_error"), np.nan)
        )
        nonzero = path.coefficients[:, :, 1:].any(axis=1).sum(axis=1)
        return pd.DataFrame({"penalty": path.penalties, **errors, "nonzero": nonzero, "explained": path.explained})

    @property
    def _standardized(self) -> Floats:
        return np.asarray(self._weights[:, 1:] * self.state.path.spreads)

    def _strongest_columns(self) -> list[int]:
        sizes = np.abs(self._standardized).max(axis=0)
        return [int(j) for j in np.argsort(-sizes, kind="stable") if sizes[j]]

    def leading_columns(self) -> list[str]:
        return self.design.inputs_of(v for j in self._strongest_columns() for v, _ in self.design.sources[j].parts)

    def selected_terms(self) -> list[str] | None:
        kept = {self.design.sources[j].term for j in self._strongest_columns()}
        return [label for t, label in enumerate(self.design.term_labels) if t in kept] if self.options.mix else None

    def table(self) -> pd.DataFrame:
        """Each coefficient in the data's units, and for one standard deviation of its column."""
        per_sd = np.column_stack([np.full(len(self._weights), np.nan), self._standardized])
        return pd.DataFrame({"estimate": self._weights.ravel(), "standardized": per_sd.ravel()}, self._index)

    @property
    def conclusion(self) -> str:
        strongest, sources, lead = self._strongest_columns(), self.design.sources, ""
        if not strongest:
            lead = f"No column earns a place at this penalty, so every row gets the same {self.response.label}. "
        elif self.family != "multinomial":
            reader = Reader(self.schema, self.family)
            if readable := [j for j in strongest[:50] if reader.stands_alone(sources[j])]:
                said = reader.slope(sources[readable[0]], float(self._weights[0, readable[0] + 1]), None)
                lead = f"{said[:-1]}{', as shrunk by the penalty' * (self.penalty > 0)}. "
        return lead + self.performance.sentence(self.response, self.spec.modelled_units)

    def plot(self, kind: str = "both") -> Figure:
        """The coefficients along the "path", the "cv" error along it, or "both"."""
        from ogive.models.linear.penalised.plots import draw

        require_choice("kind", kind, ("both", "path", "cv"))
        if kind == "cv" and not len(self.state.path.errors):
            raise ModelError("The penalty was fixed, so nothing was cross-validated. Leave penalty= out.")
        return draw(self, kind)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _run_checks(self) -> Sequence[Check]:
        found = [self.performance.check(), self.independence()]
        if not self.state.path.converged:
            detail = "The search did not settle at every penalty, so the smallest may be inexact."
            found.append(Check("Convergence", "failed", detail, self.call(penalty=None, min_ratio=0.05)))
        if not self.penalty and self.state.path.explained[self.state.chosen] > 0.999 and self._can_fit_anything:
            detail = "With no penalty the fit is perfect, so the data do not settle the coefficients."
            found.append(Check("Identified", "failed", detail, self.call(penalty=None)))
        return [self._grid_check(), *found] if len(self.state.path.errors) else found

    @property
    def _can_fit_anything(self) -> bool:
        return bool(self.classes) or self.design.width >= self.n

    def _grid_check(self) -> Check:
        name, path = "Penalty grid", self.state.path
        earlier = path.errors[max(len(path.errors) - 1 - len(path.errors) // 10, 0) - (len(path.errors) < 10)]
        if (
            path.position("min") < len(path.errors) - 1
            or path.errors[-1] > 0.995 * earlier
            or path.explained[-1] > 0.99
        ):
            return Check(name, "ok", "The held-out error has stopped falling within the penalties tried.")
        fall = percent(1 - path.errors[-1] / earlier)
        detail = f"The held-out error is still falling at the smallest penalty tried, by {fall} over the last few."
        further = float(f"{(self.options.min_ratio or 1e-4) / 1000:.3g}")
        return Check(name, "caution", detail, self.call(penalty=None, min_ratio=further))

    def _steps(self) -> Sequence[Step]:
        return words.fitting(self)

    def _figures(self) -> dict[str, Any]:
        names = ("family", "penalty", "textbook_penalty", "cv", "performance")
        return {"mix": self.options.mix, **{name: getattr(self, name) for name in names}}
