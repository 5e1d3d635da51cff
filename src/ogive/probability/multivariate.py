"""The multivariate Normal distribution."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import linalg

from ogive.core.arguments import require_values
from ogive.core.arrays import Floats, spans
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, ModelError, require_count, require_number, suggest
from ogive.core.seeds import stream
from ogive.core.wording import count, listing, number
from ogive.core.working import Step, call, step, symbol
from ogive.data.table import Data, Table, has_columns
from ogive.probability.continuous import Normal
from ogive.probability.display import exact, matrix_corner, series
from ogive.probability.special import LOG_ROOT_TWO_PI
from ogive.probability.statement import MOST_DRAWS, Statement, as_floats, real, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ogive.probability.multivariate_fit import FittedNormal

Variable = str | int
MOST_SHOWN = 6
_SIGMA, _MU = symbol("Sigma", r"\Sigma"), symbol("mu", r"\mu")
_TWO_PI = symbol("(2 pi)", r"(2\pi)")
_SLOPES = symbol("Sigma_rg inverse(Sigma_gg)", r"\Sigma_{rg} \Sigma_{gg}^{-1}")
_DISTANCE = symbol("(x - mu)' inverse(Sigma) (x - mu)", r"(x - \mu)^\top \Sigma^{-1} (x - \mu)")
_DECAY = call("exp", symbol("-D^2") / 2)


class MultivariateNormal(Statement):
    """Jointly Normal variables, by their means and their covariance.

    `covariance` is a matrix, a vector of variances (diagonal), or one variance for all (spherical).
    Variables are picked by position from 0, or by name: from `names`, a Series of means, or x1, x2, ...
    """

    method = "Multivariate Normal"

    def __init__(self, mean: Any, covariance: Any, *, names: Sequence[str] | None = None) -> None:
        if isinstance(mean, Mapping | pd.Series):
            mean = pd.Series(mean)
            if isinstance(covariance, pd.DataFrame) and set(covariance.index) == set(covariance) == set(mean.index):
                covariance = covariance.loc[mean.index, mean.index]
            names = list(map(str, mean.index)) if names is None else names
        self.mean = np.atleast_1d(as_floats("mean", mean))
        size = len(self.mean)
        if self.mean.ndim > 1 or not size or not np.isfinite(self.mean).all():
            raise ModelError("The mean must be a list of finite numbers, one for each variable.")
        names = [f"x{k + 1}" for k in range(size)] if names is None else require_values("names", names)
        self.names = tuple(map(str, names))
        if not len(set(self.names)) == len(self.names) == size:
            raise ModelError(f"There are {size} means, so give {size} different names as names=.")
        self.covariance = _as_matrix(as_floats("covariance", covariance), size)
        self.sd = np.sqrt(np.diag(self.covariance))
        self.correlation = self.covariance / self.sd / self.sd[:, None]
        self._root = _cholesky(self.correlation, self.names)
        self._log_scale = float(np.log(self.sd * np.diag(self._root)).sum())
        self._derivation: Sequence[Step] = ()
        for array in (self.mean, self.covariance, self.sd, self.correlation):
            array.flags.writeable = False

    @staticmethod
    def fit(data: Data, *, covariance: str = "full") -> FittedNormal:
        """The maximum likelihood fit to the complete rows of the numeric columns. Variances divide by n.

        `covariance` is "full", "diagonal" (no correlations) or "spherical" (one variance for all).
        """
        from ogive.probability.multivariate_fit import fit

        return fit(data, covariance)

    @property
    def variance(self) -> Floats:
        return np.diag(self.covariance)

    @property
    def structure(self) -> str:
        """The simplest of "spherical", "diagonal" and "full" that describes the covariance."""
        if np.count_nonzero(self.covariance) > len(self.names):
            return "full"
        return "diagonal" if np.ptp(self.sd) else "spherical"

    def mahalanobis(self, x: Any) -> Any:
        """The distance from the mean in standard deviations, for a point or for each row of a table."""
        points = self._points(x)
        distances = np.sqrt(self._squared_distances(points))
        return distances if points.ndim == 2 else float(distances[0])

    def logpdf(self, x: Any) -> Any:
        """The log of the density at a point, or at each row of a table, whose columns are matched by name."""
        points = self._points(x)
        logs = self._squared_distances(points)
        logs *= -0.5
        logs -= self._log_scale + len(self.names) * LOG_ROOT_TWO_PI
        return logs if points.ndim == 2 else float(logs[0])

    @cached_property
    def _whitening(self) -> Floats:
        return np.asarray(linalg.lapack.dtrtri(self._root, lower=True)[0] / self.sd)

    def _squared_distances(self, points: Floats) -> Floats:
        columns = np.atleast_2d(points).T
        squares = np.empty(columns.shape[1])
        with np.errstate(all="ignore"):
            for block in blocks_of(*columns.shape):
                scores = self._whitening @ (columns[:, block] - self.mean[:, None])
                np.einsum("ij,ij->j", scores, scores, out=squares[block])
        if len(undefined := np.flatnonzero(np.isnan(squares))):
            rows = columns[:, undefined]
            squares[undefined[np.isinf(rows).any(axis=0) | ~np.isnan(rows).any(axis=0)]] = np.inf
        return squares

    def pdf(self, x: Any) -> Any:
        """The density at a point, or at each row of a table."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def sample(self, n: int, seed: int = 0) -> Floats:
        """n independent draws, one to a row."""
        return self.draw(stream(seed, "sample"), require_count("n", n, least=0, most=MOST_DRAWS // len(self.names)))

    def draw(self, generator: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
        """Independent draws from a NumPy generator, with the variables along a last, extra axis."""
        noise = generator.standard_normal((*np.atleast_1d(shape), len(self.names)))
        rows, root = noise.reshape(-1, len(self.names)), self._root.T * self.sd
        for block in blocks_of(*rows.shape[::-1]):
            np.add(rows[block] @ root, self.mean, out=rows[block])
        return noise

    def marginal(self, variables: Variable | Sequence[Variable]) -> MultivariateNormal | Normal:
        """The distribution of some of the variables, whatever the rest are. For one, a `Normal`."""
        kept = self._positions(variables)
        return self._part(kept, self.mean[kept], self.covariance[np.ix_(kept, kept)])

    def conditional(self, given: Mapping[Variable, float]) -> MultivariateNormal | Normal:
        """The distribution of the other variables, given the values of some. For one, a `Normal`."""
        if not isinstance(given, Mapping):
            raise ModelError(f"given must map variables to values, as in {{{self.names[0]!r}: 1.5}}.")
        known = self._positions(list(given))
        if not (rest := [k for k in range(len(self.names)) if k not in known]):
            raise ModelError("Every variable is given, so none is left to vary. Leave at least one out.")
        values = np.array([real(self.names[k], value) for k, value in zip(known, given.values(), strict=True)])
        # On the scale of correlations, so that the units of one variable cannot swamp another's.
        scaled = linalg.solve(self.correlation[np.ix_(known, known)], self.correlation[np.ix_(known, rest)])
        slopes = scaled.T * self.sd[rest, None] / self.sd[known]
        mean = self.mean[rest] + slopes @ (values - self.mean[known])
        covariance = self.covariance[np.ix_(rest, rest)] - slopes @ self.covariance[np.ix_(known, rest)]
        part = self._part(rest, mean, (covariance + covariance.T) / 2)
        steps = [step("The slopes on the given variables g", symbol("B"), _SLOPES)]
        for row, k in enumerate(rest[:MOST_SHOWN]):
            terms = list(zip(map(exact, slopes[row]), known, values, strict=True))
            moved = series([exact(self.mean[k]), *(b * (exact(x) - exact(self.mean[j])) for b, j, x in terms)])
            narrowed = exact(self.variance[k]) - series(b * exact(self.covariance[j, k]) for b, j, _ in terms)
            steps.append(step(f"The mean of {self.names[k]} moves by B times each gap", moved, exact(mean[row])))
            steps.append(step("Its variance falls by B times each covariance", narrowed, exact(covariance[row, row])))
        part._derivation = steps
        return part

    def ellipse(self, level: float = 0.95, *, variables: Sequence[Variable] = (0, 1)) -> Floats:
        """201 points, one to a row, around the ellipse that holds `level` of a pair's probability."""
        if len(pair := self._positions(variables)) != 2:
            raise ModelError("An ellipse is drawn for two variables. Give two in variables=.")
        radius = math.sqrt(-2 * math.log1p(-require_number("level", level, high=1, strict=True)))
        angles = np.linspace(0, 2 * math.pi, 201)
        lag = math.acos(self.correlation[pair[0], pair[1]])
        return np.asarray(self.mean[pair] + radius * self.sd[pair] * np.cos(angles[:, None] - [0, lag]))

    def _part(self, kept: list[int], mean: Floats, covariance: Floats) -> MultivariateNormal | Normal:
        if len(kept) == 1:
            return Normal(mean[0], variance=covariance[0, 0])
        return MultivariateNormal(mean, covariance, names=[self.names[k] for k in kept])

    def _positions(self, variables: Any) -> list[int]:
        wanted = list(variables) if np.iterable(variables) and not isinstance(variables, str) else [variables]
        for each in wanted:
            if each not in self.names and each not in range(len(self.names)):
                raise ModelError(f"There is no variable {each!r}. {suggest(str(each), self.names)}")
        positions = [self.names.index(each) if isinstance(each, str) else int(each) for each in wanted]
        if not 0 < len(set(positions)) == len(positions):
            raise ModelError("Name at least one variable, and each only once.")
        return positions

    def _points(self, x: Any) -> Floats:
        if isinstance(x, pd.Series) and set(self.names) <= set(x.index):
            x = x[list(self.names)]
        elif isinstance(x, Mapping | str) or has_columns(x) or hasattr(x, "__fspath__"):
            table = Table.of(x)
            rows = np.array([table.numbers(name, "the density") for name in self.names]).T
            return rows[0] if isinstance(x, Mapping) and np.isscalar(x[self.names[0]]) else rows
        points = as_floats("x", x, copy=None)
        if points.ndim > 2 or points.shape[-1:] != self.mean.shape:
            raise DataError(f"A point needs {count(len(self.names), 'number')}. Give one point, or one to a row.")
        return points

    @property
    def label(self) -> str:
        return f"MultivariateNormal({listing(self.names)})"

    @property
    def conclusion(self) -> str:
        if len(self.names) == 1:
            return f"{self.names[0]} is Normal, with mean {shown(self.mean[0])} and sd {shown(self.sd[0])}."
        if self.structure != "full":
            spread = "the same variance" if self.structure == "spherical" else "a variance of its own"
            return f"{listing(self.names)} are modelled as independent Normals, each with {spread}."
        a, b = strongest_pair(self.correlation)
        which = "Their correlation" if len(self.names) == 2 else "The strongest correlation"
        between = "" if len(self.names) == 2 else f", between {self.names[a]} and {self.names[b]}"
        return f"{listing(self.names)} are modelled as jointly Normal. {which} is {self._correlation(a, b)}{between}."

    def _correlation(self, a: int, b: int) -> str:
        return number(self.correlation[a, b])

    def table(self) -> pd.DataFrame:
        """Each variable's mean, standard deviation and variance."""
        figures = {"mean": self.mean, "sd": self.sd, "variance": self.variance}
        return pd.DataFrame(figures, index=pd.Index(self.names, name="variable"))

    def plot(self) -> Figure:
        """Each pair of the first four variables, with the ellipses that hold 50% and 95%."""
        from ogive.probability.plots import ellipse_plot

        return ellipse_plot(self, self._rows()) if len(self.names) > 1 else self.marginal(0).plot()

    def _rows(self) -> Floats | None:
        return None

    def _subject(self) -> str:
        return f"{count(len(self.names), 'variable')}, {self.structure} covariance"

    def _body(self) -> Sequence[Block]:
        across = self.names[: MOST_SHOWN - 2] if self.structure == "full" else ()
        rows = []
        for k, name in enumerate(self.names[:20]):
            correlations = (f"{r:z.2f}" for r in self.correlation[k, : len(across)])
            rows.append([name, number(self.mean[k], 4), number(self.sd[k], 4), *correlations])
        note = "Correlations are on the right; .covariance has the whole matrix." if across else ""
        return [Grid(["", "mean", "sd", *across], rows, note=note)]

    def _run_checks(self) -> Sequence[Check]:
        return ()

    def _steps(self) -> Sequence[Step]:
        size, determinant = len(self.names), call("det", _SIGMA)
        with np.errstate(over="ignore"):
            volume = exact(np.exp(2 * self._log_scale))
        densities = (_DECAY / call("sqrt", _TWO_PI**size * last) for last in (determinant, volume))
        return [
            *self._derivation,
            step("The means", _MU, matrix_corner(self.mean[None, :], MOST_SHOWN)),
            step("The covariances", _SIGMA, matrix_corner(self.covariance, MOST_SHOWN)),
            step("The squared Mahalanobis distance of a point x", symbol("D") ** 2, _DISTANCE),
            step("The determinant", determinant, volume),
            step("The density", call("f", symbol("x")), *densities),
        ]

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("names", "mean", "covariance", "structure")}


def blocks_of(variables: int, n: int) -> list[slice]:
    """Runs of n rows that stay in the cache, yet are long enough for a fast matrix product."""
    return spans(n, max(2**15 // variables, 512))


def strongest_pair(correlation: Floats) -> tuple[int, int]:
    return divmod(int(np.abs(np.triu(correlation, 1)).argmax()), len(correlation))


def _as_matrix(covariance: Floats, size: int) -> Floats:
    if covariance.shape not in ((), (size,), (size, size)):
        raise ModelError(f"The covariance must be {size} by {size}, or {size} variances, or one variance.")
    matrix = covariance if covariance.ndim == 2 else np.diag(covariance * np.ones(size))
    if not (np.isfinite(matrix).all() and (np.diag(matrix) > 0).all()):
        raise ModelError("The covariance must be finite, with every variance above zero. Correct it.")
    sd = np.sqrt(np.diag(matrix))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(sd, sd)).any():
        raise ModelError("The covariance is not symmetric. Give the same number on both sides of the diagonal.")
    return np.asarray(matrix / 2 + matrix.T / 2)


def _cholesky(correlation: Floats, names: Sequence[str]) -> Floats:
    root, failed_at = linalg.lapack.dpotrf(correlation, lower=True)
    # A pivot's square is the share of a variable's variance that the earlier ones leave unexplained.
    exhausted = np.flatnonzero(np.diag(root) < 1e-7)
    if failed_at or len(exhausted):
        name = names[exhausted[0] if len(exhausted) else failed_at - 1]
        raise ModelError(
            f"The covariance is not positive definite: {name!r} is fixed by the variables before it, or its "
            "correlations with them are impossible. Leave it out, or correct them."
        )
    return np.asarray(root)
