"""Loops over sparse rows. Row r has `values[starts[r]:starts[r + 1]]`, in the columns `members` of that span."""

import numpy as np

from ogive.core.arrays import Codes, Floats, Indices
from ogive.core.jit import kernel, vector_kernel

_GATHERED, _BINS = 128, 512


@vector_kernel
def _solve(system: Floats, size: int, solution: Floats) -> None:
    """Solve the positive definite equations in the lower triangle, whose right side is row `size`. It is spoilt."""
    for b in range(size):  # Cholesky's factor, whose last row comes out as the forward substitution.
        for a in range(b, size + 1):
            rest = system[a, b]
            for k in range(b):
                rest -= system[a, k] * system[b, k]
            if a == b:
                solution[b] = 1 / np.sqrt(rest) if rest > 0 else 0.0
            system[a, b] = rest * solution[b]
    for a in range(size - 1, -1, -1):
        solved = solution[a] = system[size, a] * solution[a]
        for b in range(a):
            system[size, b] -= system[a, b] * solved


@vector_kernel
def ridge_rows(
    starts: Indices, members: Codes, values: Floats, inputs: Floats, offsets: Floats, penalty: float, out: Floats
) -> None:
    """For each row, the ridge regression of its values, less their columns' `offsets`, on their columns' `inputs`.

    A row with few cells has an equation for each cell, and any other has one for each input. `penalty` is positive.
    """
    size = inputs.shape[1]
    padded = (size + 8) // 8 * 8  # BLAS is quickest on whole registers.
    block, gram = np.zeros((_GATHERED, padded)), np.empty((padded, padded))
    system, solution = np.empty((padded, padded)), np.empty(size)
    for row in range(len(starts) - 1):
        start, end = starts[row], starts[row + 1]
        few = 4 * (end - start) < 3 * size
        for a in range(end - start if few else 0):
            own = members[start + a]
            for b in range(a + 1):
                other, product = members[start + b], 0.0
                for k in range(size):
                    product += inputs[own, k] * inputs[other, k]
                system[a, b] = product
            system[end - start, a] = values[start + a] - offsets[own]
        for first in range(end if few else start, end, _GATHERED):
            cells = min(_GATHERED, end - first)
            for cell in range(cells):
                own = members[first + cell]
                for k in range(size):
                    block[cell, k] = inputs[own, k]
                block[cell, size] = values[first + cell] - offsets[own]
            np.dot(block[:cells].T, block[:cells], system if first == start else gram)
            for a in range(0 if first == start else size + 1):
                for b in range(padded):
                    system[a, b] += gram[a, b]
        equations = end - start if few else size
        for a in range(equations):
            system[a, a] += penalty
        _solve(system, equations, solution)
        for k in range(size):
            out[row, k] = 0.0 if few else solution[k]
        for a in range(equations if few else 0):
            own, weight = members[start + a], solution[a]
            for k in range(size):
                out[row, k] += weight * inputs[own, k]


@kernel
def _keep_highest(others: Codes, scores: Floats, size: int, places: Codes, highest: Floats) -> None:
    """Fill zeros with the highest positive of `size` scores, which are at most 1. Of equals, the earliest leads."""
    counts, last = np.zeros(_BINS + 1, np.int32), len(highest) - 1
    for k in range(size):
        if scores[k] > 0:
            counts[min(int(_BINS * scores[k]), _BINS)] += 1
    lowest, above = _BINS, counts[_BINS]
    while lowest and above <= last:  # Few below the bar are then sorted in, only to be pushed out again.
        lowest -= 1
        above += counts[lowest]
    for k in range(size):
        score, at = scores[k], last
        if _BINS * score >= lowest and score > highest[last]:
            while at > 0 and score > highest[at - 1]:
                places[at], highest[at] = places[at - 1], highest[at - 1]
                at -= 1
            places[at], highest[at] = others[k], score


@kernel
def nearest_items(
    by_item: tuple[Indices, Codes, Floats],
    by_user: tuple[Indices, Codes, Floats],
    norms: Floats,
    shrink: float,
    first: int,
    places: Codes,
    similarities: Floats,
) -> None:
    """For the items from `first` on, the others with the highest positive x'y / (|x| |y| + `shrink`), highest first.

    `places` and `similarities` start as zeros, with a row for each item. Only items that share a user are visited.
    """
    (item_starts, users, given), (user_starts, items, values) = by_item, by_user
    dots, met, queue = np.zeros(len(norms)), np.zeros(len(norms), np.int32), np.empty(len(norms) + 1, np.int32)
    scores = np.empty(len(norms))
    for row in range(len(places)):
        # Unsigned places spare a test for a negative one at every step.
        item, size = first + row, np.uint64(0)
        for at in range(item_starts[item], item_starts[item + 1]):
            own = given[at]
            for cell in range(np.uint64(user_starts[users[at]]), np.uint64(user_starts[users[at] + 1])):
                other = queue[size] = np.uint32(items[cell])
                size += np.uint64(1 - met[other])
                met[other] = 1
                dots[other] += own * values[cell]
        dots[item], norm = 0.0, norms[item]
        for k in range(size):
            other = np.uint32(queue[k])
            # Rounded, so that the units of the ratings cannot settle a tie.
            scores[k] = np.rint(2.0**30 * dots[other] / (norm * norms[other] + shrink)) / 2.0**30
            dots[other], met[other] = 0.0, 0
        _keep_highest(queue, scores, int(size), places[row], similarities[row])
