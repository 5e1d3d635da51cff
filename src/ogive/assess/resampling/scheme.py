"""What a bootstrap draws: rows or whole groups, within strata. Every resample is a count for each."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ogive.assess.resampling import kernels
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.errors import DataError, ModelError
from ogive.core.seeds import stream

MOST_EXACT = 400_000


def resample_keys(seed: int, purpose: str, resamples: int) -> Array:
    return stream(seed, purpose).integers(2**64, size=resamples, dtype=np.uint64)


@dataclass(frozen=True)
class Scheme:
    """Units are numbered stratum by stratum. `unit` gives each row's, unless that is the row's own number."""

    n: int
    sizes: Indices
    unit: Indices | None = None
    noun: str = "row"

    @classmethod
    def of(cls, n: int, strata: Array | None, groups: Array | None, noun: str = "group") -> Scheme:
        if strata is None and groups is None:
            return cls(n, np.array([n]))
        unit = np.arange(n) if groups is None else _renumbered(groups)
        stratum = np.zeros(unit.max() + 1, np.int64)
        if strata is not None:
            stratum[unit] = of_row = _renumbered(strata)
            if (stratum[unit] != of_row).any():
                raise DataError(
                    f"A {noun} has rows in more than one stratum or sample, so it cannot be drawn whole "
                    "within one. Leave strata= out, or give a function of the whole table."
                )
        renamed = np.empty(len(stratum), np.int64)
        renamed[np.argsort(stratum.astype(np.min_scalar_type(stratum.max())), kind="stable")] = np.arange(len(stratum))
        unit = renamed[unit]
        in_order = np.array_equal(unit, np.arange(n))
        scheme = cls(n, np.bincount(stratum), None if in_order else unit, "row" if groups is None else noun)
        if scheme.sizes.max() < 2:
            place = "There is" if len(scheme.sizes) == 1 else "Each stratum has"
            raise DataError(
                f"{place} only one {scheme.noun}, so every resample would be the same. "
                "Use fewer strata, more groups, or more data."
            )
        return scheme

    @cached_property
    def units(self) -> int:
        return int(self.sizes.sum())

    @property
    def is_simple(self) -> bool:
        return len(self.sizes) == 1 and self.units == self.n

    @cached_property
    def _ranges(self) -> tuple[Array, Array]:
        firsts = np.cumsum(self.sizes) - self.sizes
        return kernels.ranges(np.repeat(firsts, self.sizes), np.repeat(self.sizes, self.sizes))

    def by_row(self, counts: Array) -> Floats:
        """Counts of units as counts of rows."""
        return np.asarray(counts if self.unit is None else counts.take(self.unit, axis=1), float)

    def by_unit(self, terms: Floats) -> Floats:
        """Each column's sum over the rows of each unit."""
        unit = self.unit
        return terms if unit is None else np.array([np.bincount(unit, column) for column in terms.T], float).T

    def draw(self, keys: Array) -> Floats:
        """How often each key's resample has each unit."""
        counts = np.empty((len(keys), self.units))
        kernels.draw_counts(keys, *self._ranges, counts)
        return counts

    def every_resample(self) -> tuple[Array, Floats]:
        """The units' counts in each distinct resample, and its probability."""
        ways = special.gammaln(2 * self.sizes) - special.gammaln(self.sizes + 1) - special.gammaln(self.sizes)
        if ways.sum() > math.log(MOST_EXACT):
            raise ModelError(
                f"exact=True lists every distinct resample, and {self.units:,} {self.noun}s have more than "
                f"the limit of {MOST_EXACT:,} (11 rows, without strata). Leave it out."
            )
        each = [_compositions(int(size)) for size in self.sizes]
        choice = np.arange(math.prod(map(len, each)))
        parts = []
        for options in each:
            choice, picked = np.divmod(choice, len(options))
            parts.append(options[picked])
        counts = np.hstack(parts)
        chances = 1 / special.factorial(np.arange(counts.max() + 1))[counts].prod(axis=1)
        return counts, chances / chances.sum()

    def jackknife_blocks(self, most: int, seed: int) -> tuple[Indices, Indices]:
        """The block in which each unit is left out, and each block's stratum.

        Up to `most` units are left out singly. More are dealt at random, each stratum over all the blocks.
        """
        stratum = np.repeat(np.arange(len(self.sizes)), self.sizes)
        if self.units <= most:
            return np.arange(self.units), stratum
        order = stream(seed, "jackknife").permutation(self.units)
        block = np.empty(self.units, np.int64)
        block[order[np.argsort(stratum[order], kind="stable")]] = np.arange(self.units) % most
        return block, np.zeros(most, np.int64)


def _renumbered(codes: Array) -> Indices:
    """Codes of zero or more, in the same order without gaps."""
    return np.asarray(np.cumsum(np.bincount(codes) > 0)[codes] - 1)


def _compositions(size: int) -> Array:
    """Every way to share `size` draws among `size` units, as the gaps between bars placed among stars."""
    bars = np.array(list(itertools.combinations(range(2 * size - 1), size - 1)), np.int8)
    return (np.diff(bars, axis=1, prepend=-1, append=2 * size - 1) - 1).astype(np.int8)
