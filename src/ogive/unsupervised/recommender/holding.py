"""Holding ratings out, and scoring a fit on them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, spans
from ogive.core.seeds import stream
from ogive.data.folds import given_folds, make_folds
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.fit import MOST_CELLS, Fit

TOP, FEWEST_RATINGS, ENOUGH_HELD, MOST_RANKED_USERS = 10, 10, 5000, 2000


@dataclass(frozen=True, slots=True)
class Trialled:
    """Ratings to learn from, and others to test on. `users` are those whose lists are scored."""

    train: Feedback
    test: Feedback
    users: Indices

    def misses(self, fit: Fit) -> Floats:
        """Each held-out rating less its prediction, which stays within the range of the others."""
        scores = fit.of_pairs(self.train, self.test.owners, self.test.members)
        return np.asarray(self.test.values - scores.clip(self.train.values.min(), self.train.values.max()))

    def ranking(self, fit: Fit | None) -> Floats:
        """A row of recall and NDCG in the list for each user. With no fit, items go by popularity."""
        popularity = self.train.flipped.counts / self.train.height

        def score(users: Indices, seen: Feedback) -> Floats:
            if fit is None:
                return np.tile(popularity, (len(users), 1))
            return np.where(seen.counts[:, None] > 0, fit.of_all_items(seen, fit.users[users]), popularity)

        parts = spans(len(self.users), max(MOST_CELLS // self.train.width, 1))
        return np.concatenate(pool.run(lambda part: self._quality(self.users[part], score), parts))

    def _quality(self, users: Indices, score: Callable[[Indices, Feedback], Floats]) -> Floats:
        seen, wanted = self.train.of_users(users), self.test.of_users(users)
        scores = score(users, seen)
        scores[seen.owners, seen.members] = -np.inf
        top = highest(scores, list_length(seen))
        hits = np.take_along_axis(wanted.rows.astype(bool).toarray(), top, axis=1)
        gains = 1 / np.log2(2 + np.arange(top.shape[1]))
        ideal = np.cumsum(gains)[np.minimum(wanted.counts, len(gains)) - 1]
        return np.column_stack([hits.sum(axis=1) / wanted.counts, hits @ gains / ideal])


def list_length(known: Feedback) -> int:
    """How long a list is judged: `TOP` items, unless that is so much of the catalogue that any list would do."""
    return min(TOP, math.ceil(known.width / 5))


def highest(scores: Floats, n: int) -> Array:
    """The columns of each row's `n` highest scores, highest first."""
    top = np.sort(np.argpartition(scores, -n, axis=1)[:, -n:], axis=1)
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1, kind="stable"), axis=1)


def hold_out(known: Feedback, folds: int | None, seed: int) -> list[Trialled]:
    """The folds given, or `folds` random ones or, by default, only as many as it takes to test enough ratings."""
    count = folds or (10 if len(known) >= 10 * ENOUGH_HELD else 5)
    if known.folds is None:
        splits = make_folds(len(known), count, seed=seed).splits[: folds or math.ceil(ENOUGH_HELD * count / len(known))]
    else:
        splits = given_folds(known.folds).splits
    made = []
    for split in splits:
        trains = split.trains
        test = known.only(~trains)
        users = stream(seed, "ranked users", split.held).permutation(np.flatnonzero(test.counts))
        made.append(Trialled(known.only(trains), test, np.sort(users[:MOST_RANKED_USERS])))
    return made
