"""The main job, from a table and a target to a chosen model."""

import math
import os
import time as clock
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.analysis import cautions
from ogive.analysis.arena import Arena, folds_for
from ogive.analysis.contenders import BASELINE, contenders, rows_compared
from ogive.analysis.contest import Contest, hold_contest, metrics_for
from ogive.analysis.drivers import find_drivers
from ogive.analysis.errors import interval_coverage
from ogive.analysis.notices import Notice
from ogive.analysis.reported import Reported
from ogive.analysis.request import Request
from ogive.analysis.result import Analysis
from ogive.analysis.screening.screen import Screening, screen
from ogive.core import pool
from ogive.core.costs import Costs
from ogive.core.errors import ModelError, require_choice, require_count, require_number
from ogive.data.columns import Label
from ogive.data.reading.read import ReadOptions, read_file, type_frame
from ogive.data.response import Task
from ogive.data.table import Data, as_frame
from ogive.models.envelope import Envelope
from ogive.models.intervals import Intervals
from ogive.models.model import Findings, Model
from ogive.models.performance import judge
from ogive.models.sample import Sample

MOST_READING_NOTES = 5


def _name(given: Any) -> Any:
    """A frame's numbered columns go by their numbers as text."""
    return str(given) if isinstance(given, int | np.integer) else given


def _names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return (_name(given),) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(map(_name, given))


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
) -> Analysis | Any:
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
) -> Reported:
    require_count("seed", request.seed, least=0)
    if request.models == ():
        raise ModelError("models= is empty. Name some, or leave it out to compare them all.")
    if request.budget is not None:
        require_number("budget", request.budget, strict=True)
    if request.costs is not None:
        Costs.of(request.costs)
        request = replace(request, costs={cell: float(cost) for cell, cost in request.costs.items()})
    source = (os.fspath(data), reading) if isinstance(data, str | os.PathLike) else None
    typed, said = _typed(data, reading if source else None)
    notes = list(map(Notice, said[:MOST_READING_NOTES]))
    if len(said) > len(notes):
        notes.append(Notice(f"og.read lists {len(said) - len(notes):,} more such decisions."))
    with pool.using(threads):
        if request.target is not None:
            return _compare(screen(typed, request, threads), request, source, notes, executor)
        if executor is not None:
            raise ModelError("executor= runs the folds of a comparison, which needs a target. Name one.")
        from ogive.analysis.overview import overview

        return overview(typed, request, source, notes)


def _compare(
    screening: Screening,
    request: Request,
    source: tuple[str, ReadOptions] | None,
    notes: list[Notice],
    executor: Executor | None,
) -> Analysis:
    metric, compared = _metric(request.metric, screening.sample), rows_compared(screening.sample)
    arena = Arena(compared, folds_for(compared), clock.time() + (request.budget or math.inf))
    contest = hold_contest(arena, contenders(compared, request.models), metric, executor)
    chosen = contest.standings[contest.chosen].contender
    arena.forget(chosen)
    (best,) = pool.in_turn(chosen.refit, [screening.sample], "Refitting the chosen model")
    best = _with_findings(best, contest)
    importance, drivers = find_drivers(best, arena, chosen)
    arena.forget()
    notices = [*cautions.beaten_by_the_last_value(contest), *cautions.with_suspects(contest, screening, executor)]
    notices += cautions.flattery_of_random_folds(contest, executor) if request.group is None else ()
    return Analysis(
        request=request,
        source=source,
        screening=screening,
        notices=(*notices, *cautions.dominant_rows(contest), *notes),
        contest=contest,
        best=best,
        shuffling=importance,
        drivers=tuple(drivers),
    )


def _typed(data: Data, reading: ReadOptions | None) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The typed frame and its notes. The cells' text, which is larger, is given back to the system."""
    found = type_frame(as_frame(data)) if reading is None else read_file(data, reading)
    frame, notes = found.frame, found.notes
    del found
    pa.default_memory_pool().release_unused()
    return frame, notes


def _metric(asked: str | None, rows: Sample) -> str:
    suited = list(metrics_for(rows))
    require_choice("metric", suited[0] if asked is None else asked, suited)
    return asked or suited[0]


def _with_findings(best: Model[Any, Any], contest: Contest) -> Model[Any, Any]:
    """The chosen model, carrying the accuracy and the errors that it showed on the folds."""
    standing, sample = contest.standings[contest.chosen], contest.sample
    once = standing.held_out.once()
    intervals = None
    if not sample.response.classes:
        intervals = Intervals.from_held_out(truth := sample.y[once.rows], once.estimates)
        widening = interval_coverage(truth, once.estimates, contest.folds.repeats[0][once.rows])[1]
        intervals = replace(intervals, sizes=intervals.sizes * widening)
    # The sentences quote the leaderboard's own figures.
    performance = judge(sample, standing.held_out, auc=standing.scores.get("auc"))
    if not sample.response.classes:
        performance = replace(performance, baseline=contest.standings[BASELINE].scores["rmse"], gain=contest.gain)
    envelope = Envelope.learn(best.design, best.sample.features)
    return replace(best, findings=Findings(performance=performance, intervals=intervals, envelope=envelope))
