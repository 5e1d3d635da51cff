"""The arrays and limits that the split finder works with."""

from typing import NamedTuple

import numpy as np

from ogive.core.arrays import Array, Floats

# The histograms of this many columns are filled in one pass over a node's rows, by `growing._fill`.
TEAM = 4


class Data(NamedTuple):
    """`bins` is (rows, columns), where bin `sizes[f]` of column f is for missing values.

    `lows` and `highs` are each bin's extremes. `xlogx` tabulates k log k to split classes by deviance, and is
    empty to split by squares or Gini's index.
    """

    bins: Array
    sizes: Array
    on_levels: Array
    lows: Floats
    highs: Floats
    y: Floats
    xlogx: Floats
    binary: bool


class Limits(NamedTuple):
    """A split on levels pays `level_toll` times the node's impurity for each level past two."""

    candidates: int
    min_leaf: float
    min_split: float
    min_gain: float
    level_toll: float


class Output(NamedTuple):
    """For each node: `links` (column times four plus flags; first child, or 0), `cuts` (threshold, or row of
    `subsets`), `totals` and `gains`. A row of `subsets` has the bits of the levels that go right, then of those met.
    """

    links: Array
    cuts: Floats
    totals: Floats
    gains: Floats
    subsets: Array


class Scratch(NamedTuple):
    """`rows` has room for two copies of the rows, since a split reads one and writes the other. `payload` has
    each one's weight and value. `sums` and `marks` are all zero between trees."""

    rows: Array
    payload: Floats
    sums: Floats
    marks: Array
    occupied: Array
    order: Array
    chosen: Array
    keys: Floats
    left: Floats
    present: Array
    columns: Array
    stack: Array
    state: Array

    @classmethod
    def sized(cls, n: int, columns: int, bins: int, width: int) -> "Scratch":
        room = -(-bins // 64) * 64
        return cls(
            rows=np.empty(2 * n + 1, np.uint32),
            payload=np.empty(4 * n + 2),
            sums=np.zeros(TEAM * room * width),
            marks=np.zeros(TEAM * room // 64, np.uint64),
            occupied=np.empty(room + 4, np.uint32),
            order=np.empty(room, np.uint32),
            chosen=np.empty(room, np.uint32),
            keys=np.empty(room),
            left=np.empty(width),
            present=np.empty(width, np.uint32),
            columns=np.empty(columns + TEAM, np.uint32),
            stack=np.empty(3 * n + 6, np.int64),
            state=np.empty(1, np.uint64),
        )
