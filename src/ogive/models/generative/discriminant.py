"""Linear and quadratic discriminant analysis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Check
from ogive.core.errors import DataError
from ogive.core.wording import count
from ogive.core.working import Step, call, step, symbol, total, value, words
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.table import Data
from ogive.models import notes
from ogive.models.entry import Entry, Tier
from ogive.models.generative import checks, gaussians
from ogive.models.generative.base import MOST_CLASSES_SHOWN, MOST_SHOWN, Classes, Generative, PriorOptions
from ogive.models.generative.gaussians import Gaussians
from ogive.models.generative.moments import share_between
from ogive.models.generative.priors import GivenPriors, by_name
from ogive.models.sample import Sample
from ogive.models.spec import Spec
from ogive.models.standardize import Standardizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DIMENSIONS, MOST_STORED = 2000, 100_000_000
MOST_DIMENSIONS_COMPARED = 600


@dataclass(frozen=True, slots=True, kw_only=True)
class Normals(Classes):
    scaler: Standardizer
    normals: Gaussians


class Discriminant(Generative[PriorOptions, Normals]):
    """The columns of the design matrix are multivariate Normal within each class."""

    options_type, state_type = PriorOptions, Normals
    pooled: ClassVar[bool]

    @classmethod
    def with_priors(cls, data: Data, spec: Spec, priors: GivenPriors) -> Self:
        sample = cls.sample_of(data, spec)
        return cls.train(sample, PriorOptions(by_name(priors, sample.response)))

    @classmethod
    def _learn(cls, sample: Sample, options: PriorOptions) -> Normals:
        columns, matrices = sample.design.width, 1 if cls.pooled else sample.response.outputs
        rank = min(columns, sample.n)
        if rank > MOST_DIMENSIONS or matrices * columns * rank > MOST_STORED:
            raise DataError(
                f"The predictors make {columns:,} columns, too many for og.{cls.kind} to estimate their "
                "covariances. Leave out IDs and other many-levelled columns, or use og.naive_bayes."
            )
        matrix = sample.design.matrix(sample.features)
        scaler, (counts, priors) = Standardizer.learn(matrix), cls._counts_and_priors(sample, options)
        matrix = scaler.apply(matrix)  # Rebound, so that the raw copy is freed first.
        normals = gaussians.fit(matrix, sample.y, pooled=cls.pooled)
        return Normals(counts=counts, priors=priors, scaler=scaler, normals=normals)

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        if not sample.response.classes:
            return []
        columns, rows = sample.design.width, sample.n if cls.pooled else int(np.bincount(sample.y).min())
        skipped = ""
        if not cls.pooled and any(variable.levels for variable in sample.design.variables):
            skipped = "it takes every column to be a normal number"
        elif columns > min(rows / 2, MOST_DIMENSIONS_COMPARED):
            where = "" if cls.pooled else " in the smallest class"
            skipped = f"{count(columns, 'column')} have too many covariances for {count(rows, 'row')}{where}"
        return [Entry(cls.kind, PriorOptions(), skipped, Tier.LINEAR if cls.pooled else Tier.OTHER)]

    def points(self, features: Features) -> Floats:
        """The rows' standardised columns."""
        return self.state.scaler.apply_to_new(self.design.matrix(features))

    def _log_densities(self, features: Features) -> Floats:
        normals = self.state.normals
        return (normals.squared_distances(self.points(features)) + normals.log_determinants[:, None]) / -2

    def _validate(self) -> None:
        super()._validate()
        normals, classes, width = self.state.normals, len(self.classes), self.design.width
        self.state.scaler.validate(width)
        matrices, whiteners = 1 if self.pooled else classes, normals.whiteners
        ensure(normals.means.shape == normals.variances.shape == (classes, width), "the class means")
        ensure(whiteners.ndim == 3 and whiteners.shape[:2] == (matrices, width), "the covariances")
        ensure(normals.log_determinants.shape == (len(normals.shrunk),) == (matrices,), "the determinants")
        parts = (normals.means, normals.variances, whiteners, normals.log_determinants)
        ensure(all(np.isfinite(part).all() for part in parts), "the class distributions")

    @property
    def means(self) -> pd.DataFrame:
        """Each class's mean (rows) of each column, in the data's units."""
        means = self.state.scaler.restore(self.state.normals.means)
        return pd.DataFrame(means, pd.Index(self.classes), pd.Index(self.design.column_names))

    def column_separations(self) -> Floats:
        return share_between(self.state.counts[:, None], self.state.normals.means, self.state.normals.variances)

    def _separations(self) -> dict[int, float]:
        found = dict.fromkeys(range(len(self.design.variables)), 0.0)
        for source, share in zip(self.design.sources, self.column_separations().tolist(), strict=True):
            for v, _ in source.parts:
                found[v] = max(found[v], share)
        return found

    def table(self) -> pd.DataFrame:
        """For each class, its prior and the mean of each column; for QDA, their sds too."""
        sds, rows = np.sqrt(self.state.normals.variances) * self.state.scaler.sds, dict[str, Floats]()
        for name, means, spreads in zip(self.design.column_names, self.means.to_numpy().T, sds.T, strict=True):
            rows |= {f"{name} mean": means} | ({} if self.pooled else {f"{name} sd": spreads})
        return self._framed(rows)

    def _remarks(self) -> list[str]:
        spare = self.design.width - self.state.normals.whiteners.shape[2]
        idle = f"{count(spare, 'column adds', 'columns add')} nothing, being constant or implied by the others."
        return super()._remarks() + [idle] * (spare > 0)

    def _run_checks(self) -> Sequence[Check]:
        covariances = checks.equal_covariances(self) if self.pooled else None
        own = [checks.normal_within_classes(self, categories_allowed=False), covariances, checks.enough_rows(self)]
        return [*filter(None, own), *super()._run_checks()]

    def _steps(self) -> Sequence[Step]:
        distance = symbol("D^2")
        gaps = symbol("(x - mean)' S^-1 (x - mean)", r"(x - \mu_c)^\top S^{-1} (x - \mu_c)")
        counts, classes = self.state.counts, len(self.classes)
        if self.pooled:
            divisors = [step("", words("divisor"), value(self.n, 12) - classes, value(self.n - classes, 12))]
        else:
            divisors = [
                step("", self._named("divisor", k), value(rows, 12) - 1, value(rows - 1, 12))
                for k, rows in enumerate(counts)
            ]
        sums = "over all classes" if self.pooled else "within a class"
        means = [
            step(
                "",
                call("mean", words(str(name)), words(self.response.quoted(k))),
                value(mean * counts[k], 6) / value(counts[k], 12),
                mean,
            )
            for name, column in list(self.means.items())[:MOST_SHOWN]
            for k, mean in enumerate(column.to_numpy()[:MOST_CLASSES_SHOWN])
        ]
        return [
            *super()._steps(),
            step("Each class's mean of each column"),
            *means,
            step(f"The covariance S sums the products of deviations from the class means {sums}, over"),
            *divisors,
            step("A row's squared Mahalanobis distance from a class", distance, gaps),
            step(
                "Its Normal density, less what all classes share",
                call("log", symbol("f")),
                (distance if self.pooled else distance + call("log", call("det", symbol("S")))) / -2,
            ),
        ]

    def _density_steps(self, features: Features, position: int) -> Sequence[Step]:
        squared = value(self.state.normals.squared_distances(self.points(features))[position, 0])
        what = f"The squared Mahalanobis distance from {self.response.quoted(position)}"
        if not self.pooled:
            squared += float(self.state.normals.log_determinants[position])
            what += ", and the log determinant of its covariance over that of all rows"
        return [step(what, call("log", symbol("f")), squared / -2, self._log_densities(features)[position, 0])]


class LinearDiscriminant(Discriminant):
    """A fitted linear discriminant analysis. See `og.lda`."""

    kind, pooled = "lda", True
    method = "Linear discriminant analysis"
    _assumption = "Normal within each class, with one covariance"

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        """The log densities are linear in a row, but for its own square, which all classes share."""
        whitener = self.state.normals.whiteners[0]
        centres = self.state.normals.means @ whitener
        return centres @ whitener.T, -np.square(centres).sum(axis=1, keepdims=True) / 2

    def _log_densities(self, features: Features) -> Floats:
        slopes, intercepts = self._rule
        return slopes @ self.points(features).T + intercepts

    def _density_steps(self, features: Features, position: int) -> Sequence[Step]:
        slopes, intercepts = (part[position] for part in self._rule)
        products = [value(slope) * z for slope, z in zip(slopes[:MOST_SHOWN], self.points(features)[0], strict=False)]
        linear = total([*products, *[symbol("...", r"\dots")] * (len(slopes) > MOST_SHOWN), intercepts[0]])
        what = (
            f"For {self.response.quoted(position)}: S^-1 mean times each "
            "standardised column, less half of mean' S^-1 mean"
        )
        return [step(what, call("log", symbol("f")), linear, self._log_densities(features)[position, 0])]

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        """The discriminants on the standardised columns, and their ratios of between- to within-class sd."""
        priors, means, whitener = self.state.priors, self.state.normals.means, self.state.normals.whiteners[0]
        centres = (means - priors @ means) @ whitener
        weighted = centres * np.sqrt(self.n * priors / (len(priors) - 1))[:, None]
        _, ratios, directions = np.linalg.svd(weighted, full_matrices=False)
        kept = ratios[: len(priors) - 1] > 1e-8 * ratios.max(initial=0)
        directions = directions[: len(kept)][kept].T
        # Signs are arbitrary, so the last class is put on the positive side.
        return whitener @ directions * np.where(centres[-1] @ directions < 0, -1, 1), ratios[: len(kept)][kept]

    @property
    def _axis_names(self) -> pd.Index[str]:
        return pd.Index([f"LD{i + 1}" for i in range(len(self._axes[1]))])

    @property
    def scaling(self) -> pd.DataFrame:
        """The discriminants' coefficients, in the data's units. Each has unit sd within classes."""
        coefficients = self._axes[0] * self.state.scaler.factors[:, None]
        return pd.DataFrame(coefficients, pd.Index(self.design.column_names), self._axis_names)

    @property
    def singular_values(self) -> pd.Series[float]:
        """Each discriminant's ratio of between- to within-class sd: the root of its F statistic."""
        return pd.Series(self._axes[1], self._axis_names)

    def transform(self, new: Data = None, *, unseen: Unseen | None = None) -> pd.DataFrame:
        """The rows' scores on the linear discriminants."""
        table, features = self.new_rows(new, unseen)
        scores = (self.points(features) - self.state.priors @ self.state.normals.means) @ self._axes[0]
        scores[notes.unpredictable(self.design, features)] = np.nan
        return pd.DataFrame(scores, table.index, self._axis_names)

    def plot(self) -> Figure:
        """The rows on the first two discriminants, or on the only one."""
        from ogive.models.generative.plots import discriminants

        return discriminants(self)

    def _figures(self) -> dict[str, Any]:
        axes = {"scaling": self.scaling.rename_axis("term"), "singular_values": self.singular_values}
        return {**super()._figures(), **axes}


class QuadraticDiscriminant(Discriminant):
    """A fitted quadratic discriminant analysis. See `og.qda`."""

    kind, pooled = "qda", False
    method = "Quadratic discriminant analysis"
    _assumption = "Normal within each class, with a covariance for each"

    def plot(self) -> Figure:
        """The classes' ellipses over the two leading numbers or, without two, the held-out fit."""
        from ogive.models.generative.plots import ellipses

        return ellipses(self)


def lda(
    formula: str,
    data: Data,
    *,
    priors: GivenPriors = None,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> LinearDiscriminant:
    """Linear discriminant analysis: Normal classes that share a covariance, so that boundaries are flat.

    `priors` are the classes' shares of the population: a dict by class, a list in the classes' order, or
    "equal". By default they are the shares in the data. The result has `.priors`, `.means`, `.scaling`,
    `.singular_values` and `.transform(new)`.
    """
    spec = Spec(formula, "classification", event, missing, unseen, group, time, frequency, None, seed, threads)
    return LinearDiscriminant.with_priors(data, spec, priors)


def qda(
    formula: str,
    data: Data,
    *,
    priors: GivenPriors = None,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> QuadraticDiscriminant:
    """Quadratic discriminant analysis: as `og.lda`, with a covariance for each class and curved boundaries.

    A class with too few rows for that, or with a constant column, borrows from the pooled covariance, and a
    check says so. The result has `.priors` and `.means`.
    """
    spec = Spec(formula, "classification", event, missing, unseen, group, time, frequency, None, seed, threads)
    return QuadraticDiscriminant.with_priors(data, spec, priors)
