"""The loops of k-means. Points and centres are finite C-ordered rows, and weights are positive."""

import numpy as np

from ogive.core.arrays import Codes, Floats, Indices
from ogive.core.jit import kernel, vector_kernel

# Rows measured together (a multiple of four), and the most columns at which they are laid side by side so that one
# instruction serves several. A tile of that size stays in the fastest cache.
_TILE, _COLUMNS = 120, 23
# A move must gain more than rounding could, or tied rows would go back and forth for ever.
_WORTHWHILE = 1 - 1e-11


@vector_kernel
def spread_seeds(columns: Floats, weights: Floats, closest: Floats, draws: Floats) -> Indices:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): a row for each row of uniform `draws`, the best of its tries.

    `columns` is the points transposed. `closest` is each one's squared distance from the centres so far, and is
    kept up to date. Fewer rows come back if every point is a centre already.
    """
    p, n = columns.shape
    chosen, tried, best = np.empty(len(draws), np.int64), np.empty(n), np.empty(n)
    for place in range(len(draws)):
        total, least = 0.0, np.inf
        for i in range(n):
            total += weights[i] * closest[i]
        if total <= 0:
            return chosen[:place]
        for attempt in range(draws.shape[1]):
            left, row = draws[place, attempt] * total, 0
            for i in range(n):
                if closest[i] > 0:
                    row, left = i, left - weights[i] * closest[i]
                    if left < 0:
                        break
            for i in range(n):
                tried[i] = 0.0
            for j in range(p):
                at = columns[j, row]
                for i in range(n):
                    tried[i] += (columns[j, i] - at) ** 2
            cost = 0.0
            for i in range(n):
                tried[i] = min(tried[i], closest[i])
                cost += weights[i] * tried[i]
            if cost < least * _WORTHWHILE:
                least, chosen[place], tried, best = cost, row, best, tried
        for i in range(n):
            closest[i] = best[i]
    return chosen


@vector_kernel
def _along_rows(points: Floats, rows: Indices, size: int, centres: Floats, tile: Floats) -> None:
    """Four rows against two centres at a time. Past the end of either, the last stands in."""
    for t in range(0, size, 4):
        w, x = points[rows[t]], points[rows[min(t + 1, size - 1)]]
        y, z = points[rows[min(t + 2, size - 1)]], points[rows[min(t + 3, size - 1)]]
        for c in range(0, len(centres), 2):
            d = min(c + 1, len(centres) - 1)
            cw = cx = cy = cz = dw = dx = dy = dz = 0.0
            for j in range(len(w)):
                a, b = centres[c, j], centres[d, j]
                cw, cx, cy, cz = cw + (w[j] - a) ** 2, cx + (x[j] - a) ** 2, cy + (y[j] - a) ** 2, cz + (z[j] - a) ** 2
                dw, dx, dy, dz = dw + (w[j] - b) ** 2, dx + (x[j] - b) ** 2, dy + (y[j] - b) ** 2, dz + (z[j] - b) ** 2
            first, second = tile[_COLUMNS + c], tile[_COLUMNS + d]
            first[t], first[t + 1], first[t + 2], first[t + 3] = cw, cx, cy, cz
            second[t], second[t + 1], second[t + 2], second[t + 3] = dw, dx, dy, dz


@vector_kernel
def _across_rows(points: Floats, rows: Indices, size: int, centres: Floats, tile: Floats) -> None:
    """Rows too short to fill the vectors are laid side by side."""
    k, p = centres.shape
    for t in range(size):
        row = points[rows[t]]
        for j in range(p):
            tile[j, t] = row[j]
    for c in range(k):
        centre, squares = centres[c], tile[_COLUMNS + c]
        for t in range(size):
            squares[t] = 0.0
        for j in range(0, p - 3, 4):
            w, x, y, z = centre[j], centre[j + 1], centre[j + 2], centre[j + 3]
            for t in range(size):
                squares[t] += ((tile[j, t] - w) ** 2 + (tile[j + 1, t] - x) ** 2) + (
                    (tile[j + 2, t] - y) ** 2 + (tile[j + 3, t] - z) ** 2
                )
        for j in range(p - p % 4, p):
            w = centre[j]
            for t in range(size):
                squares[t] += (tile[j, t] - w) ** 2


@vector_kernel
def _two_nearest(points: Floats, rows: Indices, size: int, centres: Floats, tile: Floats, found: Floats) -> None:
    """For `size` rows, `found` gets the nearest centre, its squared distance and the next one's.

    `tile` is room for `_COLUMNS` of their columns, and then for their squared distances from each centre.
    """
    k, p = centres.shape
    if p <= _COLUMNS:
        _across_rows(points, rows, size, centres, tile)
    else:
        _along_rows(points, rows, size, centres, tile)
    which, first, second = found[0], found[1], found[2]
    for t in range(size):
        which[t], first[t], second[t] = 0.0, np.inf, np.inf
    for c in range(k):
        for t in range(size):
            square, lead, runner_up = tile[_COLUMNS + c, t], first[t], second[t]
            nearer = square < lead * _WORTHWHILE
            loser = lead if nearer else square
            which[t] = c if nearer else which[t]
            first[t] = square if nearer else lead
            second[t] = loser if loser < runner_up else runner_up


@kernel
def nearest(points: Floats, centres: Floats) -> tuple[Codes, Floats, Floats]:
    """Each point's nearest centre (the first, in a tie), and its squared distances from that and the next."""
    n = len(points)
    labels, first, second = np.empty(n, np.int32), np.empty(n), np.empty(n)
    rows, tile, found = np.empty(_TILE, np.int64), np.empty((_COLUMNS + len(centres), _TILE)), np.empty((3, _TILE))
    for start in range(0, n, _TILE):
        size = min(_TILE, n - start)
        for t in range(size):
            rows[t] = start + t
        _two_nearest(points, rows, size, centres, tile, found)
        for t in range(size):
            labels[start + t], first[start + t], second[start + t] = int(found[0, t]), found[1, t], found[2, t]
    return labels, first, second


@vector_kernel
def tally(points: Floats, weights: Floats, labels: Codes, about: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cluster's weight, and its sums of differences and of squared distances from its row of `about`."""
    k, p = about.shape
    sizes, sums, squares = np.empty(k), np.empty((k, p)), np.empty(k)
    for c in range(k):
        sizes[c], squares[c] = 0.0, 0.0
        for j in range(p):
            sums[c, j] = 0.0
    for i in range(len(points)):
        c, weight, square = labels[i], weights[i], 0.0
        for j in range(p):
            gap = points[i, j] - about[c, j]
            sums[c, j] += weight * gap
            square += gap * gap
        sizes[c] += weight
        squares[c] += weight * square
    return sizes, sums, squares


@vector_kernel
def _move(points: Floats, i: int, weight: float, home: int, centres: Floats, sizes: Floats) -> int:
    """Hartigan's step: put row `i` where the sum of squares is least, once both means have followed it."""
    if sizes[home] - weight <= 1e-9 * weight:
        return home
    best, least, stay = home, np.inf, 0.0
    for c in range(len(centres)):
        square = 0.0
        for j in range(points.shape[1]):
            square += (points[i, j] - centres[c, j]) ** 2
        if c == home:
            stay = square * sizes[c] / (sizes[c] - weight)
        elif square * sizes[c] < least * _WORTHWHILE * (sizes[c] + weight):
            best, least = c, square * sizes[c] / (sizes[c] + weight)
    if least >= stay * _WORTHWHILE:
        return home
    sizes[home] -= weight
    sizes[best] += weight
    away, toward = weight / sizes[home], weight / sizes[best]
    for j in range(points.shape[1]):
        centres[home, j] -= away * (points[i, j] - centres[home, j])
        centres[best, j] += toward * (points[i, j] - centres[best, j])
    return best


@kernel
def sweep(
    points: Floats,
    weights: Floats,
    labels: Codes,
    centres: Floats,
    sizes: Floats,
    bounds: Floats,
    drift: Floats,
    sweeps: int,
) -> bool:
    """Sweep the rows with Hartigan's moves, in place, and say whether a sweep found none left.

    Hamerly's (2010) bounds pass over rows that cannot move. Row i is at most `bounds[0, i] + drift[0, home]` from
    its own centre and at least `bounds[1, i] - drift[1, home]` from any other, as the centres stood when the sweep
    began. So a row that is passed over costs no write.
    """
    n, (k, p) = len(points), centres.shape
    rows, tile, found = np.empty(_TILE, np.int64), np.empty((_COLUMNS + k, _TILE)), np.empty((3, _TILE))
    before, steps, stretch = np.empty((k, p)), np.empty(k), np.empty(k)
    heaviest = 0.0
    for i in range(n):
        heaviest = max(heaviest, weights[i])
    for _ in range(sweeps):
        smallest = np.inf
        for c in range(k):
            smallest = min(smallest, sizes[c])
            for j in range(p):
                before[c, j] = centres[c, j]
        for c in range(k):  # How much nearer than any other a row's own centre must be, for no move to gain.
            stretch[c] = np.sqrt(sizes[c] / max(sizes[c] - heaviest, 1e-30) * (1 + heaviest / max(smallest, 1e-30)))
        moves, i = 0, 0
        while i < n:
            size = 0
            while i < n and size < _TILE:
                home, rows[size] = labels[i], i
                size += (bounds[0, i] + drift[0, home]) * stretch[home] >= bounds[1, i] - drift[1, home]
                i += 1
            _two_nearest(points, rows, size, before, tile, found)
            for t in range(size):
                row = rows[t]
                home, near, far = labels[row], np.sqrt(found[1, t]), np.sqrt(found[2, t])
                if found[0, t] != home or near * stretch[home] >= far:
                    labels[row] = _move(points, row, weights[row], int(home), centres, sizes)
                    moves += labels[row] != home
                    home = labels[row]
                bounds[0, row] = near - drift[0, home] if found[0, t] == home else np.inf
                bounds[1, row] = far + drift[1, home]
        if not moves:
            return True
        longest, next_longest = 0.0, 0.0
        for c in range(k):
            square = 0.0
            for j in range(p):
                square += (centres[c, j] - before[c, j]) ** 2
            steps[c] = np.sqrt(square)
            longest, next_longest = max(longest, steps[c]), max(next_longest, min(longest, steps[c]))
        for c in range(k):
            drift[0, c] += steps[c]
            drift[1, c] += next_longest if steps[c] == longest else longest
    return False
