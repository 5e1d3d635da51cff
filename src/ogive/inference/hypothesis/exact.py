"""Exact tail probabilities for counts: the binomial, and tables with fixed margins."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Indices, spans
from ogive.core.errors import DataError
from ogive.core.seeds import stream
from ogive.inference.hypothesis.curves import root
from ogive.inference.hypothesis.result import Interval, Question

TIE = 1e-7  # Outcomes whose log probabilities are this close are equally likely.
MOST_COUNTED = 10**9
MOST_HELD = 1_500_000  # Partial tables in memory at once.
MOST_LISTED = 15_000_000
MOST_ROOMS = 10_000


def binomial_tails(successes: int, n: int, p: float) -> Interval:
    below = special.betaincc(successes + 1, n - successes, p) if successes < n else 1
    return float(below), float(special.betainc(successes, n - successes + 1, p) if successes else 1)


def binomial_p(successes: int, n: int, p: float, question: Question) -> float:
    """Two-sided, it is the chance of all counts that are no likelier than the one seen."""
    below, above = binomial_tails(successes, n, p)
    if question.alternative != "two-sided":
        return question.p_from(below, above)
    if successes == n * p:
        return 1.0

    def log_chance(k: int) -> float:
        return (k * math.log(p) + (n - k) * math.log1p(-p)) - (math.lgamma(k + 1) + math.lgamma(n - k + 1))

    low, limit = successes < n * p, log_chance(successes) + TIE
    outward = range(math.ceil(n * p), n + 1) if low else range(math.floor(n * p), -1, -1)
    first = bisect.bisect_left(outward, True, key=lambda k: log_chance(k) <= limit)
    far = binomial_tails(outward[first], n, p)[low] if first < len(outward) else 0.0
    return min(1.0, (below if low else above) + far)


def clopper_pearson(successes: int, n: int, tail: float) -> Interval:
    lower = special.betaincinv(successes, n - successes + 1, tail) if successes else 0
    return float(lower), float(special.betainccinv(successes + 1, n - successes, tail) if successes < n else 1)


def require_countable(counts: Indices) -> None:
    if counts.sum() >= MOST_COUNTED:
        raise DataError("An exact test takes under a billion cases. Use og.chi2_test, which is as good there.")


class TwoByTwo:
    """The tables with a 2 x 2 table's margins, each known by how far its first cell has moved."""

    def __init__(self, counts: Indices) -> None:
        require_countable(counts)
        self._cells = a, b, c, d = counts.ravel().tolist()
        self._least, self._most = -min(a, d), min(b, c)
        self._expected = round((a + b) * (a + c) / (a + b + c + d)) - a

    def _near(self, centre: int) -> tuple[Floats, Floats]:
        """The moves around `centre` and their log weights, out to where probabilities underflow."""
        a, b, c, d = self._cells
        reach = 400 + 40 * math.isqrt(min(a + centre, b - centre, c - centre, d + centre) + 1)
        moves = np.arange(max(self._least, centre - reach), min(self._most, centre + reach) + 1.0)
        k = moves[1:]
        return moves, np.append(0.0, np.cumsum(np.log((b - k + 1) * (c - k + 1) / ((a + k) * (d + k)))))

    def p_value(self, question: Question) -> float:
        moves, logs = self._near(self._expected)
        limit = logs[moves == 0].max(initial=-math.inf) + TIE
        return min(1.0, float(special.softmax(logs)[question.pick(logs <= limit, moves <= 0, moves >= 0)].sum()))

    def odds_ratio(self) -> float:
        """The conditional maximum likelihood estimate."""
        if not self._least:
            return 0.0
        return self._ratio_where(lambda moves: moves, 0.0) if self._most else math.inf

    def interval(self, question: Question) -> Interval:
        """The odds ratios that neither one-sided test rejects."""
        lower = self._ratio_where(lambda moves: 1.0 * (moves >= 0), question.tail) if self._least else 0.0
        upper = self._ratio_where(lambda moves: -1.0 * (moves <= 0), -question.tail) if self._most else math.inf
        return question.bounds(lower, upper, (0.0, math.inf))

    def _ratio_where(self, rising: Callable[[Floats], Array], target: float) -> float:
        """The odds ratio at which a rising function of the move has the mean `target`."""
        moves, logs = self._near(0)
        a, b, c, d = (cell + 0.5 for cell in self._cells)
        start = math.log(a * d / (b * c))
        stride = 2 * math.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
        scores = rising(moves)

        def excess(log_ratio: float) -> float:
            weights = logs + moves * log_ratio
            weights = np.exp(np.maximum(weights - weights.max(), -700))  # Underflow is slow.
            return float((weights * scores).sum() / weights.sum()) - target

        return math.exp(root(excess, start, -stride if excess(start) > 0 else stride))


def log_table_chance(counts: Indices) -> float:
    """The log probability of a table, given its margins."""
    margins = np.concatenate([counts.sum(0), counts.sum(1)])
    return float(_cost(margins).sum() - _cost(counts.sum()) - _cost(counts).sum())


def _cost(cells: Array) -> Floats:
    """Log factorials. The more that a table's cells cost in all, the less likely it is."""
    return np.asarray(special.gammaln(cells + 1.0))


class _TooManyTables(Exception):
    pass


def table_p(counts: Indices) -> float | None:
    """The chance of the tables no likelier than this one, or None if there are too many to list."""
    counts = counts if len(counts) <= counts.shape[1] else counts.T
    if counts.shape[1] > 60 or len(counts) > 8 or counts.sum() > 10**6:
        return None
    seen, p, listed = float(_cost(counts).sum()), 0.0, 0
    constant = log_table_chance(counts) + seen
    try:
        for begun, ways, endings in _all_tables(counts):
            if (listed := listed + len(endings)) > MOST_LISTED:
                return None
            at_least = np.append(np.cumsum(np.exp(endings[0] - endings)[::-1])[::-1], 0.0)
            rare = at_least[endings.searchsorted(seen - TIE - begun)]
            p += float(ways * np.exp(constant - begun - endings[0]) @ rare)
    except _TooManyTables:
        return None
    return min(p, 1.0)


def _all_tables(counts: Indices) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each way to leave room for the two largest columns, the tables that do so.

    They come as the costs of the other columns, how many ways give each, and the sorted costs of those two.
    """
    *early, next_to_last, _ = sorted(counts.sum(0).tolist())
    costs, start = _cost(np.arange(counts.sum() + 1)), (np.zeros(1), np.ones(1))
    room = counts.sum(1)[None].astype(np.int32)
    cost, ways = start
    for size in early:
        room, cost, ways = _fill_column(room, cost, ways, size, costs)
        # Partial tables with the same room left and the same cost have the same futures.
        room.sort(axis=1)
        keys = np.vstack([np.round(cost * 1e9).astype(np.int64), room.T])
        order = np.lexsort(keys)
        firsts = _run_starts(keys[:, order])
        room = room[order[firsts]]
        cost = cost[order[firsts]]
        ways = np.add.reduceat(ways[order], firsts)
    firsts = _run_starts(room.T)
    if len(firsts) > MOST_ROOMS:
        raise _TooManyTables
    for first, last in itertools.pairwise([*firsts, len(room)]):
        left, spent, _ = _fill_column(room[first : first + 1], *start, next_to_last, costs)
        yield cost[first:last], ways[first:last], np.sort(spent + costs[left].sum(axis=1))


def _run_starts(keys: Array) -> Indices:
    return np.flatnonzero(np.append(True, np.diff(keys).any(axis=0)))


def _fill_column(room: Array, cost: Floats, ways: Floats, size: int, costs: Floats) -> tuple[Array, Floats, Floats]:
    """Every way to extend each partial table by a column that adds up to `size`."""
    left = np.full(len(room), size)
    for row in range(room.shape[1]):
        least = np.maximum(left - room[:, row + 1 :].sum(axis=1), 0)
        choices = np.minimum(left, room[:, row]) - least + 1
        if choices.sum() > MOST_HELD:
            raise _TooManyTables
        cell = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices - least, choices)
        room, cost, ways, left = (np.repeat(part, choices, axis=0) for part in (room, cost, ways, left))
        room[:, row] -= cell
        cost, left = cost + costs[cell], left - cell
    return room, cost, ways


def simulated_table_p(counts: Indices, resamples: int, seed: int) -> float:
    """As `table_p`, from random tables with the same margins."""
    generator, seen, rare = stream(seed, "fisher"), _cost(counts).sum(), 0
    for part in spans(resamples, 10_000):
        room = np.repeat(counts.sum(1)[:, None], part.stop - part.start, axis=1)
        cost = np.zeros(1)
        for size in counts.sum(0):
            left, beyond = np.full(room.shape[1], size), room.sum(axis=0)
            for row in room:
                beyond -= row
                cell = generator.hypergeometric(row, beyond, left)
                row -= cell
                cost, left = cost + _cost(cell), left - cell
        rare += int(np.count_nonzero(cost >= seen - TIE - 1e-14 * seen))
    return (1 + rare) / (1 + resamples)
