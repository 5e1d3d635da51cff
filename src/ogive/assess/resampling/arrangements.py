"""The rearrangements that a permutation test tries: all of them if they are few, or else random ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ogive.assess.resampling import kernels
from ogive.assess.resampling.scheme import resample_keys
from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, spans
from ogive.core.seeds import stream

BATCH_CELLS, MOST_IN_A_BATCH = 2**18, 2048


@dataclass(frozen=True, kw_only=True)
class Arrangements:
    """Ways to deal values into groups of `sizes`, the largest last; or, with `flips`, to give them signs."""

    sizes: Indices
    flips: bool = False
    resamples: int
    seed: int

    @cached_property
    def n(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def possible(self) -> float:
        """How many there are, or infinity if that is past counting."""
        ways = special.gammaln(self.n + 1) - special.gammaln(self.sizes + 1).sum()
        if (self.n * math.log(2) if self.flips else ways) > 34:
            return math.inf
        places = zip(self.sizes.cumsum().tolist(), self.sizes.tolist(), strict=True)
        return int(2**self.n if self.flips else math.prod(itertools.starmap(math.comb, places)))

    @property
    def exact(self) -> bool:
        return self.possible <= self.resamples

    @property
    def tried(self) -> int:
        return int(min(self.possible, self.resamples))

    @property
    def added(self) -> int:
        """Random arrangements are joined by the one observed, which a full list holds already."""
        return 0 if self.exact else 1

    def values(self, deck: Floats, statistic: Callable[[Floats], Floats], width: int) -> Floats:
        """`statistic` of each arrangement's first `width` values, which are all or lack the last group."""
        dealer = self._lister if self.exact else self._shuffler
        deal = self._flipper(deck) if self.flips else dealer(deck, width)

        def work(batch: slice) -> Floats:
            with np.errstate(all="ignore"):
                return statistic(deal(batch))

        size = min(max(BATCH_CELLS // width, 1), MOST_IN_A_BATCH)
        return np.concatenate(pool.run(work, spans(self.tried, size), "Rearranging"))

    def _shuffler(self, deck: Floats, width: int) -> Callable[[slice], Floats]:
        keys = resample_keys(self.seed, "permutation", self.resamples)
        ranges = kernels.ranges(np.arange(width), self.n - np.arange(width))

        def deal(batch: slice) -> Floats:
            dealt = np.empty((batch.stop - batch.start, width))
            kernels.shuffle(keys[batch], *ranges, deck.copy(), dealt)
            return dealt

        return deal

    @cached_property
    def _heads(self) -> Array:
        """The positions dealt to all groups but the last, in every arrangement."""
        every = itertools.chain.from_iterable(_choices(range(self.n), self.sizes[:-1].tolist()))
        return np.fromiter(every, np.int32).reshape(self.tried, -1)

    def _lister(self, deck: Floats, width: int) -> Callable[[slice], Floats]:
        heads = self._heads

        def deal(batch: slice) -> Floats:
            head = heads[batch]
            if width == head.shape[1]:
                return np.asarray(deck[head])
            left = np.ones((len(head), self.n), bool)
            np.put_along_axis(left, head, False, axis=1)
            return np.asarray(deck[np.hstack([head, left.nonzero()[1].reshape(len(head), -1)])])

        return deal

    def _flipper(self, deck: Floats) -> Callable[[slice], Floats]:
        def deal(batch: slice) -> Floats:
            if self.exact:
                bits = np.arange(batch.start, batch.stop)[:, None] >> np.arange(self.n) & 1
            else:
                shape = (batch.stop - batch.start, -(-self.n // 8))
                packed = stream(self.seed, "signs", batch.start).integers(256, size=shape, dtype=np.uint8)
                bits = np.unpackbits(packed, axis=1, count=self.n).view(np.int8)
            return np.asarray((1 - 2 * bits) * deck)

        return deal


def _choices(left: Sequence[int], sizes: list[int]) -> Iterator[tuple[int, ...]]:
    for chosen in itertools.combinations(left, sizes[0]):
        if len(sizes) == 1:
            yield chosen
        else:
            others = [position for position in left if position not in chosen]
            yield from (chosen + rest for rest in _choices(others, sizes[1:]))
