"""The rows that the screen looks at, and what it has decided about them so far."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property

import numpy as np
import pandas as pd

from ogive.analysis.notices import Notice
from ogive.core.arrays import Array, Floats, Indices
from ogive.core.seeds import stream
from ogive.core.wording import listing
from ogive.data.columns import Factor, as_factor
from ogive.data.formula.evaluate import numbers
from ogive.data.formula.syntax import quote
from ogive.data.response import Response
from ogive.data.roles import PREDICTING, Assignment, is_whole
from ogive.data.table import Table

# A pattern counts once chance would give it, in any of the columns, less than once in this many tables.
ODDS_AGAINST = 1e6
FIRST_LOOK = 2000
MOST_OF_A_KIND = 3


class Rank(IntEnum):
    """The order of the notices: first what changes the meaning of the scores, last what is merely tidy."""

    QUESTION = auto()
    LEAK = auto()
    FOLDS = auto()
    TARGET = auto()
    VALUES = auto()
    GAPS = auto()
    ASIDE = auto()
    ENCODING = auto()
    DETAIL = auto()


@dataclass(kw_only=True)
class Ledger:
    """`table` has each observed row once. `terms`, `cycles` and `suspects` become those of the `Screening`."""

    table: Table
    y: Array
    response: Response
    keep: frozenset[str]
    roles: dict[str, Assignment]
    group: str | None = None
    time: str | None = None
    terms: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cycles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    suspects: dict[str, str] = field(default_factory=dict)
    notices: list[tuple[Rank, Notice]] = field(default_factory=list)
    _labels: dict[str, Factor | None] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return self.table.n

    @property
    def bar(self) -> float:
        """The log of the odds against chance that a pattern in one column must reach."""
        return math.log(ODDS_AGAINST * len(self.roles))

    @property
    def predictors(self) -> list[str]:
        roles = self.roles.items()
        return [
            name for name, given in roles if given.role in PREDICTING or (given.role == "time" and name in self.terms)
        ]

    @cached_property
    def few(self) -> Indices:
        """The rows for a first look, in order, with rare classes among them."""
        if self.n <= FIRST_LOOK:
            return np.arange(self.n)
        rows = [stream(0, "screen").choice(self.n, FIRST_LOOK, replace=False)]
        rows += [np.flatnonzero(self.y == k)[:20] for k in range(len(self.response.classes))]
        return np.unique(np.concatenate(rows))

    @cached_property
    def score(self) -> Floats:
        """The target as one standardised number: its rank, or being in the commonest class."""
        values = (self.y == np.bincount(self.y).argmax()) * 1.0 if self.response.classes else ranks(self.y)
        return np.asarray((values - values.mean()) / (values.std() or 1))

    def having(self, *roles: str) -> list[str]:
        return [name for name, given in self.roles.items() if given.role in roles]

    def numbers(self, name: str) -> Floats:
        values: Floats = numbers(self.table.column(name))
        return values

    def labels(self, name: str) -> Factor | None:
        """The levels of a column of categories or of whole numbers."""
        if name not in self._labels:
            column = self.table.column(name)
            self._labels[name] = as_factor(column).used() if isinstance(column, Factor) or is_whole(column) else None
        return self._labels[name]

    def mask(self, name: str, column: Floats) -> None:
        """Look at a column from now on as the models will see it."""
        self.table = self.table.replacing({name: column})
        self._labels.pop(name, None)

    def terms_of(self, name: str) -> tuple[str, ...]:
        if self.roles[name].by_presence:
            return (f"is.na({quote(name)})",)
        return self.terms.get(name) or (quote(name),)

    def say(self, rank: Rank, text: str, effect: str = "", option: str = "", *values: str) -> None:
        self.notices.append((rank, Notice(text, effect, option, values)))

    def rows_named(self, positions: Iterable[int]) -> str:
        numbers = [f"{self.table.row_number(position):,}" for position in positions]
        return f"row{'s' * (len(numbers) > 1)} {listing(numbers, most=5)}"


def ranks(values: Floats) -> Floats:
    """Midranks, down each column."""
    return pd.DataFrame(values).rank(na_option="bottom").to_numpy().reshape(values.shape)


def words_of(name: str) -> set[str]:
    """A name's words in lower case, whether marks or capitals part them."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def lies_in_runs(labels: Factor) -> bool:
    """Whether each level's rows follow one another."""
    codes = labels.codes[labels.codes >= 0]
    return int(np.count_nonzero(np.diff(codes))) < len(labels.levels) < len(codes)
