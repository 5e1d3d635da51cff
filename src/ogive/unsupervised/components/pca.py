"""Principal component analysis: the call and its result."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Floats, Indices, spans
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError, require_choice, require_count
from ogive.core.wording import count
from ogive.core.working import Step
from ogive.data.table import Data
from ogive.unsupervised.components import checks, words
from ogive.unsupervised.components.advice import Advice, parallel_analysis, share_interval
from ogive.unsupervised.components.decompose import BLOCK_CELLS, Spectrum, decompose, divisors, near_zero
from ogive.unsupervised.intake import Intake, Missing, take_in
from ogive.unsupervised.of_points import OfPoints
from ogive.unsupervised.points import Points, examined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The advice and the checks look at about this many cells, and at no fewer rows than this.
_CELLS_EXAMINED, _ROWS_EXAMINED = 500_000, 500


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    components: int | float | None = None
    standardize: bool = True
    columns: tuple[str, ...] | None = None
    missing: Missing = "auto"
    seed: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Findings:
    """The conclusion is about the first `featured` components, and `interval` is for their share."""

    advice: Advice
    featured: int
    interval: tuple[float, float] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    intake: Intake
    spectrum: Spectrum
    findings: Findings | None = None


def pca(
    data: Data,
    components: float | None = None,
    *,
    standardize: bool = True,
    columns: str | Iterable[str] | None = None,
    missing: Missing = "auto",
    seed: int = 0,
    threads: int | None = None,
) -> PrincipalComponents:
    """The uncorrelated directions in which the numeric columns, or `columns`, vary most.

    `components` is how many to keep (all, by default), or a share of the variance to reach, such as 0.9.
    `standardize` divides each column by its sd. Incomplete rows are left out unless that is most of them;
    `missing="drop"` or `"impute"` decides it. `seed` affects only the advice and the checks.
    """
    require_choice("standardize", standardize, (True, False))
    seed = require_count("seed", seed, least=0)
    is_share = isinstance(components, numbers.Real) and 0 < components < 1
    if components is not None:
        components = float(components) if is_share else require_count("components", components)
    with pool.using(threads):
        intake, points = take_in(data, columns, missing, seed)
        (n, p), wanted = points.matrix.shape, None if is_share or components is None else int(components)
        if wanted is not None and wanted > min(n - 1, p):
            raise ModelError(
                f"components={wanted} is too many: {count(n, 'row')} of {count(p, 'usable column')} have only "
                f"{min(n - 1, p):,}. Ask for no more than that. {intake.selection.remark}".strip()
            )
        spectrum = decompose(points.matrix, wanted, standardize)
    if is_share and components is not None:
        enough = int(np.searchsorted(np.cumsum(spectrum.variances), (components - 1e-12) * spectrum.total)) + 1
        spectrum = replace(spectrum, directions=spectrum.directions[:, :enough].copy())
    named = None if columns is None else tuple(intake.names)
    options = Options(components=components, standardize=standardize, columns=named, missing=missing, seed=seed)
    state = State(intake=intake, spectrum=spectrum)
    return PrincipalComponents(options=options, state=state, own_rows=points.table, own_points=points, threads=threads)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PrincipalComponents(OfPoints[Options, State]):
    """Components named PC1, PC2 and so on. Each one's largest loading is positive."""

    kind, options_type, state_type = "pca", Options, State

    @property
    def method(self) -> str:
        return "Principal components"

    @property
    def components(self) -> int:
        """How many are kept."""
        return int(self.state.spectrum.directions.shape[1])

    @property
    def suggested(self) -> int:
        """How many stand above noise, by parallel analysis."""
        return self.findings.advice.keep

    @property
    def variances(self) -> pd.Series[float]:
        """The variance of each component's scores, with divisor n - 1."""
        return pd.Series(self.state.spectrum.variances[: self.components], self._labels, name="variance")

    @property
    def proportions(self) -> pd.Series[float]:
        """Each component's share of the total variance."""
        return (self.variances / self.state.spectrum.total).rename("proportion")

    @property
    def loadings(self) -> pd.DataFrame:
        """Each column's weight in each component. A component's weights have length 1."""
        return pd.DataFrame(self.state.spectrum.directions, self._columns, self._labels)

    @property
    def means(self) -> pd.Series[float]:
        return pd.Series(self.state.spectrum.means, self._columns, name="mean")

    @property
    def scales(self) -> pd.Series[float]:
        """What each centred column is divided by: its sd, or 1."""
        return pd.Series(self._scales, self._columns, name="scale")

    @property
    def scores(self) -> pd.DataFrame:
        """Each row's place on each component, with the input's index. A row that was left out has NaN."""
        lazy: pd.DataFrame | None = self._lazily("transform", None)
        return self._scores.copy(deep=False) if lazy is None else lazy

    @property
    def reconstruction_error(self) -> float:
        """The variance that the kept components leave out: the rows' squared errors, summed and divided by n - 1."""
        spectrum, kept = self.state.spectrum, self.components
        if len(spectrum.variances) == min(self.n - 1, len(spectrum.means)):
            return float(spectrum.variances[kept:].sum())
        return max(spectrum.total - float(spectrum.variances[:kept].sum()), 0.0)

    def transform(self, new: Data) -> pd.DataFrame:
        """The scores of new rows, whose columns are matched by name."""
        lazy: pd.DataFrame | None = self._lazily("transform", new)
        return self._scored(self.state.intake.points(new)) if lazy is None else lazy

    def reconstruct(self, new: Data = None, *, components: int | None = None) -> pd.DataFrame:
        """The fit's own rows, or new ones, rebuilt from their first components, in the data's units."""
        if (lazy := self._lazily("reconstruct", new, components=components)) is not None:
            return cast(pd.DataFrame, lazy)
        points, directions = self._points_and_directions(new, components)
        rebuilt = self.scaled(points.matrix) @ directions @ directions.T * self._scales + self.state.spectrum.means
        return points.frame(rebuilt, self.state.intake.names)

    def row_errors(self, new: Data = None, *, components: int | None = None) -> pd.Series[float]:
        """Each row's squared distance from its reconstruction, on the scale analysed. A large one marks an odd row."""
        if (lazy := self._lazily("row_errors", new, components=components)) is not None:
            return cast("pd.Series[float]", lazy)
        points, directions = self._points_and_directions(new, components)
        scaled = self.scaled(points.matrix)
        scaled -= scaled @ directions @ directions.T
        return points.frame(np.einsum("ij,ij->i", scaled, scaled), ["error"])["error"]

    @property
    def conclusion(self) -> str:
        return words.conclusion(self)

    def table(self) -> pd.DataFrame:
        """By component: `variance sd proportion cumulative`."""
        shares = self.proportions
        figures = {"variance": self.variances, "sd": self.variances**0.5, "proportion": shares}
        return pd.DataFrame({**figures, "cumulative": shares.cumsum().clip(upper=1.0)})

    def plot(self, kind: str = "both") -> Figure:
        """The `"scree"` plot, the `"biplot"`, or both."""
        from ogive.unsupervised.components.plots import draw

        require_choice("kind", kind, ("both", "scree", "biplot"))
        return draw(self, kind)

    def scaled(self, matrix: Floats) -> Floats:
        """Rows on the scale analysed."""
        scaled = matrix - self.state.spectrum.means
        scaled /= self._scales
        return scaled

    @cached_property
    def sampled(self) -> Indices:
        """The rows that the advice, the checks and the biplot look at."""
        return examined(self.n, max(_CELLS_EXAMINED // len(self._columns), _ROWS_EXAMINED), self.options.seed)

    @cached_property
    def findings(self) -> Findings:
        if self.state.findings is not None:
            return self.state.findings
        spectrum, sample = self.state.spectrum, self.scaled(self.points.matrix[self.sampled])
        with pool.using(self.threads):
            advice = parallel_analysis(sample, self.options.seed)
            featured = self.components if self.options.components else min(max(advice.keep, 1), self.components)
            leading = spectrum.directions[:, :featured], spectrum.variances[:featured]
            interval = share_interval(sample, *leading, spectrum.total, self.n, self.options.standardize)
        return Findings(advice=advice, featured=featured, interval=interval)

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return self._scored(self.points)

    @cached_property
    def _scales(self) -> Floats:
        sds = self.state.spectrum.sds
        return divisors(sds) if self.options.standardize else np.ones(len(sds))

    @cached_property
    def _labels(self) -> pd.Index[str]:
        return pd.Index([f"PC{c + 1}" for c in range(self.components)], name="component")

    @cached_property
    def _columns(self) -> pd.Index[str]:
        return pd.Index(self.state.intake.names, name="column")

    def _scored(self, points: Points) -> pd.DataFrame:
        (n, p), spectrum = points.matrix.shape, self.state.spectrum
        scores, weights = np.empty((n, self.components)), spectrum.directions / self._scales[:, None]
        centre = spectrum.means @ weights if near_zero(spectrum.means, spectrum.sds) else None

        def fill(rows: slice) -> None:
            for block in spans(rows.stop, max(BLOCK_CELLS // p, 256), rows.start):
                if centre is None:
                    np.matmul(points.matrix[block] - spectrum.means, weights, out=scores[block])
                else:
                    np.matmul(points.matrix[block], weights, out=scores[block])
                    scores[block] -= centre

        with pool.using(self.threads):
            pool.run(fill, spans(n, max(4 * BLOCK_CELLS // p, 256)))
        return points.frame(scores, self._labels)

    def _points_and_directions(self, new: Data, components: int | None) -> tuple[Points, Floats]:
        used = self.components if components is None else require_count("components", components, most=self.components)
        points = self.points if new is None else self.state.intake.points(new)
        return points, self.state.spectrum.directions[:, :used]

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
            "components": self.components,
            "suggested": self.suggested,
            "standardize": self.options.standardize,
            "reconstruction_error": self.reconstruction_error,
            "means": self.means,
            "scales": self.scales,
            "loadings": dict(zip(self.state.intake.names, self.state.spectrum.directions, strict=True)),
            "left_out": self.state.intake.selection.left_out,
        }

    def _saved_state(self) -> State:
        return replace(self.state, findings=self.findings)

    def _validate(self) -> None:
        self.state.intake.validate()
        found, findings, p = self.state.spectrum, self.state.findings, len(self.state.intake.names)
        ensure(found.means.shape == found.sds.shape == found.directions.shape[:1] == (p,), "the columns")
        ensure(found.directions.ndim == 2 and found.variances.ndim == 1, "the components")
        ensure(1 <= self.components <= len(found.variances) and 0 < found.total < np.inf, "the components")
        arrays = (found.means, found.sds, found.variances, found.directions)
        ensure(all(np.isfinite(array).all() for array in arrays) and found.variances.min() >= 0, "the components")
        ensure(findings and 1 <= findings.featured <= self.components and findings.advice.noise.ndim == 1, "the advice")
