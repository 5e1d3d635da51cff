"""Choosing the penalty and the size on held-out ratings, then fitting to all of them."""

import math
from dataclasses import replace

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.metrics import mean_and_error
from ogive.core.wording import compact
from ogive.unsupervised.recommender import factors, neighbours
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.fit import Fit, biases
from ogive.unsupervised.recommender.holding import FEWEST_RATINGS, Trialled, hold_out
from ogive.unsupervised.recommender.state import RecommenderOptions, Trial

# For each method: its fit, the penalty at which the search starts, and the ratio of one step.
_METHODS = {
    "factors": (factors.factorise, factors.first_penalty, 1.5),
    "knn": (neighbours.link, neighbours.first_penalty, 3.0),
}
_MOST_STEPS, _WORTHWHILE = 14, 0.9995


class _Search:
    """Settings tried on the same held-out ratings, each starting from the fits of the one before."""

    def __init__(self, known: Feedback, options: RecommenderOptions) -> None:
        self._options, self._parts = options, hold_out(known, options.folds, options.seed)
        self._biases = pool.run(lambda part: biases(part.train), self._parts)
        self.trials: list[Trial] = []
        self.best: tuple[Trial, list[Fit]] | None = None

    def along(self, size: int, penalties: tuple[float, ...]) -> None:
        def afresh(penalty: float) -> None:
            self._try(size, penalty, self._try(size, penalty, self._biases, record=False)[1])

        pool.in_turn(afresh, penalties, "Choosing the penalty")

    def walk(self, size: int, first: float, ratio: float) -> None:
        """Down from `first` while that helps or, if the first step does not, up."""
        origin = self._try(size, float(compact(first, 2)), self._biases)
        for factor in (1 / ratio, ratio):
            error, fits = origin
            for steps in range(1, _MOST_STEPS + 1):
                pool.checkpoint()
                before, (error, fits) = error, self._try(size, float(compact(first * factor**steps, 2)), fits)
                if error >= before * _WORTHWHILE:
                    break
            if steps > 1:
                return

    def _try(self, size: int, penalty: float, starts: list[Fit], *, record: bool = True) -> tuple[float, list[Fit]]:
        def one(pair: tuple[Trialled, Fit]) -> tuple[Fit, Floats]:
            part, start = pair
            fit = _METHODS[self._options.method][0](part.train, start, size, penalty, self._options.seed)
            return fit, 1 - part.ranking(fit)[:, 1] if part.train.implicit else part.misses(fit) ** 2

        outcomes = pool.run(one, zip(self._parts, starts, strict=True), "Choosing the penalty")
        fits = [fit for fit, _ in outcomes]
        error, std_error = mean_and_error(np.concatenate([losses for _, losses in outcomes]))
        if self._options.rating is not None and error > 0:
            error, std_error = math.sqrt(error), std_error / (2 * math.sqrt(error))
        if record:
            self.trials.append(Trial(size, penalty, error, std_error))
            if self.best is None or error < self.best[0].error * (1 - 1e-9):
                self.best = self.trials[-1], fits
        return error, fits


def learn(known: Feedback, options: RecommenderOptions) -> tuple[Fit, tuple[Trial, ...]]:
    fitter, first_penalty, ratio = _METHODS[options.method]
    sizes, penalties, plain = options.sizes, options.penalties, biases(known)
    if len(known) < FEWEST_RATINGS or len(sizes) == len(penalties or ()) == 1:
        fit, penalty = plain, max(penalties or [first_penalty(known)])
        rounds = range(4 if options.method == "factors" else 1)

        def advance(_: int) -> None:
            nonlocal fit
            fit = fitter(known, fit, sizes[0], penalty, options.seed)

        pool.in_turn(advance, rounds, "Fitting")
        return fit, ()
    search = _Search(known, options)
    for size in sizes:
        if penalties is None:
            search.walk(size, first_penalty(known), ratio)
        else:
            search.along(size, penalties)
    assert search.best is not None
    chosen, fits = search.best
    start = replace(plain, items=fits[0].items) if options.method == "factors" else plain
    trials = tuple(sorted(search.trials, key=lambda trial: (trial.size, -trial.penalty)))
    return fitter(known, start, chosen.size, chosen.penalty, options.seed), trials
