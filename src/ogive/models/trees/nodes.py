"""A sample binned for growing, and the arrays that hold what is grown."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Codes, Floats, Indices, for_kernel
from ogive.core.errors import ModelError
from ogive.data.design import Design, Features
from ogive.data.variables import Pooling
from ogive.models.sample import Sample
from ogive.models.trees import growing, routing

Bits = np.ndarray[tuple[Any, ...], np.dtype[np.uint64]]

# A split lists its levels in at most four words, one bit of which is for missing.
POOLING = Pooling(most_levels=255)
MOST_ROWS_FOR_EDGES = 200_000


def split_columns(design: Design) -> list[tuple[int, str]]:
    """The variable and the name of each column that a split may use. A basis gives several."""
    return [
        (v, variable.label + suffix)
        for v, variable in enumerate(design.variables)
        for suffix in (variable.suffixes(True) if variable.levels is None else [""])
    ]


def plain_columns(design: Design, features: Features) -> list[Floats]:
    """Those columns' values, with levels as numbers. What is missing is NaN, unless the design imputes."""
    columns: list[Floats] = []
    for v, (variable, value) in enumerate(zip(design.variables, features.values, strict=True)):
        gaps, imputes = features.gaps.get(v), design.missing == "impute"
        if variable.levels is None:
            columns += variable.columns(value, False, gaps if imputes else None)
        else:
            stand_in = np.argmax(variable.fill) if imputes and variable.fill else np.nan
            columns.append(value if gaps is None else np.where(gaps, stand_in, value))
    return columns


def block_of(columns: Sequence[Floats], rows: slice | Indices) -> Floats:
    return np.array([column[rows] for column in columns], float)


@dataclass(frozen=True, slots=True)
class Nodes:
    """One tree's splits, laid out as `growing.grow` describes."""

    links: Codes
    cuts: Floats
    subsets: Bits

    def leaves_of(self, x: Floats, rows: Indices | None = None) -> Codes:
        rows = np.arange(x.shape[1]) if rows is None else rows
        leaves = np.empty(len(rows), np.int32)
        routing.route(x, rows, self.links, self.cuts, self.subsets, leaves)
        return leaves

    def sums_above(self, starts: Array, amounts: Array) -> Floats:
        """For each node, the total of the rows of `amounts` whose node in `starts` is it or lies beneath it."""
        sums = np.zeros((len(self.links), amounts.shape[1]))
        routing.sum_upward(self.links, for_kernel(starts, np.int32), for_kernel(amounts), sums)
        return sums

    def validate(self, design: Design, words_per_subset: int) -> None:
        """Every walk must end in a leaf, and read only columns and subsets that exist."""
        links, size = self.links, len(self.links)
        ensure(size and links.shape == (size, 2) and self.cuts.shape == (size,), "the shape of a tree")
        ensure(self.subsets.ndim == 2 and self.subsets.shape[1] == words_per_subset, "the level subsets")
        splits = np.flatnonzero(links[:, 1])
        codes, children = links[splits].T
        ensure(((children > splits) & (children < size - 1)).all(), "a node's children")
        ensure((np.bincount(np.append(children, children + 1), minlength=size)[1:] == 1).all(), "a node's parent")
        has_levels = np.array([design.variables[v].levels is not None for v, _ in split_columns(design)], bool)
        ensure(((codes >= 0) & (codes >> 2 < len(has_levels))).all(), "a split's column")
        on_levels = (codes & growing.ON_LEVELS) > 0
        ensure((has_levels[codes >> 2] == on_levels).all(), "the kind of a split")
        rows = self.cuts[splits[on_levels]]
        ensure(((rows >= 0) & (rows < len(self.subsets))).all(), "a split's levels")


def subset_words(design: Design) -> int:
    return max((len(variable.levels or ()) for variable in design.variables), default=0) // 64 + 1


@dataclass(frozen=True, slots=True)
class Grown:
    """A tree as grown. A row of `totals` has a node's weight, then its sum or each class's weight."""

    nodes: Nodes
    totals: Floats
    gains: Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """How to grow. `by_deviance` splits classes by likelihood, and otherwise by Gini's index."""

    candidates: int
    min_leaf: int
    min_split: int
    by_deviance: bool
    level_toll: float = 0.0


def _edges(values: Floats, most: int) -> Floats:
    """The bins' upper ends. With too many values, equal widths join the quantiles to resolve long tails."""
    ordered = np.sort(values[:: len(values) // MOST_ROWS_FOR_EDGES + 1])
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered
    if len(distinct) <= most:
        return distinct[:-1]
    by_count = ordered[np.arange(1, quantiles := most * 7 // 8) * len(ordered) // quantiles]
    # An irrational offset keeps these off the round numbers that data lie on, where rounding would decide.
    shares = (np.arange(most - quantiles) + 0.5**0.5) / (most - quantiles)
    by_width = distinct[np.searchsorted(distinct, distinct[0] + shares * (distinct[-1] - distinct[0])) - 1]
    return np.unique(np.append(by_count, by_width))


class Binned:
    """A sample's columns in at most `most_bins` bins each, from which any number of trees can be grown."""

    def __init__(self, sample: Sample, most_bins: int, rules: Rules) -> None:
        design, response, n = sample.design, sample.response, sample.n
        if not design.variables:
            raise ModelError("A tree needs a predictor to split on. Add one to the formula.")
        self.columns, self._rules, self._words = (plain_columns(design, sample.features), rules, subset_words(design))
        levels = [design.variables[v].levels for v, _ in split_columns(design)]
        self._on_levels = np.array([own is not None for own in levels])
        room = max(min(most_bins, n), *(len(own or ()) for own in levels)) + 1
        self._bins, self._sizes = np.empty((len(levels), n), np.uint16), np.empty(len(levels), np.int64)
        self._lows, self._highs = np.full((len(levels), room), np.inf), np.full((len(levels), room), -np.inf)

        def assign(f: int) -> None:
            values, own = for_kernel(self.columns[f]), levels[f]
            edges = _edges(values, most_bins) if own is None else np.arange(len(own) - 1.0)
            size = self._sizes[f] = len(edges) + 1
            padded = np.append(edges, np.full(2 ** len(edges).bit_length() - len(edges), np.inf))
            growing.assign_bins(values, padded, self._bins[f], self._lows[f, : size + 1], self._highs[f, : size + 1])

        (pool.run if n > 5000 else pool.in_turn)(assign, range(len(levels)))
        self.centre = 0.0 if response.classes else float(np.median(sample.y[:: n // 1000 or 1]))
        self.y, self._binary = sample.y - self.centre, response.is_binary
        self._width = 1 + response.outputs if response.outputs > 2 else 2
        counts = np.arange(n + 1.0 if rules.by_deviance and response.classes else 0.0)
        self._xlogx = counts * np.log(np.maximum(counts, 1.0))
        self._scratch = threading.local()

    def grow(self, counts: Codes, *, min_gain: float = 0.0, seed: int = 0) -> Grown:
        """The tree's arrays are this thread's scratch space, and last only until it grows another."""
        rules, n = self._rules, len(counts)
        if not hasattr(self._scratch, "arrays"):
            most, subsets = (2 * n + 1, np.empty((n if self._on_levels.any() else 0, 2 * self._words), np.uint64))
            self._scratch.arrays = (
                np.empty((most, 2), np.int32),
                np.empty(most),
                np.empty((most, self._width)),
                np.empty(most),
                subsets,
            )
        links, cuts, totals, gains, subsets = self._scratch.arrays
        data = (
            self._bins,
            self._sizes,
            self._on_levels,
            self._lows,
            self._highs,
            self.y,
            counts,
            self._xlogx,
            self._binary,
        )
        limits = (
            float(rules.min_leaf),
            float(max(rules.min_split, 2 * rules.min_leaf)),
            float(min_gain),
            rules.level_toll,
        )
        size, level_splits = growing.grow(*data, rules.candidates, *limits, seed, links, cuts, totals, gains, subsets)
        return Grown(Nodes(links[:size], cuts[:size], subsets[:level_splits]), totals[:size], gains[:size])


def class_counts(totals: Array) -> Floats:
    """Each node's weight of each class."""
    return totals[:, 1:] if totals.shape[1] > 2 else np.column_stack([totals[:, 0] - totals[:, 1], totals[:, 1]])
