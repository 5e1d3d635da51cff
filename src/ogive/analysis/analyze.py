"""The main job, from a table and a target to a chosen model."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ogive.analysis.contest import BASELINE, Contest, contenders, hold_contest, metrics_for
from ogive.analysis.drivers import find_drivers
from ogive.analysis.notices import Notice
from ogive.analysis.request import Request
from ogive.analysis.result import Analysis
from ogive.analysis.roles import Assignment
from ogive.analysis.screen import screen, telling_gaps, without_infinities
from ogive.core import pool
from ogive.core.costs import Costs
from ogive.core.errors import DataError, ModelError, require_choice, require_number
from ogive.core.wording import count, listing
from ogive.data.columns import Label
from ogive.data.formula.syntax import quote
from ogive.data.reading.read import ReadOptions, read_file, type_frame
from ogive.data.response import Response, Task
from ogive.data.table import Data, Table, as_frame
from ogive.data.variables import Pooling
from ogive.models.intervals import Intervals
from ogive.models.model import Findings, Model
from ogive.models.performance import judge
from ogive.models.sample import Sample, prepare
from ogive.models.spec import Spec

FEWEST_ROWS = 10
# Inside each fold, levels too rare to learn from share one level.
POOLING = Pooling(fewest_rows=5, most_levels=100)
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
) -> Analysis:
    """Screen the columns, compare models of `target` on held-out rows, and refit the simplest good one.

    `event` is the class of interest, by default the rarer of two. `metric` is "log_loss", "auc", "accuracy"
    or "brier" for classes, and "rmse", "mae" or "r_squared" for a number. `ignore` leaves columns out, and
    `keep` uses ones that would be set aside. With `group`, models are tested on unseen groups, and with
    `time` on later rows. `models` limits the line-up, and `budget` the seconds spent comparing.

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
    return run_analysis(data, request, ReadOptions(), threads)


def run_analysis(data: Data, request: Request, reading: ReadOptions, threads: int | None) -> Analysis:
    if request.budget is not None:
        require_number("budget", request.budget, strict=True)
    if request.costs is not None:
        Costs.of(request.costs)
        request = replace(request, costs={cell: float(cost) for cell, cost in request.costs.items()})
    is_path = isinstance(data, str | os.PathLike)
    typed, notes = _typed(data, reading if is_path else None)
    with pool.using(threads):
        given = _given_roles(Table.of(typed), request)
        frame, infinite = without_infinities(as_frame(typed), request.target)
        table = Table(frame)
        rows = _rows_with_target(table, request, threads)
        metric = _metric(request.metric, rows)
        given[request.target] = Assignment("target", _target_reason(rows))
        screening = screen(rows, request.target, given, request.keep)
        sample = prepare(table, replace(rows.spec, formula=screening.formula))
        contest = hold_contest(contenders(sample, request.models), metric, request.budget)
        best = _refit(contest)
        importance, drivers = find_drivers(best, contest.folds.splits)
    notices = [*screening.notices(), *_target_notices(sample, request), *telling_gaps(sample), *infinite]
    notices += map(Notice, notes[:MOST_READING_NOTES])
    if len(notes) > MOST_READING_NOTES:
        notices.append(Notice(f"og.read lists {len(notes) - MOST_READING_NOTES:,} more such decisions."))
    return Analysis(
        request=request,
        source=(os.fspath(data), reading) if is_path else None,
        screening=screening,
        notices=tuple(notices),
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


def _given_roles(table: Table, request: Request) -> dict[str, Assignment]:
    table.require(request.target, " to predict")
    claims = [(request.target, "target", Assignment("target", ""))]
    claims += [(name, "ignore", Assignment("ignored", "was left out as asked")) for name in request.ignore]
    for option, name, given in (
        ("group", request.group, Assignment("group", "keeps each unit's rows in one fold")),
        ("time", request.time, Assignment("time", "orders the folds, so that models are tested on later rows")),
        ("frequency", request.frequency, Assignment("ignored", "counts how often each row occurs")),
    ):
        claims += [(name, option, given)] if name is not None else []
    claimed: dict[str, str] = {}
    for name, option in [*((name, option) for name, option, _ in claims), *((name, "keep") for name in request.keep)]:
        table.require(name, f" for {option}")
        if claimed.setdefault(name, option) != option:
            raise ModelError(f"{name!r} is given both as {claimed[name]} and as {option}. Choose one.")
    return {name: given for name, _, given in claims}


def _rows_with_target(table: Table, request: Request, threads: int | None) -> Sample:
    """The rows to analyse, with the task and the event settled."""
    roles = (request.group, request.time, request.frequency)
    spec = Spec(
        f"{quote(request.target)} ~ 1",
        request.task,
        request.event,
        "impute",
        "missing",
        *roles,
        request.units,
        request.seed,
        threads,
        pooling=POOLING,
    )
    rows = prepare(table, spec)
    response, lost = rows.response, f" {rows.schema.why_dropped}".rstrip()
    if rows.n < FEWEST_ROWS:
        needed = f"comparing models takes {FEWEST_ROWS} with {response.label} known"
        raise DataError(f"Too few rows: {needed}, and there are {rows.n}.{lost} Add rows.")
    counts = np.bincount(rows.y) if response.classes else None
    if counts is not None and ((counts > 1).sum() < 2 or len(counts) > rows.n / 2):
        raise DataError(
            f"Too few rows of each class: {response.label} has {len(counts):,} values in {rows.n:,} rows, with "
            f"{int((counts == 1).sum()):,} seen only once. Merge its values, add rows, or choose another target."
        )
    if request.costs is not None:
        return prepare(table, replace(spec, event=_priced_event(response, request), costs=Costs.of(request.costs)))
    if counts is None or not response.is_binary or request.event is not None:
        return rows
    return prepare(table, replace(spec, event=response.classes[int(counts[1] <= counts[0])]))


def _priced_event(response: Response, request: Request) -> Label:
    """Costs the wrong way round would do harm unseen, so the event is never inferred from its rarity."""
    if not response.is_binary:
        raise ModelError(f"Costs need two classes, which {response.label} does not have. Leave them out.")
    if request.event is not None:
        return request.event
    if set(response.classes) != {0, 1}:
        raise ModelError(
            f"Costs depend on which class of {response.label} is the event, {response.quoted(0)} or "
            f"{response.quoted(1)}. Name it with event= or --event."
        )
    return response.classes[response.classes.index(1)]


def _metric(asked: str | None, rows: Sample) -> str:
    suited = list(metrics_for(rows))
    require_choice("metric", asked or suited[0], suited)
    return asked or suited[0]


def _target_reason(rows: Sample) -> str:
    response = rows.response
    if not response.classes:
        return "is a number, so this is regression"
    return f"has the classes {listing(map(response.quoted, range(response.outputs)), most=5)}"


def _target_notices(sample: Sample, request: Request) -> Iterator[Notice]:
    label, response = sample.response.label, sample.response
    if sample.schema.dropped:
        yield Notice(f"{sample.schema.why_dropped} A target is never filled in.")
    if response.classes:
        if rare := [response.quoted(k) for k, rows in enumerate(np.bincount(sample.y)) if rows < 5]:
            which = f"class {rare[0]} has" if len(rare) == 1 else f"classes {listing(rare)} each have"
            yield Notice(f"The {which} under five rows, too few to learn or to judge.")
    elif sample.table.kind(request.target) == "date":
        yield Notice(f"{label} holds dates. Its errors are in days, and its predictions in days since 1970-01-01.")
    elif (
        request.task is None and len(values := np.unique(sample.y)) <= min(10, sample.n / 5) and (values % 1 == 0).all()
    ):
        yield Notice(
            f"{label} takes only {count(len(values), 'value')}, and is modelled as a number.",
            "treat them as classes",
            "task",
            ("classification",),
        )


def _refit(contest: Contest) -> Model[Any, Any]:
    """The chosen model on every row, carrying the accuracy and the errors that it showed on the folds."""
    standing = contest.standings[contest.chosen]
    contender, held_out = standing.contender, standing.held_out
    sample, once = contender.sample, held_out.once()
    intervals = None if sample.response.classes else Intervals.from_held_out(sample.y[once.rows], once.estimates)
    # The sentences quote the leaderboard's own figures.
    performance = judge(sample, held_out, auc=standing.scores.get("auc"))
    if not sample.response.classes:
        performance = replace(performance, baseline=contest.standings[BASELINE].scores["rmse"])
    findings = Findings(performance=performance, intervals=intervals)
    return replace(contender.family.train(sample, contender.entry.options), findings=findings)
