"""The compiled EM, for mixtures and for a single Normal with missing cells.

Rows lie in blocks, column by column, so that loops run along rows. A component's parameters are one row of
`theta`: its weight, d means, d x `width` covariances, then the chance of each level. `width` is d, or 1 where
only variances are kept. The E and M steps share one pass, and SQUAREM (Varadhan and Roland, 2008) speeds them.
"""

import math

import numpy as np

from ogive.core.arrays import Codes, Floats, Indices
from ogive.core.jit import inlined, kernel, vector_kernel

BLOCK = 256
# What `climb` does with `shares`: nothing, begin from them, or fill them in.
PLAIN, GIVEN, KEEP = range(3)
# How `climb` ends. From 0 up, it is the column in which a component collapsed.
CONVERGED, UNFINISHED, EMPTIED = -1, -2, -3
_LOG_TWO_PI = math.log(2 * math.pi)
# One plain step that gains only this share of the tolerance spares the rest of its cycle.
_STANDSTILL = 1e-3
_SINGULAR, _LEAST_CHANCE = 1e-10, 1e-12


@inlined
def _exp(x: float) -> float:
    """e to a power of at most 0, to about 1e-14, in arithmetic alone so that it vectorises."""
    y = max(x, -48.0) / 128
    y = y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040 + y / 40320)))))))
    y += 1
    for _ in range(7):
        y *= y
    return y if x > -48.0 else 0.0


@vector_kernel
def _invert(matrix: Floats, size: int) -> float:
    """Invert the leading square in place. Its log determinant, or NaN if it is not positive definite."""
    log_determinant = 0.0
    for p in range(size):
        pivot = matrix[p, p]
        if not pivot > 0:
            return math.nan
        log_determinant += math.log(pivot)
        matrix[p, p] = 1.0
        for b in range(size):
            matrix[p, b] /= pivot
        for a in range(size):
            if a != p:
                factor = matrix[a, p]
                matrix[a, p] = 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[p, b]
    return log_determinant


@inlined
def _holes_of(z: Floats, block: int, row: int, precisions: Floats, k: int, holes: Indices, inner: Floats) -> int:
    """List a row's missing columns in `holes`, and put their precisions in `inner`. Returns how many."""
    size = 0
    for j in range(z.shape[1]):
        if math.isnan(z[block, j, row]):
            holes[size] = j
            size += 1
    for a in range(size if precisions.shape[2] > 1 else 0):
        for b in range(size):
            inner[a, b] = precisions[k, holes[a], holes[b]]
    return size


@kernel
def _complete(
    z: Floats, patterns: Indices, block: int, size: int, precisions: Floats, gaps: Floats, logs: Floats
) -> None:
    """Put each missing gap at its conditional mean, and correct `logs` to the density of what was observed."""
    d, width = z.shape[1], precisions.shape[2]
    holes, inner, pull = np.empty(d, np.int64), np.empty((width, width)), np.empty(d)
    for k in range(gaps.shape[0]):
        pattern, missing, correction = 0, 0, 0.0
        for i in range(size):
            if patterns[block, i] != pattern:
                pattern = patterns[block, i]
                missing = _holes_of(z, block, i, precisions, k, holes, inner)
                correction = missing * _LOG_TWO_PI - (_invert(inner, missing) if width > 1 else 0.0)
                for a in range(0 if width > 1 else missing):
                    correction -= math.log(precisions[k, holes[a], 0])
            logs[k, i] += correction / 2
            for a in range(missing):
                gaps[k, holes[a], i] = 0.0
            if width > 1:
                for a in range(missing):
                    total = 0.0
                    for j in range(d):
                        total += precisions[k, holes[a], j] * gaps[k, j, i]
                    pull[a] = total
                for a in range(missing):
                    for b in range(missing):
                        gaps[k, holes[a], i] -= inner[a, b] * pull[b]


@kernel
def _add_doubt(
    z: Floats, patterns: Indices, block: int, size: int, precisions: Floats, shares: Floats, sums: Floats
) -> None:
    """Add the missing cells' conditional covariances to the sums of products."""
    d, width = z.shape[1], precisions.shape[2]
    holes, inner = np.empty(d, np.int64), np.empty((width, width))
    for k in range(shares.shape[0]):
        weight = 0.0
        for i in range(size):
            weight += shares[k, i]
            if i + 1 == size or patterns[block, i + 1] != patterns[block, i]:
                missing = _holes_of(z, block, i, precisions, k, holes, inner)
                if width > 1:
                    _invert(inner, missing)
                for a in range(missing):
                    if width == 1:
                        sums[k, 1 + d + holes[a]] += weight / precisions[k, holes[a], 0]
                    for b in range(a + 1 if width > 1 else 0):
                        sums[k, 1 + d + holes[a] * d + holes[b]] += weight * inner[a, b]
                weight = 0.0


@vector_kernel
def _subtract_distances(gaps: Floats, precisions: Floats, size: int, logs: Floats, spare: Floats) -> None:
    full = precisions.shape[2] > 1
    for k in range(gaps.shape[0]):
        for j in range(gaps.shape[1]):
            own = precisions[k, j, j if full else 0] / 2
            if not full:
                for i in range(size):
                    logs[k, i] -= own * gaps[k, j, i] * gaps[k, j, i]
                continue
            odd, before = precisions[k, j, j - 1] if j % 2 else 0.0, max(j - 1, 0)
            for i in range(size):
                spare[i] = own * gaps[k, j, i] + odd * gaps[k, before, i]
            for pair in range(j // 2):
                first, second = precisions[k, j, 2 * pair], precisions[k, j, 2 * pair + 1]
                for i in range(size):
                    spare[i] += first * gaps[k, 2 * pair, i] + second * gaps[k, 2 * pair + 1, i]
            for i in range(size):
                logs[k, i] -= spare[i] * gaps[k, j, i]


@vector_kernel
def _share_out(logs: Floats, size: int, tops: Floats, totals: Floats) -> float:
    """Turn `logs` into responsibilities. A row's log density is top + log(total); their sum is returned."""
    for i in range(size):
        tops[i], totals[i] = -math.inf, 0.0
    for k in range(logs.shape[0]):
        for i in range(size):
            tops[i] = logs[k, i] if logs[k, i] > tops[i] else tops[i]
    for k in range(logs.shape[0]):
        for i in range(size):
            logs[k, i] = _exp(logs[k, i] - tops[i])
            totals[i] += logs[k, i]
    for k in range(logs.shape[0]):
        for i in range(size):
            logs[k, i] /= totals[i]
    # A total is at most the number of components, so half a block's product cannot overflow below 256 of them.
    summed, early, late = 0.0, 1.0, 1.0
    for i in range(size):
        summed += tops[i]
        early *= totals[i] if i < BLOCK // 2 else 1.0
        late *= 1.0 if i < BLOCK // 2 else totals[i]
    return summed + math.log(early) + math.log(late)


@vector_kernel
def _add_moments(gaps: Floats, shares: Floats, size: int, width: int, sums: Floats, spare: Floats) -> None:
    d = gaps.shape[1]
    for k in range(gaps.shape[0]):
        weight = 0.0
        for i in range(size):
            weight += shares[k, i]
        sums[k, 0] += weight
        for j in range(d):
            first, second, at = 0.0, 0.0, 1 + d + j * width
            for i in range(size):
                spare[i] = shares[k, i] * gaps[k, j, i]
                first += spare[i]
                second += spare[i] * gaps[k, j, i]
            sums[k, 1 + j] += first
            sums[k, at + (j if width > 1 else 0)] += second
            for other in range(j if width > 1 else 0):
                product = 0.0
                for i in range(size):
                    product += spare[i] * gaps[k, other, i]
                sums[k, at + other] += product


@kernel
def _prepare(theta: Floats, floors: Floats, precisions: Floats, constants: Floats, inner: Floats) -> int:
    """Fill in precisions, and in `constants` each log determinant. Returns what collapsed, or UNFINISHED."""
    d, width = precisions.shape[1], precisions.shape[2]
    for k in range(theta.shape[0]):
        if not theta[k, 0] > 0:
            return EMPTIED
        for j in range(d):
            if not theta[k, 1 + d + j * width + (j if width > 1 else 0)] > floors[j]:
                return j
        constants[k] = 0.0
        if width > 1:
            for j in range(d):
                for other in range(d):
                    inner[j, other] = theta[k, 1 + d + j * d + other]
            constants[k] = _invert(inner, d)
        for j in range(d):
            if width == 1:
                precisions[k, j, 0] = 1 / theta[k, 1 + d + j]
                constants[k] += math.log(theta[k, 1 + d + j])
            elif math.isnan(constants[k]):
                return EMPTIED
            elif not 1 / inner[j, j] > max(floors[j], _SINGULAR * theta[k, 1 + d + j * d + j]):
                return j
            for other in range(width if width > 1 else 0):
                precisions[k, j, other] = inner[j, other]
    return UNFINISHED


@kernel
def _maximise(
    theta: Floats, sums: Floats, n: int, d: int, width: int, units: Floats, ridge: float, edges: Codes
) -> None:
    """Turn sums about the old means into the next parameters, in place."""
    for k in range(theta.shape[0]):
        weight, pooled = sums[k, 0], 0.0
        sums[k, 0] = weight / n
        for j in range(d):
            for other in range(j + 1 if width > 1 else 1):
                partner, at = other if width > 1 else j, 1 + d + j * width + other
                scatter = sums[k, at] - sums[k, 1 + j] * sums[k, 1 + partner] / weight
                sums[k, at] = (scatter + (ridge if partner == j else 0.0)) / (weight + ridge)
                if width > 1:
                    sums[k, 1 + d + other * d + j] = sums[k, at]
        for j in range(units.size):
            pooled += sums[k, 1 + d + j] * units[j] / d
        for j in range(units.size):
            sums[k, 1 + d + j] = pooled / units[j]
        for j in range(d):
            sums[k, 1 + j] = theta[k, 1 + j] + sums[k, 1 + j] / weight
        for column in range(edges.size - 1):
            first, last, total = 1 + d + d * width + edges[column], 1 + d + d * width + edges[column + 1], 0.0
            for at in range(first, last):
                total += sums[k, at]
            for at in range(first, last):
                sums[k, at] = sums[k, at] / total if total > 0 else theta[k, at]


@vector_kernel
def _leap(trail: Floats, levels_from: int, longest: float) -> float:
    """Move `trail[0]` along the curve through it and two EM steps, keeping weights and chances from going negative."""
    moved, bent = 0.0, 1e-300
    for k in range(trail.shape[1]):
        for at in range(trail.shape[2]):
            moved += (trail[1, k, at] - trail[0, k, at]) ** 2
            bent += (trail[2, k, at] - 2 * trail[1, k, at] + trail[0, k, at]) ** 2
    length = min(max(math.sqrt(moved / bent), 1.0), longest)
    for attempt in range(6):
        valid = True
        for k in range(trail.shape[1]):
            for at in range(trail.shape[2]):
                a, b, c = trail[0, k, at], trail[1, k, at], trail[2, k, at]
                trail[3, k, at] = c if attempt == 5 else a + 2 * length * (b - a) + length**2 * (c - 2 * b + a)
                valid &= trail[3, k, at] > -_LEAST_CHANCE or 0 < at < levels_from
        if valid:
            break
        length = (1 + length) / 2
    return length


@vector_kernel
def climb(
    z: Floats,
    codes: Codes,
    edges: Codes,
    patterns: Indices,
    n: int,
    width: int,
    units: Floats,
    floors: Floats,
    ridge: float,
    tilt: float,
    theta: Floats,
    steps: int,
    tolerance: float,
    mode: int,
    shares: Floats,
    densities: Floats,
    filled: Floats,
) -> tuple[float, int]:
    """Improve `theta` in place for about `steps` passes. Returns its objective, and how the climb ended.

    `patterns` rises along the rows, from 0 for those with every number. `codes` count levels through all the
    category columns, which start at `edges`; -1 is missing. With `units`, variance times unit is the same in all
    columns. `ridge` is a prior of that many uncorrelated rows, and `tilt` one of that many rows in the first
    component. KEEP writes the last three arrays, by block.
    """
    parts, size_of_part, d = theta.shape[0], theta.shape[1], z.shape[1]
    levels_from = 1 + d + d * width
    precisions, constants, inner = np.empty((parts, d, width)), np.empty(parts), np.empty((width, width))
    gaps, logs, chances = np.empty((parts, d, BLOCK)), np.empty((parts, BLOCK)), np.empty((parts, edges[-1]))
    spare, totals = np.empty(BLOCK), np.empty(BLOCK)
    # A cycle goes from trail[0] by EM to 1 and 2, leaps to 3, and steps from there to the next cycle's start.
    trail = np.empty((4, parts, size_of_part))
    source, phase, passes, reached, second, length, longest = theta, 0, 0, -math.inf, 0.0, 1.0, 2.0
    while True:
        ending, objective = _prepare(source, floors, precisions, constants, inner), -math.inf
        if ending != UNFINISHED and phase < 2:
            return -math.inf, ending
        if phase == 0:
            for k in range(parts):
                for at in range(size_of_part):
                    theta[k, at] = trail[0, k, at] = source[k, at]
            source = theta
        sums = trail[(phase + 1) % 3]
        if ending == UNFINISHED:
            objective = tilt * math.log(source[0, 0])
            for k in range(parts):
                for at in range(size_of_part):
                    sums[k, at] = 0.0
                for level in range(edges[-1]):
                    chances[k, level] = math.log(max(source[k, levels_from + level], _LEAST_CHANCE))
                objective -= ridge * constants[k] / 2
                for j in range(d):
                    objective -= ridge * precisions[k, j, j if width > 1 else 0] / 2
                constants[k] = math.log(source[k, 0]) - (constants[k] + d * _LOG_TWO_PI) / 2
        for block in range(z.shape[0] if ending == UNFINISHED else 0):
            size = min(BLOCK, n - block * BLOCK)
            for k in range(parts):
                constant = constants[k]
                for i in range(size):
                    logs[k, i] = constant
                for j in range(d):
                    mean = source[k, 1 + j]
                    for i in range(size):
                        gaps[k, j, i] = z[block, j, i] - mean
                for column in range(codes.shape[1]):
                    for i in range(size):
                        if codes[block, column, i] >= 0:
                            logs[k, i] += chances[k, codes[block, column, i]]
            if patterns[block, size - 1]:
                _complete(z, patterns, block, size, precisions, gaps, logs)
            _subtract_distances(gaps, precisions, size, logs, spare)
            objective += _share_out(logs, size, spare, totals)
            for i in range(size if mode != PLAIN else 0):
                for k in range(parts):
                    if mode == GIVEN:
                        logs[k, i] = shares[block, k, i]
                    else:
                        shares[block, k, i] = logs[k, i]
                        for j in range(filled.shape[1]):
                            filled[block, j, i] += logs[k, i] * (source[k, 1 + j] + gaps[k, j, i])
                if mode == KEEP:
                    densities[block, i] = spare[i] + math.log(totals[i])
            if steps:
                _add_moments(gaps, logs, size, width, sums, spare)
                if patterns[block, size - 1]:
                    _add_doubt(z, patterns, block, size, precisions, logs, sums)
                for k in range(parts):
                    for column in range(codes.shape[1]):
                        for i in range(size):
                            if codes[block, column, i] >= 0:
                                sums[k, levels_from + codes[block, column, i]] += logs[k, i]
        if mode != GIVEN and phase == 0:
            if objective - reached <= tolerance:
                return objective, CONVERGED
            if passes >= steps:
                return objective, UNFINISHED
            reached = objective
        elif phase == 1 and abs(objective - reached) <= tolerance * _STANDSTILL:
            return reached, CONVERGED
        _maximise(source, sums, n, d, width, units, ridge, edges)
        for k in range(parts):
            sums[k, 0] = (n * sums[k, 0] + (0.0 if k else tilt)) / (n + tilt)
        passes, source = passes + 1, sums
        if mode == GIVEN:
            mode = PLAIN
            continue
        if phase == 1:
            second, length, source = objective, _leap(trail, levels_from, longest), trail[3]
        elif phase == 2 and objective >= second:
            longest *= 3.0 if length == longest else 1.0
        elif phase == 2:
            source, longest = trail[2], max(length / 3, 2.0)
        phase = (phase + 1) % 3
