"""The one reader of what tests are given: samples, summary figures, or a formula and its data."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arguments import require_text
from ogive.core.arrays import EPSILON, Array, Floats, spans
from ogive.core.errors import DataError, FormulaError, require_count, require_number
from ogive.core.wording import count, listing, shorten
from ogive.data.columns import Column, Factor, Label, as_factor, encode, is_missing, kind_of, level_name
from ogive.data.formula.evaluate import Evaluator
from ogive.data.formula.syntax import Name, Node, deparse, quote
from ogive.data.formula.terms import expand
from ogive.data.table import Data, Table, in_own_order, refuse_partitioned
from ogive.inference.remedies import DATA, written

LARGEST = 1e300  # Sums and differences of anything larger could overflow.
CACHED_ROWS = 2**15  # Arithmetic on so many at a time stays in the processor's cache.


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """A sample known only by its mean, standard deviation (divisor n - 1) and size.

    Give it to `t_test`, `z_test` or `anova` in place of the values. With a known sigma, `sd` may be left out.
    """

    mean: float
    sd: float | None = None
    n: int
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", require_number("mean", self.mean, low=-LARGEST, high=LARGEST))
        object.__setattr__(self, "n", require_count("n", self.n))
        require_text("name", self.name, "treated")
        if self.sd is not None:
            object.__setattr__(self, "sd", require_number("sd", self.sd))


def rounding_noise(*arrays: Floats) -> float:
    """How far apart two results of arithmetic on these finite values can be, and still be the same number."""
    return 4 * EPSILON * max(float(np.abs(values).max(initial=0.0)) for values in arrays)


def unit_of(values: Floats | float) -> float:
    """A power of two near the largest value. Dividing by it is exact, and keeps squares in range."""
    return math.ldexp(0.5, math.frexp(values if isinstance(values, float) else np.abs(values).max())[1])


def is_constant(low: float, high: float) -> bool:
    """Whether values with these extremes differ by rounding alone."""
    return high - low <= 4 * EPSILON * max(-low, high)


def mean_and_sd(values: Floats, ddof: int = 1) -> tuple[float, float]:
    """Accurate at any offset and in any units. Values that differ by rounding alone have an sd of zero."""
    low, high = float(values.min()), float(values.max())
    if is_constant(low, high):
        return float(values[0]), 0.0
    n, size = len(values), max(-low, high)
    unit = 1.0 if 1e-100 < size < 1e100 else unit_of(size)
    scaled = values if unit == 1 else values / unit
    rough, slip, squares = float(scaled.sum()) / n, 0.0, 0.0
    for rows in spans(n, CACHED_ROWS):
        gaps = scaled[rows] - rough
        slip += float(gaps.sum()) / n
        squares += float(np.square(gaps, out=gaps).sum())
    return (rough + slip) * unit, math.sqrt((squares - n * slip**2) / (n - ddof)) * unit


@dataclass(frozen=True, eq=False)
class Numbers:
    """A sample's own copy of its finite values, at least one, and how many missing ones were left out."""

    values: Floats
    name: str
    dropped: int = 0

    @property
    def n(self) -> int:
        return len(self.values)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return mean_and_sd(self.values)

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def sd(self) -> float:
        return self._moments[1]


def name_of(values: Any, otherwise: str) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else otherwise


def column_of(values: Any, name: str) -> Column:
    """Any list, array or Series as a column, with its missing values still in place."""
    if isinstance(values, Summary):
        raise DataError(f"This needs the values of {name} themselves, not a Summary of them.")
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise DataError(f"{name} must be a list, array or Series of values, not {shorten(repr(values))}.")
    refuse_partitioned(values)
    series: Any = getattr(values, "to_pandas", lambda: values)()
    series = in_own_order(series) if series is not values and isinstance(series, pd.Series) else series
    shape = getattr(series, "shape", (0,))
    if len(shape) != 1 and shape[1:] != (1,):
        raise DataError(f"{name} must be one column of values, but has the shape {shape}. Pick a column.")
    if type(series) is np.ndarray and series.dtype.kind in "iuf":
        return series.astype(float).ravel()
    try:
        if not isinstance(series, pd.Series):
            series = series.iloc[:, 0] if isinstance(series, pd.DataFrame) else series
            series = pd.Series(np.ravel(series) if np.ndim(getattr(series, "T", 0)) > 1 else series, name=name)
        if series.dtype == object and any(isinstance(item, list | tuple | np.ndarray) for item in series[:5]):
            raise DataError(f"{name} must be one column of values, but holds lists. Give each sample by itself.")
        return encode(series, kind_of(series))
    except OverflowError:
        raise DataError(f"{name} holds numbers too large to compute with. Use larger units.") from None


def floats_of(column: Column, name: str) -> Floats:
    """The column as numbers, with true as 1 and missing as NaN. Text and infinities are refused."""
    if isinstance(column, Factor):
        if text := [level for level in column.levels if isinstance(level, str)]:
            shown = shorten(next((word for word in text if not word[-1:].isdigit()), text[0]))
            raise DataError(f"{name} must be numbers, but holds text such as {shown!r}. Convert or remove it.")
        column = column.lookup(column.levels, np.nan, float)
    if beyond := int(np.count_nonzero(column > LARGEST) + np.count_nonzero(column < -LARGEST)):
        raise DataError(f"{name} has {count(beyond, 'value')} infinite or beyond 1e300. Correct or drop such values.")
    return column


def numbers_of(values: Any, name: str) -> Numbers:
    """Any list, array or Series as finite floats. A Series' own name is used in place of `name`."""
    name = name_of(values, name)
    return _present(floats_of(column_of(values, name), name), name)


def _present(values: Floats, name: str) -> Numbers:
    missing = np.isnan(values)
    kept = values[~missing] if missing.any() else values.copy()
    if not len(kept):
        state = "holds only missing values" if len(values) else "is empty"
        raise DataError(f"The sample {name} {state}. Give it some numbers.")
    return Numbers(kept, name, len(values) - len(kept))


def dropped_remark(dropped: int) -> list[str]:
    return [f"{count(dropped, 'row was', 'rows were')} left out for missing values."] if dropped else []


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Where the values came from. `formula` is empty if they were given directly."""

    formula: str = ""
    dropped: int = 0

    def call(self, function: str, **options: object) -> str:
        """A call on the same formula and `data`, or nothing if there was no formula to repeat."""
        return written(function, self.formula, DATA, **options) if self.formula else ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Columns(Source):
    """One or two columns over the same complete rows. A formula's response comes first."""

    columns: tuple[Column, ...]
    names: tuple[str, ...]

    def numbers(self, position: int) -> Floats:
        return floats_of(self.columns[position], self.names[position])

    def factor(self, position: int) -> Factor:
        return as_factor(self.columns[position]).used()

    def complete(self) -> Columns:
        """A copy of the rows that have every value."""
        missing = reduce(np.logical_or, map(is_missing, self.columns))
        if missing.all():
            raise DataError(f"No row has a value for {listing(self.names)}. Give some complete rows.")
        dropped = int(np.count_nonzero(missing))
        kept = tuple(column[~missing] if dropped else column.copy() for column in self.columns)
        return Columns(columns=kept, names=self.names, formula=self.formula, dropped=dropped)


@dataclass(frozen=True, kw_only=True, eq=False)
class Samples(Source):
    """Samples of one `response` (empty if unnamed), split by the column `by` (empty if given apart)."""

    groups: tuple[Numbers | Summary, ...]
    response: str = ""
    by: str = ""
    levels: tuple[Label, ...] = ()

    @property
    def n(self) -> int:
        return sum(group.n for group in self.groups)

    @property
    def subject(self) -> str:
        if self.by:
            return f"{self.response} by {self.by}"
        return listing(group.name for group in self.groups)

    def label(self, position: int) -> str:
        """A group's name for a sentence: "OJ", but "am = 0"."""
        name, by = self.groups[position].name, re.sub(r"^factor\((.*)\)$", r"\1", self.by)
        return f"{by} = {name}" if self.levels and not isinstance(self.levels[position], str) else name

    def raw(self) -> tuple[Numbers, ...]:
        """The groups, for a method that needs their values."""
        found = tuple(group for group in self.groups if isinstance(group, Numbers))
        if len(found) < len(self.groups):
            raise DataError("This method needs the values themselves, not a Summary of them.")
        return found

    def require_groups(self, least: int, most: float, method: str, otherwise: str = "") -> None:
        least = max(least, 2) if self.by else least  # A lone level must not pass for a test of one sample.
        if not least <= len(self.groups) <= most:
            span = f"{least} or more" if math.isinf(most) else listing({least: 0, most: 0}, joiner="or")
            found = f"{self.by} has {count(len(self.groups), 'level')}" if self.by else ""
            names = listing(shorten(group.name) for group in self.groups)
            raise DataError(
                f"{method} takes {span} samples, but {found or f'was given {len(self.groups)}'} ({names}). "
                + (otherwise if otherwise and len(self.groups) > most else "Check the groups.")
            )


def with_data(arguments: Sequence[Any], data: Data) -> list[Any]:
    """A formula and its data, or else samples. Beside `data`, several names stand for those columns."""
    given = [argument for argument in arguments if argument is not None]
    if data is not None and given:
        if not all(isinstance(argument, str) for argument in given):
            raise DataError("data= goes with a formula or with names of columns, not with values. Leave it out.")
        if len(given) == 1:
            return [*given, data]
        table = Table.of(data)
        for name in given:
            table.require(name)
        return [table.frame()[name] for name in given]
    if not given:
        raise DataError('No sample was given. Give its values, or a formula such as "y ~ group" and the data.')
    if isinstance(given[0], str) and len(given) != 2:
        raise DataError(f"{shorten(given[0])!r} is read as a formula, so give the table after it, or as data=.")
    return given


def _names(given: Sequence[Any]) -> tuple[list[str], str]:
    """A different name for each sample and, where all are cut from one column, that column's name."""
    plain = ["x", "y"][: len(given)] if len(given) < 3 else [f"sample {k + 1}" for k in range(len(given))]
    own = [name_of(values, name) for values, name in zip(given, plain, strict=True)]
    return own if len(set(own)) == len(own) else plain, own[0] if len(set(own)) == 1 else ""


def from_formula(text: str, data: Data) -> Columns:
    table = Table.of(data)
    if "~" not in text or text in table.names:
        table.require(text)
        text = f"{quote(text)} ~ 1"
    formula = expand(text, tuple(table.names))
    if len(formula.variables) > 1 or formula.offsets:
        raise FormulaError(
            f'A test takes one column on each side, as in "y ~ group", not {shorten(text, 80)!r}. '
            "For more, fit a model with og.lm or og.glm."
        )
    nodes: tuple[Node, ...] = (formula.response, *formula.variables)
    columns = tuple(map(Evaluator(table).column, nodes))
    if any(isinstance(column, np.ndarray) and column.ndim > 1 for column in columns):
        raise FormulaError(f"A side of {shorten(text, 80)!r} makes several columns. A test takes one.")
    names = tuple(node.name if isinstance(node, Name) else deparse(node) for node in nodes)
    return Columns(columns=columns, names=names, formula=text)


def read_columns(*arguments: Any, data: Data = None) -> Columns:
    """The complete rows of ("y ~ x", data), or of equally long samples. Any None is skipped."""
    given = with_data(arguments, data)
    if isinstance(given[0], str):
        return from_formula(*given).complete()
    names, _ = _names(given)
    columns = tuple(map(column_of, given, names))
    if len(set(map(len, columns))) > 1:
        sizes = listing(f"{name} has {len(column):,}" for name, column in zip(names, columns, strict=True))
        raise DataError(f"The values must come in pairs, but {sizes}. Give one of each for every row.")
    return Columns(columns=columns, names=tuple(names)).complete()


def read_samples(*arguments: Any, data: Data = None, paired: bool = False) -> Samples:
    """Samples or Summaries, or ("y ~ group", data), or ("y", data). Arguments that are None are skipped.

    With `paired` there are two samples, matched by position, and a pair is dropped whole.
    """
    given = with_data(arguments, data)
    if isinstance(given[0], str):
        found = from_formula(*given)
        return _matched(found) if paired else split(found.complete())
    names, response = _names(given)
    if paired:
        return _pairs(read_columns(*given), response)
    groups = tuple(
        Summary(mean=values.mean, sd=values.sd, n=values.n, name=name)
        if isinstance(values, Summary)
        else _present(floats_of(column_of(values, name), name), name)
        for values, name in zip(given, names, strict=True)
    )
    dropped = sum(group.dropped for group in groups if isinstance(group, Numbers))
    return Samples(groups=groups, response=response, dropped=dropped)


def by_level(values: Array, factor: Factor) -> list[Array]:
    """Each level's values, in their order. Rows without a level are left out."""
    codes = factor.codes.astype(np.int16) if len(factor.levels) < 2**15 else factor.codes  # For a radix sort.
    order = np.argsort(codes, kind="stable")
    starts = codes.take(order).searchsorted(np.arange(len(factor.levels), dtype=codes.dtype))
    return np.split(values.take(order, axis=0), starts)[1:]


def split(found: Columns) -> Samples:
    """The first of complete columns, split by the levels of the second if there is one."""
    values, response = found.numbers(0), found.names[0]
    shared: dict[str, Any] = {"response": response, "formula": found.formula, "dropped": found.dropped}
    if len(found.columns) == 1:
        return Samples(groups=(Numbers(values, response, found.dropped),), **shared)
    factor = as_factor(found.columns[1])
    parts = [(level, part) for level, part in zip(factor.levels, by_level(values, factor), strict=True) if len(part)]
    groups = tuple(Numbers(part, level_name(level)) for level, part in parts)
    return Samples(groups=groups, by=found.names[1], levels=tuple(level for level, _ in parts), **shared)


def _pairs(found: Columns, response: str, by: str = "", levels: tuple[Label, ...] = ()) -> Samples:
    if len(found.columns) != 2:
        raise DataError("paired=True needs two samples. Give the second, or give the differences without it.")
    groups = tuple(Numbers(found.numbers(k), name) for k, name in enumerate(found.names))
    dropped = found.dropped * (2 if by else 1)
    return Samples(groups=groups, response=response, by=by, levels=levels, formula=found.formula, dropped=dropped)


def _matched(found: Columns) -> Samples:
    """The two groups of a formula, paired in the order of their rows before any row is dropped."""
    factor = found.factor(-1)
    sizes = factor.counts()
    if len(found.columns) != 2 or len(sizes) != 2 or sizes[0] != sizes[1] or (factor.codes < 0).any():
        raise DataError(
            f"paired=True with {shorten(found.formula)!r} needs every row in one of two groups of equal size, "
            'each in the same order. For two columns side by side, test "after - before ~ 1" without it.'
        )
    halves = Columns(
        columns=tuple(by_level(found.numbers(0), factor)),
        names=tuple(map(level_name, factor.levels)),
        formula=found.formula,
    )
    return _pairs(halves.complete(), found.names[0], found.names[1], factor.levels)
