"""Item-based neighbours: an item's score comes from what the user made of the items most like it."""

from dataclasses import replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import spans
from ogive.core.errors import ModelError
from ogive.unsupervised.recommender import kernels
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.fit import Fit

MOST_LINKS = 10**8
# Keeps two items with one rater in common from looking identical. With implicit feedback the penalty does this.
SHRINK = 50.0


def first_penalty(known: Feedback) -> float:
    return 10.0 if known.implicit else 0.2


def link(known: Feedback, start: Fit, size: int, penalty: float, seed: int) -> Fit:
    """Each item's `size` nearest, from the biases alone or from an earlier fit to the same ratings."""
    if start.size == size and not known.implicit:
        return replace(start, penalty=penalty)
    if size * known.width > MOST_LINKS:
        raise ModelError(f"k={size} is too many for {known.width:,} items. Use k={MOST_LINKS // known.width} or less.")
    by_user = replace(known, values=start.residuals(known, start.users))
    by_item = by_user.flipped
    norms = np.sqrt(np.bincount(known.members, by_user.values**2, known.width))
    places, similarities = np.zeros((known.width, size), np.int32), np.zeros((known.width, size))
    items, users = ((side.starts, side.members, side.values) for side in (by_item, by_user))
    shrink = penalty if known.implicit else SHRINK

    def piece(part: slice) -> None:
        kernels.nearest_items(items, users, norms, shrink, part.start, places[part], similarities[part])

    pool.run(piece, spans(known.width, 512))
    # Where no neighbour speaks, the more popular item comes first.
    bias = 1e-6 * by_item.counts[:, None] / known.height if known.implicit else start.items
    return replace(start, items=bias, penalty=penalty, neighbours=places, similarities=similarities)
