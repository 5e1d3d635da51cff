"""What a mixture was asked for, and what was found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Floats, Mask
from ogive.data.table import Table
from ogive.models.standardize import Standardizer
from ogive.unsupervised.mixture import em
from ogive.unsupervised.mixture.heaps import Cut
from ogive.unsupervised.mixture.search import STRUCTURES
from ogive.unsupervised.selection import Selection

USUAL_KS = tuple(range(1, 10))
MOST_COMPONENTS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    k: tuple[int, ...] | None = None
    covariance: tuple[str, ...] | None = None
    criterion: str = "bic"
    columns: tuple[str, ...] | None = None
    starts: int | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """One size and structure. The likelihood is NaN if every run collapsed, and `column` is where most did."""

    k: int
    covariance: str
    log_likelihood: float
    parameters: int
    starts: int
    column: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """`theta` is for the standardised numbers, largest component first. `weight_error` is None until asked for.

    `cuts` are the numbers that were cut into categories, which come last among the selection's.
    """

    selection: Selection
    cuts: dict[str, Cut]
    scale: Standardizer
    theta: Floats
    chosen: Trial
    trials: tuple[Trial, ...]
    converged: bool
    n: int
    dropped: int
    incomplete: int
    weight_error: float | None = None

    @property
    def fit(self) -> em.Fit:
        return em.Fit(em.Shape.of(self.chosen.covariance, self.scale.sds), self.theta)

    def validate(self) -> None:
        self.selection.validate()
        self.scale.validate(len(self.selection.numeric))
        sizes = [(name, len(levels)) for name, levels in self.selection.levels.items()]
        cut = [(name, len(cut.tops) + 2) for name, cut in self.cuts.items()]
        ensure(sizes[len(sizes) - len(cut) :] == cut, "the columns cut into categories")
        ensure(self.chosen in self.trials and self.chosen.covariance in STRUCTURES and self.n > 1, "the choice")
        ensure(self.scale.varies.all() and em.is_sound(self.fit, level_counts(self.selection)), "the components")
        ensure(len(self.theta) == self.chosen.k and self.weight_error is not None, "the number of components")


def level_counts(selection: Selection) -> list[int]:
    return [len(levels) for levels in selection.levels.values()]


def rows_of(table: Table, selection: Selection, cuts: Mapping[str, Cut], z: Floats) -> em.Rows:
    """The standardised numbers `z`, beside the table's categories."""
    uncut = replace(selection, levels={name: own for name, own in selection.levels.items() if name not in cuts})
    codes = [uncut.codes(table), *(cut.codes(table.numbers(name, "a mixture")) for name, cut in cuts.items())]
    return em.Rows(z, np.column_stack(codes), level_counts(selection))


def log_scales(rows: em.Rows, scale: Standardizer) -> Floats:
    """What each row's log density loses on going from standardised numbers to the data's units."""
    return np.asarray(np.einsum("ij,j->i", ~np.isnan(rows.z), np.log(scale.sds)))


def gaps(rows: em.Rows) -> Mask:
    return np.hstack([np.isnan(rows.z), rows.codes < 0])
