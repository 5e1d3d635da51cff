"""Grid, random and Bayesian search over any model's options."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from time import monotonic
from typing import Any, Literal

from ogive.assess.tuning.ledger import Ledger, Trial, opened
from ogive.assess.tuning.result import METHODS, Tuning
from ogive.assess.tuning.space import Point, Space
from ogive.assess.tuning.subject import Subject, basis_of
from ogive.core import pool
from ogive.core.errors import ModelError, OgiveError, require_choice, require_count, require_number
from ogive.core.files import PathLike
from ogive.core.seeds import stream
from ogive.data.columns import Label
from ogive.data.table import Data, as_frame
from ogive.models.performance import HeldOut

DEFAULT_TRIALS = 30
MOST_TRIALS = 100_000
_MOST_DRAWS = 200


class _Search:
    def __init__(self, subject: Subject, space: Space, method: str, ledger: Ledger, deadline: float) -> None:
        self.subject, self.space, self.method = subject, space, method
        self.ledger, self.deadline = ledger, deadline
        self.grid = _shuffled_grid(space, subject.seed) if method == "grid" else []
        self.size = len(self.grid) or space.size
        self.first_failure: Exception | None = None

    def advance(self, _: int) -> None:
        trials = self.ledger.trials
        late = bool(trials) and monotonic() > self.deadline
        if not late and (point := self.grid[len(trials)] if self.grid else self._untried()) is not None:
            self.ledger.record(self._attempt(point))

    def _untried(self) -> Point | None:
        """Each draw has its own seed, so that a resumed search goes on as an unbroken one would."""
        tried = [trial.point for trial in self.ledger.trials]
        seeds = stream(self.subject.seed, "tune", len(tried)).integers(2**32, size=_MOST_DRAWS).tolist()
        for draw, seed in enumerate(seeds):
            point = self.ledger.propose(seed, learning=self.method == "bayes" and not draw)
            if point not in tried:
                return point
        return None

    def _attempt(self, point: Point) -> Trial:
        try:
            model = self.subject.fit(self.space.settings(point))
            basis = basis_of(model.sample)
            if any(trial.basis not in ("", basis) for trial in self.ledger.trials):
                raise ModelError("These settings change the rows or the response, so cannot be compared.")
            return Trial(point, self.subject.loss(model), basis)
        except Exception as error:  # A user's own function may raise anything, and the search goes on.
            self.first_failure = self.first_failure or error
            return Trial(point, error=str(error) or type(error).__name__)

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
) -> Tuning:
    """Search for the best options of `family`: a function such as `og.svm`, or a scikit-learn estimator.

    `space` maps each option to `og.log_range`, `og.linear_range`, `og.int_range` or a list of choices, and
    `options` holds those that stay fixed. The search ends after `trials` in all (by default 30, or the whole
    grid) or `budget` seconds. With `storage`, the path of a SQLite file, repeating the call resumes it.

    About a fifth of the rows are kept from the search, and give the winner's `.score`. `.best` is the
    winner refitted on every row, `.settings` its options, and `.trials` everything tried.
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
            pool.in_turn(search.advance, range(len(ledger.trials), int(min(wanted, search.size))), "Tuning")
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
