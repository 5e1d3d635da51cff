"""What a bootstrap is given, in any of its forms, as a target to estimate and a scheme to draw by."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.assess.resampling import targets
from ogive.assess.resampling.functions import UserFunction
from ogive.assess.resampling.scheme import Scheme
from ogive.core.arguments import require_values
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import compact, count, dropped_remark, listing
from ogive.data.columns import Column, Factor, as_factor, is_missing
from ogive.data.table import Data, Table, has_columns
from ogive.inference import samples
from ogive.inference.moments import mean_and_sd
from ogive.inference.simulation.statistics import NAMED, label_of, statistic_name
from ogive.inference.values import column_of, floats_of, name_of


@dataclass(frozen=True, kw_only=True)
class Subject:
    """`phrase` names a quantity in a sentence, with the quantity's own name in place of "{name}".

    For a model that chooses its terms, the target's last values say whether each of `scope` was chosen.
    """

    target: targets.Target
    scheme: Scheme
    title: str
    phrase: str
    dropped: int = 0
    notes: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    of_coefficients: bool = False

    @property
    def width(self) -> int:
        return len(self.target.names) + len(self.scope)

    @cached_property
    def _terms(self) -> Floats | None:
        return None if self.target.terms is None else self.scheme.by_unit(self.target.terms)

    @property
    def cells(self) -> int:
        """How many counts a resample takes."""
        return self.scheme.n if self._terms is None else self.scheme.units

    def values(self, counts: Array) -> Floats:
        """The target, as (resamples, `width`), from how often each resample has each unit."""
        given = self.scheme.by_row(counts) if self._terms is None else counts @ self._terms
        return self.target.of_counts(given).reshape(-1, self.width)


@dataclass(frozen=True, slots=True)
class Layout:
    """Each row's stratum and group, where there are such."""

    strata: Array | None
    groups: Array | None

    @classmethod
    def of(cls, strata: Any, group: Any, n: int, table: Table | None) -> Layout:
        return cls(_labels("strata", strata, n, table), _labels("group", group, n, table))

    def take(self, rows: Array) -> Layout:
        return Layout(*(None if labels is None else labels[rows] for labels in (self.strata, self.groups)))

    def scheme(self, n: int) -> Scheme:
        if n < 2:
            raise DataError(f"A bootstrap needs at least two rows, but has {n}. Give it more.")
        return Scheme.of(n, self.strata, self.groups)


def _labels(option: str, given: Any, n: int, table: Table | None) -> Array | None:
    if given is None:
        return None
    if not isinstance(given, str):
        labels = require_values(option, given) if isinstance(given, list | tuple) else given
        table, given = Table.of({option: labels}), option
    elif table is None:
        raise DataError(f"{option}={given!r} names a column, but there is no table. Give a label for each row.")
    table.require(given, f" for {option}=")
    codes = table.factor(given).codes
    if len(codes) != n:
        raise DataError(f"{option}= has {count(len(codes), 'label')} for {count(n, 'row')}. Give one for each.")
    if lacking := int((codes < 0).sum()):
        raise DataError(f"{option}= is missing in {count(lacking, 'row')}. Label those rows or leave them out.")
    return codes


def of_sample(sample: Any, statistic: Any, data: Data, strata: Any, group: Any, paired: bool | None) -> Subject:
    name = statistic_name(statistic, ("correlation",))
    table, found = _read(sample, data, [role for role in (strata, group) if isinstance(role, str)], name)
    if paired is not None and (found is None or len(found.columns) != 2 or found.formula):
        raise ModelError("paired= is for two samples given as (x, y). Leave it out.")
    if found is None:
        assert table is not None
        return _of_table(table, isinstance(sample, np.ndarray), statistic, Layout.of(strata, group, table.n, table))
    lengths = [len(column) for column in found.columns]
    if len(lengths) == 2 and not found.formula:
        if paired is None:
            paired = name == "correlation" or (not name and lengths[0] == lengths[1])
        if paired and lengths[0] != lengths[1]:
            raise DataError(f"The values must come in pairs, but there are {listing(lengths)}. Match them up.")
        if not paired:
            found = _stacked(found)
    layout = Layout.of(strata, group, len(found.columns[0]), table)
    layout = layout.take(~np.logical_or.reduce([is_missing(column) for column in found.columns]))
    found = found.complete()
    if len(lengths) == 2 and not paired and name != "correlation":
        subject = _of_two_samples(found, name, statistic, layout)
    elif paired is False:
        raise ModelError("A correlation needs pairs. Leave paired=False out.")
    else:
        subject = _of_rows(found, name, statistic, layout)
    return replace(subject, dropped=found.dropped, notes=(*subject.notes, *dropped_remark(found.dropped)))


def _read(sample: Any, data: Data, roles: list[str], name: str) -> tuple[Table | None, samples.Columns | None]:
    """The table, if there is one, and the columns, unless a function is to have the whole table."""
    if data is not None:
        if not isinstance(sample, str):
            raise DataError('With data=, the sample is a column\'s name or a formula such as "y ~ group".')
        table = Table.of(data)
        return table, samples.from_formula(sample, table)
    is_pair = isinstance(sample, list | tuple) and len(sample) == 2
    if is_pair and hasattr(sample[0], "__len__") and not isinstance(sample[0], str):
        own_names = tuple(map(name_of, sample, "xy"))
        both = own_names if own_names[0] != own_names[1] else ("x", "y")
        return None, samples.Columns(columns=tuple(map(column_of, sample, both)), names=both)
    if isinstance(sample, np.ndarray) and sample.ndim == 2:
        sample = {f"column {k + 1}": column for k, column in enumerate(sample.T)}
    if not (isinstance(sample, str | os.PathLike | Mapping) or has_columns(sample)):
        own = name_of(sample, "x")
        return None, samples.Columns(columns=(column_of(sample, own),), names=(own,))
    table = Table.of(sample)
    names = [column for column in table.names if column not in roles]
    wanted = 2 if name == "correlation" else 1
    if name and len(names) != wanted:
        raise DataError(
            f"The {name} takes {count(wanted, 'column')}, but the table has {len(names)}. "
            'Pick them, as in og.bootstrap("y", "mean", data=data), or give a function of the table.'
        )
    return table, samples.Columns(columns=tuple(map(table.column, names)), names=tuple(names)) if name else None


def _stacked(found: samples.Columns) -> samples.Columns:
    """Two samples as one column, beside a column that says which each value came from."""
    values = [found.numbers(0), found.numbers(1)]
    which = Factor(np.repeat(np.arange(2, dtype=np.int32), [len(part) for part in values]), found.names)
    return samples.Columns(columns=(np.concatenate(values), which), names=("", "the sample"))


def _of_table(table: Table, as_array: bool, function: Any, layout: Layout) -> Subject:
    scheme, frame = layout.scheme(table.n), table.frame()
    matrix = frame.to_numpy() if as_array else None

    def take(rows: Indices) -> tuple[Any]:
        return (frame.take(rows).reset_index(drop=True) if matrix is None else matrix[rows],)

    target = targets.function_target(UserFunction(function), take, table.n)
    return Subject(target=target, scheme=scheme, title=label_of(function), phrase="The value of {name}")


def _values(column: Column, name: str) -> Array:
    """A column as a function gets it: numbers, or text if that is what it holds."""
    if isinstance(column, Factor) and any(isinstance(level, str) for level in column.levels):
        return np.array(column.levels, object)[column.codes]
    return floats_of(column, name)


def require_variation(values: Floats, name: str) -> None:
    if not mean_and_sd(values)[1]:
        raise DataError(
            f"{name} is constant ({compact(float(values[0]))} in every row), so resampling can show nothing "
            "about how it varies. Give a sample with different values."
        )


def _of_rows(found: samples.Columns, name: str, statistic: Any, layout: Layout) -> Subject:
    """A statistic of one sample, or of pairs."""
    n, about = len(found.columns[0]), listing(found.names)
    scheme = layout.scheme(n)
    label = NAMED[name].label if name in NAMED else name or label_of(statistic)
    columns = list(map(floats_of if name else _values, found.columns, found.names))
    if name == "correlation" and len(columns) == 1:
        raise DataError("A correlation takes two columns. Give them as (x, y), or as a table of two.")
    names = list(found.names)
    if name in NAMED and len(columns) == 2:
        columns, about = [columns[0] - columns[1]], " - ".join(names)
        names = [about]
    if name or (len(columns) == 1 and columns[0].dtype != object):
        for values, own in zip(columns, names, strict=True):
            require_variation(values, own)
    if not name:
        target = targets.samples_target(UserFunction(statistic), columns, paired=True)
    else:
        target = targets.named_target(name, columns[0]) if name in NAMED else targets.correlation_target(*columns)
    pairs = len(columns) == 2 and not name
    return Subject(
        target=target,
        scheme=scheme,
        title=f"{label} of {about}",
        phrase=f"The {{name}} of {about}" if name else f"The value of {{name}} for {about}",
        notes=(f"{about} were resampled in pairs; if they are separate samples, use paired=False.",) * pairs,
    )


def _of_two_samples(found: samples.Columns, name: str, statistic: Any, layout: Layout) -> Subject:
    """A comparison of two samples. Each keeps its size, unless groups are drawn, which may span both."""
    split = samples.split(found)
    split.require_groups(2, 2, "A bootstrap of a difference", 'For two numeric columns, use "correlation".')
    first, second = (group.values for group in split.raw())
    if min(len(first), len(second)) < 2:
        raise DataError("One of the two samples has a single value, which shows no spread. Give each two or more.")
    if not any(group.sd for group in split.raw()):
        raise DataError("Both samples are constant, so every resample would be the same. Give samples that vary.")
    which = as_factor(found.columns[1]).used().codes
    if layout.groups is None:
        layout = Layout(which if layout.strata is None else 2 * layout.strata + which, None)
    scheme = layout.take(np.argsort(which, kind="stable")).scheme(len(which))
    if name:
        target = targets.difference_target(name, first, second)
        phrase = f"The {{name}} {split.response}".rstrip() + f", {split.label(0)} minus {split.label(1)},"
    else:
        target = targets.samples_target(UserFunction(statistic), [first, second], paired=False)
        phrase = f"The value of {{name}} for {split.label(0)} and {split.label(1)}"
    about = split.subject if found.formula else f"{split.label(0)} and {split.label(1)}"
    label = target.names[0] if name else label_of(statistic)
    return Subject(target=target, scheme=scheme, title=f"{label} of {about}", phrase=phrase)
