"""A fitted mixture: its components, the rows' responsibilities, and the same for new rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Check
from ogive.core.metrics import CRITERIA, charge
from ogive.core.wording import listing, shorten
from ogive.core.working import Step
from ogive.data.table import Data, Table
from ogive.unsupervised.clusters import Profiles
from ogive.unsupervised.mixture import checks, em, words
from ogive.unsupervised.mixture.state import Options, State, Trial, log_scales, rows_of
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Mixture(Structure[Options, State]):
    """Components are numbered from 1, largest first. Everything is in the data's units."""

    kind, options_type, state_type = "mixture", Options, State

    @property
    def method(self) -> str:
        return "Gaussian mixture" if self.state.selection.numeric else "Latent class model"

    @property
    def n(self) -> int:
        return self.state.n

    @property
    def dropped(self) -> int:
        return self.state.dropped

    @property
    def k(self) -> int:
        return self.state.chosen.k

    @property
    def covariance(self) -> str:
        """The structure: "spherical", "diagonal" or "full"."""
        return self.state.chosen.covariance

    @property
    def log_likelihood(self) -> float:
        """Of the cells that were observed."""
        return self.state.chosen.log_likelihood

    @property
    def aic(self) -> float:
        return self.score_of(self.state.chosen, "aic")

    @property
    def kic(self) -> float:
        return self.score_of(self.state.chosen, "kic")

    @property
    def bic(self) -> float:
        """-2 log L + parameters x log n. Lower is better."""
        return self.score_of(self.state.chosen, "bic")

    @property
    def weights(self) -> pd.Series[float]:
        return pd.Series(self.state.fit.weights, self._components, name="weight")

    @property
    def means(self) -> pd.DataFrame:
        state = self.state
        return pd.DataFrame(state.scale.restore(state.fit.means), self._components, state.selection.numeric)

    @property
    def sds(self) -> pd.DataFrame:
        state = self.state
        return pd.DataFrame(np.sqrt(state.fit.variances) * state.scale.sds, self._components, state.selection.numeric)

    @property
    def covariances(self) -> Floats:
        """As (components, columns, columns) whatever the structure, with the columns of `.means`."""
        fit, sds = self.state.fit, self.state.scale.sds
        return np.asarray((fit.spreads if fit.shape.full else fit.spreads * np.eye(len(sds))) * np.outer(sds, sds))

    @property
    def probabilities(self) -> dict[str, pd.DataFrame]:
        """For each category column, the chance of each level in each component."""
        found, chances = {}, self.state.fit.chances.clip(0, 1)
        for name, levels in self.state.selection.levels.items():
            found[name] = pd.DataFrame(chances[:, : len(levels)], self._components, list(levels))
            chances = chances[:, len(levels) :]
        return found

    @property
    def candidates(self) -> pd.DataFrame:
        """Every size and structure tried, best first. One whose runs all collapsed has no likelihood."""
        rows = [
            {"k": trial.k, "covariance": trial.covariance, "log_likelihood": trial.log_likelihood}
            | {"parameters": trial.parameters, **{name: self.score_of(trial, name) for name in CRITERIA}}
            for trial in self.state.trials
        ]
        return pd.DataFrame(rows).sort_values(self.options.criterion, kind="stable", ignore_index=True)

    @property
    def cv(self) -> pd.DataFrame:
        """`.candidates`, under the name that every tuned result has. A criterion stands in for held-out error."""
        return self.candidates

    @property
    def responsibilities(self) -> pd.DataFrame:
        """Each row's chance of having come from each component. A row with no cells gets the weights."""
        return pd.DataFrame(self.posterior.shares, self.rows.index, self._components)

    @property
    def labels(self) -> pd.Series[int]:
        """Each row's likeliest component."""
        return _likeliest(self.responsibilities)

    def predict(self, new: Data) -> pd.Series[int]:
        """The likeliest component of each new row. A level never seen counts as missing."""
        return _likeliest(self.predict_proba(new))

    def predict_proba(self, new: Data) -> pd.DataFrame:
        table, _, posterior = self._apply(new)
        return pd.DataFrame(posterior.shares, table.index, self._components)

    def log_density(self, new: Data | None = None) -> pd.Series[float]:
        """The log density of the cells that each row has, or each fitted row. The lowest are the oddest rows."""
        table, rows, posterior = self._apply(self.rows if new is None else new)
        return pd.Series(posterior.densities - log_scales(rows, self.state.scale), table.index, name="log_density")

    def table(self) -> pd.DataFrame:
        """For each component: its weight, its means, and its likeliest level of each category column."""
        modes = pd.DataFrame(
            {name: chances.idxmax(axis=1) for name, chances in self.probabilities.items()}, self._components
        )
        described = pd.concat([self.means, modes], axis=1)
        name = "weight"
        while name in described:
            name = f"mixing_{name}"
        return pd.concat([self.weights.rename(name), described], axis=1)

    @property
    def conclusion(self) -> str:
        return words.conclusion(self)

    def plot(self) -> Figure:
        from ogive.unsupervised.mixture.plots import overview

        return overview(self)

    def score_of(self, trial: Trial, criterion: str | None = None) -> float:
        return -2 * trial.log_likelihood + charge(criterion or self.options.criterion, self.n) * trial.parameters

    @cached_property
    def rival(self) -> Trial | None:
        """The best fit with another number of components."""
        others = [trial for trial in self.state.trials if trial.k != self.k and not math.isnan(trial.log_likelihood)]
        return min(others, key=self.score_of, default=None)

    @cached_property
    def profiles(self) -> Profiles:
        state = self.state
        levels = {name: (list(chances.columns), chances.to_numpy()) for name, chances in self.probabilities.items()}
        means, names = self.means.to_numpy(), state.selection.numeric
        return Profiles(names=names, weights=state.fit.weights, means=means, sds=state.scale.sds, levels=levels)

    @cached_property
    def encoded(self) -> em.Rows:
        return self._encode(self.rows)

    @cached_property
    def posterior(self) -> em.Posterior:
        return self.encoded.posterior(self.state.fit)

    @cached_property
    def weight_error(self) -> float:
        """The standard error of the largest weight, given the number of components."""
        if self.state.weight_error is not None:
            return self.state.weight_error
        with pool.using(self.threads):
            return self.encoded.weight_error(self.state.fit) if self.k > 1 else 0.0

    @property
    def _components(self) -> pd.Index[int]:
        return pd.RangeIndex(1, self.k + 1, name="component")

    def _apply(self, new: Data) -> tuple[Table, em.Rows, em.Posterior]:
        table = self.state.selection.table_of(new)
        rows = self._encode(table)
        return table, rows, rows.posterior(self.state.fit)

    def _encode(self, table: Table) -> em.Rows:
        state = self.state
        return rows_of(table, state.selection, state.cuts, em.standardized(state.selection.numbers(table), state.scale))

    def _saved_state(self) -> State:
        return replace(self.state, weight_error=self.weight_error)

    def _validate(self) -> None:
        ensure(self.options.criterion in CRITERIA, "the criterion")
        self.state.validate()

    def _subject(self) -> str:
        return listing((shorten(name, 24) for name in self.state.selection.kinds), most=4)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _remarks(self) -> list[str]:
        return words.remarks(self)

    def _run_checks(self) -> Sequence[Check]:
        return checks.run(self)

    def _steps(self) -> Sequence[Step]:
        return words.steps(self)

    def _figures(self) -> dict[str, Any]:
        names = ("k", "covariance", "log_likelihood", *CRITERIA, "means", "sds", "probabilities", "candidates")
        spread = {"covariances": self.covariances} if self.covariance == "full" else {}
        return {"weights": self.state.fit.weights, **{name: getattr(self, name) for name in names}, **spread}


def _likeliest(shares: pd.DataFrame) -> pd.Series[int]:
    return pd.Series(shares.to_numpy().argmax(axis=1) + 1, shares.index, name="component")
