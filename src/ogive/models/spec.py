"""What a user asks of any model, whatever its family."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.core.costs import Costs
from ogive.core.errors import ModelError, require_choice, require_count
from ogive.data.columns import Label
from ogive.data.design import Missing, Unseen
from ogive.data.formula.syntax import Call
from ogive.data.formula.terms import sides
from ogive.data.response import Task
from ogive.data.variables import Pooling

# The columns that hold weights and fold labels which were given as arrays.
GIVEN_WEIGHTS, GIVEN_FOLDS = "(weights)", "(folds)"

# A number of folds, a column of fold labels, or one label for each row.
FoldChoice = int | str | Iterable[Any]


@dataclass(frozen=True, slots=True)
class Spec:
    """The options that every model takes. `weights` is a column's name or an expression.

    `reserved` has every column that has held fold labels: `.` never takes one in, even once other folds are used.
    With `costs`, the predicted class is the cheaper answer rather than the likelier one.
    Rows that are equal in the columns `copies` stay in one fold, unless `group` or `time` sets the folds.
    A response equal to one of the `sentinels`, such as -999, is missing.
    """

    formula: str
    task: Task | None = None
    event: Label | None = None
    missing: Missing = "impute"
    unseen: Unseen = "error"
    group: str | None = None
    time: str | None = None
    frequency: str | None = None
    units: str | None = None
    seed: int = 0
    threads: int | None = None
    weights: str | None = None
    fold_labels: str | None = None
    pooling: Pooling = field(default_factory=Pooling)
    reserved: tuple[str, ...] = ()
    costs: Costs | None = None
    copies: tuple[str, ...] = ()
    sentinels: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.fold_labels is not None and self.fold_labels not in self.reserved:
            object.__setattr__(self, "reserved", (*self.reserved, self.fold_labels))
        require_choice("task", self.task, (None, "regression", "classification"))
        require_choice("missing", self.missing, ("drop", "impute", "route"))
        require_choice("unseen", self.unseen, ("error", "missing"))
        object.__setattr__(self, "seed", require_count("seed", self.seed, least=0))
        if isinstance(self.event, np.generic):
            object.__setattr__(self, "event", self.event.item())
        for option in ("group", "time", "frequency", "units"):
            if not isinstance(getattr(self, option), str | None):
                wanted = "text" if option == "units" else "the name of a column"
                raise ModelError(f"{option}= takes {wanted}, not {reprlib.repr(getattr(self, option))}.")

    @property
    def modelled_units(self) -> str | None:
        """The units of the formula's left side, which are not the column's once it is logged or the like."""
        left = sides(self.formula)[0] if self.units else None
        return None if isinstance(left, Call) and left.function != "I" else self.units


def tuning_values(option: str, given: object) -> tuple[Any, ...] | None:
    """A tuning option as a tuple: one value is fixed, several are a grid, and None asks for a good grid."""
    if given is None:
        return None
    values = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not values:
        raise ModelError(f"{option}= is empty. Give one value or several, or leave it out.")
    return tuple(value.item() if isinstance(value, np.generic) else value for value in values)


def fold_count(folds: FoldChoice) -> int:
    """How many folds `folds=` asks for. Where it gives labels, a refit on other rows makes this many."""
    return 10 if isinstance(folds, Iterable) else require_count("folds", folds, least=2)
