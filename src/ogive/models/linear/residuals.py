"""The residuals of one linear predictor, in the weighted form on which every check and plot works."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.parts import Held, Parts, glimpse, mapped
from ogive.models.linear.least_squares import Decomposition, Rows, decompose
from ogive.models.linear.stacking import by_blocks, squared_lengths
from ogive.models.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Residuals:
    """`pearson` has variance `dispersion` under the model, and `weights` are the rows' working weights.

    `rows` are positions in the sample: all, one for each tally of trials, or those of one class and the first.
    Where the sample is only part of the table, `whole` has the whole table's decomposition and its count of rows.
    """

    rows: Indices
    columns: Sequence[Array]
    intercept: bool
    link: Floats
    weights: Floats
    pearson: Floats
    deviance: Floats
    dispersion: float
    estimated_dispersion: bool
    whole: tuple[Decomposition, int] | None = None

    @cached_property
    def decomposition(self) -> Decomposition:
        return self.whole[0] if self.whole else decompose(self.weighted_rows(), self.intercept)

    def weighted_rows(self) -> Rows:
        return Rows(self.columns, self.weights, len(self.rows))

    @property
    def n(self) -> int:
        return self.whole[1] if self.whole else len(self.rows)

    @property
    def df(self) -> int:
        return self.n - self.decomposition.basis.rank

    @cached_property
    def leverage(self) -> Floats:
        root, basis = self.decomposition.inverse, self.decomposition.basis
        leverage = self.weights * by_blocks(
            lambda rows: squared_lengths(root, basis.block(self.columns, rows)), len(self.rows), basis.rank
        )
        return np.where(leverage > 1 - 1e-10, 1.0, leverage)

    @cached_property
    def _room(self) -> Floats:
        """Each residual's variance. A row that is fitted exactly has none, and so no standardised residual."""
        room = (1 - self.leverage) * self.dispersion
        return np.where(room > 0, room, np.nan)

    @cached_property
    def standardized(self) -> Floats:
        return np.asarray(self.deviance / np.sqrt(self._room))

    @cached_property
    def cooks_distance(self) -> Floats:
        odds = self.leverage * self.dispersion / self._room
        return np.asarray(self.pearson**2 / self._room * odds / max(self.decomposition.basis.rank, 1))

    @cached_property
    def studentized(self) -> Floats:
        """Each residual against the fit without its row: exact for least squares, else Williams's (1987)."""
        if not self.estimated_dispersion:
            square = self.deviance**2 + self.leverage * self.pearson**2 / self._room
            return np.asarray(np.copysign(np.sqrt(square), self.deviance))
        with np.errstate(divide="ignore", invalid="ignore"):
            rest = np.maximum(self.df - self.standardized**2, 0.0)
            return np.asarray(self.standardized * np.sqrt((self.df - 1) / rest))

    def influence(self, index: pd.Index[Any]) -> pd.DataFrame:
        names = ("leverage", "standardized", "studentized", "cooks_distance")
        return pd.DataFrame({name: getattr(self, name) for name in names}, index)


Fit = tuple[Sample, list[Residuals]]


def with_residuals(rows: Held[Sample], residuals_of: Callable[[Sample], list[Residuals]]) -> Held[Fit]:
    """In partitions, each row's leverage is still that which it has among all the rows."""
    fits = mapped(rows, lambda own: (own, residuals_of(own)))
    if not isinstance(fits, Parts):
        return fits
    sets = glimpse(fits)[1]
    sizes = fits.total(lambda fit: np.array([own.n for own in fit[1]])).tolist()
    wholes = [
        (decompose(fits.map(partial(_weighted_rows, k)), sets[k].intercept), size) for k, size in enumerate(sizes)
    ]
    return fits.map(lambda fit: (fit[0], [replace(own, whole=w) for own, w in zip(fit[1], wholes, strict=True)]))


def _weighted_rows(link: int, fit: Fit) -> Rows:
    return fit[1][link].weighted_rows()
