"""Models made ready to refit: on the same rows, under the same groups and order of time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.core.arguments import type_of
from ogive.core.arrays import Floats, Indices
from ogive.core.blocks import Check
from ogive.core.errors import DataError, ModelError, require_count
from ogive.core.wording import count, listing
from ogive.data.folds import Folds
from ogive.data.table import Data, Table, as_frame
from ogive.models import summary
from ogive.models.model import Model
from ogive.models.other_rows import GivenModel, as_model, positions_in, sample_to_refit
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice


@dataclass(frozen=True, slots=True)
class Entrant:
    """A model and the rows to refit it on. One that never had rows, as an equation, has `fixed` estimates."""

    model: Model[Any, Any]
    sample: Sample
    fixed: Floats | None = None

    @classmethod
    def of(cls, model: Model[Any, Any], sample: Sample) -> Entrant:
        if model.n:
            return cls(model, sample)
        estimates = model.estimates_for(Table.of(sample.table.frame(), model.design.inputs))
        if model.classes:
            estimates = estimates[:, positions_in(model.response, sample.response.classes, "the data", "the model")]
        return cls(model, sample, estimates)

    def estimates(self, train: Indices, asked: Indices) -> Floats:
        if self.fixed is not None:
            return self.fixed[asked]
        return self.model.learner(self.sample, self.model.options, train)(asked)


@dataclass(frozen=True, slots=True, kw_only=True)
class Field:
    """The entrants by name, and their folds.

    `imputed` names those that no longer drop incomplete rows, and `chosen` those that won an analysis or a search.
    """

    entrants: dict[str, Entrant]
    folds: Folds
    group: str | None
    time: str | None
    given_folds: bool
    imputed: tuple[str, ...]
    chosen: tuple[str, ...]

    @property
    def sample(self) -> Sample:
        return next(iter(self.entrants.values())).sample

    def independence(self) -> Check:
        """Under the roles that these folds obey."""
        return summary.independence(replace(self.sample.spec, group=self.group, time=self.time))

    @property
    def description(self) -> str:
        folds, repeats = self.folds, len(self.folds.repeats)
        if self.given_folds:
            return f"the {folds.count} folds given"
        if self.time is not None:
            return f"{count(folds.count - 1, 'fold')}, each tested on a fit to earlier values of {self.time}"
        kind = "stratified" if self.sample.response.classes else "random"
        made = f"{folds.count} {kind} folds"
        if self.group is not None:
            made = f"{folds.count} folds that keep each {self.group} together"
        return made if repeats == 1 else f"{repeats} repeats of {made}"


def shared_role(models: Iterable[Model[Any, Any]], role: str, given: object) -> str | None:
    """The column given for `group` or `time`, or else the models' own."""
    if not isinstance(given, str | None):
        raise ModelError(f"{role}= takes the name of a column, not {type_of(given)}.")
    own = sorted({getattr(model.spec, role) for model in models} - {None})
    if given is None and len(own) > 1:
        raise ModelError(f"The models differ in {role}= ({listing(own)}). Say which to use with {role}=.")
    return given if given is not None else next(iter(own), None)


def _same_rows(samples: Iterable[Sample]) -> bool:
    first, *others = samples
    return all(np.array_equal(first.table.positions, other.table.positions) for other in others)


def _require_alike(samples: Mapping[str, Sample]) -> None:
    (name, first), *others = samples.items()
    for rival, other in others:
        if first.response.classes != other.response.classes or (
            first.response.label != other.response.label and not np.array_equal(first.y, other.y)
        ):
            kinds = [f"{s.response.label} as {'classes' if s.response.classes else 'a number'}" for s in (first, other)]
            raise ModelError(
                f"{name} predicts {kinds[0]} and {rival} predicts {kinds[1]}, so their errors cannot be "
                "compared. Fit them to the same response, on the same scale and with the same classes."
            )
        if not (_same_rows([first, other]) and np.array_equal(first.y, other.y)):
            raise DataError(
                f"{name} and {rival} use different rows ({first.n:,} and {other.n:,}), or the same in another "
                "order. Give both one table with data=, leaving out rows that either cannot use."
            )


def _on_the_same_rows(
    models: Mapping[str, Model[Any, Any]], data: Data, roles: Mapping[str, str | None], labels: Mapping[str, Any]
) -> tuple[dict[str, Sample], list[str]]:
    """Each model's sample, and the models that must impute, and not drop rows, for all to share theirs."""
    data = None if data is None else as_frame(data)
    lent = next((model.sample.whole.frame() for model in models.values() if model.own_rows is not None), None)

    def prepared(model: Model[Any, Any], **changes: Any) -> Sample:
        changes |= {role: name for role, name in roles.items() if name != getattr(model.spec, role)}
        return sample_to_refit(model, lent if data is None and model.own_rows is None else data, **changes, **labels)

    samples, imputed = {name: prepared(model) for name, model in models.items()}, []
    if not _same_rows(samples.values()):
        dropping = (name for name, own in samples.items() if own.schema.dropped and own.spec.missing == "drop")
        imputed = [name for name in dropping if models[name].n]
        samples |= {name: prepared(models[name], missing="impute") for name in imputed}
    _require_alike(samples)
    return samples, imputed


def field_of(
    entered: Mapping[str, GivenModel],
    data: Data,
    *,
    folds: FoldChoice | None,
    usual_folds: int,
    repeats: int,
    group: str | None,
    time: str | None,
    seed: int,
) -> Field:
    """Without `folds`, the first model's own fold labels serve, if it has any and no role overrides them."""
    models = {name: as_model(given) for name, given in entered.items()}
    repeats = require_count("repeats", repeats, most=1000)
    overridden = group is not None or time is not None
    labels = {"folds": folds if isinstance(folds, str) else list(folds)} if isinstance(folds, Iterable) else {}
    if labels and overridden:
        raise ModelError("folds= already says which rows go together. Leave out group= and time=, or give a count.")
    roles = {role: shared_role(models.values(), role, name) for role, name in (("group", group), ("time", time))}
    samples, imputed = _on_the_same_rows(models, data, roles, labels)
    first = next(iter(samples.values()))
    given = first.spec.fold_labels if labels or (folds is None and not overridden) else None
    dealer = first.asking(replace(first.spec, seed=seed, fold_labels=given))
    return Field(
        entrants={name: Entrant.of(models[name], sample) for name, sample in samples.items()},
        folds=dealer.folds(usual_folds if folds is None or isinstance(folds, Iterable) else folds, repeats),
        given_folds=given is not None,
        imputed=tuple(imputed),
        chosen=tuple(name for name, model in models.items() if model is not entered[name]),
        **roles,
    )
