"""Rows held in partitions, and the few things that can be done to them and to rows in memory alike.

Code that only ever maps a function over its rows and merges the summaries works on either.
"""

from __future__ import annotations

import functools
import itertools
import operator
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar, overload

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Indices, spans
from ogive.core.errands import sent_once
from ogive.core.errors import OgiveError

T = TypeVar("T")
U = TypeVar("U")

_MERGED_AT_ONCE = 8
# A function, and the keys of what it takes after the partition.
_Step = tuple[Callable[..., Any], tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class _Part:
    key: Any
    steps: tuple[_Step, ...] = ()

    def then(self, function: Callable[..., Any], *keys: Any) -> _Part:
        return _Part(self.key, (*self.steps, (function, keys)))

    def task(self) -> tuple[Any, ...]:
        """All the steps in one task, so that nothing the size of a partition waits between them."""
        steps = [(function, len(keys)) for function, keys in self.steps]
        return (functools.partial(_perform, steps), self.key, *(key for _, keys in self.steps for key in keys))


def _perform(steps: Sequence[tuple[Callable[..., Any], int]], value: Any, *others: Any) -> Any:
    """A refusal travels back as a value, so that the first in the table's order is the one raised."""
    waiting = iter(others)
    try:
        with pool.using(1):
            for function, taken in steps:
                value = function(value, *itertools.islice(waiting, taken))
    except OgiveError as refusal:
        return refusal
    return value


def _merged(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    refusals = [summary for summary in summaries if isinstance(summary, OgiveError)]
    return refusals[0] if refusals else _perform([(functools.partial(functools.reduce, merge), 0)], summaries)


def _keys(name: str, size: int) -> list[Any]:
    label = f"ogive-{name}-{uuid.uuid4().hex}"
    return [(label, k) for k in range(size)]


def _graph_of(delayed: Iterable[Any]) -> dict[Any, Any]:
    graphs = {id(graph): graph for graph in (one.__dask_graph__() for one in delayed)}
    return {key: task for graph in graphs.values() for key, task in graph.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Parts(Generic[T]):
    """A recipe for one `T` a partition, with `sizes` rows in each. Nothing is kept from one pass to the next.

    `glimpse` is a `T` in memory, of a few of the rows. The functions given are sent to the workers, so they must
    not refer to the `Parts` itself.
    """

    graph: Mapping[Any, Any]
    parts: tuple[_Part, ...]
    sizes: tuple[int, ...] = ()
    glimpse: T | None = None

    @staticmethod
    def of(delayed: Sequence[Any]) -> Parts[Any]:
        return Parts(_graph_of(delayed), tuple(_Part(one.key) for one in delayed))

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @property
    def starts(self) -> list[int]:
        return [0, *itertools.accumulate(self.sizes)][:-1]

    def sized(self, sizes: Sequence[int]) -> Parts[T]:
        """With each partition's rows counted, and without the partitions that have none."""
        return replace(self, parts=tuple(itertools.compress(self.parts, sizes)), sizes=tuple(filter(None, sizes)))

    def only(self, wanted: Iterable[int]) -> Parts[T]:
        pairs = [(self.parts[k], self.sizes[k]) for k in wanted]
        return Parts(self.graph, tuple(part for part, _ in pairs), tuple(size for _, size in pairs))

    def followed_by(self, other: Parts[T]) -> Parts[T]:
        return Parts({**self.graph, **other.graph}, self.parts + other.parts, self.sizes + other.sizes)

    def map(self, change: Callable[[T], U]) -> Parts[U]:
        glimpse = None if self.glimpse is None else change(self.glimpse)
        return Parts(self.graph, tuple(part.then(change) for part in self.parts), self.sizes, glimpse)

    def map_with(self, change: Callable[[T, Any], U], values: Iterable[Any]) -> Parts[U]:
        """`change` takes a small value of each partition's own. The glimpse is left behind."""
        pairs = zip(self.parts, values, strict=True)
        return Parts(self.graph, tuple(part.then(functools.partial(_with, change, v)) for part, v in pairs), self.sizes)

    def beside(self, change: Callable[[T, Any], U], values: np.ndarray[Any, Any]) -> Parts[U]:
        """`change` takes the partition's stretch of `values`, whose last axis is the rows. They are sent only once."""
        import dask
        from dask.delayed import Delayed

        keys, stretches = _keys("rows", len(self.parts)), np.split(values, self.starts[1:], axis=-1)
        sent = [Delayed(key, {key: (functools.partial(np.array, s),)}) for key, s in zip(keys, stretches, strict=True)]
        with sent_once():
            held = dask.persist(*sent)
        parts = tuple(part.then(change, one.key) for part, one in zip(self.parts, held, strict=True))
        return Parts({**self.graph, **_graph_of(held)}, parts, self.sizes)

    def at(self, positions: Indices, take: Callable[[T, Indices], U]) -> list[U]:
        """What `take` makes of the rows at some rising positions, from each partition that has any."""
        starts = self.starts
        own = np.split(positions, np.searchsorted(positions, starts[1:]))
        wanted = [k for k, rows in enumerate(own) if len(rows)]
        return self.only(wanted).map_with(take, (own[k] - starts[k] for k in wanted)).each(_itself)

    def each(self, summary: Callable[[T], U]) -> list[U]:
        """Every partition's summary, in order."""
        return self.total(lambda part: [summary(part)]) if self.parts else []

    def total(self, summary: Callable[[T], U], merge: Callable[[U, U], U] = operator.add) -> U:
        """The partitions' summaries, merged on the workers in an order that their timing cannot change."""
        from dask.delayed import Delayed

        keys = _keys("summary", len(self.parts))
        graph = {**self.graph, **{key: part.then(summary).task() for key, part in zip(keys, self.parts, strict=True)}}
        while len(keys) > 1:
            groups = [keys[span] for span in spans(len(keys), _MERGED_AT_ONCE)]
            keys = _keys("merge", len(groups))
            graph |= {key: (functools.partial(_merged, merge), *group) for key, group in zip(keys, groups, strict=True)}
        pool.checkpoint()
        with pool.using(None) as job:
            found: U = Delayed(keys[0], graph).compute(num_workers=job.threads)
        if isinstance(found, OgiveError):
            raise found
        return found


def _with(change: Callable[[T, Any], U], value: Any, part: T) -> U:
    return change(part, value)


def _itself(value: T) -> T:
    return value


# Rows in memory, or in partitions.
Held: TypeAlias = T | Parts[T]


def total(rows: Held[T], summary: Callable[[T], U], merge: Callable[[U, U], U] = operator.add) -> U:
    return rows.total(summary, merge) if isinstance(rows, Parts) else summary(rows)


def mapped(rows: Held[T], change: Callable[[T], U]) -> Held[U]:
    return rows.map(change) if isinstance(rows, Parts) else change(rows)


@overload
def glimpse(rows: Parts[T]) -> T: ...
@overload
def glimpse(rows: Held[T]) -> T: ...
def glimpse(rows: Held[T]) -> T:
    """The rows that are at hand: all of those in memory, or a sample of those in partitions."""
    if not isinstance(rows, Parts):
        return rows
    assert rows.glimpse is not None
    return rows.glimpse


def pairwise(*merges: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A merge for tuples of summaries, from one for each place."""
    return lambda first, second: tuple(merge(a, b) for merge, a, b in zip(merges, first, second, strict=True))


def itemwise(merge: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A merge for dicts of summaries, whose keys may differ."""
    return lambda first, second: first | {k: merge(first[k], v) if k in first else v for k, v in second.items()}
