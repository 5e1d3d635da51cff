"""What the algebra finds out about a density, as trees that need no SymPy."""

from dataclasses import dataclass
from typing import Literal

from ogive.data.formula.syntax import Node

# Stands for the number of rows. Like the names of statistics, it is not a name that can be typed.
ROWS = "#n"
Kind = Literal["sum", "median", "min", "max"]


@dataclass(frozen=True, slots=True)
class Statistic:
    """A summary of `of` over the rows."""

    kind: Kind
    of: Node


@dataclass(frozen=True, slots=True)
class Calculus:
    """The negative log-likelihood and its derivatives: for one row, and summed in terms of `statistics`."""

    slopes: list[Node]
    curvatures: list[list[Node]]
    summed: Node
    summed_slopes: list[Node]
    statistics: dict[str, Statistic]


@dataclass(frozen=True, slots=True)
class Solutions:
    """The roots for each parameter that has any, in an order in which each needs only those before it.

    `relations` give a parameter in terms of others that have no closed form.
    """

    roots: dict[str, list[Node]]
    relations: dict[str, Node]
    statistics: dict[str, Statistic]
    out_of_time: bool = False
