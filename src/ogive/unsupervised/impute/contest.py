"""Hiding known cells, to see how well each method restores them."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, Indices, Mask
from ogive.core.seeds import stream
from ogive.unsupervised.impute.cells import Cells
from ogive.unsupervised.impute.fillers import Donors, Normal, centres
from ogive.unsupervised.impute.limits import Limits
from ogive.unsupervised.mixture import em

# Each round hides a tenth of a column's known cells, and rounds go on until about this many rows' worth are hidden.
_FOLDS, _ENOUGH, _FEWEST_KNOWN = 10, 500, 4
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 1000, 200_000


@dataclass(frozen=True, slots=True)
class Entry:
    method: str
    k: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Contest:
    """The mean comes first. `losses` are (entries, columns): mean squared errors, or shares wrong, on `hidden` cells.

    A score is the root of the mean of the losses, each as a multiple of the mean's, and weighted by its column's holes.
    """

    entries: tuple[Entry, ...]
    losses: Floats
    hidden: Indices
    scores: Floats

    def best(self, methods: Sequence[str]) -> Entry:
        """With nothing to judge by, the first."""
        places = [place for place, entry in enumerate(self.entries) if entry.method in methods]
        return self.entries[min(places, key=lambda place: np.nan_to_num(self.scores[place]).round(7))]


def hold(cells: Cells, names: Sequence[str], entries: Sequence[Entry], limits: Limits, seed: int) -> Contest:
    """Cells are hidden in the columns that have holes or, if none has, in all."""
    holes = cells.missing.sum(axis=0)
    stakes = holes if holes.any() else np.ones(len(holes))
    keys = [zlib.crc32(name.encode(errors="replace")) for name in names]
    sample = _sample(cells, keys)
    folds = _folds(sample, stakes > 0, keys, seed)
    rounds = range(min(_FOLDS, math.ceil(_ENOUGH * _FOLDS / len(folds))))
    parts = pool.run(lambda fold: _round(sample, folds == fold, entries, limits), rounds, "Trying each method")
    hidden = ((folds >= 0) & (folds < len(rounds))).sum(axis=0)
    losses = np.sum(parts, axis=0) / np.where(hidden, hidden, np.nan)
    # One mistake's worth is added for a category, whose commonest level may have made none.
    cushion = np.where(np.arange(len(names)) < cells.numeric, 0.0, 1 / np.maximum(hidden, 1))
    judged = losses[0] + cushion > 0
    ratios = (losses + cushion)[:, judged] / (losses[0] + cushion)[judged]
    scores = np.sqrt(ratios @ stakes[judged] / (stakes[judged].sum() or math.nan))
    return Contest(entries=tuple(entries), losses=losses, hidden=hidden.astype(np.int64), scores=scores)


def _sample(cells: Cells, keys: Sequence[int]) -> Cells:
    """Rows in an order that their values decide, so that what is hidden does not depend on the order they came in."""
    z = em.standardized(cells.values, em.learn_scale(cells.values))
    height = np.einsum("ij,j->i", np.nan_to_num(z, copy=False, nan=math.e), np.cos(keys))
    order = np.argsort(np.sin(7 * height), kind="stable")
    size = min(len(order), max(min(_MOST_ROWS, _MOST_CELLS // len(keys)), _FEWEST_ROWS))
    return cells.take(order[np.arange(size) * len(order) // size])


def _folds(cells: Cells, tested: Mask, keys: Sequence[int], seed: int) -> Indices:
    """The round in which each cell is hidden, or -1."""
    folds = np.full(cells.values.shape, -1)
    for column in np.flatnonzero(tested).tolist():
        rows = np.flatnonzero(~np.isnan(cells.values[:, column]))
        if len(rows) >= _FEWEST_KNOWN and np.ptp(cells.values[rows, column]):
            folds[rows, column] = stream(seed, "hidden cells", keys[column]).permutation(len(rows)) % _FOLDS
    return folds


def _round(cells: Cells, hidden: Mask, entries: Sequence[Entry], limits: Limits) -> Floats:
    """Each entry's summed loss in each column."""
    rows = hidden.any(axis=1)
    if not rows.any():
        return np.zeros((len(entries), hidden.shape[1]))
    left = replace(cells, values=np.where(hidden, np.nan, cells.values))
    asked, methods = left.take(rows), {entry.method for entry in entries}
    guesses = {Entry("mean"): centres(left), Entry("median"): centres(left, median=True)}
    if "normal" in methods:
        guesses[Entry("normal")] = Normal.learn(left, roughly=True).guess(asked)
    if ks := [entry.k for entry in entries if entry.k]:
        lent = Donors.learn(left).guess(asked, hidden[rows], ks, guesses[Entry("mean")])
        guesses |= {Entry("knn", k): lent[:, :, choice] for choice, k in enumerate(ks)}
    is_number = np.arange(hidden.shape[1]) < cells.numeric

    def loss(entry: Entry) -> Floats:
        misses = np.where(hidden[rows], limits.apply(guesses[entry]) - cells.values[rows], 0.0)
        return np.asarray(np.where(is_number, misses**2, misses != 0).sum(axis=0))

    return np.array([loss(entry) for entry in entries])
