"""Whether a correlation coefficient is a fair summary of two columns."""

import math

import numpy as np
from scipy import special

from ogive.core.arrays import Floats, Mask, spans
from ogive.core.blocks import Check, Status
from ogive.core.wording import compact, number, p_phrase, percent
from ogive.inference.description.shape import standardised
from ogive.inference.moments import CACHED_ROWS, mean_and_sd

NOTABLE_GAIN = 0.04


def pearson_r(x: Floats, y: Floats) -> float:
    """Pearson's r of columns in any units, or 0 if either is constant."""
    mean_x, sd_x = mean_and_sd(x, ddof=0)
    mean_y, sd_y = mean_and_sd(y, ddof=0)
    if not (sd_x and sd_y):
        return 0.0
    sums = []
    for rows in spans(len(x), CACHED_ROWS):
        products = x[rows] - mean_x
        products /= sd_x
        products *= y[rows] - mean_y
        sums.append(np.add.reduce(products) / sd_y)
    return _snapped(math.fsum(sums) / len(x))


def _r_of_scores(x: Floats, y: Floats) -> float:
    """Pearson's r of columns that are standardised already, which is quicker."""
    return _snapped(math.fsum((x[rows] * y[rows]).sum() for rows in spans(len(x), CACHED_ROWS)) / len(x))


def _snapped(r: float) -> float:
    """Exactly 1 in size for points that are on a line but for rounding."""
    return math.copysign(1.0, r) if abs(r) > 1 - 1e-15 else r


class Cubics:
    """The cubics in each row of a standardised matrix, or a stack of them, ready to be fitted to any others."""

    def __init__(self, x: Floats) -> None:
        n, self._terms = x.shape[-1], np.empty((*x.shape[:-1], 3, x.shape[-1]))
        self._terms[..., 0, :] = x
        np.multiply(np.square(x, out=self._terms[..., 1, :]), x, out=self._terms[..., 2, :])
        self._terms -= np.add.reduce(self._terms, -1, keepdims=True) / n
        sizes, axes = np.linalg.eigh(self._terms @ self._terms.mT / n)
        kept = sizes > 1e-11 * sizes[..., -1:]
        self._whitening = axes.mT / np.sqrt(np.where(kept, sizes, np.inf))[..., None]
        self._bends = kept.sum(axis=-1, keepdims=True) - 1

    def gain(self, y: Floats, least: float = 0.0) -> tuple[Floats, Floats]:
        """The share of each standardised row of y that each cubic explains beyond a line, and its p-value.

        That is left at 1 for a share of no more than `least`.
        """
        moments, df = self._terms @ y.mT[..., None, :, :] / y.shape[-1], y.shape[-1] - 2 - self._bends
        explained = np.square(self._whitening @ moments).sum(axis=-2)
        gain = explained - moments[..., 0, :] ** 2
        gain *= (gain >= 1e-9) & ((self._bends > 0) & (df > 0))
        bends, df = np.maximum(self._bends, 1), np.maximum(df, 1)
        statistic = (gain > least) * gain * (df / bends) / np.maximum(1 - explained, 1e-15)
        return gain, special.fdtrc(bends, df, statistic)


def is_curved(gain: Floats, p: Floats) -> Mask:
    return (gain > NOTABLE_GAIN) & (p < 0.005)


def no_curve(x: Floats, y: Floats, names: tuple[str, ...], remedy: str, *, ranked: bool = False) -> Check:
    """A curve that the coefficient misses, in either column. For ranks, only a turn counts."""
    name = "One direction" if ranked else "Linearity"
    x, y = standardised(x), standardised(y)
    r = _r_of_scores(x, y)
    found = {names: Cubics(y[None]).gain(x[None]), names[::-1]: Cubics(x[None]).gain(y[None])}
    (response, predictor), (gains, chances) = min(found.items(), key=lambda item: item[1][1].item())
    gain, p = gains.item(), chances.item()
    if not is_curved(gains - 0.06 * ranked, chances).item():
        if len(x) < 15:
            return Check(name, "caution", f"{len(x)} rows are too few to show a curve or an outlier. Look at the plot.")
        return Check(name, "ok", f"A curve would explain only {percent(gain)} more of the variation.")
    detail = (
        f"A curve in {predictor} explains {percent(r * r + gain)} of the variation in "
        f"{'the ranks of ' * ranked}"
        f"{response}, and a line only {percent(r * r)} ({p_phrase(p)}). The coefficient misses "
        "that; look at the plot."
    )
    missed = gain > max(r * r, 0.15)
    return Check(name, "failed" if missed else "caution", detail, "" if missed else remedy)


def no_lever(first: Floats, second: Floats, remedy: str) -> Check:
    """One row that makes or hides the correlation, or tails too heavy for Fisher's interval."""
    x, y, n = standardised(first), standardised(second), len(first)
    r, pull = _r_of_scores(x, y), n / (n - 1)
    spreads = np.maximum(n - pull * x * x, 1e-12) * np.maximum(n - pull * y * y, 1e-12)
    row = int(np.argmax(np.abs((n * r - pull * x * y) / np.sqrt(spreads) - r)))
    without = pearson_r(np.delete(first, row), np.delete(second, row))
    if abs(without - r) > max(0.1, 1.1 / math.sqrt(n)) and max(abs(x[row]), abs(y[row])) > 2.2:
        status: Status = "failed" if abs(without - r) > 0.5 else "caution"
        point = f"({compact(first[row])}, {compact(second[row])})"
        return Check("Outliers", status, f"Without the row at {point}, r would be {number(without, 2)}.", remedy)
    inflation = float(np.mean((x * y - r * (x * x + y * y) / 2) ** 2)) / max((1 - r * r) ** 2, 1e-12)
    if n >= 30 and inflation > 2:
        detail = f"Heavy tails make r about {number(math.sqrt(inflation), 2)} times as uncertain as the interval says."
        return Check("Outliers", "caution", detail, remedy)
    return Check("Outliers", "ok", f"Leaving out any one row moves r by at most {number(abs(without - r), 2)}.")
