"""The functions of a formula that learn from the training rows: bases, scales and bins.

Each takes a `memory` first. While fitting it runs the function it is given and keeps the numbers; on new
data it hands those numbers back.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, FormulaError
from ogive.data.columns import Factor

Memory = Callable[[Callable[[], Sequence[float] | Floats]], Floats]
MOST_PIECES = 1000


def _whole(name: str, value: object, least: int = 1) -> int:
    if not (isinstance(value, float) and value.is_integer() and least <= value <= MOST_PIECES):
        raise FormulaError(f"{name} must be a whole number from {least} to {MOST_PIECES:,}")
    return int(value)


def _known(x: Floats, distinct: int = 1) -> Floats:
    """The finite values, of which at least `distinct` must differ."""
    values = x[np.isfinite(x)]
    if len(np.unique(values[:1000])) < distinct and len(np.unique(values)) < distinct:
        raise DataError(f"it needs at least {distinct} different values")
    return values


def summary(statistic: Callable[[Floats], float]) -> Callable[..., float]:
    """A function such as mean(), whose value on new rows is the one that it had on the training rows."""

    def remembered(memory: Memory, x: Floats, *, na_rm: bool = False) -> float:
        def learn() -> list[float]:
            if not na_rm and np.isnan(x).any():
                raise DataError("some values are missing. Add na.rm = TRUE")
            return [statistic(_known(x))]

        return float(memory(learn)[0])

    return remembered


def scale(memory: Memory, x: Floats, center: bool | float = True, scale: bool | float = True) -> Floats:
    def learn() -> tuple[float, float]:
        values = _known(x, 2 if scale is True else 1)
        centre = float(values.mean() if center is True else center)
        spread = np.sqrt(np.sum((values - centre) ** 2) / max(len(values) - 1, 1)) if scale is True else scale
        return centre, float(spread or 1)

    centre, spread = memory(learn)
    return np.asarray((x - centre) / spread)


def minmax(memory: Memory, x: Floats) -> Floats:
    low, high = memory(lambda: np.quantile(_known(x, 2), [0, 1]))
    return np.asarray((x - low) / (high - low))


def poly(memory: Memory, x: Floats, degree: float = 1.0, raw: bool = False) -> Floats:
    """Orthonormal polynomials, by their three-term recurrence, or with `raw` the plain powers."""
    top = _whole("the degree", degree)
    if raw:
        return np.stack([x**power for power in range(1, top + 1)]).T

    def learn() -> list[float]:
        values = _known(x, top + 1)
        centre, first = float(values.mean()), len(values) ** -0.5
        z, learnt = values - centre, [centre, first]
        before, current, norm = np.zeros(len(z)), np.full(len(z), first), 0.0
        for _ in range(top):
            shift = float(z @ current**2)
            following = (z - shift) * current - norm * before
            norm = float(np.linalg.norm(following))
            before, current = current, following / norm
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

    def learn() -> Floats:
        values = _known(x, 2)
        low, high = sorted(Boundary_knots or (values.min(), values.max()))
        shares = np.linspace(0, 1, _whole("df", 1.0 if df is None else df) + 1)[1:-1]
        inside = values[(values >= low) & (values <= high)]
        inner = np.quantile(inside, shares) if knots is None else np.sort(np.atleast_1d(knots))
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

    def learn() -> Floats:
        low, high = np.quantile(_known(x, 2), [0, 1])
        even = np.linspace(low, high, _whole("the number of bins", breaks, 2) + 1)
        even[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
        return even

    return _bins(x, memory(learn), labels, right=right, closed=include_lowest, open_ended=True)


def qcut(memory: Memory, x: Floats, bins: float = 4.0, labels: Sequence[str] | None = None) -> Factor:
    """Bins with equal shares of the rows. Tied values stay together, so there may be fewer."""
    shares = np.linspace(0, 1, _whole("the number of bins", bins, 2) + 1)
    edges = memory(lambda: np.unique(np.quantile(_known(x, 2), shares)))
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
