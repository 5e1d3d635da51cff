"""What the generative classifiers share: priors, Bayes' rule, and the way they describe themselves."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import ModelError
from ogive.core.wording import count, listing, number, shorten
from ogive.core.working import Math, Step, call, step, symbol, total, value, words
from ogive.data.design import Features
from ogive.data.table import Data
from ogive.models.fitted import in_blocks
from ogive.models.generative.priors import Priors, resolve
from ogive.models.intake import require_classes
from ogive.models.model import Model
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice, Spec

MOST_SHOWN, MOST_CLASSES_SHOWN = 12, 6


@dataclass(frozen=True, slots=True)
class PriorOptions:
    priors: Priors = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Classes:
    """Each class's rows and prior. A family's state adds how the predictors are distributed within it."""

    counts: Floats
    priors: Floats


Options = TypeVar("Options", bound=PriorOptions)
State = TypeVar("State", bound=Classes)


class Generative(Model[Options, State]):
    """A model of P(class) and P(row | class), which Bayes' rule turns into P(class | row)."""

    @abstractmethod
    def _log_densities(self, features: Features) -> Floats:
        """log P(row | class), as classes x rows, up to anything that is the same for every class."""

    @abstractmethod
    def _density_steps(self, features: Features, position: int) -> Sequence[Step]:
        """The working for one row's log density in one class."""

    @abstractmethod
    def _separations(self) -> dict[int, float]:
        """For each variable, the share of its variation that lies between the classes."""

    @property
    @abstractmethod
    def _assumption(self) -> str:
        """What the predictors are taken to be within a class."""

    @classmethod
    def train(cls, sample: Sample, options: Options) -> Self:
        if not sample.design.terms:
            raise ModelError(f"og.{cls.kind} needs a predictor, and the formula has none. Add one.")
        return super().train(sample, options)

    @classmethod
    def sample_of(cls, data: Data, spec: Spec, *, folds: FoldChoice | None = None, weights: Any = None) -> Sample:
        return require_classes(super().sample_of(data, spec, folds=folds, weights=weights), cls.kind)

    @staticmethod
    def _counts_and_priors(sample: Sample, options: PriorOptions) -> tuple[Floats, Floats]:
        counts = np.bincount(sample.y).astype(float)
        return counts, resolve(options.priors, sample.response, counts)

    @property
    def priors(self) -> pd.Series[float]:
        return pd.Series(self.state.priors, pd.Index(self.classes), name="prior")

    def _estimate(self, features: Features) -> Floats:
        def posterior(block: Features) -> Floats:
            logs = self._log_densities(block)
            logs -= logs.max(axis=0)
            joint = np.exp(logs, out=logs)
            joint *= self.state.priors[:, None]
            return np.asarray((joint / joint.sum(axis=0)).T)

        return in_blocks(posterior, features, self._width + len(self.classes))

    @property
    def _width(self) -> int:
        return self.design.width

    def _validate(self) -> None:
        shares = np.array([self.state.counts, self.state.priors])
        shaped = self.classes and shares.shape == (2, len(self.classes))
        ensure(shaped and np.isfinite(shares).all() and (shares > 0).all(), "the priors")

    def leading_variables(self) -> list[int]:
        separations = self._separations()
        return sorted(separations, key=lambda v: -round(separations[v], 9))

    def leading_columns(self) -> list[str]:
        return self.design.inputs_of(self.leading_variables())

    def _arguments(self) -> dict[str, object]:
        return {**super()._arguments(), "task": None}

    def _framed(self, rows: dict[str, Floats]) -> pd.DataFrame:
        names = pd.Index(["prior", *rows], name="term")
        return pd.DataFrame([self.state.priors, *rows.values()], names, pd.Index(self.classes))

    @property
    def conclusion(self) -> str:
        separations = self._separations()
        leading = [self.design.variables[v].label for v in self.leading_variables()[:2] if separations[v] > 0]
        differ = f"; the classes differ most in {listing(leading)}" if leading and len(separations) > 2 else ""
        return (
            f"This models the joint distribution of {self.response.label} and the predictors, which it takes to "
            f"be {self._assumption}{differ}. {self.performance.sentence(self.response, self.spec.modelled_units)}"
        )

    def _body(self) -> Sequence[Block]:
        table = self.table()
        shown = table.iloc[: MOST_SHOWN + 3, :MOST_CLASSES_SHOWN]
        rows = [[shorten(name, 32), *map(number, row)] for name, row in zip(shown.index, shown.to_numpy(), strict=True)]
        extra = [
            count(len(table) - len(shown), "more row"),
            count(table.shape[1] - shown.shape[1], "more class", "more classes"),
        ]
        hidden = listing(part for part in extra if not part.startswith("0"))
        header = ["", *(shorten(str(label), 14) for label in shown.columns)]
        return [Grid(header, rows, note=f"See .table() for {hidden}." if hidden else "")]

    def _run_checks(self) -> Sequence[Check]:
        if self.options.priors is None:
            detail = "The classes are as common in the population as in these rows. If not, give priors=."
        else:
            detail = "The priors given are the population's. The accuracy above is for these rows' mix of classes."
        return [self.performance.check(), Check("Priors", "assumed", detail), self.independence()]

    def _named(self, function: str, position: int) -> Math:
        return call(function, words(self.response.quoted(position)))

    def _steps(self) -> Sequence[Step]:
        state, counted = self.state, self.options.priors is None
        joint = symbol("prior(class)", r"\pi_c") * symbol("f(row | class)", r"f(x \mid c)")
        rule = joint / symbol("the sum of these over the classes", r"\sum_k \pi_k f(x \mid k)")
        priors = [
            step(
                "",
                self._named("prior", k),
                *[value(state.counts[k], 12) / value(self.n, 12)] * counted,
                state.priors[k],
            )
            for k in range(len(self.classes))
        ]
        return [
            step("Bayes' rule", symbol("P(class | row)", r"P(c \mid x)"), rule),
            step("Each class's share of the rows" if counted else "The priors given"),
            *priors,
        ]

    def _row_steps(self, features: Features) -> Sequence[Step]:
        logs, chances = self._log_densities(features)[:, 0], self._estimate(features)[0]
        likeliest = np.sort(np.argsort(-chances, kind="stable")[:MOST_CLASSES_SHOWN]).tolist()
        scores, steps = logs + np.log(self.state.priors), list[Step]()
        for k in likeliest:
            steps += self._density_steps(features, k)
            steps.append(step("", self._named("score", k), call("log", self.state.priors[k]) + logs[k], scores[k]))
        powers = {k: call("exp", scores[k]) for k in likeliest}
        whole = total([*powers.values(), *[symbol("...", r"\dots")] * (len(chances) > len(likeliest))])
        steps.append(step("Each score is the log of prior times density, so by Bayes' rule"))
        return steps + [step("", self._named("P", k), powers[k] / whole, chances[k]) for k in likeliest]

    def _figures(self) -> dict[str, Any]:
        return {"priors": self.priors, "performance": self.performance}
