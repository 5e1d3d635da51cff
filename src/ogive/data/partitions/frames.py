"""A Dask frame as tables that agree on every column's kind and levels, and on each row's place in the whole."""

from __future__ import annotations

import functools
import operator
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Indices
from ogive.core.blocks import Check
from ogive.core.errors import DataError
from ogive.core.parts import Parts, itemwise, pairwise
from ogive.core.seeds import stream
from ogive.core.wording import listing
from ogive.data.columns import Kind, kind_of
from ogive.data.spelling import merge_spellings
from ogive.data.table import PARTITIONED_CALLS, Data, Table, as_frame

MOST_LEVELS, MOST_ROWS_IN_A_REMEDY = 1_000_000, 200_000
_DATA_ARGUMENT = re.compile(r"""(?:(?<=\()|(?<=["'], ))data(?=[,)])""")
# Checks and plots look at this many rows, or of a wide table at this many cells, but never at fewer rows than that.
MOST_ROWS_EXAMINED, MOST_CELLS_EXAMINED, FEWEST_ROWS_EXAMINED = 20_000, 4_000_000, 2_000


def empty_like(data: Data) -> pd.DataFrame:
    """The frame's columns and types, with no rows."""
    from dask.dataframe.dispatch import make_meta

    return as_frame(make_meta(data))


def projected(data: Data, names: Iterable[str]) -> Data:
    """Just these columns, so that Dask reads no others."""
    wanted = set(names)
    return data[[label for label in data.columns if str(label) in wanted]]


@dataclass(frozen=True, slots=True)
class _Levels:
    """A column's levels in the whole table, and the level that each value as written `means`."""

    dtype: pd.CategoricalDtype
    written: pd.Index[Any]
    means: Indices

    @classmethod
    def of(cls, counts: pd.Series[int], dtype: Any) -> _Levels:
        if isinstance(dtype, pd.CategoricalDtype):
            return cls(pd.CategoricalDtype(counts.index, dtype.ordered), counts.index, np.arange(len(counts)))
        spelt = merge_spellings(counts.index.tolist(), counts.tolist())
        levels = pd.Index(sorted(set(spelt) - {""}), dtype="str")
        return cls(pd.CategoricalDtype(levels), counts.index, levels.get_indexer(pd.Index(spelt, dtype="str")))

    def applied(self, series: pd.Series[Any]) -> pd.Categorical:
        codes, values = written_values(series)
        meant = np.append(self.means, -1)[self.written.get_indexer(values)]
        return pd.Categorical.from_codes(np.append(meant, -1)[codes], dtype=self.dtype)


def written_values(series: pd.Series[Any]) -> tuple[Any, pd.Index[Any]]:
    """Each row's position among the column's different values, or -1, and those values."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.codes.to_numpy(), series.cat.categories
    codes, values = series.astype("str").factorize()
    return codes, pd.Index(values)


def _counts(series: pd.Series[Any]) -> pd.Series[int] | None:
    codes, values = written_values(series)
    counts = pd.Series(np.bincount(codes.astype(np.int64) + 1, minlength=len(values) + 1)[1:], values)
    return counts if len(counts) <= MOST_LEVELS else None


def _add_counts(first: pd.Series[int] | None, second: pd.Series[int] | None) -> pd.Series[int] | None:
    """In the order first met, as Dask joins categories. None once they are past the limit."""
    if first is None or second is None:
        return None
    if not len(first) or not len(second):
        return first if len(first) else second
    counts = pd.concat([first, second]).groupby(level=0, sort=False).sum()
    return counts if len(counts) <= MOST_LEVELS else None


_Survey = tuple[list[int], dict[str, set[Kind]], dict[str, Any]]


def _survey(frame: pd.DataFrame) -> _Survey:
    """A partition's size, the kind of each column that has values in it, and the counts of its categories."""
    kinds = {str(name): kind_of(series) for name, series in frame.items()}
    counts = {name: _counts(frame[name]) for name, kind in kinds.items() if kind == "category"}
    telling = [name for name in kinds if frame[name].dtype != object or frame[name].notna().any()]
    return [len(frame)], {name: {kinds[name]} for name in telling if len(frame)}, counts


_FILLERS = {"number": "float64", "boolean": "boolean", "date": "datetime64[us, UTC]", "category": "str"}


def _conformed(kinds: Mapping[str, Kind], levels: Mapping[str, _Levels], frame: pd.DataFrame, place: slice) -> Table:
    if len(frame) != place.stop - place.start:
        raise DataError("The Dask frame's rows changed while it was being read. Fix them first, with data.persist().")
    for name, kind in kinds.items():
        if name in levels:
            frame[name] = levels[name].applied(frame[name])
        elif kind_of(frame[name]) != kind:  # Objects that are all missing here.
            frame[name] = pd.Series(None, frame.index, _FILLERS[kind])
    return Table(frame, places=np.arange(place.start, place.stop))


def tables_of(data: Data, names: Iterable[str] | None = None, *, spare_crowded: bool = False) -> Parts[Table]:
    """One table for each partition that has rows, after one pass to learn the levels.

    Columns with too many levels are refused or, with `spare_crowded`, left as each partition has them.
    """
    data = data if names is None else projected(data, names)
    blank = empty_like(data)
    frames: Parts[pd.DataFrame] = Parts.of(data.to_delayed()).map(as_frame)
    sizes, found, counts = frames.total(_survey, pairwise(operator.add, itemwise(operator.or_), itemwise(_add_counts)))
    if not sum(sizes):
        raise DataError("The data have no rows.")
    if mixed := [name for name, kinds in found.items() if len(kinds) > 1]:
        raise DataError(
            f"The partitions hold different kinds of value in {listing(map(repr, mixed))}. "
            "Give each such column one type, with data.astype(...)."
        )
    if (crowded := [name for name, own in counts.items() if own is None]) and not spare_crowded:
        raise DataError(
            f"There are over {MOST_LEVELS:,} different values in {listing(map(repr, crowded))}, too many to be "
            "categories. Leave out IDs and free text."
        )
    kinds = {name: next(iter(own)) for name, own in found.items()}
    levels = {name: _Levels.of(own, blank[name].dtype) for name, own in counts.items() if own is not None}
    frames = frames.sized(sizes)
    places = (slice(start, start + size) for start, size in zip(frames.starts, frames.sizes, strict=True))
    return frames.map_with(functools.partial(_conformed, kinds, levels), places)


def examined_rows(n: int, width: int, seed: int) -> Indices:
    """The positions of the rows that checks and plots look at. They do not depend on the partitions."""
    most = min(max(MOST_CELLS_EXAMINED // max(width, 1), FEWEST_ROWS_EXAMINED), MOST_ROWS_EXAMINED)
    return np.arange(n) if n <= most else np.sort(stream(seed, "rows fetched").choice(n, most, replace=False))


def excerpt(table: Table, rows: Indices) -> Table:
    """Some rows, holding on to none of the others."""
    return with_columns(table.take(rows), {})


def with_columns(table: Table, columns: Mapping[str, Any]) -> Table:
    return Table(table.frame().assign(**columns), places=table.positions)


def joined(tables: Sequence[Table]) -> Table:
    frame = pd.concat([table.frame() for table in tables])
    return Table(frame, places=np.concatenate([table.positions for table in tables]))


def with_glimpse(tables: Parts[Table], rows: Indices) -> Parts[Table]:
    return replace(tables, glimpse=joined(tables.at(rows, excerpt)))


def sample_remark(what: str, examined: int, n: int, seed: int) -> list[str]:
    return [f"{what} a random sample of {examined:,} rows (seed {seed})."] if examined < n else []


def runnable(checks: Iterable[Check], n: int) -> tuple[Check, ...]:
    """The checks of a fit to `n` partitioned rows. A remedy that needs rows in memory is given some."""
    share = f".sample(frac={MOST_ROWS_IN_A_REMEDY / n:.2g}, random_state=0)" * (n > MOST_ROWS_IN_A_REMEDY)

    def mended(remedy: str) -> str:
        needs_memory = set(re.findall(r"\bog\.(\w+)\(", remedy)) - set(PARTITIONED_CALLS)
        return _DATA_ARGUMENT.sub(f"data{share}.compute()", remedy) if needs_memory else remedy

    return tuple(replace(check, remedy=mended(check.remedy)) for check in checks)


class _Named:
    """A function under a name of its own, which spares Dask from hashing all that the function refers to."""

    def __init__(self, function: Callable[[pd.DataFrame], Any]) -> None:
        self.function, self.__name__, self._token = function, "ogive", uuid.uuid4().hex

    def __call__(self, frame: pd.DataFrame) -> Any:
        return self.function(frame)

    def __dask_tokenize__(self) -> str:
        return self._token


def by_partitions(function: Callable[[pd.DataFrame], Any], data: Data, needs: Iterable[str]) -> Any:
    """A lazy Dask series or frame of what `function` gives for each partition's rows.

    It is first tried on no rows, so that a missing column or a bad option is refused at once.
    """
    meta, names = function(empty_like(data)), list(needs)
    complete = names and set(names) <= set(map(str, data.columns))
    return (projected(data, names) if complete else data).map_partitions(_Named(function), meta=meta)
