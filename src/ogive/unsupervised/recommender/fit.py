"""What either method learns, and the scores that follow from it. Ratings are standardised throughout."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ogive.core.arrays import Array, Codes, Floats, spans
from ogive.unsupervised.recommender.feedback import Feedback

# The most numbers in any block of scores, or of rows gathered for them.
MOST_CELLS = 2**21


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A score is mean + the user's bias + the item's bias + the product of their factors + the neighbours' vote.

    A row of `users` or `items` is a bias, then the factors. Each method leaves the other's part with no columns.
    `pulls` are the penalties on the users' and the items' biases.
    """

    mean: float
    pulls: tuple[float, float]
    users: Floats
    items: Floats
    penalty: float
    neighbours: Codes
    similarities: Floats

    @property
    def size(self) -> int:
        """The number of factors, or of neighbours."""
        return int(self.items.shape[1] - 1 + self.neighbours.shape[1])

    @cached_property
    def links(self) -> Any:
        """Each item's similarities to its neighbours, as a CSR array."""
        items, places = np.nonzero(self.similarities)
        cells = (self.similarities[items, places], (items, self.neighbours[items, places]))
        return sparse.csr_array(cells, (len(self.items), len(self.items)))

    @cached_property
    def directions(self) -> Floats:
        """Each item's factors at length 1, or zeros."""
        traits = self.items[:, 1:]
        return np.asfortranarray(traits / np.maximum(np.linalg.norm(traits, axis=1), np.finfo(float).tiny)[:, None])

    @cached_property
    def _backlinks(self) -> Any:
        return self.links.T.tocsr()

    def residuals(self, known: Feedback, users: Floats) -> Floats:
        """What the biases leave of each rating."""
        if known.implicit:
            return known.values
        return np.asarray(known.values - self.mean - users[known.owners, 0] - self.items[known.members, 0])

    def of_pairs(self, known: Feedback, users: Array, items: Array) -> Floats:
        """The scores of pairs, for the users whose ratings are `known`."""
        scores = np.empty(len(users))
        for part in spans(len(users), 4096):
            left, right = self.users.take(users[part], axis=0), self.items.take(items[part], axis=0)
            scores[part] = self.mean + left[:, 0] + right[:, 0] + np.einsum("ij,ij->i", left[:, 1:], right[:, 1:])
        if self.neighbours.size:
            rated, left_over = known.filled(np.ones(len(known))), known.filled(self.residuals(known, self.users))
            for part in spans(len(users), max(MOST_CELLS // (int(known.counts.max()) + self.size), 1)):
                links = self.links[items[part]]
                votes, weights = (links.multiply(rows[users[part]]).sum(axis=1) for rows in (left_over, rated))
                scores[part] += votes if known.implicit else votes / (weights + self.penalty)
        return scores

    def of_all_items(self, known: Feedback, users: Floats) -> Floats:
        """Every item's score for a few users, given their ratings and their rows of bias and factors."""
        weights = users.copy()
        weights[:, 0] = 1.0
        scores: Floats = weights @ self.items.T
        scores += self.mean + users[:, :1]
        if self.neighbours.size:
            votes = (known.filled(self.residuals(known, users)) @ self._backlinks).toarray()
            if not known.implicit:
                votes /= (known.filled(np.ones(len(known))) @ self._backlinks).toarray() + self.penalty
            scores += votes
        return scores


def biases(known: Feedback) -> Fit:
    """The mean and the biases alone, each side shrunk as far as its own variance warrants (empirical Bayes)."""
    mean, pulls = float(known.values.mean()), [5.0, 5.0]
    sides: list[Array] = [known.owners, known.members]
    found = [np.zeros(known.height), np.zeros(known.width)]
    if known.implicit:
        mean, pulls = 0.0, [1.0, 1.0]
    else:
        rated, counts = known.filled(np.ones(len(known))), [known.counts, known.flipped.counts]
        raters = rated.T
        sums = [np.bincount(ids, known.values - mean, len(n)) for ids, n in zip(sides, counts, strict=True)]
        squares = float(known.values @ known.values) - len(known) * mean**2
        for _ in range(12):
            found[1] = (sums[1] - raters @ found[0]) / (counts[1] + pulls[1])
            across = rated @ found[1]
            found[0] = (sums[0] - across) / (counts[0] + pulls[0])
            explained = sum(own @ (2 * total - n * own) for own, total, n in zip(found, sums, counts, strict=True))
            used = [float((n / (n + pull)).sum()) for n, pull in zip(counts, pulls, strict=True)]
            noise = max(squares - explained + 2 * found[0] @ across, 0.0) / max(len(known) - sum(used), 1.0)
            # MacKay's update, with one made-up user and item who keep a tiny table's answer moderate.
            settled = pulls
            pulls = [float(noise * (df + 1) / (own @ own + 0.2)) + 0.05 for df, own in zip(used, found, strict=True)]
        pulls = settled
    return Fit(
        mean=mean,
        pulls=(pulls[0], pulls[1]),
        users=found[0][:, None],
        items=found[1][:, None],
        penalty=0.0,
        neighbours=np.zeros((known.width, 0), np.int32),
        similarities=np.zeros((known.width, 0)),
    )
