"""The functions of a formula that learn from the training rows: bases, scales and bins.

Each takes a `memory` first. While fitting it runs the function it is given on the training values, which
may be in partitions, and keeps the numbers; on new data it hands those numbers back.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, FormulaError
from ogive.core.parts import Held, mapped, pairwise, total
from ogive.data.columns import Factor
from ogive.data.partitions.ranks import quantiles

Memory = Callable[[Callable[[Held[Floats]], Sequence[float] | Floats]], Floats]
MOST_PIECES = 1000


def _whole(name: str, value: object, least: int = 1) -> int:
    if not (isinstance(value, float) and value.is_integer() and least <= value <= MOST_PIECES):
        raise FormulaError(f"{name} must be a whole number from {least} to {MOST_PIECES:,}")
    return int(value)


@dataclass(frozen=True, slots=True)
class Known:
    """The finite training values."""

    values: Held[Floats]
    n: int
    mean: float
    low: float
    high: float

    def spread(self, centre: float) -> float:
        """The root mean square about `centre`, with n - 1."""
        return math.sqrt(total(self.values, lambda own: float(np.sum((own - centre) ** 2))) / max(self.n - 1, 1))


def _known(x: Held[Floats], distinct: int = 1) -> Known:
    """At least `distinct` of them must differ."""

    def outline(own: Floats) -> tuple[Floats, int, float, float, float]:
        few = first if len(first := np.unique(own[:1000])) >= distinct else np.unique(own)
        return (
            few[:distinct],
            len(own),
            float(own.sum()),
            float(own.min(initial=np.inf)),
            float(own.max(initial=-np.inf)),
        )

    values = mapped(x, lambda own: own[np.isfinite(own)])
    few, n, added, low, high = total(values, outline, pairwise(np.union1d, operator.add, operator.add, min, max))
    if len(few) < distinct:
        raise DataError(f"it needs at least {distinct} different values")
    return Known(values, n, added / n, low, high)


SUMMARIES: dict[str, Callable[[Known], float]] = {
    "mean": lambda known: known.mean,
    "median": lambda known: float(quantiles(known.values, [0.5])[0]),
    "min": lambda known: known.low,
    "max": lambda known: known.high,
    "sd": lambda known: known.spread(known.mean) if known.n > 1 else math.nan,
}


def summary(statistic: Callable[[Known], float]) -> Callable[..., float]:
    """A function such as mean(), whose value on new rows is the one that it had on the training rows."""

    def remembered(memory: Memory, x: Floats, *, na_rm: bool = False) -> float:
        def learn(training: Held[Floats]) -> list[float]:
            if not na_rm and total(training, lambda own: int(np.isnan(own).sum())):
                raise DataError("some values are missing. Add na.rm = TRUE")
            return [statistic(_known(training))]

        return float(memory(learn)[0])

    return remembered


def scale(memory: Memory, x: Floats, center: bool | float = True, scale: bool | float = True) -> Floats:
    def learn(training: Held[Floats]) -> tuple[float, float]:
        known = _known(training, 2 if scale is True else 1)
        centre = known.mean if center is True else float(center)
        return centre, float((known.spread(centre) if scale is True else scale) or 1)

    centre, spread = memory(learn)
    return np.asarray((x - centre) / spread)


def _ends(training: Held[Floats]) -> tuple[float, float]:
    known = _known(training, 2)
    return known.low, known.high


def minmax(memory: Memory, x: Floats) -> Floats:
    low, high = memory(_ends)
    return np.asarray((x - low) / (high - low))


# The centred values, the last polynomial times its norm, and the present one.
_Recurrence = tuple[Floats, Floats, Floats]


def _unscaled(shift: float, state: _Recurrence) -> _Recurrence:
    z, before, current = state
    return z, current, (z - shift) * current - before


def _scaled(norm: float, state: _Recurrence) -> _Recurrence:
    return state[0], norm * state[1], state[2] / norm


def poly(memory: Memory, x: Floats, degree: float = 1.0, raw: bool = False) -> Floats:
    """Orthonormal polynomials, by their three-term recurrence, or with `raw` the plain powers."""
    top = _whole("the degree", degree)
    if raw:
        return np.stack([x**power for power in range(1, top + 1)]).T

    def learn(training: Held[Floats]) -> list[float]:
        known = _known(training, top + 1)
        centre, first = learnt = [known.mean, known.n**-0.5]
        state = mapped(known.values, lambda own: (own - centre, np.zeros(len(own)), np.full(len(own), first)))
        for _ in range(top):
            shift = total(state, lambda own: float(own[0] @ own[2] ** 2))
            state = mapped(state, partial(_unscaled, shift))
            norm = math.sqrt(total(state, lambda own: float(own[2] @ own[2])))
            state = mapped(state, partial(_scaled, norm))
            learnt += [shift, norm]
        return learnt

    centre, first, *steps = memory(learn)
    basis, last_norm = [np.zeros(len(x)), np.full(len(x), first)], 0.0
    for shift, norm in zip(steps[::2], steps[1::2], strict=True):
        basis.append(((x - centre - shift) * basis[-1] - last_norm * basis[-2]) / norm)
        last_norm = norm
    return np.stack(basis[2:]).T


def ns(
    memory: Memory,
    x: Floats,
    df: float | None = None,
    knots: Sequence[float] | float | None = None,
    Boundary_knots: Sequence[float] | None = None,
) -> Floats:
    """R's natural cubic spline basis: B-splines with no curvature at the ends, and straight beyond them."""
    from scipy.interpolate import BSpline

    if df is not None and knots is not None:
        raise FormulaError("give df or knots, not both")

    def learn(training: Held[Floats]) -> Floats:
        known = _known(training, 2)
        low, high = sorted(Boundary_knots or (known.low, known.high))
        shares = np.linspace(0, 1, _whole("df", 1.0 if df is None else df) + 1)[1:-1]
        inside = mapped(known.values, lambda own: own[(own >= low) & (own <= high)])
        inner = quantiles(inside, shares) if knots is None else np.sort(np.atleast_1d(knots))
        if knots is not None and not ((inner > low) & (inner < high)).all():
            raise FormulaError(f"the knots must lie between {low:g} and {high:g}")
        # As in R, quantiles that ties put on an end move an eighth of the way to the next knot.
        free = inner[(inner > low) & (inner < high)]
        inner = np.where(inner <= low, low + (free.min(initial=high) - low) / 8, inner)
        inner = np.where(inner >= high, high - (high - free.max(initial=low)) / 8, inner)
        return np.concatenate([[low], inner, [high]])

    points = memory(learn)
    unit, z = ((value - points[0]) / (points[-1] - points[0]) for value in (points, x))
    padded, identity = np.concatenate([[0.0] * 3, unit, [1.0] * 3]), np.eye(len(points) + 2)[:, 1:]
    curvature = BSpline(padded, identity, 3)([0.0, 1.0], nu=2)
    spline = BSpline(padded, identity @ np.linalg.qr(curvature.T + 0.0, mode="complete")[0][:, 2:], 3)
    within = np.clip(z, 0, 1)
    return np.asfortranarray(spline(within) + (z - within)[:, None] * spline(within, nu=1))


def cut(
    memory: Memory,
    x: Floats,
    breaks: Sequence[float] | float,
    labels: Sequence[str] | None = None,
    include_lowest: bool = False,
    right: bool = True,
) -> Factor:
    """Bins between the given breaks, or so many of equal width, whose outer two then take any new value."""
    if isinstance(breaks, Sequence):
        edges = np.unique(np.array(breaks, float))
        if len(edges) != len(breaks) or len(edges) < 2:
            raise FormulaError("the breaks must be two or more different numbers")
        return _bins(x, edges, labels, right=right, closed=include_lowest, open_ended=False)

    def learn(training: Held[Floats]) -> Floats:
        low, high = _ends(training)
        even = np.linspace(low, high, _whole("the number of bins", breaks, 2) + 1)
        even[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
        return even

    return _bins(x, memory(learn), labels, right=right, closed=include_lowest, open_ended=True)


def qcut(memory: Memory, x: Floats, bins: float = 4.0, labels: Sequence[str] | None = None) -> Factor:
    """Bins with equal shares of the rows. Tied values stay together, so there may be fewer."""
    shares = np.linspace(0, 1, _whole("the number of bins", bins, 2) + 1)
    edges = memory(lambda training: np.unique(quantiles(_known(training, 2).values, shares)))
    return _bins(x, edges, labels, right=True, closed=True, open_ended=True)


def _bins(
    x: Floats, edges: Floats, labels: Sequence[str] | None, *, right: bool, closed: bool, open_ended: bool
) -> Factor:
    count = len(edges) - 1
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    inside = ((codes >= 0) & (codes < count)) | (closed & (x == edges[0 if right else -1]))
    codes = np.where(~np.isnan(x) & (inside | open_ended), np.clip(codes, 0, count - 1), -1)
    if labels is not None and not len(labels) == len(set(labels)) == count:
        raise FormulaError(f"it needs {count} different labels, one for each bin")
    return Factor(codes.astype(np.int32), tuple(labels or _bin_names(edges, right, closed)))


def _bin_names(edges: Floats, right: bool, closed: bool) -> list[str]:
    for digits in range(3, 18):
        shown = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(shown)) == len(shown):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in itertools.pairwise(shown)]
    if closed:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names
