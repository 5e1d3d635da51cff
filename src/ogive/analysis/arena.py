"""The folds that all contenders share, and their trials on them."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from ogive.analysis.contenders import BASELINE, Contender, at_most
from ogive.core import memory, pool
from ogive.core.arrays import Floats
from ogive.core.errors import OgiveError
from ogive.data.folds import Folds, make_folds
from ogive.models.entry import Tier
from ogive.models.importance import splits_used
from ogive.models.model import Model, unanimous
from ogive.models.sample import Sample

FOLDS, FEWEST_FIRST_ROWS = 5, 40
# Rows times columns times classes.
LARGE_TABLE = 400_000
MOST_CELLS_KEPT = 1_000_000
OUT_OF_TIME = "the time budget ran out"
# One model's failure must not cost the others' results.
_FAILURES = (OgiveError, ArithmeticError, MemoryError, ValueError, IndexError)


def folds_for(sample: Sample) -> Folds:
    """Small tables are split more often, since one split of them is mostly luck."""
    if sample.times is not None:
        return _forward_folds(sample, sample.times)
    is_large = sample.n > 2000 or sample.n * len(sample.design.variables) * sample.response.outputs > LARGE_TABLE
    return sample.folds(FOLDS, 1 if is_large else 2 if sample.n > 600 else 3)


def _forward_folds(sample: Sample, times: Floats) -> Folds:
    """A short series keeps up to half its rows for the first fit, which a handful of rows would spoil."""
    folds = sample.folds(FOLDS)
    needed = min(sample.n // 2, max(FEWEST_FIRST_ROWS, 3 * sample.design.width))
    later = times > np.sort(times)[needed - 1]
    if folds.splits[0].trains.sum() >= needed or len(np.unique(times[later])) < FOLDS:
        return folds
    stretches, labels = make_folds(int(later.sum()), FOLDS - 1, times=times[later]), np.zeros(sample.n, np.int32)
    labels[later] = stretches.repeats[0] + 1
    return Folds((labels,), stretches.count + 1, "forward")


class Arena:
    """The fits to the first few folds are kept, for shuffling columns, and a small table's folds are encoded once.

    On a large table, a fit that grows with its rows, such as a forest, is cheaper to make again than to hold.
    """

    def __init__(self, sample: Sample, folds: Folds, deadline: float = math.inf) -> None:
        self.sample, self.folds, self.splits, self.deadline = sample, folds, folds.splits, deadline
        self.shuffled = splits_used(sample, self.splits)
        self._is_small = sample.n * len(sample.design.variables) <= MOST_CELLS_KEPT
        self._parts: dict[int, Sample] = {}
        self._fits: dict[tuple[str, int], Model[Any, Any]] = {}
        self._failures: dict[str, tuple[int, str]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the rows and the folds, and none of what was learnt from them."""
        return Arena, (self.sample, self.folds, self.deadline)

    def _part(self, fold: int, most_rows: int | None) -> Sample:
        if (part := self._parts.get(fold)) is None:
            part = self.sample.subset(self.splits[fold].train)
            if self._is_small:
                self._parts[fold] = part
        return part if most_rows is None else at_most(part, most_rows)

    def fitted(self, contender: Contender, fold: int) -> Model[Any, Any]:
        if (model := self._fits.get((contender.name, fold))) is None:
            model = contender.train(self._part(fold, contender.entry.most_rows))
            if fold in self.shuffled and (self._is_small or contender.entry.tier < Tier.OTHER):
                self._fits[contender.name, fold] = model._for_workers(intervals=False)
        return model

    def forget(self, kept: Contender | None = None) -> None:
        """Let go of every fit but one contender's."""
        self._parts.clear()
        self._fits = {key: model for key, model in self._fits.items() if kept is not None and key[0] == kept.name}

    def _estimates(self, contender: Contender, fold: int) -> Floats:
        known, response = self.sample.y[self.splits[fold].trains], self.sample.response
        test = self.sample.table.take(self.splits[fold].test)
        if not np.ptp(known):
            return unanimous(known, response, test.n)
        return self.fitted(contender, fold).estimates_for(test, response)

    def trial(self, task: tuple[Contender, int]) -> Floats | str:
        """Estimates for a fold's test rows, or why there are none."""
        contender, fold = task
        # One failure rules a model out. Earlier folds still run, so the reason given never depends on the threads.
        failed_in, reason = self._failures.get(contender.name, (fold, ""))
        if failed_in < fold:
            return reason
        if time.time() > self.deadline and contender.name != BASELINE:
            return OUT_OF_TIME
        try:
            estimates = self._estimates(contender, fold)
            if not self._is_small:
                memory.release()
            if np.isfinite(estimates).all():
                return estimates
            reason = "some of its predictions were not finite"
        except _FAILURES as error:
            reason = f"it failed in a fold ({str(error).partition('. ')[0].rstrip('.') or 'out of memory'})"
        self._failures[contender.name] = (fold, reason)
        return reason

    def run(self, entrants: Sequence[Contender], executor: Executor | None, label: str) -> list[list[Floats] | str]:
        """For each contender, its estimates in every fold, or else the first reason that it has none."""
        size = len(self.splits)
        tasks = list(itertools.product(entrants, range(size)))
        # On a large table each fit keeps the cores busy by itself, and one at a time takes far less memory.
        here = pool.run if self._is_small else pool.in_turn
        found = here(self.trial, tasks, label) if executor is None else pool.run_on(executor, self.trial, tasks, label)
        outcomes: list[list[Floats] | str] = []
        for start in range(0, len(found), size):
            own = found[start : start + size]
            reasons = [outcome for outcome in own if isinstance(outcome, str)]
            outcomes.append(reasons[0] if reasons else [outcome for outcome in own if not isinstance(outcome, str)])
        return outcomes
