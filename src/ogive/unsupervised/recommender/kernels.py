"""Loops over sparse rows. Row r has `values[starts[r]:starts[r + 1]]`, in the columns `members` of that span."""

import numpy as np

from ogive.core.arrays import Codes, Floats, Indices
from ogive.core.jit import kernel, vector_kernel

_GATHERED = 128


@vector_kernel
def solve_rows(
    starts: Indices, members: Codes, values: Floats, others: Floats, weight: float, shared: Floats, out: Floats
) -> None:
    """Each row's bias and factors by ridge regression, with those of the columns, `others`, held fixed.

    A cell gives z = (1, the column's factors, value - the column's bias). The normal equations, with their right side
    as a last row, are `shared` plus `weight` times the sum of zz'. Those of `shared` must be positive definite.
    """
    size = others.shape[1]
    padded = (size + 8) // 8 * 8  # BLAS is quickest on whole registers.
    block, gram = np.zeros((_GATHERED, padded)), np.empty((padded, padded))
    system, inverse = np.empty((size + 1, size + 1)), np.empty(size)
    for row in range(len(starts) - 1):
        for a in range(size + 1):
            for b in range(size + 1):
                system[a, b] = shared[a, b]
        for first in range(starts[row], starts[row + 1], _GATHERED):
            cells = min(_GATHERED, starts[row + 1] - first)
            for k in range(cells):
                other, z = others[members[first + k]], block[k]
                for a in range(size):
                    z[a] = other[a]
                z[0], z[size] = 1.0, values[first + k] - other[0]
            np.dot(block[:cells].T, block[:cells], gram)
            for a in range(size + 1):
                for b in range(size + 1):
                    system[a, b] += weight * gram[a, b]
        # Cholesky's factor, whose last row comes out as the forward substitution.
        for b in range(size):
            for a in range(b, size + 1):
                rest = system[a, b]
                for k in range(b):
                    rest -= system[a, k] * system[b, k]
                if a == b:
                    inverse[b] = 1 / np.sqrt(rest) if rest > 0 else 0.0
                system[a, b] = rest * inverse[b]
        for a in range(size - 1, -1, -1):
            solved = out[row, a] = system[size, a] * inverse[a]
            for b in range(a):
                system[size, b] -= system[a, b] * solved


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
    for row in range(len(places)):
        item, size, last = first + row, 0, places.shape[1] - 1
        for at in range(item_starts[item], item_starts[item + 1]):
            for cell in range(user_starts[users[at]], user_starts[users[at] + 1]):
                other = queue[size] = items[cell]
                size += 1 - met[other]
                met[other] = 1
                dots[other] += given[at] * values[cell]
        for k in range(size):
            other = queue[k]
            # Rounded, so that the units of the ratings cannot settle a tie.
            similarity = np.rint(2.0**30 * dots[other] / (norms[item] * norms[other] + shrink)) / 2.0**30
            dots[other], met[other] = 0.0, 0
            if other != item and similarity > similarities[row, last]:
                at = last
                while at > 0 and similarity > similarities[row, at - 1]:
                    places[row, at], similarities[row, at] = places[row, at - 1], similarities[row, at - 1]
                    at -= 1
                places[row, at], similarities[row, at] = other, similarity
