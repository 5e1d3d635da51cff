"""Frequent itemsets linked to their subsets, and the rules that follow from them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Codes, Floats, Indices, Mask

# A share typed as 0.1 + 0.2 still takes in a value of exactly 0.3.
INCLUSIVE = 1 - 1e-12


@dataclass(frozen=True, slots=True)
class Level:
    """The itemsets of one length, numbered from `first`. `without[s, k]` is set s less its item k, a level down."""

    first: int
    members: Codes
    counts: Indices
    without: Codes


@dataclass(frozen=True, slots=True)
class RuleSet:
    """Rules as parallel arrays. `antecedent` and `whole` are itemsets, and `consequent` is an item."""

    antecedent: Indices
    consequent: Indices
    whole: Indices
    confidence: Floats
    lift: Floats
    redundant: Mask

    def __len__(self) -> int:
        return len(self.whole)

    def take(self, rows: Array) -> RuleSet:
        return RuleSet(*(getattr(self, field.name)[rows] for field in fields(self)))


class Lattice:
    """The itemsets that `mine` found, numbered by length. An item has the number of the set that holds it alone."""

    def __init__(self, found: Codes, baskets: int) -> None:
        self.baskets, self.levels = baskets, _link(found)
        self.counts: Indices = np.concatenate([level.counts for level in self.levels])

    def rules(self, least: float) -> RuleSet:
        """Every rule with a confidence of at least `least`."""
        empty = np.empty(0, np.int64)
        parts: list[tuple[Array, ...]] = [(empty, empty, empty, np.empty(0), np.empty(0), np.empty(0, bool))]
        best = np.zeros(self.levels[0].members.shape)
        for below, level in zip(self.levels, self.levels[1:], strict=False):
            given = below.counts[level.without]
            confidence = level.counts[:, None] / given
            simpler = _best_of_simpler(best, level.without)
            kept = sets, _ = np.nonzero(confidence >= least * INCLUSIVE)
            consequent = level.members[kept]
            # Whole numbers above and below the line, so that equal lifts are equal floats.
            lift = (level.counts[sets] * self.baskets) / (given[kept] * self.counts[consequent])
            antecedent, redundant = below.first + level.without[kept], simpler[kept] >= confidence[kept]
            parts.append((antecedent, consequent, level.first + sets, confidence[kept], lift, redundant))
            best = np.maximum(confidence, simpler)
        return RuleSet(*map(np.concatenate, zip(*parts, strict=True)))

    def spell(self, sets: Indices, places: Indices) -> Array:
        """Each itemset as a row of its items' `places`, ascending, padded with -1."""
        rows = np.full((len(sets), len(self.levels)), -1, np.int32)
        for length, level in enumerate(self.levels, 1):
            own = (sets >= level.first) & (sets < level.first + len(level.counts))
            rows[own, :length] = np.sort(places[level.members[sets[own] - level.first]], axis=1)
        return rows

    def within(self, held: Any) -> Any:
        """Which itemsets each basket holds, from which items it holds. Both are CSC arrays."""
        parts = [held]
        for level in self.levels[1:]:
            parts.append(parts[-1][:, level.without[:, -1]].multiply(held[:, level.members[:, -1]]))
        return sparse.hstack(parts, format="csc")


def _link(found: Codes) -> list[Level]:
    lengths, last, counts = found[:, 0], found[:, 1], found[:, 2].astype(np.int64)
    above = np.flatnonzero(lengths == 1)
    width = len(above)
    keys = np.arange(width)
    ensure(np.array_equal(last[above], keys), "the items")
    levels = [Level(0, last[above, None], counts[above], np.zeros((width, 1), np.int32))]
    for length in range(2, lengths.max(initial=1) + 1):
        below, rows = levels[-1], np.flatnonzero(lengths == length)
        # Depth first, a set's parent is the last shorter one before it, and each level's keys ascend.
        parents, items = np.searchsorted(above, rows) - 1, last[rows, None]
        wanted = below.without[parents].astype(np.int64) * width + items
        others = np.searchsorted(keys, wanted)
        ensure(len(rows) and np.array_equal(keys[others], wanted), "the itemsets")
        without = np.column_stack([others, parents]).astype(np.int32)
        levels.append(
            Level(below.first + len(above), np.hstack([below.members[parents], items]), counts[rows], without)
        )
        above, keys = rows, parents * width + items[:, 0]
    return levels


def _best_of_simpler(best: Floats, without: Codes) -> Floats:
    """For each set and consequent, the highest confidence among the rules with part of that antecedent."""
    simpler = np.zeros(without.shape)
    for dropped in range(without.shape[1]):
        theirs = best[without[:, dropped]]
        np.maximum(simpler[:, :dropped], theirs[:, :dropped], out=simpler[:, :dropped])
        np.maximum(simpler[:, dropped + 1 :], theirs[:, dropped:], out=simpler[:, dropped + 1 :])
    return simpler
