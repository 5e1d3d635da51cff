"""What a set of rules saves: its options and its itemsets, never the baskets."""

from dataclasses import dataclass

from ogive.core.arrays import Codes, Indices
from ogive.data.columns import Label


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleOptions:
    """As the user gave them: None is left to be chosen."""

    basket: str | None = None
    item: str | None = None
    support: float | None = None
    confidence: float | None = None
    max_length: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleState:
    """`items` has every item, in order. `frequent` and `found` are as `mine` gives them.

    `categories` are the columns of which a basket can hold only one level.
    """

    items: tuple[Label, ...]
    frequent: Indices
    found: Codes
    support: float
    confidence: float
    max_length: int | None
    baskets: int
    rows: int
    dropped: int
    repeats: int
    categories: tuple[str, ...] = ()
