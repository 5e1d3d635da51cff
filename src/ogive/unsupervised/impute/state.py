"""What an imputer was asked for, and what it learnt."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.data.columns import is_missing
from ogive.data.table import Table
from ogive.unsupervised.impute.cells import sizes_of
from ogive.unsupervised.impute.contest import Contest, Entry
from ogive.unsupervised.impute.fillers import Filler
from ogive.unsupervised.impute.limits import Limits
from ogive.unsupervised.mixture.em import patterns_of
from ogive.unsupervised.selection import Selection

METHODS = ("mean", "median", "normal", "knn")
_MOST_PATTERNS = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    method: str = "auto"
    k: tuple[int, ...] | None = None
    columns: tuple[str, ...] | None = None
    clip: bool | None = None
    rounded: bool | None = None
    seed: int = 0

    @property
    def clips(self) -> bool:
        return self.method == "auto" if self.clip is None else self.clip

    @property
    def rounds(self) -> bool:
        return self.method == "auto" if self.rounded is None else self.rounded


@dataclass(frozen=True, slots=True)
class Pattern:
    """So many rows lack just these columns."""

    rows: int
    columns: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Gaps:
    """The missing cells of every column, used or not, and the commonest of the `distinct` patterns that they make."""

    rows: int
    complete: int
    missing: dict[str, int]
    patterns: tuple[Pattern, ...]
    distinct: int

    @classmethod
    def of(cls, table: Table) -> Gaps:
        names = np.array(list(table.names), object)
        missing = np.array([is_missing(table.column(name)) for name in names]).T
        patterns = patterns_of(missing)
        counts, examples = np.bincount(patterns), np.zeros(patterns.max() + 1, np.int64)
        examples[patterns] = np.arange(table.n)
        commonest = [each for each in np.argsort(-counts, kind="stable")[:_MOST_PATTERNS] if counts[each]]
        return cls(
            rows=table.n,
            complete=int(counts[0]),
            missing=dict(zip(names, missing.sum(axis=0).tolist(), strict=True)),
            patterns=tuple(Pattern(int(counts[each]), tuple(names[missing[examples[each]]])) for each in commonest),
            distinct=int(np.count_nonzero(counts)),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """`contest` is None until it is needed. It is among the `entries`: the methods that the table's size allows."""

    selection: Selection
    filler: Filler
    limits: Limits
    gaps: Gaps
    entries: tuple[Entry, ...]
    contest: Contest | None = None

    def validate(self) -> None:
        self.selection.validate()
        numeric, width, contest = len(self.selection.numeric), len(self.selection.kinds), self.contest
        ensure(self.filler.method in METHODS, "the method")
        self.filler.validate(numeric, sizes_of(self.selection))
        self.limits.validate(numeric)
        ensure(self.gaps.rows > 0 and set(self.selection.kinds) <= set(self.gaps.missing), "the missing cells")
        ensure(contest is not None and Entry(self.filler.method, self.filler.k) in contest.entries, "the errors")
        if contest is not None:
            shapes = (contest.losses.shape, contest.scores.shape, contest.hidden.shape)
            ensure(shapes == ((len(contest.entries), width), (len(contest.entries),), (width,)), "the errors")
