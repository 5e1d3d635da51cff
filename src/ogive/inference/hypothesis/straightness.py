"""Whether a correlation coefficient is a fair summary of two columns."""

import math

import numpy as np

from ogive.core.arrays import Floats, spans
from ogive.core.blocks import Check, Status
from ogive.core.wording import compact, number, p_phrase, percent
from ogive.inference.description.shape import standardised
from ogive.inference.hypothesis.curves import Squares
from ogive.inference.samples import CACHED_ROWS, mean_and_sd


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's r of standardised columns."""
    return _snapped(math.fsum((x[rows] * y[rows]).sum() for rows in spans(len(x), CACHED_ROWS)) / len(x))


def pearson_r(x: Floats, y: Floats) -> float:
    """Pearson's r of columns in any units, or 0 if either is constant."""
    (mean_x, sd_x), (mean_y, sd_y) = mean_and_sd(x, ddof=0), mean_and_sd(y, ddof=0)
    if not (sd_x and sd_y):
        return 0.0
    products = ((x[rows] - mean_x) / sd_x * (y[rows] - mean_y) for rows in spans(len(x), CACHED_ROWS))
    return _snapped(math.fsum(part.sum() / sd_y for part in products) / len(x))


def _snapped(r: float) -> float:
    """Exactly 1 in size for points that are on a line but for rounding."""
    return math.copysign(1.0, r) if abs(r) > 1 - 1e-15 else r


class Cubic:
    """The cubics in a standardised column, ready to be fitted to any other."""

    def __init__(self, x: Floats) -> None:
        square = x * x
        self._terms = np.array([x, square - 1, square * x])
        self._terms[2] -= self._terms[2].sum() / len(x)
        sizes, axes = np.linalg.eigh(self._terms @ self._terms.T / len(x))
        kept = sizes > 1e-11 * sizes[-1]
        self._whitening = (axes[:, kept] / np.sqrt(sizes[kept])).T

    def gain(self, y: Floats) -> tuple[float, float]:
        """The share of standardised y that a cubic explains beyond a line, and its p-value."""
        moments, rank = self._terms @ y / len(y), len(self._whitening)
        parts = self._whitening @ moments
        explained, df = float(parts @ parts), len(y) - 1 - rank
        gain = explained - float(moments[0]) ** 2
        if rank < 2 or df < 1 or gain < 1e-9:
            return 0.0, 1.0
        return gain, Squares(rank - 1, df).above(gain / (rank - 1) * df / max(1 - explained, 1e-15))


def is_curved(gain: float, p: float) -> bool:
    return gain > 0.04 and p < 0.005


def no_curve(x: Floats, y: Floats, names: tuple[str, ...], ranked: bool, remedy: str) -> Check:
    """A curve that the coefficient misses, in either column. For ranks, only a turn counts."""
    name, r = "One direction" if ranked else "Linearity", correlation(x, y)
    found = {names: Cubic(y).gain(x), names[::-1]: Cubic(x).gain(y)}
    (response, predictor), (gain, p) = min(found.items(), key=lambda item: item[1][1])
    if not is_curved(gain - 0.06 * ranked, p):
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
    r, pull = correlation(x, y), n / (n - 1)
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
