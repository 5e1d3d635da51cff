"""What `lm` and `glm` share beyond their coefficients: residuals, robust errors, criteria and selection."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.core.metrics import charge
from ogive.core.parts import Held, glimpse, mapped
from ogive.core.wording import count, shorten
from ogive.models.findings import Findings
from ogive.models.linear import checks, robust, summary
from ogive.models.linear.coefficients import Coefficients
from ogive.models.linear.estimates import RegressionOptions
from ogive.models.linear.residuals import Residuals, with_residuals
from ogive.models.linear.selection.search import CRITERIA, select
from ogive.models.linear.stacking import by_blocks
from ogive.models.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Regression(Coefficients):
    default_missing, takes_partitions = "drop", True

    @abstractmethod
    def _residuals_of(self, sample: Sample) -> list[Residuals]:
        """The fit's residuals on its own rows or a part of them, one set for each link."""

    @abstractmethod
    def _fit_sentence(self) -> str: ...

    @classmethod
    def train(cls, sample: Sample, options: RegressionOptions) -> Self:
        model = cls.train_bare(sample, options)
        return model._made_robust() if robust.is_needed(sample, options.robust) else model

    @classmethod
    def train_bare(cls, sample: Sample, options: RegressionOptions) -> Self:
        if options.search is None:
            return super().train(sample, options)
        with pool.using(sample.spec.threads):
            terms, selection = select(sample, options.search, options.family)
        model = super().train(sample.keeping(terms), options)
        return model._changed(state=replace(model.state, selection=selection))

    def _made_robust(self) -> Self:
        sample, state = self.sample, self.state
        if self.options.robust not in (None, "HAC") and not (sample.spec.group is sample.spec.time is None):
            raise ModelError(
                f'robust="{self.options.robust}" takes rows as independent. Leave it, or group= and time=, out.'
            )
        if self.df_residual < 1:
            raise ModelError("Every row is fitted exactly, so robust errors have nothing to go on. Drop a term.")
        with pool.using(self.spec.threads):
            model = self._for_workers(intervals=False)
            scored = mapped(self._fits, lambda fit: model._scored(*fit))
            spread, df, said = robust.sandwich(scored, self.options.robust, self._observations)
        return self._changed(state=replace(state, spread=spread, df=min(df, state.df), allowance=said))

    def _scores(self, sample: Sample, residuals: list[Residuals]) -> tuple[Indices, Floats]:
        """The rows judged, and the derivative of each one's log-likelihood by each link, at a dispersion of one."""
        return residuals[0].rows, np.asarray(residuals[0].pearson * np.sqrt(residuals[0].weights))[None]

    def _scored(self, sample: Sample, residuals: list[Residuals]) -> robust.Scored:
        (rows, slopes), basis = self._scores(sample, residuals), self.state.basis
        columns = [column[rows] for column in sample.columns] if self.state.tallies else sample.columns
        roots = np.split(self.state.root, len(slopes))

        def scores(part: slice) -> Floats:
            block = basis.block(columns, part)
            each = (root.T @ block * slope[part] for root, slope in zip(roots, slopes, strict=True))
            return np.asarray(reduce(np.add, each))

        leverage = np.zeros(sample.n)  # Past two classes, the largest that any class gives the row.
        for own in residuals if self.options.robust in ("HC2", "HC3") else []:
            leverage[own.rows] = np.maximum(leverage[own.rows], own.leverage)
        return robust.Scored(sample, rows, by_blocks(scores, len(rows), self.rank), leverage[rows])

    @cached_property
    def _fits(self) -> Held[tuple[Sample, list[Residuals]]]:
        """The rows with their residuals."""
        with pool.using(self.spec.threads):
            return with_residuals(self.sample.rows, self._for_workers(intervals=False)._residuals_of)

    @property
    def _residuals(self) -> list[Residuals]:
        """Those of the rows that are examined."""
        return glimpse(self._fits)[1]

    @property
    def _row_labels(self) -> pd.Index[Any]:
        index = self.sample.table.index
        return index.take(self._residuals[0].rows) if self.state.tallies else index

    @property
    def _observations(self) -> int:
        return self.state.tallies or self.n

    @staticmethod
    def _require_rows(sample: Sample, rank: int) -> None:
        if rank >= sample.n:
            lost = f" {sample.schema.why_dropped}" if sample.schema.dropped else ""
            crowded = [one for one in sample.design.variables if len(one.levels or ()) > max(rank / 2, 5)]
            cause = "".join(f" {one.label} is a category with {len(one.levels or ()):,} levels." for one in crowded[:1])
            raise DataError(
                f"Too few rows: {count(sample.n, 'row')} cannot estimate "
                f"{count(sample.design.width + sample.design.intercept, 'coefficient')} and their errors."
                f"{cause}{lost} Use fewer terms, or og.lasso or og.ridge."
            )

    def _findings(self) -> Findings:
        return replace(self.findings, checks=self.checks)

    # ---- The fit as a whole

    @property
    def rank(self) -> int:
        return self.state.coefficients.size

    @property
    def df_residual(self) -> int:
        return self._observations * len(self.state.coefficients) - self.rank

    @property
    def deviance(self) -> float:
        """For a Gaussian model, the residual sum of squares."""
        return self.state.deviance

    @property
    def null_deviance(self) -> float:
        return self.state.null_deviance

    @property
    def log_likelihood(self) -> float:
        return self.state.log_likelihood

    @property
    def aic(self) -> float:
        return self._criterion("aic")

    @property
    def bic(self) -> float:
        return self._criterion("bic")

    def _criterion(self, name: str, candidates: int | None = None) -> float:
        offered = self.design.width if self.state.selection is None else self.state.selection.candidates
        parameters = self.rank + (self.family == "gaussian")
        return -2 * self.log_likelihood + parameters * charge(name, self._observations, candidates or offered)

    def criteria(self, scale: str = "deviance", *, candidates: int | None = None) -> pd.Series[float]:
        """AIC, KIC, BIC and RIC, on the scale of -2 log L or, with "nll", half of it. Sigma counts, as in R.

        RIC charges for the `candidates` columns chosen among: by default, all that the formula offered.
        """
        require_choice("scale", scale, ("deviance", "nll"))
        offered = None if candidates is None else require_count("candidates", candidates)
        values = {name.upper(): self._criterion(name, offered) for name in CRITERIA}
        return pd.Series(values, name=scale) / (2 if scale == "nll" else 1)

    def influence(self) -> pd.DataFrame:
        """Each row's `leverage`, `standardized` and `studentized` residuals, and `cooks_distance`."""
        if self.family == "multinomial":
            raise ModelError("Influence is defined for one linear predictor. Fit one class against another.")
        with pool.using(self.spec.threads):
            index = self._row_labels
            return self._residuals[0].influence(index)

    def vif(self) -> pd.DataFrame:
        """For each term, how far the others inflate its variance: Fox and Monette's `gvif`, with its `df`."""
        with pool.using(self.spec.threads):
            return checks.inflation(self)

    # ---- Selection

    @property
    def terms(self) -> list[str]:
        return list(self.design.term_labels)

    def selected_terms(self) -> list[str] | None:
        return None if self.state.selection is None else self.terms

    @property
    def path(self) -> pd.DataFrame:
        """The steps of the search that chose the terms."""
        if self.state.selection is None:
            raise ModelError("Only a model from og.stepwise or og.best_subset has a path.")
        return self.state.selection.table()

    @property
    def chosen_formula(self) -> str:
        """The formula of the terms in the model. After selection, `formula` is still the scope."""
        return self.formula if self.state.selection is None else self.design.formula(self.formula)

    def plain_call(self, formula: str | None = None, function: str | None = None, **changes: object) -> str:
        """The call that fits these terms without searching again."""
        unselected = self._changed(options=replace(self.options, search=None))
        return unselected.call(formula or self.chosen_formula, function, **changes)

    @property
    def _function(self) -> str:
        if self.options.search is not None:
            return "best_subset" if self.options.search.direction == "exhaustive" else "stepwise"
        return "logistic" if self.classes else self.kind

    def _arguments(self) -> dict[str, object]:
        options, named = self.options, self._function in ("lm", "logistic")
        own: dict[str, object] = {
            "family": None if named else self.family,
            "robust": options.robust,
            "firth": options.firth or None,
        }
        return own if options.search is None else {**own, **options.search.arguments()}

    # ---- Describing itself

    def readings(self) -> pd.Series[str]:
        """Each coefficient in a sentence."""
        return pd.Series(summary.readings(self), self._index, name="reading")

    @property
    def conclusion(self) -> str:
        return " ".join(filter(None, [summary.headline(self), self._fit_sentence(), summary.reservation(self)]))

    def plot(self, kind: str = "diagnostics") -> Figure:
        """Four pictures of the residuals or, with "coefficients", each coefficient with its interval."""
        from ogive.models.linear import plots

        require_choice("kind", kind, ("diagnostics", "coefficients"))
        return plots.diagnostics(self) if kind == "diagnostics" and self.own_rows else plots.coefficients(self)

    def _subject(self) -> str:
        return shorten(self.chosen_formula, 120)

    def _body(self) -> Sequence[Block]:
        return [summary.grid(self)]

    def _remarks(self) -> list[str]:
        state = self.state
        said = [f"Standard errors {state.allowance}."] if state.allowance else []
        return [*([state.selection.sentence(len(self.terms))] if state.selection else []), *said, *super()._remarks()]

    def _run_checks(self) -> Sequence[Check]:
        return [*checks.shared(self), self.independence()]

    def _figures(self) -> dict[str, Any]:
        names = ("family", "df_residual", "deviance", "null_deviance", "log_likelihood", "aic", "bic", "aliased")
        chosen = {} if self.state.selection is None else {"terms": self.terms, "path": self.path}
        return {**{name: getattr(self, name) for name in names}, **chosen}
