"""Estimated coefficients with their covariance, and the tables and intervals that are read from the two."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ogive.core import pool
from ogive.core.arguments import require_level
from ogive.core.arrays import Floats
from ogive.core.errors import ModelError, require_choice, require_number
from ogive.core.metrics import t_multiplier
from ogive.data.design import Features
from ogive.data.table import Data
from ogive.models import notes
from ogive.models.linear.estimates import Estimates, RegressionOptions
from ogive.models.linear.families import FamilyName
from ogive.models.linear.predictor import INTERCEPT, LinearPredictor
from ogive.models.linear.stacking import by_blocks, squared_lengths

_TABLE_COLUMNS = pd.Index(["estimate", "std_error", "statistic", "p_value", "lower", "upper"])


class Coefficients(LinearPredictor[RegressionOptions, Estimates]):
    options_type, state_type = RegressionOptions, Estimates

    def _validate(self) -> None:
        self.state.validate(self.schema)

    @property
    def family(self) -> FamilyName:
        return self.state.family

    def _widened(self, values: Floats, fill: float) -> Floats:
        """One value for each coefficient in the basis, with `fill` put in for the aliased ones."""
        basis, links = self.state.basis, len(self.state.coefficients)
        wide = np.full((links, self.design.width + basis.intercept), fill)
        wide[:, [0] * basis.intercept + (basis.kept + basis.intercept).tolist()] = values.reshape(links, -1)
        return wide

    @cached_property
    def _weights(self) -> Floats:
        return self._widened(self.state.coefficients, 0.0)

    @property
    def _reported(self) -> Floats:
        state = self.state
        return self._widened(
            np.where(state.unbounded, np.copysign(np.inf, state.coefficients), state.coefficients), np.nan
        )

    @cached_property
    def _shifted_root(self) -> Floats:
        state = self.state
        return state.root * math.sqrt(state.dispersion) if state.spread is None else state.root @ state.spread

    @cached_property
    def _root(self) -> Floats:
        """A root of the covariance of the coefficients in the basis."""
        parts = np.split(self._shifted_root, len(self.state.coefficients))
        return np.vstack([self.state.basis.unshift(part) for part in parts])

    @cached_property
    def _std_errors(self) -> Floats:
        lengths = np.sqrt(np.einsum("ij,ij->i", self._root, self._root))
        return self._widened(np.where(self.state.unbounded.ravel(), np.nan, lengths), np.nan).ravel()

    @property
    def aliased(self) -> list[str]:
        """The columns that the earlier ones add up to, and that so have no coefficient."""
        return [name for name, gone in zip(self._names, np.isnan(self._reported[0]), strict=True) if gone]

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the coefficients that are not aliased."""
        names = self._index[~np.isnan(self._reported.ravel())]
        return pd.DataFrame(self._root @ self._root.T, names, names)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient with its standard error, test and Wald interval."""
        estimate, error, df = self._reported.ravel(), self._std_errors, self.state.df
        margin = t_multiplier(df, require_level(level)) * error
        statistic = estimate / np.where(error > 0, error, np.nan)
        tail = special.ndtr(-np.abs(statistic)) if math.isinf(df) else special.stdtr(df, -np.abs(statistic))
        values = np.stack([estimate, error, statistic, 2 * tail, estimate - margin, estimate + margin], axis=1)
        return pd.DataFrame(values, self._index, _TABLE_COLUMNS.copy(), copy=False)

    def confint(self, method: str = "wald", level: float = 0.95) -> pd.DataFrame:
        """`lower` and `upper` for each coefficient, by "wald" or by "profile" likelihood."""
        require_choice("method", method, ("wald", "profile"))
        return self.table(level)[["lower", "upper"]]

    def bonferroni(self, alpha: float = 0.05) -> pd.DataFrame:
        """Which coefficients stand out when the chance of any false find among them is held to `alpha`."""
        alpha, table = require_number("alpha", alpha, high=1, strict=True), self.table()
        tested = table[(table.index.get_level_values("term") != INTERCEPT) & table["p_value"].notna()]
        adjusted = np.minimum(tested["p_value"] * len(tested), 1.0)
        return tested[["estimate", "p_value"]].assign(adjusted_p=adjusted, kept=adjusted <= alpha)

    def predict_link(self, new: Data = None) -> pd.DataFrame:
        """The linear predictor, `link`, with its `std_error`."""
        table, features = self.new_rows(new, None)
        with pool.using(self.spec.threads):
            link, error = self._link_and_error(features)
        return pd.DataFrame({"link": link, "std_error": error}, table.index)

    def _link_and_error(self, features: Features) -> tuple[Floats, Floats]:
        if self.family == "multinomial":
            raise ModelError("A multinomial model has a linear predictor for each class. Use predict_proba().")
        lost = np.where(notes.unpredictable(self.design, features), np.nan, 0.0)
        return self._link(features)[0] + lost, np.sqrt(self._variances(features, self._shifted_root)) + lost

    def _variances(self, features: Features, root: Floats) -> Floats:
        columns, basis = self.design.columns(features), self.state.basis
        return by_blocks(lambda rows: squared_lengths(root, basis.block(columns, rows)), features.n, basis.rank)
