"""The main job, from a table and a target to a chosen model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from ogive.analysis.comparing import compare
from ogive.analysis.notices import Notice
from ogive.analysis.request import Request, Source
from ogive.analysis.result import Analysis
from ogive.analysis.screening.screen import screen
from ogive.core import memory, pool
from ogive.core.costs import Costs
from ogive.core.errors import ModelError, require_count, require_number
from ogive.data.columns import Label
from ogive.data.reading.read import ReadOptions, read_file, type_frame
from ogive.data.response import Task
from ogive.data.table import Data, as_frame

if TYPE_CHECKING:
    from ogive.analysis.overview import Overview

MOST_READING_NOTES = 5


def _name(given: Any) -> Any:
    """A frame's numbered columns go by their numbers as text."""
    return str(given) if isinstance(given, int | np.integer) else given


def _names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return (_name(given),) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(map(_name, given))


@overload
def analyze(
    data: Data,
    target: str,
    *,
    event: Label | None = None,
    task: Task | None = None,
    metric: str | None = None,
    costs: Mapping[str, float] | None = None,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    models: str | Iterable[str] | None = None,
    budget: float | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Analysis: ...
@overload
def analyze(
    data: Data,
    target: None = None,
    *,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    seed: int = 0,
    threads: int | None = None,
) -> Overview: ...
def analyze(
    data: Data,
    target: str | None = None,
    *,
    event: Label | None = None,
    task: Task | None = None,
    metric: str | None = None,
    costs: Mapping[str, float] | None = None,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    models: str | Iterable[str] | None = None,
    budget: float | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Analysis | Overview:
    """Screen the columns, compare models of `target` on held-out rows, and refit the simplest good one.

    The result is an `Analysis`. Without a target it is an `Overview`: the columns, their associations, their
    principal components and any clusters.

    `event` is the class of interest, by default the rarer of two. `metric` is "log_loss", "auc", "accuracy"
    or "brier" for classes, and "rmse", "mae" or "r_squared" for a number. `ignore` leaves columns out, and
    `keep` uses ones that would be set aside. With `group`, models are tested on unseen groups, and with
    `time` on later rows. `models` limits the line-up, and `budget` the seconds spent comparing.
    `executor`, a Dask client or a `concurrent.futures` executor, runs the folds.

    With two classes, `costs` such as `{"fp": 1, "fn": 5}` prices the mistakes. Models are then compared by
    their mean cost a row, and the chosen one predicts the cheaper answer rather than the likelier one.
    """
    request = Request(
        target=_name(target),
        event=event,
        task=task,
        metric=metric,
        costs=costs,
        ignore=_names(ignore),
        keep=_names(keep),
        group=_name(group),
        time=_name(time),
        frequency=_name(frequency),
        models=None if models is None else _names(models),
        budget=budget,
        units=units,
        seed=seed,
    )
    return run_analysis(data, request, ReadOptions(), threads, executor)


def run_analysis(
    data: Data, request: Request, reading: ReadOptions, threads: int | None, executor: Executor | None = None
) -> Analysis | Overview:
    require_count("seed", request.seed, least=0)
    if request.models == ():
        raise ModelError("models= is empty. Name some, or leave it out to compare them all.")
    if request.budget is not None:
        require_number("budget", request.budget, strict=True)
    if request.costs is not None:
        Costs.of(request.costs)
        request = replace(request, costs={cell: float(cost) for cell, cost in request.costs.items()})
    source = Source(os.fspath(data), reading) if isinstance(data, str | os.PathLike) else None
    typed, notes = _typed(data, source)
    memory.release()  # The cells' text was larger than the frame.
    with pool.using(threads):
        if request.target is not None:
            return compare(screen(typed, request, threads), request, source, notes, executor)
        if executor is not None:
            raise ModelError("executor= runs the folds of a comparison, which needs a target. Name one.")
        from ogive.analysis.overview import overview

        return overview(typed, request, source, notes)


def _typed(data: Data, source: Source | None) -> tuple[pd.DataFrame, list[Notice]]:
    """The typed frame, and what was decided in typing it."""
    found = type_frame(as_frame(data)) if source is None else read_file(source.path, source.options)
    notes = list(map(Notice, found.notes[:MOST_READING_NOTES]))
    if more := len(found.notes) - len(notes):
        notes.append(Notice(f"og.read lists {more:,} more such decisions."))
    return found.frame, notes
