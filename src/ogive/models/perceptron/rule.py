"""Rosenblatt's learning rule."""

from ogive.core.arrays import Floats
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
