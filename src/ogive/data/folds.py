"""The one fold maker: stratified, grouped or forward in time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ogive.core.arrays import Array, Codes, Floats, Indices, Mask
from ogive.core.errors import DataError, require_count
from ogive.core.seeds import stream

Rule = Literal["min", "1se"]
Scheme = Literal["random", "grouped", "forward"]


@dataclass(frozen=True, slots=True)
class Split:
    """One fold of one repeat: `labels` gives every row's fold, and fold `held` is the one tested."""

    labels: Codes
    held: int
    forward: bool

    @property
    def trains(self) -> Mask:
        return np.asarray(self.labels < self.held if self.forward else self.labels != self.held)

    @property
    def train(self) -> Indices:
        return np.flatnonzero(self.trains)

    @property
    def test(self) -> Indices:
        return np.flatnonzero(self.labels == self.held)


@dataclass(frozen=True, slots=True)
class Folds:
    """Each row's fold, from 0 to `count` - 1, in each repeat. Going forward, fold 0 is never tested."""

    repeats: tuple[Codes, ...]
    count: int
    scheme: Scheme

    @property
    def splits(self) -> list[Split]:
        forward = self.scheme == "forward"
        return [Split(labels, held, forward) for labels in self.repeats for held in range(forward, self.count)]

    @property
    def label_type(self) -> np.dtype[Any]:
        """The smallest type that holds the labels."""
        return np.min_scalar_type(self.count)

    def average(self, errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted mean of (splits, settings) errors over the splits, and its standard error.

        Repeats reuse the rows, so they steady the mean without making it any surer.
        """
        mean = np.average(errors, axis=0, weights=weights)
        freedom = max(len(errors) // len(self.repeats) - 1, 1)
        size = np.where(mean > 0, mean, 1.0)  # Squared errors may be too large to square again.
        return mean, size * np.sqrt(np.average(((errors - mean) / size) ** 2, axis=0, weights=weights) / freedom)


def choose(errors: Floats, std_errors: Floats, rule: Rule) -> int:
    """Among settings listed simplest first: the first with the least error, or within a standard error of it."""
    best = int(np.argmax(errors <= errors.min() * (1 + 1e-12)))
    return best if rule == "min" else int(np.argmax(errors <= errors[best] + std_errors[best]))


def make_folds(
    n: int,
    count: int,
    *,
    strata: Array | None = None,
    groups: Array | None = None,
    times: Array | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> Folds:
    """Up to `count` folds of `n` rows: fewer if there are fewer rows, groups or times.

    With `times`, each fold is tested on what came before it, once, and rows of one time stay together.
    With `groups`, a group's rows stay together. `strata` are spread evenly wherever that is possible.
    """
    count, repeats = require_count("folds", count, least=2), require_count("repeats", repeats, most=1000)
    if times is not None:
        return _forward(times, count)
    unit = np.arange(n) if groups is None else np.unique_inverse(groups)[1]
    sizes = np.bincount(unit)
    if len(sizes) < 2:
        raise DataError(f"Cross-validation needs at least two {'rows' if groups is None else 'groups'}.")
    count = min(count, len(sizes))
    kind = None if strata is None else strata if groups is None else np.round(np.bincount(unit, strata) / sizes)
    labels = []
    for repeat in range(repeats):
        order = stream(seed, "folds", repeat).permutation(len(sizes))
        if groups is not None:  # Sizes count only roughly, so that repeats still differ.
            order = order[np.argsort(-np.floor(np.log2(sizes[order])), kind="stable")]
        if kind is not None:
            order = order[np.argsort(kind[order].astype(np.int16), kind="stable")]
        dealt = np.empty(len(sizes), np.int32)
        dealt[order] = np.arange(len(sizes)) % count
        labels.append(dealt[unit])
    return Folds(tuple(labels), count, "random" if groups is None else "grouped")


def _forward(times: Array, count: int) -> Folds:
    _, moment, rows = np.unique(times, return_inverse=True, return_counts=True)
    if len(rows) < 2:
        raise DataError("Every row has the same time, so none can be tested on earlier ones. Leave time= out.")
    middle = np.cumsum(rows) - rows / 2
    block = np.arange(len(rows)) if len(rows) <= count + 1 else np.floor(middle * (count + 1) / len(times))
    blocks, labels = np.unique_inverse(block)
    return Folds((labels[moment].astype(np.int32),), len(blocks), "forward")


def given_folds(labels: Array) -> Folds:
    """Folds from one label for each row."""
    names, positions = np.unique_inverse(labels)
    if len(names) < 2:
        raise DataError("folds= gives every row the same label. Use at least two.")
    return Folds((positions.astype(np.int32),), len(names), "random")
