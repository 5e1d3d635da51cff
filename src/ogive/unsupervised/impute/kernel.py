"""The compiled search for donors, on the columns that two rows both have.

Every pair of rows has its own set of columns, so no tree can rule rows out, and all are measured. Single precision
says which may be near, and double precision decides. One pass over the donors serves all of a row's holes.
"""

import math

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.jit import inlined, vector_kernel

BLOCK = 512
_RUN = 32
_SINGLE_ROUNDING = 2.0**-22


@vector_kernel
def _rough_distances(blocks: Array, query: Floats, numeric: int, sums: Array, shared: Array, rough: Array) -> None:
    """Each donor's mean squared gap, or NaN if it shares no column with the query."""
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    for block in range(blocks.shape[0]):
        for i in range(BLOCK):
            sums[i], shared[i] = zero, zero
        for j in range(query.size):
            own = np.float32(query[j])
            if math.isnan(own):
                continue
            cap = np.float32(math.inf) if j < numeric else two
            for i in range(BLOCK):
                gap = blocks[block, j, i] - own
                square = cap if gap * gap > cap else gap * gap
                sums[i] += square if gap == gap else zero
                shared[i] += one if gap == gap else zero
        for i in range(BLOCK):
            rough[block, i] = sums[i] / shared[i]


@inlined
def _distance(points: Floats, donor: int, query: Floats, numeric: int) -> float:
    total, shared = 0.0, 0
    for j in range(query.size):
        square = (points[donor, j] - query[j]) ** 2
        if not math.isnan(square):
            total += square if j < numeric else min(square, 2.0)
            shared += 1
    return math.sqrt(total / shared)


@vector_kernel
def _gather(
    points: Floats,
    blocks: Array,
    query: Floats,
    numeric: int,
    column: int,
    margin: float,
    rough: Array,
    exact: Floats,
    nearest: Floats,
    found: Indices,
    distances: Floats,
) -> int:
    """List donors that have `column`, among them the nearest and all that tie with those. Returns how many.

    `nearest` ends as the least distances, in rising order. `exact` has the query's distances so far, or -1.
    """
    size, limit = 0, np.float32(math.inf)
    for rank in range(nearest.size):
        nearest[rank] = math.inf
    for block in range(blocks.shape[0]):
        for run in range(BLOCK // _RUN):
            hits = np.int32(0)
            for i in range(_RUN):
                hits |= np.int32(rough[block, run * _RUN + i] <= limit)
            for i in range(run * _RUN, run * _RUN + (_RUN if hits else 0)):
                if rough[block, i] <= limit and not math.isnan(blocks[block, column, i]):
                    donor = block * BLOCK + i
                    if exact[donor] < 0:
                        exact[donor] = _distance(points, donor, query, numeric)
                    distance = exact[donor]
                    found[size], distances[size] = donor, distance
                    size += 1
                    rank = nearest.size - 1
                    if distance < nearest[rank]:
                        while rank and distance < nearest[rank - 1]:
                            nearest[rank] = nearest[rank - 1]
                            rank -= 1
                        nearest[rank] = distance
                        limit = np.float32((nearest[-1] * (1 + (query.size + 8) * _SINGLE_ROUNDING) + margin) ** 2)
    return size


@vector_kernel
def borrow(
    points: Floats,
    blocks: Array,
    values: Floats,
    numeric: int,
    levels: int,
    queries: Floats,
    wanted: Array,
    ks: Indices,
    slack: float,
    guesses: Floats,
) -> None:
    """Set `guesses[query, column, choice]`, wherever `wanted`, from the `ks[choice]` nearest donors and their ties.

    `points` are the donors for measuring, `blocks` the same in single precision, padded with NaN, and `values` what
    they give: `numeric` numbers, to be averaged, then level positions below `levels`, to be voted on. A tied vote
    goes to the lowest position. `ks` rise. A guess with no donor is left alone.
    """
    sums, shared = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    rough, nearest, votes = np.empty((blocks.shape[0], BLOCK), np.float32), np.empty(ks[-1]), np.zeros(levels)
    found, distances = np.empty(len(points), np.int64), np.empty(len(points))
    exact = np.empty(len(points))
    for row in range(len(queries)):
        query = queries[row]
        _rough_distances(blocks, query, numeric, sums, shared, rough)
        margin = slack
        for j in range(numeric):
            margin += 0.0 if math.isnan(query[j]) else abs(query[j]) * _SINGLE_ROUNDING
        for donor in range(len(points)):
            exact[donor] = -1.0
        for column in range(queries.shape[1]):
            if not wanted[row, column]:
                continue
            size = _gather(points, blocks, query, numeric, column, margin, rough, exact, nearest, found, distances)
            for choice in range(ks.size if size else 0):
                reach, first, total, taken, winner = nearest[ks[choice] - 1] + slack, 0.0, 0.0, 0, 0
                for place in range(size):
                    if distances[place] <= reach:
                        given = values[found[place], column]
                        first = first if taken else given
                        total, taken = total + (given - first), taken + 1
                        if column >= numeric:
                            level = int(given)
                            votes[level] += 1
                            if votes[level] > votes[winner] or (votes[level] == votes[winner] and level < winner):
                                winner = level
                for place in range(size if column >= numeric else 0):
                    votes[int(values[found[place], column])] = 0
                guesses[row, column, choice] = first + total / taken if column < numeric else winner
