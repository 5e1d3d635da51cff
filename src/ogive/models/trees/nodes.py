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
from ogive.models.trees import binning, growing, layout, routing

Bits = np.ndarray[tuple[Any, ...], np.dtype[np.uint64]]

# A split lists its levels in at most four words, one bit of which is for missing.
POOLING = Pooling(most_levels=255)


def split_columns(design: Design) -> list[tuple[int, str]]:
    """The variable and the name of each column that a split may use. A basis gives several."""
    return [
        (v, variable.label + suffix)
        for v, variable in enumerate(design.variables)
        for suffix in (variable.suffixes(True) if variable.levels is None else [""])
    ]


def on_levels(design: Design) -> list[bool]:
    """Whether each of those columns holds levels."""
    return [design.variables[v].levels is not None for v, _ in split_columns(design)]


def plain_columns(design: Design, features: Features) -> list[Floats]:
    """Those columns' values, with levels as numbers. What is missing is NaN, unless the design imputes."""
    columns: list[Floats] = []
    for v, (variable, value) in enumerate(zip(design.variables, features.values, strict=True)):
        gaps, imputes = features.gaps.get(v), design.missing == "impute"
        if gaps is None:
            columns += [value] if value.ndim == 1 else list(value.T)
        elif variable.levels is None:
            columns += variable.columns(value, False, gaps if imputes else None)
        else:
            stand_in = np.argmax(variable.fill) if imputes and variable.fill else np.nan
            columns.append(np.where(gaps, stand_in, value))
    return columns


def block_of(columns: Sequence[Floats], rows: slice | Indices) -> Floats:
    return np.array([column[rows] for column in columns], float)


@dataclass(frozen=True, slots=True)
class Nodes:
    """One tree's splits, laid out as `layout.Output` describes."""

    links: Codes
    cuts: Floats
    subsets: Bits

    def leaves_of(self, x: Floats, rows: Indices | None = None) -> Codes:
        rows = np.arange(x.shape[1]) if rows is None else rows
        leaves = np.empty(len(rows), np.int32)
        routing.route(x, rows, self.links, self.cuts, self.subsets, leaves)
        return leaves

    def on_own_columns(self) -> tuple[list[int], Nodes]:
        """The columns that it splits on, and the same tree for an `x` of those alone."""
        links, splits = self.links.copy(), self.links[:, 1] != 0
        used, places = np.unique_inverse(links[splits, 0] >> 2)
        links[splits, 0] = places << 2 | links[splits, 0] & 3
        return used.tolist(), Nodes(links, self.cuts, self.subsets)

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
        has_levels = np.array(on_levels(design), bool)
        ensure(((codes >= 0) & (codes >> 2 < len(has_levels))).all(), "a split's column")
        by_level = (codes & growing.ON_LEVELS) > 0
        ensure((has_levels[codes >> 2] == by_level).all(), "the kind of a split")
        rows = self.cuts[splits[by_level]]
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


class Binned:
    """A sample's columns in at most `most_bins` bins each, from which any number of trees can be grown."""

    def __init__(self, sample: Sample, most_bins: int, rules: Rules) -> None:
        design, response, n = sample.design, sample.response, sample.n
        if not design.variables:
            raise ModelError("A tree needs a predictor to split on. Add one to the formula.")
        self.columns, self._rules, self._words = plain_columns(design, sample.features), rules, subset_words(design)
        levels = [design.variables[v].levels for v, _ in split_columns(design)]
        room = max(min(most_bins, n), *(len(own or ()) for own in levels)) + 1
        bins = np.empty((len(levels), n), np.uint16)
        lows, highs = np.full((len(levels), room), np.inf), np.full((len(levels), room), -np.inf)

        def assign(f: int) -> int:
            values, own = for_kernel(self.columns[f]), levels[f]
            edges = binning.edges_of(values, most_bins) if own is None else np.arange(len(own) - 1.0)
            return binning.assign(values, edges, bins[f], lows[f], highs[f])

        sizes = np.array((pool.run if n > 5000 else pool.in_turn)(assign, range(len(levels))), np.int64)
        self.centre = 0.0 if response.classes else float(np.median(sample.y[:: n // 1000 or 1]))
        self.y, self._width = sample.y - self.centre, 1 + response.outputs if response.outputs > 2 else 2
        counts = np.arange(n + 1.0 if rules.by_deviance and response.classes else 0.0)
        by_level, xlogx = np.array(on_levels(design)), counts * np.log(np.maximum(counts, 1.0))
        # By row, since the rows of a small node are scattered: its columns then share cache lines.
        by_row = np.ascontiguousarray(bins.T)
        self._data = layout.Data(by_row, sizes, by_level, lows, highs, self.y, xlogx, response.is_binary)
        self._thread = threading.local()

    def _space(self) -> tuple[layout.Scratch, layout.Output]:
        (n, columns), data = self._data.bins.shape, self._data
        most, subsets = 2 * n + 1, np.empty((n if data.on_levels.any() else 0, 2 * self._words), np.uint64)
        out = layout.Output(
            np.empty((most, 2), np.int32), np.empty(most), np.empty((most, self._width)), np.empty(most), subsets
        )
        return layout.Scratch.sized(n, columns, int(data.sizes.max()) + 1, self._width), out

    def grow(self, counts: Codes, *, min_gain: float = 0.0, seed: int = 0) -> Grown:
        """The tree's arrays are this thread's scratch space, and last only until it grows another."""
        if not hasattr(self._thread, "space"):
            self._thread.space = self._space()
        (work, out), rules = self._thread.space, self._rules
        min_split, work.state[0] = max(rules.min_split, 2 * rules.min_leaf), seed
        limits = layout.Limits(
            rules.candidates, float(rules.min_leaf), float(min_split), float(min_gain), rules.level_toll
        )
        size, level_splits = growing.grow(self._data, counts, limits, work, out)
        return Grown(
            Nodes(out.links[:size], out.cuts[:size], out.subsets[:level_splits]), out.totals[:size], out.gains[:size]
        )


def class_counts(totals: Array) -> Floats:
    """Each node's weight of each class."""
    return totals[:, 1:] if totals.shape[1] > 2 else np.column_stack([totals[:, 0] - totals[:, 1], totals[:, 1]])
