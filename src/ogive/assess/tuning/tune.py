"""Grid, random and Bayesian search over any model's options."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from time import monotonic
from typing import Any, Literal

from ogive.assess.tuning.ledger import Ledger, Trial, opened
from ogive.assess.tuning.result import METHODS, Tuning
from ogive.assess.tuning.space import Point, Space
from ogive.assess.tuning.subject import FoldsElsewhere, Subject, basis_of
from ogive.core import pool
from ogive.core.errands import Errands, ExecutorError
from ogive.core.errors import ModelError, OgiveError, require_choice, require_count, require_number
from ogive.core.files import PathLike
from ogive.core.seeds import stream
from ogive.data.columns import Label
from ogive.data.table import Data, as_frame
from ogive.models.performance import HeldOut

DEFAULT_TRIALS = 30
MOST_TRIALS = 100_000
_MOST_DRAWS = 200
# An executor is given this many trials at once. The budget is looked at, and the storage written, between batches.
_BATCH = 32

_Outcome = tuple[Trial, Exception | None]


def _attempt(subject: Subject, space: Space, point: Point, elsewhere: FoldsElsewhere | None = None) -> _Outcome:
    try:
        model = subject.fit(space.settings(point))
        return Trial(point, subject.loss(model, elsewhere), basis_of(model.sample)), None
    except ExecutorError:
        raise
    except Exception as error:  # A user's own function may raise anything, and the search goes on.
        return Trial(point, error=str(error) or type(error).__name__), error


class _Search:
    def __init__(self, subject: Subject, space: Space, method: str, ledger: Ledger, deadline: float) -> None:
        self.subject, self.space, self.method = subject, space, method
        self.ledger, self.deadline = ledger, deadline
        self.grid = _shuffled_grid(space, subject.seed) if method == "grid" else []
        self.size = len(self.grid) or space.size
        self.first_failure: Exception | None = None

    def run(self, wanted: int, executor: Executor | None) -> None:
        """A Bayesian search must see each result before it proposes again, so only its folds go to an executor."""
        left = range(len(self.ledger.trials), int(min(wanted, self.size)))
        attempt = functools.partial(_attempt, self.subject, self.space)
        if executor is None:
            pool.in_turn(lambda _: self._advance(functools.partial(map, attempt), 1), left, "Tuning")
        elif self.method == "bayes":
            with contextlib.closing(FoldsElsewhere(executor)) as folds:
                each = functools.partial(map, functools.partial(attempt, elsewhere=folds))
                pool.in_turn(lambda _: self._advance(each, 1), left, "Tuning")
        else:
            with contextlib.closing(Errands(executor, attempt)) as errands:
                sizes = [min(_BATCH, left.stop - at) for at in left[::_BATCH]]
                pool.in_turn(lambda size: self._advance(errands.run, size), sizes, "Tuning")

    def _advance(self, attempt_each: Callable[[list[Point]], Iterable[_Outcome]], size: int) -> None:
        tried = [trial.point for trial in self.ledger.trials]
        if tried and monotonic() > self.deadline:
            return
        known = len(tried)
        while len(tried) < known + size and (point := self.grid[len(tried)] if self.grid else self._untried(tried)):
            tried.append(point)
        for trial, failure in attempt_each(tried[known:]):
            self._record(trial, failure)

    def _record(self, trial: Trial, failure: Exception | None) -> None:
        if failure is None and any(other.basis not in ("", trial.basis) for other in self.ledger.trials):
            failure = ModelError("These settings change the rows or the response, so cannot be compared.")
            trial = Trial(trial.point, error=str(failure))
        self.first_failure = self.first_failure or failure
        self.ledger.record(trial)

    def _untried(self, tried: list[Point]) -> Point | None:
        """Each draw has its own seed, so that a resumed search goes on as an unbroken one would."""
        seeds = stream(self.subject.seed, "tune", len(tried)).integers(2**32, size=_MOST_DRAWS).tolist()
        for draw, seed in enumerate(seeds):
            point = self.ledger.propose(seed, learning=self.method == "bayes" and not draw)
            if point not in tried:
                return point
        return None

    def winner(self) -> int:
        trials = self.ledger.trials
        if scored := [(trial.loss, k) for k, trial in enumerate(trials) if trial.loss is not None]:
            return min(scored)[1]
        cause = self.first_failure
        kind = type(cause) if isinstance(cause, OgiveError) else ModelError
        raise kind(f"Every trial failed. The first said: {trials[0].error}") from cause


def _shuffled_grid(space: Space, seed: int) -> list[Point]:
    """In random order, so that a search cut short has still ranged over the whole space."""
    axes = space.grid()
    if (size := math.prod(map(len, axes.values()))) > MOST_TRIALS:
        raise ModelError(f'The grid has {size:,} points, past the limit of {MOST_TRIALS:,}. Use method="bayes".')
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return [points[k] for k in stream(seed, "grid").permutation(size)]


def tune(
    family: Any,
    formula: str,
    data: Data,
    *,
    space: Mapping[str, Any],
    method: Literal["bayes", "random", "grid"] = "bayes",
    trials: int | None = None,
    budget: float | None = None,
    metric: str | None = None,
    folds: int = 5,
    repeats: int = 1,
    storage: PathLike | None = None,
    options: Mapping[str, Any] | None = None,
    event: Label | None = None,
    group: str | None = None,
    time: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Tuning:
    """Search for the best options of `family`: a function such as `og.svm`, or a scikit-learn estimator.

    `space` maps each option to `og.log_range`, `og.linear_range`, `og.int_range` or a list of choices, and
    `options` holds those that stay fixed. The search ends after `trials` in all (by default 30, or the whole
    grid) or `budget` seconds. With `storage`, the path of a SQLite file, repeating the call resumes it.

    About a fifth of the rows are kept from the search, and give the winner's `.score`. `.best` is the
    winner refitted on every row, `.settings` its options, and `.trials` everything tried.

    `executor`, a Dask client or a `concurrent.futures` executor, runs the trials, or a Bayesian search's folds.
    """
    require_choice("method", method, tuple(METHODS))
    if not isinstance(options, Mapping | None):
        raise ModelError('options= takes a dict of the options that stay fixed, such as {"kernel": "rbf"}.')
    deadline = monotonic() + (math.inf if budget is None else require_number("budget", budget, strict=True))
    usual = DEFAULT_TRIALS if budget is None and method != "grid" else MOST_TRIALS
    wanted = require_count("trials", usual if trials is None else trials, most=MOST_TRIALS)
    roles = {k: v for k, v in {"event": event, "group": group, "time": time}.items() if v is not None}
    searched = Space.of(space)
    subject = Subject(
        family=family,
        formula=formula,
        frame=as_frame(data),
        options={**(options or {}), **roles},
        metric_name=metric,
        folds=require_count("folds", folds, least=2),
        repeats=require_count("repeats", repeats, most=1000),
        seed=require_count("seed", seed, least=0),
    )
    subject.validate(searched.axes)
    identity = {} if storage is None else subject.identity() | {"space": repr(searched), "method": method}
    with pool.using(threads):
        with opened(searched, storage, identity) as ledger:
            search = _Search(subject, searched, method, ledger, deadline)
            search.run(wanted, executor)
        return _conclude(search)


def _conclude(search: _Search) -> Tuning:
    subject, winner = search.subject, search.winner()
    best = subject.fit(search.space.settings(search.ledger.trials[winner].point))
    sample = best.sample
    reserve = subject.reserve(sample)
    return Tuning(
        best=best,
        search=search.method,
        space=search.space,
        history=tuple(search.ledger.trials),
        winner=winner,
        metric=subject.metric(sample),
        reserved=HeldOut(reserve.test, best.trial(sample, best.options, reserve)),
    )
