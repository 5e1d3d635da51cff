"""How many components stand above noise, and how surely their share of the variance is known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats
from ogive.core.metrics import Z_95
from ogive.core.seeds import stream

# Noise beats all of 19 shuffles one time in 20.
SHUFFLES = 19
_ROWS_A_COLUMN, _FEWEST_ROWS = 5, 30


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice:
    """`keep` components exceed `noise`, the largest variances of shuffled columns, on `rows` of the rows."""

    keep: int
    noise: Floats
    rows: int


def parallel_analysis(scaled: Floats, seed: int) -> Advice:
    """Horn's (1965) method, by permutation: shuffling each column keeps its spread, and breaks its links."""
    columns = np.array((scaled - scaled.mean(axis=0)).T, order="C")

    def shuffled(number: int) -> Floats:
        return _variances(stream(seed, "parallel analysis", number).permuted(columns, axis=1))

    noise = np.max(pool.run(shuffled, range(SHUFFLES), "Parallel analysis"), axis=0)
    above = _variances(columns) > noise + 1e-9 * noise[0]
    return Advice(keep=int(np.append(above, False).argmin()), noise=noise, rows=len(scaled))


def share_interval(
    scaled: Floats, directions: Floats, variances: Floats, total: float, n: int, standardized: bool
) -> tuple[float, float] | None:
    """A 95% interval for the share of the variance in some leading components, from a sample of the n rows.

    It is the delta method on the logit scale, and needs no Normality. There is none where rows are few
    for the columns, since the share is then biased upward by more than its error.
    """
    share, p = float(variances.sum() / total), scaled.shape[1]
    if n < max(_ROWS_A_COLUMN * p, _FEWEST_ROWS) or share > 1 - 1e-9:
        return None
    # Each row's pull on the variances, less its pull on what they are measured against.
    against = directions**2 @ variances if standardized else np.full(p, share)
    influence = (((scaled @ directions) ** 2).sum(axis=1) - scaled**2 @ against) / total
    margin = Z_95 * float(influence.std(ddof=1)) / np.sqrt(n) / (share * (1 - share))
    odds = share / (1 - share) * np.exp(np.clip([-margin, margin], -50, 50))
    return float(odds[0] / (1 + odds[0])), float(odds[1] / (1 + odds[1]))


def _variances(columns: Floats) -> Floats:
    p, n = columns.shape
    products = columns @ columns.T if p <= n else columns.T @ columns
    return np.asarray(np.linalg.eigvalsh(products)[::-1][: n - 1] / (n - 1))
