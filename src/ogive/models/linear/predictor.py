"""What every linear model shares: a weighted sum of the columns, turned into a mean or a probability."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.blocks import Check
from ogive.core.errors import warn
from ogive.core.wording import count, listing
from ogive.core.working import Step, step, total, value, words
from ogive.data.design import Features
from ogive.data.table import Data, Table
from ogive.models import notes
from ogive.models.contributions import Contributions
from ogive.models.linear.families import FamilyName, estimates_from
from ogive.models.linear.link_steps import MOST_TERMS_WORKED, steps_from_links
from ogive.models.linear.stacking import combine
from ogive.models.model import Model, Options, State

INTERCEPT = "(Intercept)"


class LinearPredictor(Model[Options, State]):
    takes_offsets = True

    @property
    @abstractmethod
    def family(self) -> FamilyName: ...

    @property
    @abstractmethod
    def _weights(self) -> Floats:
        """The coefficients that predict, as (links, names): always finite, and zero where aliased."""

    @property
    def _reported(self) -> Floats:
        """The coefficients as shown: NaN where aliased, and infinite where the data set no bound."""
        return self._weights

    @property
    def _names(self) -> list[str]:
        return [INTERCEPT] * self.design.intercept + self.design.column_names

    @property
    def _link_classes(self) -> pd.Index[Any]:
        """Past two classes, the class of each link."""
        return pd.Index(self.classes[-len(self._weights) :], name="class")

    @property
    def _index(self) -> pd.Index[Any]:
        """A label for each coefficient of each link."""
        terms = pd.Index(self._names, name="term")
        return pd.MultiIndex.from_product([self._link_classes, terms]) if self.family == "multinomial" else terms

    @property
    def coef(self) -> Any:
        """The coefficients in the data's units: a Series, or past two classes a frame with a column a class."""
        terms = pd.Index(self._names, name="term")
        if self.family == "multinomial":
            return pd.DataFrame(self._reported.T, terms, self._link_classes)
        return pd.Series(self._reported[0], terms, name="estimate")

    def parameters(self) -> pd.Series[float]:
        names = [f"{link}: {name}" for link, name in self._index] if self.family == "multinomial" else self._names
        return pd.Series(self._reported.ravel(), pd.Index(names, name="term"), name="estimate")

    def _link(self, features: Features, weights: Floats | None = None) -> Floats:
        weights, first = self._weights if weights is None else weights, int(self.design.intercept)
        link = combine(self.design.columns(features), weights[:, first:], features.n)
        if first:
            link += weights[:, :1]
        return link if features.offset is None else link + features.offset

    def _estimate(self, features: Features) -> Floats:
        return estimates_from(self._link(features), self.family, self.response)

    def exact_shapley(self, rows: Table, background: Table | None) -> Contributions | None:
        from ogive.models.linear.shapley import of_linear

        return of_linear(self, rows, background)

    def extrapolation(self, new: Data) -> Check:
        """Whether the rows of `new` lie within the range of each variable that the model was fitted on."""
        return self._extrapolation(self.new_rows(new, None)[1])

    def _extrapolation(self, features: Features) -> Check:
        found = [f"{note} in {count(len(rows), 'row')}" for rows, note in notes.extrapolations(self.design, features)]
        if not found:
            return Check("Extrapolation", "ok", "The rows are within the range of the training data.")
        detail = f"{listing(found, most=3)}. Nothing in the data shows that the model holds there."
        return Check("Extrapolation", "caution", detail)

    def _caution(self, features: Features) -> None:
        if (check := self._extrapolation(features)).status != "ok":
            warn(f"Extrapolating: {check.detail}")

    def _reference_levels(self) -> list[str]:
        kept, terms = self.selected_terms(), zip(self.design.term_labels, self.design.coding, strict=True)
        codings = [parts for label, parts in terms if kept is None or label in kept]
        contrasted = dict.fromkeys(v for parts in codings for v, every in parts if not every)
        factors = [self.design.variables[v] for v in contrasted]
        labels: dict[str, list[str]] = {}
        for factor in factors:
            if factor.levels and factor.levels != ("FALSE", "TRUE"):
                labels.setdefault(factor.levels[0], []).append(factor.label)
        named = [f"{level} for {listing(own)}" for level, own in labels.items()]
        said = "; ".join(named) if len(named) <= 6 and any(own[1:] for own in labels.values()) else listing(named)
        return [f"The reference {'level is' if len(named) == 1 else 'levels are'} {said}."] if named else []

    def _remarks(self) -> list[str]:
        return [*self._reference_levels(), *super()._remarks()]

    def _row_steps(self, features: Features) -> Sequence[Step]:
        links = self._link(features)[:, 0]
        return steps_from_links(links, self.family, self.response, functools.partial(self._sum_steps, features))

    def _sum_steps(self, features: Features, link: int, name: str, result: float) -> list[Step]:
        """The linear predictor in symbols, then in numbers. The smallest of many terms are added up."""
        first, names = int(self.design.intercept), self.design.column_names
        x, slopes = self.design.matrix(features)[0], self._weights[link, first:]
        used = np.flatnonzero(slopes)
        shown = np.sort(used[np.argsort(-np.abs(slopes * x)[used], kind="stable")[:MOST_TERMS_WORKED]])
        rest = (
            {"other terms": float(slopes[used] @ x[used] - slopes[shown] @ x[shown])} if len(used) > len(shown) else {}
        )
        rest |= {} if features.offset is None else {"offset": float(features.offset[0])}
        constant = [value(c, 5) for c in self._weights[link, :first]]
        symbols = total([*constant, *(value(slopes[j], 5) * words(names[j]) for j in shown), *map(words, rest)])
        figures = total([*constant, *(value(slopes[j], 5) * value(x[j], 7) for j in shown), *rest.values()])
        return [step(f"The linear predictor for {name}", words(name), symbols), step("", words(name), figures, result)]
