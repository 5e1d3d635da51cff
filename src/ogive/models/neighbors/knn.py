"""k nearest neighbours, for classes or a number."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError
from ogive.core.wording import count, listing
from ogive.core.working import Step
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.response import Task
from ogive.data.table import Data
from ogive.models import notes, summary
from ogive.models.entry import Entry
from ogive.models.model import MOST_CELLS_RETUNED, Model
from ogive.models.neighbors import checks, tuning, words
from ogive.models.neighbors.space import Distance, Space, categories
from ogive.models.neighbors.tuning import NeighborOptions, Settings
from ogive.models.neighbors.vote import Listed, Voters
from ogive.models.neighbors.weights import KERNELS
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice, Spec, fold_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS_COMPARED, MOST_VARIABLES_COMPARED = 6000, 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Remembered:
    """The training rows as `points`, with their responses (for classes, positions).

    The rows' `positions` in the user's table wait until needed, as do `errors` if there was no choice.
    """

    space: Space
    points: Floats
    responses: Floats
    settings: Settings
    errors: Floats | None = None
    positions: Indices | None = None


class Neighbors(Model[NeighborOptions, Remembered]):
    """A fitted k-nearest-neighbours model. See `og.knn`."""

    kind, options_type, state_type = "knn", NeighborOptions, Remembered

    @classmethod
    def _learn(cls, sample: Sample, options: NeighborOptions) -> Remembered:
        if not sample.design.terms:
            raise ModelError("Neighbours are found by their predictors, and the formula has none. Add one.")
        if options.smoothing and not sample.response.classes:
            raise ModelError("smoothing= needs a response of classes. Leave it out.")
        settings = Settings.of(sample, options)
        errors = cls._validation(sample, options, settings) if math.prod(settings.shape) > 1 else None
        space = Space.learn(sample.design, sample.features, settings.best(errors)[0])
        points, responses = space.points(sample.design, sample.features), sample.y.astype(float)
        return Remembered(space=space, points=points, responses=responses, settings=settings, errors=errors)

    @classmethod
    def _validation(cls, sample: Sample, options: NeighborOptions, settings: Settings) -> Floats:
        with pool.using(sample.spec.threads):
            return tuning.validation_errors(
                sample, settings, options.repeats, lambda split: cls.trial(sample, options, split)
            )

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        """A coarse grid. Probabilities need more neighbours than labels do."""
        classes, wide = bool(sample.response.classes), len(sample.design.variables) > MOST_VARIABLES_COMPARED
        ks = (8, 15, 30, 60) if classes else (3, 6, 12, 25, 50)
        distance: Distance = "gower" if categories(sample.design) else "euclidean"
        options = NeighborOptions(
            ks, ("triangular",), (distance,), None if sample.rows_are_independent else 3, 1, 0.5 * classes
        )
        skipped = f"nearness means little over {len(sample.design.variables):,} columns" * wide
        return [Entry("knn", options, skipped, most_rows=MOST_ROWS_COMPARED)]

    @cached_property
    def _chosen(self) -> tuple[Distance, str, int]:
        return self.state.settings.best(self.state.errors)

    @property
    def distance(self) -> str:
        return self._chosen[0]

    @property
    def kernel(self) -> str:
        return self._chosen[1]

    @property
    def k(self) -> int:
        return self._chosen[2]

    @cached_property
    def errors(self) -> Floats:
        """The errors of `cv`, by distance, kernel and k."""
        known = self.state.errors
        return self._validation(self.sample, self.options, self.state.settings) if known is None else known

    @property
    def cv(self) -> pd.DataFrame:
        """Each setting's held-out `error`: the share of rows misclassified, or the mean squared error."""
        tried = self.state.settings
        grid = pd.MultiIndex.from_product([tried.distances, tried.kernels, tried.ks], names=["distance", "kernel", "k"])
        return grid.to_frame(index=False)[["k", "kernel", "distance"]].assign(error=self.errors.ravel())

    @property
    def _y(self) -> Array:
        return self.state.responses.astype(np.int64) if self.classes else self.state.responses

    @cached_property
    def _voters(self) -> Voters:
        return tuning.voters(self.design, self.state.space, self.state.points, self._y, self.response.outputs)

    @cached_property
    def _positions(self) -> Indices:
        if self.state.positions is not None:
            return self.state.positions
        return self.sample.table.positions

    def _estimate(self, features: Features) -> Floats:
        return self._votes(self.state.space.points(self.design, features))

    def _votes(self, points: Floats | None) -> Floats:
        shares, extra = self._voters.estimates(points, self.k, self.kernel), self.options.smoothing
        return (shares * self.k + extra * np.bincount(self._y) / self.n) / (self.k + extra) if extra else shares

    def _listed(self, features: Features) -> Listed:
        with pool.using(self.spec.threads):
            return self._voters.listed(self.state.space.points(self.design, features), self.k, self.kernel)

    def neighbors(self, new: Data = None, *, unseen: Unseen | None = None) -> pd.DataFrame:
        """The training rows behind each prediction, nearest first, under the index of `new`.

        `row` is a position in the training table, from 0, and a prediction's `weight`s add up to 1. Rows that
        tie for the last place are all listed, so there may be more than k.
        """
        table, features = self.new_rows(new, unseen)
        near = self._listed(features)
        y = self._y[near.rows]
        columns = {"rank": near.ranks, "row": self._positions[near.rows], "distance": near.distances}
        columns |= {"weight": near.weights, "response": self.response.labels(y) if self.classes else y}
        complete = ~notes.unpredictable(self.design, features)[near.queries]
        return pd.DataFrame(columns, table.index.take(near.queries))[complete]

    def _settled_options(self) -> NeighborOptions:
        return replace(self.options, k=(self.k,), kernel=(self.kernel,), distance=(self._chosen[0],))

    def _hold_out(self) -> HeldOut:
        """Leave-one-out serves unless it also made a choice, on a table small enough for that to flatter."""
        flatters = (
            math.prod(self.state.settings.shape) > 1 and self.n * len(self.design.variables) <= MOST_CELLS_RETUNED
        )
        if flatters or not self.sample.rows_are_independent:
            return super()._hold_out()
        return HeldOut(np.arange(self.n), self._votes(None))

    def _saved_state(self) -> Remembered:
        return replace(self.state, errors=self.errors, positions=self._positions)

    def _validate(self) -> None:
        state, tried = self.state, self.state.settings
        state.space.validate(self.design, state.points)
        y, positions, errors = state.responses, state.positions, state.errors
        ensure(positions is not None and y.shape == positions.shape == (len(state.points),) == (self.n,), "the rows")
        ensure((np.isin(y, range(len(self.classes))) if self.classes else np.isfinite(y)).all(), "the responses")
        ensure(errors is not None and errors.shape == tried.shape and np.isfinite(errors).all(), "the errors")
        ensure(set(tried.kernels) <= set(KERNELS) and 1 <= min(tried.ks) <= max(tried.ks) <= self.n, "the settings")
        ensure(self.distance == state.space.distance, "the distance")

    @property
    def method(self) -> str:
        return "Nearest neighbours"

    @property
    def conclusion(self) -> str:
        how = ("" if self.kernel == "rectangular" else "weighted ") + ("vote" if self.classes else "mean")
        source = "the most similar row" if self.k == 1 else f"the {how} of the {count(self.k, 'most similar row')}"
        judged = self.performance.sentence(self.response, self.spec.modelled_units)
        return f"The model predicts {self.response.label} from {source}. {judged}"

    def table(self) -> pd.DataFrame:
        """The best k for each distance and kernel, the least error first."""
        ordered = self.cv.sort_values("error", kind="stable")
        return ordered.drop_duplicates(["kernel", "distance"]).reset_index(drop=True)

    def plot(self) -> Figure:
        """The error against k, or where k was given, the held-out estimates against the truth."""
        from ogive.models import plots
        from ogive.models.neighbors.plots import error_curves

        return error_curves(self) if len(self.state.settings.ks) > 1 else plots.held_out_fit(self)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _gap_remarks(self) -> list[str]:
        alone, variables = categories(self.design), self.design.variables
        filled = summary.gaps((each for v, each in enumerate(variables) if v not in alone), summary.FILLED_IN)
        gappy = [variables[v].label for v in alone if variables[v].missing_rows]
        return [f"A missing {listing(gappy, most=4, joiner='or')} counts as a level."] * bool(gappy) + filled

    def _run_checks(self) -> Sequence[Check]:
        found = [checks.dimensions(self, self._voters.index), *checks.range_of_k(self)]
        return [*found, self.performance.check(), self.independence()]

    def _steps(self) -> Sequence[Step]:
        return words.fitting(self)

    def _row_steps(self, features: Features) -> Sequence[Step]:
        near = self._listed(features)
        steps = words.prediction(self, features, near, self._positions[near.rows])
        return [*steps, *words.smoothed(self, near, self._estimate(features)[0])] if self.options.smoothing else steps

    def _figures(self) -> dict[str, Any]:
        chosen = {"k": self.k, "kernel": self.kernel, "distance": self.distance}
        return {**chosen, "cv": self.cv, "performance": self.performance}


def knn(
    formula: str,
    data: Data,
    *,
    k: int | Iterable[int] | None = None,
    kernel: str | Iterable[str] | None = None,
    distance: str | Iterable[str] | None = None,
    folds: FoldChoice | None = None,
    repeats: int = 1,
    smoothing: float = 0.0,
    task: Task | None = None,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Neighbors:
    """Predict a class or a number from the k most similar rows, on standardised columns.

    `k`, `kernel` and `distance` each take one value, several to try, or nothing for a good grid. They are
    chosen together by leave-one-out, or by cross-validation given `folds`, `repeats`, `group` or `time`.
    The kernels are those of R's kknn: rectangular (a plain vote or mean), triangular, epanechnikov, biweight,
    triweight, cos, inv, gaussian, rank and optimal. The distances are euclidean, manhattan and gower.
    `smoothing` adds that many average rows to the vote, so that no class's share is zero.

    The result has `.k`, `.kernel`, `.distance`, `.cv` and `.neighbors(new)`.
    A saved model holds the training rows.
    """
    options = NeighborOptions.of(k, kernel, distance, None if folds is None else fold_count(folds), repeats, smoothing)
    spec = Spec(formula, task, event, missing, unseen, group, time, frequency, units, seed, threads)
    sample = Neighbors.sample_of(data, spec, folds=folds)
    if options.k is not None and options.k[0] > sample.n:
        raise ModelError(f"k={options.k[0]} is more than the {sample.n:,} rows used. Lower it, or leave it out.")
    return Neighbors.train(sample, options)
