"""The one coordinate descent, and the two walks along a path that use it.

A coordinate pays `penalty * (sparse * |b| + smooth * b² / 2)`, with its own `sparse` and `smooth`.
Callers give finite, contiguous float64 arrays, with one price for each coordinate, and `penalties` in falling order.
Every Hessian is symmetric with no negative curvature. The kernels call one another, and so share a file.
"""

import math

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.jit import inlined, vector_kernel
from ogive.models.linear.penalised.rows import (
    BINOMIAL,
    FAILURES,
    GAUSSIAN,
    LOSS,
    MULTINOMIAL,
    PENALTY,
    POISSON,
    SIZE,
    STALE,
    Matrix,
    Rows,
    State,
)

BLOCK, PANEL = 512, 64
# Slopes within this share of the penalty are kept exact, so that the next penalty can rely on them.
LOOKAHEAD = 0.85
MOST_SWEEPS, MOST_PASSES = 2000, 100
# A quadratic that only approximates the loss is solved until its moves are this share of the first.
APPROXIMATELY = 0.03


@vector_kernel
def _solve_signed(
    hessian: Floats, size: int, slope: Floats, beta: Floats, l1: Floats, l2: Floats, small: float
) -> None:
    """Conjugate gradients on the non-zero coordinates, which stop at zero rather than change sign."""
    left, direction, curved = np.zeros(size), np.zeros(size), np.zeros(size)
    before = 0.0
    # Near separation the Hessian is all but singular, and takes several times the steps of exact arithmetic.
    for _ in range(8 * size + 10):
        norm = worst = 0.0
        for j in range(size):
            left[j] = 0.0
            if beta[j] != 0.0 and hessian[j, j] + l2[j] > 0.0:
                pull = slope[j] - l2[j] * beta[j] - math.copysign(l1[j], beta[j])
                left[j] = pull / (hessian[j, j] + l2[j])
                norm += pull * left[j]
                worst = max(worst, pull * left[j])
        if worst <= small:
            return
        carry = norm / before if before > 0.0 else 0.0
        for j in range(size):
            direction[j] = left[j] + carry * direction[j]
            curved[j] = 0.0
        for j in range(size):
            amount = direction[j]
            if amount != 0.0:
                for k in range(size):
                    curved[k] += amount * hessian[j, k]
        curvature = 0.0
        for j in range(size):
            curvature += direction[j] * (curved[j] + l2[j] * direction[j])
        length, blocked = norm / max(curvature, 1e-14 * norm), -1
        for j in range(size):
            if l1[j] > 0.0 and beta[j] * (beta[j] + length * direction[j]) < 0.0:
                length, blocked = -beta[j] / direction[j], j
        if blocked < 0 and curvature < 1e-13 * norm:
            return
        for j in range(size):
            beta[j] += length * direction[j]
            slope[j] -= length * curved[j]
        before = norm
        if blocked >= 0:
            beta[blocked], before = 0.0, 0.0


@vector_kernel
def _descend(
    hessian: Floats, size: int, slope: Floats, beta: Floats, l1: Floats, l2: Floats, tolerance: float, share: float
) -> bool:
    """Minimise a penalised quadratic from `beta`, where its smooth part falls at the rate `slope`.

    Both are updated in place, until moves are within `tolerance` or are that `share` of the first. Sweeps find
    which coordinates are non-zero, and conjugate gradients then finish in far fewer steps on correlated columns.
    """
    small = tolerance * tolerance
    for sweep in range(MOST_SWEEPS):
        worst, changed = 0.0, 0
        for j in range(size):
            own = hessian[j, j]
            pull = slope[j] + own * beta[j]
            if own + l2[j] <= 0.0 or (beta[j] == 0.0 and abs(pull) <= l1[j] * (1 + 1e-12)):
                continue
            best = math.copysign(max(abs(pull) - l1[j], 0.0), pull) / (own + l2[j])
            move = best - beta[j]
            changed += best * beta[j] <= 0.0
            worst = max(worst, (own + l2[j]) * move * move)
            beta[j] = best
            for k in range(size):
                slope[k] -= move * hessian[j, k]
        if worst <= small:
            return True
        if sweep == 0:
            small = max(small, share * share * worst)
        if changed == 0 or sweep % 8 == 7:
            _solve_signed(hessian, size, slope, beta, l1, l2, small / 4)
    return False


@vector_kernel
def gram_path(
    gram: Floats,
    slope: Floats,
    beta: Floats,
    sparse: Floats,
    smooth: Floats,
    penalties: Floats,
    tolerance: float,
    path: Floats,
) -> int:
    """Least squares from its Gram matrix: fill `path` (penalties, coordinates), and count the failures."""
    size, failures = len(beta), 0
    l1, l2 = np.zeros(size), np.zeros(size)
    for at in range(len(penalties)):
        for j in range(size):
            l1[j], l2[j] = penalties[at] * sparse[j], penalties[at] * smooth[j]
        failures += not _descend(gram, size, slope, beta, l1, l2, tolerance, 0.0)
        for j in range(size):
            path[at, j] = beta[j]
    return failures


@inlined
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 13 digits, in arithmetic that vectorises: a series, squared eight times."""
    z, value = max(x, -50.0) / 256, 1.0
    for k in range(11, 0, -1):
        value = 1.0 + value * z * (1.0 / k)
    for _ in range(8):
        value *= value
    return value


@inlined
def _log1p(x: float) -> float:
    """log(1 + x) for x from 0 to 1, by the series of the inverse hyperbolic tangent."""
    z, total = x / (2.0 + x), 0.0
    for k in range(27, 0, -2):
        total = total * z * z + 1.0 / k
    return 2.0 * z * total


@vector_kernel
def _respond(family: int, link: Floats, y: Floats, weights: Floats, means: Floats, start: int, rows: int) -> float:
    """Fill in the means of a block of rows, turn its `link` into weighted residuals, and return its loss."""
    loss, eta, mean, w, observed = 0.0, link[0], means[0, start:], weights[start:], y[start:]
    if family == GAUSSIAN:
        for i in range(rows):
            gap = observed[i] - eta[i]
            loss += w[i] * gap * gap / 2
            eta[i] = w[i] * gap
    elif family == BINOMIAL:
        for i in range(rows):
            odds = _exp(-abs(eta[i]))
            mean[i] = (1.0 if eta[i] > 0.0 else odds) / (1.0 + odds)
            loss += w[i] * (_log1p(odds) + max(eta[i], 0.0) - observed[i] * eta[i])
            eta[i] = w[i] * (observed[i] - mean[i])
    elif family == POISSON:
        for i in range(rows):
            small = _exp(-abs(eta[i]))
            mean[i] = 1.0 / small if eta[i] > 0.0 else small
            loss += w[i] * (mean[i] - observed[i] * eta[i])
            eta[i] = w[i] * (observed[i] - mean[i])
    else:
        top, total = np.zeros(rows), np.zeros(rows)
        for k in range(len(link)):
            for i in range(rows):
                top[i] = max(top[i], link[k, i]) if k else link[k, i]
        for k in range(len(link)):
            mean = means[k, start:]
            for i in range(rows):
                mean[i] = _exp(link[k, i] - top[i])
                total[i] += mean[i]
        for i in range(rows):
            loss += w[i] * (math.log(total[i]) + top[i] - link[int(observed[i]), i])
        for k in range(len(link)):
            mean = means[k, start:]
            for i in range(rows):
                mean[i] /= total[i]
                link[k, i] = w[i] * ((observed[i] == k) - mean[i])
    return loss


@inlined
def _sparse_product(matrix: Matrix, j: int, residuals: Floats) -> float:
    total = 0.0
    for place in range(matrix.starts[j], matrix.starts[j + 1]):
        total += matrix.values[place] * residuals[matrix.at[place]]
    return total


@inlined
def _start_links(rows: Rows, beta: Floats, out: Floats) -> None:
    """The offset and the sparse columns' part of each link."""
    matrix, width = rows.matrix, len(rows.matrix.x)
    for k in range(len(out)):
        for i in range(len(rows.y)):
            out[k, i] = rows.offset[i]
        for j in range(width if len(matrix.at) else 0):
            for place in range(matrix.starts[j], matrix.starts[j + 1] if beta[k * width + j] != 0.0 else 0):
                out[k, matrix.at[place]] += beta[k * width + j] * matrix.values[place]


@vector_kernel
def sweep_rows(rows: Rows, state: State, size: int) -> float:
    """One pass over the rows: the loss, each row's means and residuals, and the first `size` members' slopes."""
    matrix, x, beta, slope = rows.matrix, rows.matrix.x, state.beta, state.slope
    (width, n), links, loss = x.shape, len(state.means), 0.0
    link = np.zeros((links, BLOCK))
    _start_links(rows, beta, state.residuals)
    for a in range(size):
        slope[state.members[a]] = 0.0
    for start in range(0, n, BLOCK):
        count = min(BLOCK, n - start)
        for k in range(links):
            begun = state.residuals[k, start:]
            for i in range(count):
                link[k, i] = begun[i]
            for j in range(width):
                amount = beta[k * width + j]
                if amount != 0.0 and matrix.starts[j] == matrix.starts[j + 1]:
                    column = x[j, start:]
                    for i in range(count):
                        link[k, i] += amount * column[i]
        loss += _respond(rows.family, link, rows.y, rows.weights, state.means, start, count)
        for a in range(size):
            c, total = state.members[a], 0.0
            if matrix.starts[c % width] == matrix.starts[c % width + 1]:
                column, residuals = x[c % width, start:], link[c // width]
                for i in range(count):
                    total += column[i] * residuals[i]
                slope[c] += total
        for k in range(links):
            kept = state.residuals[k, start:]
            for i in range(count):
                kept[i] = link[k, i]
    for c in state.members[: size if len(matrix.at) else 0]:
        slope[c] += _sparse_product(matrix, c % width, state.residuals[c // width])
    return loss


@vector_kernel
def _screen(rows: Rows, state: State, sparse: Floats, size: int, bar: float) -> None:
    """The slopes outside the working set: exact where they might pass `bar`, and elsewhere from the rough copy.

    That copy is a quarter of the size, and reading it is most of the work when the data are wide.
    Several links share one reading of the columns, in a matrix product.
    """
    if len(state.residuals) > 1:
        slopes = np.dot(state.residuals, rows.matrix.x.T).ravel()
        for c in state.members[size:]:
            state.slope[c] = slopes[c]
        return
    matrix, residuals, n, length = rows.matrix, state.residuals[0], len(rows.y), 0.0
    scaled = np.zeros(n, np.float32)
    for i in range(n):
        length += abs(residuals[i])
    for i in range(n):
        scaled[i] = residuals[i] / max(length, 1e-300)
    for j in state.members[size:]:
        if matrix.starts[j] < matrix.starts[j + 1]:
            state.slope[j] = _sparse_product(matrix, j, residuals)
            continue
        rough = np.float32(0)
        for i in range(n):
            rough += np.float32(matrix.rough[np.uint64(j), i]) * scaled[i]
        total = rough * matrix.steps[j] * length
        if abs(total) + matrix.steps[j] * length >= bar * sparse[j]:
            total = 0.0
            for i in range(n):
                total += matrix.x[j, i] * residuals[i]
        state.slope[j] = total


@inlined
def _variance(family: int, mean: float) -> float:
    return 1.0 if family == GAUSSIAN else mean * (1 - mean) if family == BINOMIAL else mean


@inlined
def _scale_members(rows: Rows, state: State, first: int, last: int, start: int, by_variance: bool, out: Floats) -> None:
    """A block of some members' columns, padded with zeros: one side or the other of the Hessian's product."""
    width, count = len(rows.matrix.x), min(BLOCK, len(rows.y) - start)
    for a in range(first, last):
        c, line, weights = state.members[a], out[a - first], rows.weights[start:]
        column, means = rows.matrix.x[c % width, start:], state.means[c // width, start:]
        for i in range(count):
            if by_variance:
                line[i] = column[i] * weights[i] * _variance(rows.family, means[i])
            else:
                line[i] = -column[i] * means[i] if rows.family == MULTINOMIAL else column[i]
        for i in range(count, len(line)):
            line[i] = 0.0


@vector_kernel
def _curvature(rows: Rows, state: State, known: int, size: int) -> None:
    """Fill the Hessian of the working set, from its member `known` on."""
    (width, n), members, hessian = rows.matrix.x.shape, state.members, state.hessian
    fresh, plain = np.empty((size - known, min(BLOCK, n))), np.empty((min(size, PANEL), min(BLOCK, n)))
    link = np.empty(size, np.int64)
    for a in range(size):
        link[a] = members[a] // width
        for b in range(size if a >= known else 0):
            hessian[a, b] = 0.0
    for start in range(0, n, BLOCK):
        _scale_members(rows, state, known, size, start, True, fresh)
        for first in range(0, size, PANEL):
            last, top = min(first + PANEL, size), max(first, known)
            _scale_members(rows, state, first, last, start, False, plain)
            product = np.dot(fresh[top - known :], plain[: last - first].T)
            for a in range(top, size):
                out = hessian[a, first:]
                for b in range(last - first):
                    out[b] += product[a - top, b]
        # Between classes the curvature is -p p', and within one it is that plus p.
        for b in range(size if rows.family == MULTINOMIAL else 0):
            column = rows.matrix.x[members[b] - link[b] * width, start:]
            for a in range(max(b, known), size):
                if link[a] == link[b]:
                    total = 0.0
                    for i in range(min(BLOCK, n - start)):
                        total += fresh[a - known, i] * column[i]
                    hessian[a, b] += total
    for a in range(known, size):
        hessian[a, a] *= 1.0 if rows.family == GAUSSIAN else 1 + 1e-8  # A flat direction must not give an endless step.
        for b in range(a):
            hessian[b, a] = hessian[a, b]


@vector_kernel
def _secant(hessian: Floats, size: int, moved: Floats, foreseen: Floats, found: Floats) -> None:
    """The BFGS update, from how the slope was `foreseen` to fall over a move and how it was `found` to."""
    expected = actual = 0.0
    for a in range(size):
        expected += moved[a] * foreseen[a]
        actual += moved[a] * found[a]
    if expected > 1e-20 and 0.2 * expected < actual < 5 * expected:
        for a in range(size):
            gain, loss = found[a] / actual, foreseen[a] / expected
            for b in range(size):
                hessian[a, b] += gain * found[b] - loss * foreseen[b]


@vector_kernel
def _admit(state: State, sparse: Floats, size: int, bar: float) -> int:
    """Bring into the working set the coordinates whose slopes reach `bar`, and return its new size.

    After a poor step thousands may, so the bar is raised until few enough do. The rest wait for another pass.
    """
    members, end = state.members, len(state.members)
    for raised in range(200):
        reached, priced = size, 0
        for a in range(size, end):
            c = members[a]
            if abs(state.slope[c]) >= bar * sparse[c]:
                members[reached], members[a] = c, members[reached]
                reached, priced = reached + 1, priced + (sparse[c] > 0)
        if raised and not priced:  # The last to reach the bar were tied, so they come in together.
            return end
        if priced <= size + 256 or bar <= 0:
            return reached
        end, bar = reached, bar * 1.05
    return end


@vector_kernel
def _dismiss(state: State, sparse: Floats, size: int, bar: float) -> int:
    """Once a third of the working set is idle, move those out of it. Returns its size."""
    members, busy = state.members, 0
    for moving in (False, True):
        busy = 0
        for a in range(size):
            c = members[a]
            if state.beta[c] != 0.0 or abs(state.slope[c]) >= bar * sparse[c]:
                if moving:
                    members[busy], members[a] = c, members[busy]
                busy += 1
        if 3 * busy > 2 * size:
            return size
    return busy


@inlined
def _look_ahead(state: State, size: int, earlier: Floats, own: Floats, fall: Floats) -> None:
    """A least-squares path is nearly straight, so the search starts as far on again as its last step went."""
    for a in range(size):
        last = own[a] - earlier[state.members[a]]
        if own[a] * (own[a] + last) > 0.0:
            own[a] += last
            for b in range(size):
                fall[b] -= last * state.hessian[a, b]


@inlined
def _step(rows: Rows, state: State, size: int, own: Floats, moved: Floats, l1: Floats, l2: Floats) -> float:
    """Move to `own`, or by halves less far, until the penalised loss does not rise. Returns the share taken."""
    before, share = state.progress[LOSS], 2.0
    while share > 1e-9:
        share, rise = share / 2, 0.0
        for a in range(size):
            old = own[a] - moved[a]
            state.beta[state.members[a]] = new = own[a] if share == 1.0 else old + share * moved[a]
            rise += l1[a] * (abs(new) - abs(old)) + l2[a] * (new * new - old * old) / 2
        # For least squares the quadratic is exact, so the members' slopes are known already.
        state.progress[LOSS] = sweep_rows(rows, state, 0 if rows.family == GAUSSIAN else size)
        if rows.family == GAUSSIAN or state.progress[LOSS] + rise <= before + 1e-11 * (1 + abs(before)):
            break
    return share


@vector_kernel
def row_path(
    rows: Rows,
    state: State,
    sparse: Floats,
    smooth: Floats,
    penalties: Floats,
    tolerance: float,
    path: Floats,
    losses: Floats,
) -> int:
    """Proximal Newton steps on a working set whose Hessian is reused along the path.

    Returns how many penalties were done: fewer than all means that `hessian` needs more room.
    """
    beta, slope, members, hessian, progress = state.beta, state.slope, state.members, state.hessian, state.progress
    is_exact, size, stale, room = rows.family == GAUSSIAN, int(progress[SIZE]), progress[STALE], len(hessian)
    own, fall, l1, l2 = np.zeros(room), np.zeros(room), np.zeros(room), np.zeros(room)
    moved, foreseen, found = np.zeros(room), np.zeros(room), np.zeros(room)
    for at in range(len(penalties)):
        penalty, settled = penalties[at], False
        # The strong rule (Tibshirani and others, 2012) admits what is about to be needed. Once a generalised
        # model's set outnumbers the rows, its Hessian costs more than the passes that the rule would save.
        nearest = 0.8 if is_exact or size < len(rows.y) else 1.0
        bar = max(2 * penalty - progress[PENALTY], nearest * penalty) if len(members) > room else -1.0
        # Where the rows are many, a renewed Hessian is dear, so each also serves what will come in rather later.
        ahead = 0.5 * penalty if not is_exact and 20 * size < len(rows.y) else penalty
        kept = _dismiss(state, sparse, size, min(bar, ahead)) if not is_exact and bar > 0 else size
        if kept < size:
            size, stale = kept, math.inf
        for attempt in range(MOST_PASSES):
            known = size
            if size < len(members) and (attempt > 0 or bar < LOOKAHEAD * progress[PENALTY]):
                _screen(rows, state, sparse, size, min(bar, LOOKAHEAD * penalty))
            size = _admit(state, sparse, size, min(bar, penalty))
            if size > known and ahead < bar:
                size = _admit(state, sparse, size, ahead)
            if size > room:
                progress[SIZE], progress[STALE] = known, stale
                return at
            # The Hessian is renewed once the extra passes have cost about as much as renewing it does.
            if not is_exact and (size > known or stale > 2 + 1 / (8 / max(size, 1) + 80 / len(rows.y))):
                known, stale = 0, 0.0
            if size > known:
                _curvature(rows, state, known, size)
            for a in range(size):
                c = members[a]
                own[a], fall[a], l1[a], l2[a] = beta[c], slope[c], penalty * sparse[c], penalty * smooth[c]
            if is_exact and attempt == 0 and at >= 2:
                _look_ahead(state, size, path[at - 2], own, fall)
            _descend(hessian, size, fall, own, l1, l2, tolerance / 2, 0.0 if is_exact else APPROXIMATELY)
            gain = 0.0
            for a in range(size):
                c = members[a]
                moved[a], foreseen[a], found[a] = own[a] - beta[c], slope[c] - fall[a], slope[c]
                gain += moved[a] * (foreseen[a] + l2[a] * moved[a])
            if gain <= tolerance * tolerance:
                for a in range(size):
                    progress[LOSS] -= moved[a] * (found[a] + fall[a]) / 2
                    beta[members[a]], slope[members[a]] = own[a], fall[a]
                settled = True
                break
            share = _step(rows, state, size, own, moved, l1, l2)
            bar, stale = penalty, stale + (attempt > 0) if share == 1.0 else math.inf
            for a in range(size):
                found[a] -= slope[members[a]]
                if is_exact:
                    slope[members[a]] = fall[a]
            if not is_exact and share == 1.0:
                _secant(hessian, size, moved, foreseen, found)
        for c in range(len(beta)):
            path[at, c] = beta[c]
        losses[at], progress[PENALTY] = progress[LOSS], penalty
        progress[FAILURES] += not settled
    progress[SIZE], progress[STALE] = size, stale
    return len(penalties)
