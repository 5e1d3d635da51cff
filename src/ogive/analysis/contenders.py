"""Who enters the comparison, and on which rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.core.arrays import Indices
from ogive.core.errors import ModelError, suggest
from ogive.core.seeds import stream
from ogive.models.entry import Entry
from ogive.models.lineup import families
from ogive.models.logged import Logged, LogOptions, is_worth_a_log
from ogive.models.model import Model
from ogive.models.sample import Sample

BASELINE = "baseline"
# Past this many rows times columns, more rows barely change which model wins, so a sample is compared.
MOST_CELLS_COMPARED, FEWEST_ROWS_SAMPLED = 3_000_000, 20_000
# A model that learns from some of a fold's rows is refitted on up to this many times as many.
REFIT_REACH = 8
ROWS_OF_EACH_CLASS = 25
# Rows from fewer times than this cannot be tuned forward, so their inner folds take no account of time.
FEWEST_TIMES = 3


@dataclass(frozen=True, slots=True)
class Contender:
    entry: Entry
    family: type[Model[Any, Any]]

    @property
    def name(self) -> str:
        return self.entry.name

    def train(self, sample: Sample) -> Model[Any, Any]:
        """Missing values are routed where the family can, and filled in elsewhere."""
        if sample.times is not None and len(np.unique(sample.times)) < FEWEST_TIMES:
            sample = sample.asking(replace(sample.spec, time=None))
        if sample.spec.group is not None and len(sample.table.factor(sample.spec.group).used().levels) < 2:
            sample = sample.asking(replace(sample.spec, group=None))  # One group cannot be tuned on another.
        rows = sample.routed() if self.family.default_missing == "route" else sample
        return self.family.train(rows, self.entry.options)

    def refit(self, sample: Sample) -> Model[Any, Any]:
        most = self.entry.most_rows
        return self.train(sample if most is None else at_most(sample, most * REFIT_REACH))


def contenders(sample: Sample, names: Sequence[str] | None) -> list[Contender]:
    """Each family's entries, simplest first. One on the log scale comes after the rest of its tier."""
    found = [Contender(entry, kind) for kind in families() for entry in kind.entries(sample)]
    known = [contender.name for contender in found]
    for name in names or ():
        if name not in known:
            raise ModelError(f"There is no model {name!r} to compare for this target. {suggest(str(name), known)}")
    found = [contender for contender in found if names is None or contender.name in (BASELINE, *names)]
    if is_worth_a_log(sample):
        found += [_logged(own) for own in found if own.entry.on_log_scale and not own.entry.skipped]
    return sorted(found, key=lambda contender: contender.entry.tier)


def _logged(contender: Contender) -> Contender:
    options = LogOptions(contender.family.kind, contender.entry.options)
    return Contender(replace(contender.entry, name=f"log {contender.name}", options=options), Logged)


def rows_compared(sample: Sample) -> Sample:
    return at_most(sample, max(MOST_CELLS_COMPARED // max(len(sample.design.variables), 1), FEWEST_ROWS_SAMPLED))


def at_most(sample: Sample, rows: int) -> Sample:
    """About this many of the rows, at random, with some of every class."""
    return sample if sample.n <= rows else sample.subset(_drawn(sample, rows))


def _drawn(sample: Sample, rows: int) -> Indices:
    order = stream(sample.spec.seed, "subsample").permutation(sample.n)
    taken = np.zeros(sample.n, bool)
    taken[order[:rows]] = True
    if sample.response.classes:
        found = np.bincount(sample.y[taken], minlength=sample.response.outputs)
        for k in np.flatnonzero(found < ROWS_OF_EACH_CLASS):
            taken[order[sample.y[order] == k][:ROWS_OF_EACH_CLASS]] = True
    return np.flatnonzero(taken)
