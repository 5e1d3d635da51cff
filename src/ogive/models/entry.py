"""How a family enters `analyze`, and what families ask about the target in order to."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from ogive.models.sample import Sample


class Tier(IntEnum):
    """Simplest first. Within a tier, the line-up's order holds."""

    BASELINE = 0
    LASSO = 1
    RIDGE = 2
    LINEAR = 3
    ADDITIVE = 4
    TREE = 5
    OTHER = 6


@dataclass(frozen=True, slots=True)
class Entry:
    """A contender: the options to fit it with, or why it must sit this table out.

    One whose work grows faster than its rows learns from `most_rows` of them in a fold. With `on_log_scale`
    it is also tried on the log of a skewed target.
    """

    name: str
    options: Any = None
    skipped: str = ""
    tier: Tier = Tier.OTHER
    most_rows: int | None = None
    on_log_scale: bool = False


def holds_counts(sample: Sample) -> bool:
    """Whole numbers from near zero up. Prices and years are whole too, but start far from it."""
    y = sample.y
    if sample.response.classes or y.min() < 0 or (y != np.floor(y)).any():
        return False
    return bool(y.min() <= min(np.median(y) / 2, 20) and np.median(y) <= 1000)
