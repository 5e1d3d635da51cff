"""Choosing the penalty and the size on held-out ratings, then fitting to all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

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

_MOST_STEPS, _LEAST_PENALTY, _WORTH_A_STEP, _WORTH_A_SIZE = 14, 0.002, 0.9995, 0.995


@dataclass(frozen=True, slots=True)
class _Method:
    """A way to fit, and where its searches start: penalties step by `ratio`, and sizes go outwards from `size`.

    `settle` is for a fit that no search has led up to.
    """

    fit: Callable[[Feedback, Fit, int, float, int], Fit]
    settle: Callable[[Feedback, Fit, int, float, int], Fit]
    first_penalty: Callable[[Feedback], float]
    ratio: float
    size: int
    smaller: tuple[int, ...]
    larger: tuple[int, ...]


_METHODS = {
    "factors": _Method(factors.factorise, factors.settle, factors.first_penalty, 1.5, 20, (10, 5, 3, 2, 1), (40, 80)),
    "knn": _Method(neighbours.link, neighbours.link, neighbours.first_penalty, 3.0, 100, (40, 15, 5), (250,)),
}


class _Search:
    """Settings tried on the same held-out ratings."""

    def __init__(self, known: Feedback, options: RecommenderOptions) -> None:
        self._options, self._method = options, _METHODS[options.method]
        self._first = self._method.first_penalty(known)
        self._parts = hold_out(known, options.folds, options.seed)
        self._biases = pool.run(lambda part: biases(part.train), self._parts)
        self.trials: list[Trial] = []
        self._best: tuple[Trial, list[Fit]] | None = None

    def best(self) -> tuple[Trial, list[Fit]]:
        if self._options.sizes is None:
            self._walk_sizes()
        for size in self._options.sizes or ():
            self._at_size(size)
        assert self._best is not None
        return self._best

    def _walk_sizes(self) -> None:
        """Smaller until that does clear harm or, if the first step does, larger while that helps."""
        origin = self._at_size(self._method.size)
        for size in self._method.smaller:
            least = min(self.trials, key=lambda trial: trial.error)
            if self._at_size(size) > least.error + least.std_error:
                break
        for larger in self._method.larger if size == self._method.smaller[0] else ():
            before, origin = origin, self._at_size(larger)
            if origin >= before * _WORTH_A_SIZE:
                break

    def _at_size(self, size: int) -> float:
        """The least error among the penalties, starting from the best fits so far."""
        starts = self._biases if self._best is None else self._best[1]
        if self._options.penalties is None:
            self._walk_penalties(size, self._first if self._best is None else self._best[0].penalty, starts)
        for penalty in self._options.penalties or ():
            self._try(size, penalty, self._try(size, penalty, starts, record=False)[1])
        return min(trial.error for trial in self.trials if trial.size == size)

    def _walk_penalties(self, size: int, first: float, starts: list[Fit]) -> None:
        """Down from `first` while that helps or, if the first step does not, up. Each fit starts from the last."""
        origin = self._try(size, float(compact(first, 2)), starts)
        for factor in (1 / self._method.ratio, self._method.ratio):
            error, fits = origin
            for steps in range(1, _MOST_STEPS + 1):
                before, (error, fits) = error, self._try(size, float(compact(first * factor**steps, 2)), fits)
                if error >= before * _WORTH_A_STEP or fits[0].penalty < _LEAST_PENALTY:
                    break
            if steps > 1:
                return

    def _try(self, size: int, penalty: float, starts: list[Fit], *, record: bool = True) -> tuple[float, list[Fit]]:
        def one(pair: tuple[Trialled, Fit]) -> tuple[Fit, Floats]:
            part, start = pair
            fit = self._method.fit(part.train, start, size, penalty, self._options.seed)
            return fit, 1 - part.ranking(fit)[:, 1] if part.train.implicit else part.misses(fit) ** 2

        outcomes = pool.run(one, zip(self._parts, starts, strict=True), "Tuning")
        fits = [fit for fit, _ in outcomes]
        error, std_error = mean_and_error(np.concatenate([losses for _, losses in outcomes]))
        if self._options.rating is not None and error > 0:
            error, std_error = math.sqrt(error), std_error / (2 * math.sqrt(error))
        if record:
            self.trials.append(Trial(size, penalty, error, std_error))
            if self._best is None or error < self._best[0].error * (1 - 1e-9):
                self._best = self.trials[-1], fits
        return error, fits


def learn(known: Feedback, options: RecommenderOptions) -> tuple[Fit, tuple[Trial, ...]]:
    method, plain = _METHODS[options.method], biases(known)
    sizes, penalties = options.sizes or (), options.penalties or ()
    if len(known) < FEWEST_RATINGS or len(sizes) == len(penalties) == 1:
        size, penalty = min(sizes, default=method.smaller[0]), max(penalties, default=method.first_penalty(known))
        return method.settle(known, plain, size, penalty, options.seed), ()
    search = _Search(known, options)
    chosen, fits = search.best()
    start = replace(plain, items=fits[0].items) if options.method == "factors" else plain
    trials = tuple(sorted(search.trials, key=lambda trial: (trial.size, -trial.penalty)))
    return method.fit(known, start, chosen.size, chosen.penalty, options.seed), trials
