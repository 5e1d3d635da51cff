"""The target: which rows have it, what task it sets, and what a reader should know of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ogive.analysis.notices import Notice
from ogive.analysis.request import Request
from ogive.analysis.screening.values import blanked, sentinel_notice, sentinels
from ogive.core.costs import Costs
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import count, listing
from ogive.data.columns import Label
from ogive.data.formula.syntax import quote
from ogive.data.response import Response
from ogive.data.table import Table
from ogive.data.variables import Pooling
from ogive.models.sample import Sample, prepare
from ogive.models.spec import Spec

FEWEST_ROWS = 10
# Inside each fold, levels too rare to learn from share one level.
POOLING = Pooling(fewest_rows=5, most_levels=100)


def target_of(request: Request) -> str:
    if request.target is None:
        raise ModelError("Screening needs a target. Name the column to predict.")
    return request.target


def rows_with_target(table: Table, request: Request, threads: int | None) -> tuple[Sample, list[Notice]]:
    """The rows to analyse, and a notice of any target such as -999. That is a missing one, in later rows too."""
    name = target_of(request)
    as_written = name in request.keep or request.task == "classification" or not table.n or table.kind(name) != "number"
    if as_written or not (codes := sentinels(column := table.numbers(name, "screening"))):
        return _settled(table, request, threads, ()), []
    table = blanked(table, {name: np.isin(column, codes)})
    return _settled(table, request, threads, tuple(codes)), [sentinel_notice(name, column, codes)]


def _settled(table: Table, request: Request, threads: int | None, codes: tuple[float, ...]) -> Sample:
    """The rows that have a target, with the task and the event settled."""
    spec = Spec(
        f"{quote(target_of(request))} ~ 1",
        task=request.task,
        event=request.event,
        unseen="missing",
        group=request.group,
        time=request.time,
        frequency=request.frequency,
        units=request.units,
        seed=request.seed,
        threads=threads,
        pooling=POOLING,
        sentinels=codes,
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
    if request.units is not None and response.classes:
        raise ModelError(f"units= is for a target that is a number, but {response.label} has classes. Leave it out.")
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


def target_reason(rows: Sample) -> str:
    response = rows.response
    if not response.classes:
        return "is a number, so this is regression"
    return f"has the classes {listing(map(response.quoted, range(response.outputs)), most=5)}"


def target_notices(sample: Sample, request: Request) -> Iterator[Notice]:
    label, response = sample.response.label, sample.response
    if sample.schema.dropped:
        yield Notice(f"{sample.schema.why_dropped} A target is never filled in.")
    if response.classes:
        if rare := [response.quoted(k) for k, rows in enumerate(np.bincount(sample.y)) if rows < 5]:
            which = f"class {rare[0]} has" if len(rare) == 1 else f"classes {listing(rare)} each have"
            yield Notice(f"The {which} under five rows, too few to learn or to judge.")
    elif sample.table.kind(target_of(request)) == "date":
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
