"""The distributions of rank statistics under H0, and the counting behind rank estimates."""

import functools
import math

import numpy as np
from scipy import special

from ogive.core.arrays import EPSILON, Floats, Indices
from ogive.inference.hypothesis.result import Interval

MOST_SUMS = 200_000  # Pairwise sums held at once.
PICKS = 50_001  # Those from which pivots are chosen.
MOST_COMPARED = 200  # So few values are quicker to compare pair by pair.


def tails_at(chances: Floats, position: int) -> Interval:
    return float(chances[: position + 1].sum()), float(chances[position:].sum())


def signed_sum_chances(scores: Indices) -> Floats:
    """The chance of each total, when every score is counted or not at the toss of a coin."""
    chances = np.zeros(scores.sum() + 1)
    chances[0] = 1.0
    for score in scores.tolist():
        chances[score:] += chances[: len(chances) - score].copy()
        chances /= 2
    return chances


def subset_sum_chances(scores: Indices, size: int) -> Floats:
    """The chance of each total of `size` of the scores, drawn without replacement."""
    ordered = sorted(scores.tolist())
    ways = np.zeros((size + 1, sum(ordered[-size:]) + 1))
    ways[0, 0] = 1.0
    for seen, score in enumerate(ordered):
        fewest, most = max(size - len(ordered) + seen, 0), min(seen + 1, size)
        reach = sum(ordered[seen + 1 - most : seen]) + 1
        ways[fewest + 1 : most + 1, score : score + reach] += ways[fewest:most, :reach].copy()
    return np.asarray(ways[size] / ways[size].sum())


@functools.lru_cache(maxsize=32)
def untied_cdf(m: int, n: int | None) -> Floats:
    """The cumulative chances of the rank-sum W for samples of m and n or, without n, of the signed-rank V."""
    if n is None:
        return np.cumsum(signed_sum_chances(np.arange(1, m + 1)))
    size = min(m, n)
    return np.cumsum(subset_sum_chances(np.arange(1, m + n + 1), size)[math.comb(size + 1, 2) :])


def kth_sum(a: Floats, b: Floats, first: Indices, k: int) -> float:
    """The kth smallest, from 0, of a[i] + b[j] over j >= first[i], in O(n) memory. `b` is sorted."""
    # Searches for rising values are the quicker. Rows with no candidate left are dropped on the way.
    a, low, high = a[::-1].copy(), first[::-1].copy(), np.full(len(a), len(b))
    while True:
        widths = high - low
        if 2 * np.count_nonzero(widths) < len(a):
            a, low, high, widths = (each.compress(widths > 0) for each in (a, low, high, widths))
        ends = np.cumsum(widths)
        left = int(ends[-1])
        picks = np.arange(left) if left <= MOST_SUMS else np.linspace(0, left - 1, PICKS).astype(np.int64)
        rows = ends.searchsorted(picks, "right")
        sums = a[rows] + b[high[rows] - (ends[rows] - picks)]
        sums[np.abs(sums) <= 4 * EPSILON * np.abs(a[rows])] = 0.0
        if left <= MOST_SUMS:
            return float(np.partition(sums, k)[k])
        # Pivots just either side of the target throw away all but a sliver, and with it their own ties.
        middle, margin = k / left * PICKS, math.sqrt(PICKS)
        lower, upper = np.sort(sums)[np.clip([int(middle - margin), int(middle + margin)], 0, PICKS - 1)].tolist()
        for pivot, is_under in ((lower, True), (upper, False)):
            cuts = _cuts(a, b, pivot, low, high, inclusive=is_under)
            if (k >= (passed := int((cuts - low).sum()))) != is_under:
                cuts = _cuts(a, b, pivot, low, high, inclusive=not is_under)
                if (k >= (passed := int((cuts - low).sum()))) == is_under:
                    return float(pivot)
            low, high, k = (cuts, high, k - passed) if k >= passed else (low, cuts, k)


def _cuts(a: Floats, b: Floats, pivot: float, low: Indices, high: Indices, *, inclusive: bool) -> Indices:
    """For each a, how many of b give a sum below the pivot or, if `inclusive`, equal to it but for rounding."""
    bounds = np.abs(a)
    bounds += abs(pivot)
    bounds *= 4 * EPSILON if inclusive else -4 * EPSILON
    bounds -= a
    bounds += pivot
    cuts = b.searchsorted(bounds, "right" if inclusive else "left")
    return np.clip(cuts, low, high, out=cuts)


def inversions(places: Indices) -> int:
    """The pairs in which the earlier is strictly larger, counted at the first bit where they differ.

    Each pass moves the values with a 0 at its bit ahead of those with a 1, so that those which agree in all
    higher bits stay together. It counts every 1 before a 0, and takes off the pairs from different such runs.
    """
    if len(places) <= MOST_COMPARED:
        return int(np.count_nonzero(np.tril(places[:, None] < places)))
    bits, found = int(places.max()).bit_length(), 0
    below = np.append(0, np.cumsum(np.bincount(places, minlength=1 << bits)))
    values = places.astype(np.min_scalar_type((1 << bits) - 1))
    runs = np.zeros(1, np.int64)
    for bit in reversed(range(bits)):
        is_zero = values & (1 << bit) == 0
        zeros, ones = np.flatnonzero(is_zero), np.flatnonzero(~is_zero)
        runs = np.append(2 * runs, 2 * runs + 1)
        with_zero, with_one = np.diff(below[:: 1 << bit]).take(runs).reshape(2, -1)
        found += int(zeros.sum()) - math.comb(len(zeros), 2) - int(with_zero @ (np.cumsum(with_one) - with_one))
        values = np.append(values.take(zeros), values.take(ones))
    return found


def concordance_tails(concordant: int, n: int) -> Interval:
    """The exact tails of the number of concordant pairs among n untied rows."""
    chances = np.ones(1)
    for size in range(2, n + 1):
        chances = np.convolve(chances, np.full(size, 1 / size))
    return tails_at(chances, concordant)


@functools.cache
def _rank_gap_chances(n: int) -> Floats:
    """The chance of each sum of squared rank gaps, built up over the sets of ranks already given out."""
    ways = np.zeros((1 << n, (n**3 - n) // 3 + 1))
    ways[0, 0] = 1.0
    for used in range(len(ways) - 1):
        for rank in (rank for rank in range(n) if not used >> rank & 1):
            square = (rank - used.bit_count()) ** 2
            ways[used | 1 << rank, square:] += ways[used, : ways.shape[1] - square]
    return np.asarray(ways[-1] / math.factorial(n))


def rank_gap_tails(squares: int, n: int) -> Interval:
    """The tails of Spearman's S without ties: exact up to 9 rows, then Best and Roberts's series, as in R."""
    if n <= 9:
        return tails_at(_rank_gap_chances(n), squares)

    def above(boundary: int) -> float:
        x, b = (6 * boundary / (n**3 - n) - 1) * math.sqrt(n - 1), 1 / n
        y = x * x
        high = 0.0879 + 0.0151 * b - y * (0.0072 - 0.0831 * b + y * b * (0.0131 - 4.6e-4 * y))
        series = 0.2274 + b * (0.2531 + 0.1745 * b) + y * (-0.0758 + b * (0.1033 + 0.3932 * b) - y * b * high)
        return min(x * b * series * math.exp(-y / 2) + float(special.ndtr(-x)), 1.0)

    return above((n**3 - n) // 3 - squares - 1), above(squares - 1)
