"""Rosenblatt's learning rule, and Kesler's form of it for more than two classes."""

import math

from ogive.core.arrays import Floats, Indices
from ogive.core.jit import vector_kernel

# A score this near zero is on the boundary, and so a mistake, whichever way it was rounded.
ON_BOUNDARY = 1e-9


@vector_kernel
def one_pass(signed: Floats, weights: Floats, lagging: Floats, seen: int) -> int:
    """Add to `weights` each row that they get wrong, in turn, and return how many there were.

    A row of `signed` is 1 and then the predictors, all times its label, +1 or -1. `lagging` sums each update
    times the rows `seen` before it, so that the mean of the weights over t rows is weights - lagging / t.
    """
    mistakes = 0
    for i in range(signed.shape[0]):
        score = 0.0
        for j in range(signed.shape[1]):
            score += weights[j] * signed[i, j]
        if score <= ON_BOUNDARY:
            mistakes += 1
            for j in range(signed.shape[1]):
                weights[j] += signed[i, j]
                lagging[j] += (seen + i) * signed[i, j]
    return mistakes


@vector_kernel
def one_pass_of_classes(rows: Floats, y: Indices, weights: Floats, lagging: Floats, seen: int) -> int:
    """As `one_pass`, with a row of `weights` for each class in `y`, and `rows` that are not signed.

    A row whose class does not score highest is added to that class's weights, and taken from its best rival's.
    """
    mistakes = 0
    for i in range(rows.shape[0]):
        own, best, rival = 0.0, -math.inf, 0
        for k in range(weights.shape[0]):
            score = 0.0
            for j in range(rows.shape[1]):
                score += weights[k, j] * rows[i, j]
            if k == y[i]:
                own = score
            elif score > best + ON_BOUNDARY:
                best, rival = score, k
        if own - best <= ON_BOUNDARY:
            mistakes += 1
            for k, sign in ((y[i], 1.0), (rival, -1.0)):
                for j in range(rows.shape[1]):
                    weights[k, j] += sign * rows[i, j]
                    lagging[k, j] += sign * (seen + i) * rows[i, j]
    return mistakes
