"""A multivariate Normal fitted to rows, with the checks that rows allow."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.core.arrays import EPSILON, Floats
from ogive.core.blocks import Check, graded
from ogive.core.errors import DataError, require_choice
from ogive.core.metrics import Z_95
from ogive.core.wording import count, dropped_remark, listing, number, with_interval
from ogive.core.working import Step, step, symbol
from ogive.data.table import Data, Table, is_cells
from ogive.probability.display import exact
from ogive.probability.multivariate import MultivariateNormal, blocks_of, strongest_pair
from ogive.probability.statement import as_floats

MOST_VARIABLES = 5000


def fit(data: Data, structure: str) -> "FittedNormal":
    require_choice("covariance", structure, ("full", "diagonal", "spherical"))
    if is_cells(data):
        if (cells := as_floats("data", data)).ndim != 2:
            raise DataError("The data must have a row for each case and a column for each variable.")
        data = pd.DataFrame(cells, columns=[f"x{k + 1}" for k in range(cells.shape[1])])
    table = Table.of(data)
    table.encode_together(list(table.names))
    names = [name for name in table.names if table.kind(name) == "number"]
    if not 0 < len(names) <= MOST_VARIABLES:
        raise DataError(f"The data have {count(len(names), 'numeric column')}. Give from 1 to {MOST_VARIABLES:,}.")
    columns = np.array([table.numbers(name, "a Normal") for name in names])
    missing = np.isnan(columns).any(axis=0)
    rows = (columns.compress(~missing, axis=1) if missing.any() else columns).T  # Each column stays in one piece.
    if len(rows) < (least := len(names) + 1 if structure == "full" else 2):
        way_out = ', or use covariance="diagonal"' * (least > 2)
        raise DataError(f"This fit needs {least} complete rows, but there are {len(rows)}. Add rows{way_out}.")
    _require_spread(rows, names, structure)
    return FittedNormal(rows, names, structure, table)


def _require_spread(rows: Floats, names: list[str], structure: str) -> None:
    low, high = rows.min(axis=0), rows.max(axis=0)
    sizes = np.maximum(-low, high)
    if (sizes > 1e150).any():
        raise DataError(f"Column {names[sizes.argmax()]!r} is infinite or beyond 1e150. Correct or rescale it.")
    if (tiny := (sizes > 0) & (sizes < 1e-150)).any():
        raise DataError(f"Column {names[tiny.argmax()]!r} is below 1e-150, too small to square. Change its units.")
    constant = high - low <= 4 * EPSILON * sizes
    if constant.all() if structure == "spherical" else constant.any():
        raise DataError(f"Column {names[constant.argmax()]!r} is constant, so it has no variance. Leave it out.")


def _moments(columns: Floats) -> tuple[Floats, Floats]:
    """The means, and the mean products about them. The second pass also mends the rounding of the first."""
    size, n = columns.shape
    rough = columns.mean(axis=1)
    slip = np.zeros(size)
    products = np.zeros((size, size))
    for block in blocks_of(size, n):
        gaps = columns[:, block] - rough[:, None]
        slip += gaps.sum(axis=1) / n
        products += gaps @ gaps.T
    return rough + slip, products / n - np.outer(slip, slip)


class FittedNormal(MultivariateNormal):
    """A multivariate Normal estimated from rows. It also has `.log_likelihood`, `.aic` and `.bic`."""

    def __init__(self, rows: Floats, names: list[str], structure: str, table: Table) -> None:
        self._data, self._structure, self._dropped = rows, structure, table.n - len(rows)
        self._unused = [name for name in table.names if table.kind(name) != "number"]
        mean, self._scatter = _moments(rows.T)
        size = len(names)
        covariance, free = {
            "full": (self._scatter, size * (size + 1) // 2),
            "diagonal": (np.diag(self._scatter), size),
            "spherical": (np.diag(self._scatter).mean(), 1),
        }[structure]
        super().__init__(mean, covariance, names=names)
        # At the maximum, the squared distances average to the number of variables.
        self.log_likelihood = len(rows) * (float(self.logpdf(mean)) - size / 2)
        self.aic = -2 * self.log_likelihood + 2 * (size + free)
        self.bic = -2 * self.log_likelihood + math.log(len(rows)) * (size + free)

    @property
    def n(self) -> int:
        return len(self._data)

    @property
    def dropped(self) -> int:
        return self._dropped

    @property
    def structure(self) -> str:
        return self._structure

    def _rows(self) -> Floats:
        return self._data

    def _correlation(self, a: int, b: int) -> str:
        r = self.correlation[a, b]
        margin = Z_95 / math.sqrt(self.n - 3) if self.n > 3 else math.inf
        return "estimated at " + with_interval(r, *np.tanh(math.atanh(r) + np.array([-margin, margin])))

    def _remarks(self) -> list[str]:
        return [
            f"Log-likelihood {self.log_likelihood:,.1f}, AIC {self.aic:,.1f}, BIC {self.bic:,.1f}. "
            "Variances divide by n.",
            *dropped_remark(self.dropped),
            *[f"Left out as not numeric: {listing(self._unused)}."] * bool(self._unused),
        ]

    @cached_property
    def _spreads(self) -> Floats:
        return np.asarray(np.sqrt(np.maximum(np.diag(self._scatter), 1e-300)), float)

    def _run_checks(self) -> Sequence[Check]:
        independence = Check("Independence", "assumed", "Each row is a different individual.")
        return [self._shape(), *([self._fits_structure()] if self.structure != "full" else []), independence]

    def _shape(self) -> Check:
        name = "Normal shape"
        if self.n < 20:
            return Check(name, "assumed", f"{count(self.n, 'row')} cannot show the shape.")
        scores = (self._data - self.mean) / self._spreads
        squares = scores * scores
        skew, excess = np.vecdot(squares.T, scores.T) / self.n, np.vecdot(squares.T, squares.T) / self.n - 3
        bar = -special.ndtri(0.005 / len(self.names)) / math.sqrt(self.n)
        # Each departure as a multiple of what is both beyond chance and large enough to matter.
        sizes = np.maximum(np.abs(skew) / max(0.5, bar * 6**0.5), np.abs(excess) / max(1.0, bar * 24**0.5))
        k = int(sizes.argmax())
        detail = f"{self.names[k]} has skewness {skew[k]:z.1f} and excess kurtosis {excess[k]:z.1f}; a Normal has 0."
        return Check(name, graded(sizes[k], caution=1, failed=2), detail)

    def _fits_structure(self) -> Check:
        name, size = "Covariance structure", len(self.names)
        correlation = self._scatter / self._spreads / self._spreads[:, None]
        a, b = strongest_pair(correlation)
        bar = -special.ndtri(0.005 / size**2) / math.sqrt(self.n)
        if a != b and abs(correlation[a, b]) > max(0.2, math.tanh(bar)):
            detail = f"{self.names[a]} and {self.names[b]} have correlation {correlation[a, b]:.2f}, taken as 0."
            return Check(name, "failed", detail, 'og.MultivariateNormal.fit(data, covariance="full")' * (self.n > size))
        ratio = float(self._spreads.max() / self._spreads.min())
        if self.structure == "spherical" and math.log(ratio) > max(0.3, bar):
            detail = f"The largest standard deviation is {number(ratio, 2)} times the smallest, but they share one."
            return Check(name, "failed", detail, 'og.MultivariateNormal.fit(data, covariance="diagonal")')
        return Check(name, "ok", "The rows show no clear departure from it.")

    def _steps(self) -> Sequence[Step]:
        formula = symbol("sum((x_i - mu)(x_i - mu)')", r"\sum_i (x_i - \mu)(x_i - \mu)^\top")
        kept = {"full": "", "diagonal": ", on the diagonal alone", "spherical": ", averaged along the diagonal"}
        note = f"The means are the columns' averages; the covariances are mean products{kept[self.structure]}"
        return [step(note, symbol("S"), formula / exact(self.n)), *super()._steps()]

    def _figures(self) -> dict[str, Any]:
        return {**super()._figures(), "log_likelihood": self.log_likelihood, "aic": self.aic, "bic": self.bic}
