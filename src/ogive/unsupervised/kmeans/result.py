"""The clusters that k-means found, and the same for new rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Codes, Floats, Indices, for_kernel, spans
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError
from ogive.core.working import Step
from ogive.data.partitions.frames import by_partitions
from ogive.data.table import Data, is_partitioned
from ogive.models.standardize import Standardizer
from ogive.unsupervised.clusters import Profiles
from ogive.unsupervised.intake import Intake, Missing
from ogive.unsupervised.kmeans import checks, kernel, words
from ogive.unsupervised.kmeans.choice import Choice
from ogive.unsupervised.of_points import OfPoints
from ogive.unsupervised.points import Points, TallPoints, examined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SILHOUETTE_ROWS = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    k: tuple[int, ...] | None = None
    starts: int = 10
    standardize: bool = True
    columns: tuple[str, ...] | None = None
    missing: Missing = "auto"
    seed: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """`centres` and `within` are on the scale clustered, which `scaling` leads to. `sds` are the columns' own."""

    intake: Intake
    scaling: Standardizer
    sds: Floats
    centres: Floats
    sizes: Indices
    within: Floats
    settled: bool
    choice: Choice | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class KMeans(OfPoints[Options, State]):
    """Clusters numbered from 1, the largest first. `own_codes` has each used row's, counted from 0."""

    kind, options_type, state_type = "kmeans", Options, State

    own_codes: Codes | None = None

    @property
    def method(self) -> str:
        return "k-means clustering"

    @property
    def k(self) -> int:
        return len(self.state.sizes)

    @property
    def labels(self) -> pd.Series[int]:
        """Each row's cluster, with the input's index. A row that was left out has NA.

        For a fit to a Dask frame, it is a lazy Dask series.
        """
        if isinstance(self.own_points, TallPoints):
            return self.predict(self.own_points.data)
        codes = self.codes
        return _labelled(self.points, codes)

    @property
    def centers(self) -> pd.DataFrame:
        """Each cluster's means, in the data's units."""
        return pd.DataFrame(self.profiles.means, self._numbers, self.state.intake.names)

    @property
    def sizes(self) -> pd.Series[int]:
        return pd.Series(self.state.sizes, self._numbers, name="size")

    @property
    def descriptions(self) -> pd.Series[str]:
        """What sets each cluster apart, in the data's words and units."""
        return pd.Series([self.profiles.describe(c) for c in range(self.k)], self._numbers, name="description")

    @property
    def within_ss(self) -> float:
        """The sum of squared distances from rows to their centres, on the scale clustered."""
        return float(self.state.within.sum())

    @property
    def between_ss(self) -> float:
        return float(self.state.sizes @ (self.state.centres**2).sum(axis=1)) if self.k > 1 else 0.0

    @property
    def total_ss(self) -> float:
        return self.within_ss + self.between_ss

    @cached_property
    def silhouette(self) -> float:
        """The mean silhouette width, on at most 2,000 rows. It is NaN for one cluster."""
        rows, codes = self.sample(_SILHOUETTE_ROWS)
        members = codes[:, None] == np.unique(codes)
        if members.shape[1] < 2:
            return float("nan")
        sizes, sums = members.sum(axis=0), cdist(rows, rows) @ members
        own = sums[members] / np.maximum(members @ sizes - 1, 1)
        other = np.where(members, np.inf, sums / sizes).min(axis=1)
        return float(np.where(members @ sizes > 1, (other - own) / np.maximum(own, other), 0.0).mean())

    @property
    def cv(self) -> pd.DataFrame:
        """For each k tried: the share `explained`, its `borders` between neighbours, and how many are `valleys`."""
        trials = self.state.choice.trials if self.state.choice else ()
        rows = [(trial.k, trial.explained, trial.borders, trial.valleys) for trial in trials]
        return pd.DataFrame(rows, columns=["k", "explained", "borders", "valleys"]).set_index("k")

    def predict(self, new: Data) -> pd.Series[int]:
        """The cluster whose centre is nearest to each new row. Columns are matched by name."""
        if is_partitioned(new):
            bare, names = self.without_rows(), self.state.intake.names
            lazy: pd.Series[int] = by_partitions(lambda rows: bare.predict(rows).astype("Int64"), new, names)
            return lazy
        points, state = self.state.intake.points(new), self.state

        def assign(rows: slice) -> Codes:
            return _nearest(state, state.scaling.apply(points.matrix[rows]))

        with pool.using(self.threads):
            codes = pool.run(assign, spans(len(points.matrix), max(2**19 // len(state.sds), 128)))
        return _labelled(points, np.concatenate([np.empty(0, np.int32), *codes]))

    def transform(self, new: Data) -> pd.DataFrame:
        """Each new row's distance from each centre, on the scale clustered."""
        if is_partitioned(new):
            return cast(pd.DataFrame, self._lazily("transform", new))
        points = self.state.intake.points(new)
        distances = cdist(self.state.scaling.apply(points.matrix), self.state.centres)
        return points.frame(distances, (f"distance_{c}" for c in self._numbers))

    @property
    def conclusion(self) -> str:
        return words.conclusion(self)

    def table(self) -> pd.DataFrame:
        """By cluster: `size share within_ss description`. The means are in `.centers`."""
        figures = {"size": self.sizes, "share": self.sizes / self.n, "within_ss": self.state.within}
        return pd.DataFrame({**figures, "description": self.descriptions})

    def plot(self) -> Figure:
        """The rows by cluster, and how k was chosen or else the clusters' means."""
        from ogive.unsupervised.kmeans.plots import draw

        return draw(self)

    def sample(self, most: int) -> tuple[Floats, Codes]:
        """At most so many of the fit's rows, on the scale clustered, with their codes."""
        rows = examined(self.n, most, self.options.seed)
        scaled = self.state.scaling.apply(self.points.matrix[rows])
        return scaled, _nearest(self.state, scaled) if isinstance(self.points, TallPoints) else self.codes[rows]

    def rows_in(self, clusters: Indices) -> list[int]:
        """The numbers of the rows in some clusters, which count from 0."""
        state, known = self.state, self.own_codes

        def members(own: Points) -> list[int]:
            codes = _nearest(state, state.scaling.apply(own.matrix)) if known is None else known
            return [own.row_number(row) for row in np.flatnonzero(np.isin(codes, clusters)).tolist()]

        return self.points.total(members)

    def without_rows(self) -> Self:
        return replace(super().without_rows(), own_codes=None)

    @property
    def codes(self) -> Codes:
        if self.own_codes is None:
            raise ModelError("A saved file does not hold its rows' clusters. Use .predict(data).")
        return self.own_codes

    @cached_property
    def profiles(self) -> Profiles:
        state = self.state
        means = state.scaling.restore(state.centres)
        return Profiles(names=state.intake.names, weights=state.sizes / self.n, means=means, sds=state.sds)

    @property
    def _numbers(self) -> pd.Index[int]:
        return pd.RangeIndex(1, self.k + 1, name="cluster")

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _remarks(self) -> list[str]:
        return [*words.remarks(self), *self.state.intake.remarks]

    def _run_checks(self) -> Sequence[Check]:
        return self.points.runnable(checks.run(self))

    def _steps(self) -> Sequence[Step]:
        return words.steps(self)

    def _figures(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "standardize": self.options.standardize,
            "within_ss": self.within_ss,
            "between_ss": self.between_ss,
            "total_ss": self.total_ss,
            "centers": self.centers.to_dict("records"),
            "cv": self.cv,
            "left_out": self.state.intake.selection.left_out,
        }

    def _validate(self) -> None:
        state, p = self.state, len(self.state.intake.names)
        state.intake.validate()
        state.scaling.validate(p)
        ensure(state.choice is None or state.choice.k in [one.k for one in state.choice.trials], "the choice of k")
        shaped = state.centres.shape == (self.k, p) and state.sizes.shape == state.within.shape == (self.k,)
        ensure(shaped and state.sds.shape == (p,) and state.sizes.min() > 0, "the clusters")
        finite = all(np.isfinite(array).all() for array in (state.centres, state.within, state.sds))
        ensure(finite and state.sizes.sum() == self.n and self.total_ss > 0 and self.saved_checks, "the clusters")


def _nearest(state: State, scaled: Floats) -> Codes:
    return kernel.nearest(scaled, for_kernel(state.centres))[0]


def _labelled(points: Points, codes: Codes) -> pd.Series[int]:
    dtype = "int64" if points.positions is None else "Int64"
    labels: pd.Series[int] = pd.Series(points.aligned(codes + 1), points.table.index, dtype=dtype, name="cluster")
    return labels
