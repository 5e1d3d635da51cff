"""A random forest: many unpruned trees, each on a bootstrap sample and random candidate columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import metrics, pool
from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check, Grid, Prose
from ogive.core.errors import ModelError, require_count
from ogive.core.wording import alike, count, listing, number, percent, shorten
from ogive.core.working import Step, step, total, value, words
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.response import Task
from ogive.data.table import Data, Table
from ogive.models.contributions import Contributions
from ogive.models.entry import Entry
from ogive.models.importance import Importance, held_out_importance
from ogive.models.model import Model
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample
from ogive.models.spec import Spec, tuning_values
from ogive.models.trees import bagging, nodes
from ogive.models.trees.bagging import Grove
from ogive.models.trees.marching import Packed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TREES, MOST_ROWS_PRINTED = 100_000, 10


@dataclass(frozen=True, slots=True)
class ForestOptions:
    trees: int = 500
    candidates: tuple[int, ...] | None = None
    min_leaf: tuple[int, ...] | None = None


@dataclass(frozen=True, slots=True)
class Setting:
    candidates: int
    min_leaf: int
    error: float = math.nan


@dataclass(frozen=True, slots=True, kw_only=True)
class Planted:
    """`tried` has the held-out error of each setting in a grid. The last two fields are filled in on saving."""

    grove: Grove
    setting: Setting
    tried: tuple[Setting, ...] = ()
    oob_error: float | None = None
    importance: Importance | None = None


class Forest(Model[ForestOptions, Planted]):
    """The result of `og.forest`."""

    kind, options_type, state_type, default_missing = "forest", ForestOptions, Planted, "route"

    @classmethod
    def _learn(cls, sample: Sample, options: ForestOptions) -> Planted:
        width = len(nodes.split_columns(sample.design))
        if max(options.candidates or (0,)) > width:
            raise ModelError(f"candidates= cannot be more than the formula's {count(width, 'column')}.")
        usual = max(math.isqrt(width), 0 if sample.response.classes else round(width / 3))
        grid = [Setting(many, least) for many in options.candidates or (usual,) for least in options.min_leaf or (1,)]
        tried = [replace(setting, error=cls._error_of(sample, options, setting)) for setting in grid if len(grid) > 1]
        best = min(tried, key=lambda setting: setting.error, default=grid[0])
        grove = bagging.plant(sample, options.trees, best.candidates, best.min_leaf)
        return Planted(grove=grove, setting=best, tried=tuple(tried))

    @classmethod
    def _error_of(cls, sample: Sample, options: ForestOptions, setting: Setting) -> float:
        held_out = cls.train(sample, ForestOptions(options.trees, (setting.candidates,), (setting.min_leaf,))).held_out
        losses = metrics.brier_losses if sample.response.classes else metrics.squared_errors
        return float(losses(sample.y[held_out.rows], held_out.estimates).mean())

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        """Many rows need fewer trees, and can afford larger leaves, for the same accuracy."""
        trees = 300 if sample.n <= 2000 else 120 if sample.n <= 20_000 else 100
        least = math.ceil(sample.n / 100_000)
        return [Entry("forest", ForestOptions(trees, None, (least,) if least > 1 else None))]

    def _settled_options(self) -> ForestOptions:
        return ForestOptions(self.options.trees, (self.candidates,), (self.min_leaf,))

    def _validate(self) -> None:
        self.state.grove.validate(self.design, self.response)
        ensure(self.state.oob_error is not None and self.state.importance is not None, "what was found out of bag")
        if self.state.importance is not None:
            self.state.importance.validate()

    def _saved_state(self) -> Planted:
        return replace(self.state, oob_error=self.oob_error, importance=self._importance)

    def _estimate(self, features: Features) -> Floats:
        grove, columns = self.state.grove, nodes.plain_columns(self.design, features)
        sums = grove.sums(columns, self._packed if grove.pays_to_pack(features.n) else None)
        return grove.estimates(sums, self.trees, self.response)

    @cached_property
    def _packed(self) -> Packed | None:
        return self.state.grove.pack(self.design)

    def _hold_out(self) -> HeldOut:
        """Out of bag, unless rows follow in time: a tree would then have seen the future."""
        return bagging.out_of_bag(self.state.grove, self.sample) if self.spec.time is None else super()._hold_out()

    def exact_shapley(self, rows: Table, background: Table | None) -> Contributions | None:
        from ogive.models.trees.shapley import of_forest

        return of_forest(self, rows, background)

    def leading_columns(self) -> list[str]:
        columns, gains = nodes.split_columns(self.design), self.state.grove.gains
        return self.design.inputs_of(columns[f][0] for f in np.argsort(-gains, kind="stable") if gains[f])

    @property
    def method(self) -> str:
        return "Random forest"

    @property
    def trees(self) -> int:
        return len(self.state.grove.starts) - 1

    @property
    def candidates(self) -> int:
        return self.state.setting.candidates

    @property
    def min_leaf(self) -> int:
        return self.state.setting.min_leaf

    @property
    def cv(self) -> pd.DataFrame:
        """The held-out squared error, or Brier score, of each setting in the grid. Empty without a grid."""
        rows = [(setting.candidates, setting.min_leaf, setting.error) for setting in self.state.tried]
        return pd.DataFrame(rows, columns=["candidates", "min_leaf", "error"])

    @cached_property
    def oob_error(self) -> float:
        """The share misclassified, or the mean squared error, by the trees that did not see each row."""
        if self.state.oob_error is not None:
            return self.state.oob_error
        truth, estimates = self.sample.y[self.held_out.rows], self.held_out.estimates
        return float(
            (1 - metrics.hits(truth, estimates) if self.classes else metrics.squared_errors(truth, estimates)).mean()
        )

    @cached_property
    def _importance(self) -> Importance:
        if self.state.importance is not None:
            return self.state.importance
        with pool.using(self.spec.threads):
            if self.spec.time is None:
                return bagging.importance(self.state.grove, self.sample)
            losses = metrics.brier_losses if self.classes else metrics.squared_errors
            return held_out_importance(self, self.sample.folds(5).splits, losses)

    @property
    def importance(self) -> pd.Series[float]:
        """The rise in out-of-bag squared error, or Brier score, when each column is shuffled; largest first."""
        return self.table()["importance"]

    def table(self) -> pd.DataFrame:
        return self._importance.table()

    @property
    def conclusion(self) -> str:
        scored, table = self.performance.sentence(self.response, self.spec.modelled_units), self.table()
        leading = table.index[(table["lower"] > 0) & (table["importance"] >= table["importance"].iloc[0] / 10)][:3]
        if not len(leading) or self.performance.gain.lower <= 0:
            return scored
        return f"The forest relies most on {listing(leading)} to predict {self.response.label}. {scored}"

    def plot(self) -> Figure:
        return self._importance.plot(self._loss_name)

    @property
    def _loss_name(self) -> str:
        return "Brier score" if self.classes else "mean squared error"

    def _body(self) -> Sequence[Block]:
        table = self.table()
        shown = table.head(MOST_ROWS_PRINTED)
        largest = float(shown["importance"].abs().max())
        rises = alike(largest, 0.0, 2 * largest, *shown["importance"])[3:]
        rows = [[shorten(str(name)), rise] for name, rise in zip(shown.index, rises, strict=True)]
        hidden = f"{len(table) - len(shown):,} more columns are in .importance." if len(table) > len(shown) else ""
        error = percent(self.oob_error) if self.classes else f"{number(self.oob_error)} (mean squared)"
        where = "out-of-bag" if self.spec.time is None else "forward-validated"
        size = f"{count(self.trees, 'tree')}, with {count(self.candidates, 'candidate column')} at each split"
        return [
            Grid(["", f"rise in {self._loss_name} when shuffled"], rows, note=hidden),
            Prose(f"{size}. The {where} error is {error}."),
        ]

    def _run_checks(self) -> Sequence[Check]:
        """Averaging B trees leaves 1 / B of a single tree's excess error."""
        name, found = "Enough trees", [self.performance.check(), self.independence()]
        sample, losses = self.sample, metrics.brier_losses if self.classes else metrics.squared_errors
        error = float(losses(sample.y[self.held_out.rows], self.held_out.estimates).mean())
        excess = bagging.disagreement(self.state.grove, sample) / self.trees / error if error else 0.0
        if excess <= 0.03 and self.trees >= 10:
            return [Check(name, "ok", "More trees would barely lower the error."), *found]
        detail = f"With {count(self.trees, 'tree')}, chance in the forest itself still adds to its error."
        return [Check(name, "caution", detail, self.call(trees=max(4 * self.trees, 500))), *found]

    def _steps(self) -> Sequence[Step]:
        unit = "rows" if self.spec.group is None else f"groups of {self.spec.group}"
        scored = self.n if self.own_rows is None else len(self.held_out.rows)
        summed = words("rows misclassified" if self.classes else "sum of squared errors")
        tried = count(self.candidates, "random column")
        return [
            step(f"Each tree is grown on a bootstrap sample of the {unit}, trying {tried} at each split."),
            step(
                "Each row is predicted by the trees that did not see it",
                words("error"),
                summed / words("rows"),
                value(self.oob_error * scored, 6) / value(scored, 9),
                self.oob_error,
            ),
        ]

    def _row_steps(self, features: Features) -> Sequence[Step]:
        grove, final = self.state.grove, self._estimate(features)[0]
        votes = grove.each_tree(nodes.block_of(nodes.plain_columns(self.design, features), slice(0, 1)))[:, 0]
        if not self.classes:
            parts = total([*votes[:5, 0], *([words(f"{self.trees - 5} more")] if self.trees > 5 else [])])
            return [
                step(
                    "The mean of the trees' leaves",
                    words(self.response.label),
                    parts / self.trees,
                    value(votes.sum(), 7) / self.trees,
                    final,
                )
            ]
        sums = votes.sum(axis=0) if len(self.classes) > 2 else np.array([self.trees - votes.sum(), votes.sum()])
        steps = [step("The trees' votes, with one more vote shared out as the classes are, so that no share is zero")]
        for label, summed, prior, share in zip(self.classes, sums, grove.prior, final, strict=True):
            steps.append(step("", words(f"P({label})"), (value(summed, 5) + prior) / (value(self.trees, 9) + 1), share))
        return [*steps, step(f"The predicted class is {self.response.quoted(int(final.argmax()))}.")]

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("trees", "candidates", "min_leaf", "oob_error", "performance")}


def _counts(option: str, given: object) -> tuple[int, ...] | None:
    values = tuning_values(option, given)
    return values and tuple(require_count(option, value) for value in values)


def forest(
    formula: str,
    data: Data,
    *,
    trees: int = 500,
    candidates: int | Iterable[int] | None = None,
    min_leaf: int | Iterable[int] | None = None,
    task: Task | None = None,
    event: Label | None = None,
    missing: Missing = "route",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Forest:
    """A random forest.

    `candidates` is how many columns each split tries: by default the square root of their number or, for a
    numeric response, a third if that is more. Several values of it, or of `min_leaf`, are compared out of
    bag. With `group`, whole groups are drawn, so that out-of-bag rows are those of unseen groups.
    """
    size = require_count("trees", trees, most=MOST_TREES)
    options = ForestOptions(size, _counts("candidates", candidates), _counts("min_leaf", min_leaf))
    spec = Spec(
        formula, task, event, missing, unseen, group, time, frequency, units, seed, threads, pooling=nodes.POOLING
    )
    return Forest.of(data, spec, options)
