"""Putting values in order, and ranking them so that those apart by rounding alone are tied."""

import numpy as np

from ogive.core.arrays import EPSILON, Array, Floats, Indices, Mask


def sort_order(values: Floats) -> tuple[Indices, Floats]:
    """The flat positions that sort each row of finite values, and the sorted rows.

    Floats from zero up sort as their bits do. Each position goes in the last bits of its value, since a plain
    sort takes a quarter of the time of an argsort.
    """
    last_bits = (1 << values.size.bit_length()) - 1
    keys = np.subtract(values, np.minimum.reduce(values, -1, keepdims=True), order="C").view(np.int64)
    keys &= ~last_bits
    keys |= np.arange(values.size).reshape(values.shape)
    keys.sort()
    order = keys & last_bits
    ordered = values.take(order)
    if np.count_nonzero(falls := ordered[..., 1:] < ordered[..., :-1]):
        for row in map(tuple, np.argwhere(falls.any(axis=-1))):
            _settle(order[row], ordered[row], (keys[row][1:] ^ keys[row][:-1]) <= last_bits)
    return order, ordered


def _settle(order: Indices, ordered: Floats, like_next: Mask) -> None:
    """Sort, in place, the values that only their last bits tell from a neighbour."""
    places = np.flatnonzero(np.append(like_next, False) | np.append(False, like_next))
    settled = places[np.argsort(ordered[places])]
    order[places], ordered[places] = order[settled], ordered[settled]


class Ranking:
    """The `order` of finite values, and how many `ties` each distinct one has. Rows are ranked one after another.

    `sizes` has the size of the numbers from which each value was computed, if those were larger.
    """

    def __init__(self, values: Floats, sizes: Floats | None = None) -> None:
        order, ordered = sort_order(values)
        self._shape, self.order, ordered = values.shape, order.ravel(), ordered.ravel()
        starts = np.ones(values.size + 1, bool)
        starts[1:-1] = self._apart(ordered, values if sizes is None else sizes)
        starts[:: values.shape[-1]] = True
        self._edges = np.flatnonzero(starts)
        self.ties: Indices = self._edges[1:] - self._edges[:-1]

    def _apart(self, ordered: Floats, sizes: Floats) -> Mask:
        gaps = ordered[1:] - ordered[:-1]
        apart: Mask = gaps > 4 * EPSILON * max(sizes.max(), -sizes.min())
        if len(near := np.flatnonzero((gaps > 0) ^ apart)):
            apart[near] = gaps[near] > 4 * EPSILON * np.abs(sizes.take(self.order[[near, near + 1]])).max(axis=0)
        return apart

    def squares(self) -> float:
        """The sum of the ranks' squared distances from their mean."""
        # Each run of ties adds a product with no negative part, so nothing cancels however many are tied.
        return float(np.einsum("i,i,i", self._edges[:-1], self.ties, self._edges[1:], dtype=float)) / 4

    def ascending(self) -> Floats:
        """The ranks in sorted order, from 1, where ties share their mean rank."""
        ranks = np.add(self._edges[:-1], self._edges[1:], dtype=float)
        ranks += 1
        ranks /= 2
        return self._each(ranks)

    def ranks(self) -> Floats:
        """Each value's rank."""
        return self._unsorted(self.ascending())

    def places(self) -> Indices:
        """Each value's place among the distinct ones, from 0."""
        return self._unsorted(self.ascending_places())

    def ascending_places(self) -> Indices:
        return self._each(np.arange(len(self.ties)))

    def _each(self, by_distinct: Array) -> Array:
        return by_distinct if len(by_distinct) == len(self.order) else by_distinct.repeat(self.ties)

    def _unsorted(self, ascending: Array) -> Array:
        found = np.empty_like(ascending)
        found[self.order] = ascending
        return found.reshape(self._shape)


def midranks(places: Indices) -> Floats:
    """The ranks of some of a `Ranking`'s places among themselves, with no second sort."""
    ties = np.bincount(places.ravel())
    return np.asarray((np.cumsum(ties) - (ties - 1) / 2).take(places))
