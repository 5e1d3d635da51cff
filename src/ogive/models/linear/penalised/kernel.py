"""The one coordinate descent, and the two walks along a path that use it.

A coordinate pays `penalty * (sparse * |b| + smooth * b² / 2)`, with its own `sparse` and `smooth`.
Callers give finite, contiguous float64 arrays, with one price for each coordinate, and `penalties` in falling order.
Every Hessian is symmetric with no negative curvature, and the rows' weights add up to one.
"""

import math
from typing import NamedTuple

import numpy as np

from ogive.core.arrays import Array, Floats, Indices
from ogive.core.jit import inlined, vector_kernel

GAUSSIAN, BINOMIAL, MULTINOMIAL, POISSON = range(4)
# The places in `State.progress`.
SIZE, LOSS, PENALTY, STALE, FAILURES = range(5)
BLOCK, PANEL = 512, 64
# Slopes within this share of the penalty are kept exact, so that the next penalty can rely on them.
LOOKAHEAD = 0.85
MOST_SWEEPS, MOST_PASSES = 2000, 100


class Rows(NamedTuple):
    """`x` is (columns, rows), with ones first. `rough` is it in 16 bits, in units of each column's `steps`."""

    family: int
    x: Floats
    rough: Array
    steps: Floats
    y: Floats
    weights: Floats
    offset: Floats


class State(NamedTuple):
    """Where a walk stands. Coordinate `k * columns + j` is column j in link k.

    `members` starts with the working set and goes on with the other coordinates that may join it. `progress`
    holds the set's size, the loss, the last penalty, the passes since the Hessian was fresh, and the failures.
    """

    beta: Floats
    slope: Floats
    means: Floats
    residuals: Floats
    members: Indices
    hessian: Floats
    progress: Floats


@vector_kernel
def roughen(x: Floats, rough: Array, steps: Floats) -> None:
    """Fill `rough`, of the shape of the finite `x`, with each of its lines in units of that line's step."""
    for j in range(len(x)):
        largest = 1e-290
        for i in range(x.shape[1]):
            largest = max(largest, abs(x[j, i]))
        steps[j] = largest / 32000
        for i in range(x.shape[1]):
            rough[j, i] = np.rint(x[j, i] * (32000 / largest))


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
def _descend(hessian: Floats, size: int, slope: Floats, beta: Floats, l1: Floats, l2: Floats, tolerance: float) -> bool:
    """Minimise a penalised quadratic from `beta`, where its smooth part falls at the rate `slope`.

    Both are updated in place. Sweeps find which coordinates are non-zero, and conjugate gradients then
    finish in far fewer steps than sweeps would on correlated columns.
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
        failures += not _descend(gram, size, slope, beta, l1, l2, tolerance)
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
            mean[i] = math.exp(min(eta[i], 200.0))
            loss += w[i] * (mean[i] - observed[i] * eta[i])
            eta[i] = w[i] * (observed[i] - mean[i])
    else:
        for i in range(rows):
            top, total = eta[i], 0.0
            for k in range(len(link)):
                top = max(top, link[k, i])
            for k in range(len(link)):
                means[k, start + i] = math.exp(link[k, i] - top)
                total += means[k, start + i]
            loss += w[i] * (math.log(total) + top - link[int(observed[i]), i])
            for k in range(len(link)):
                means[k, start + i] /= total
                link[k, i] = w[i] * ((observed[i] == k) - means[k, start + i])
    return loss


@vector_kernel
def sweep_rows(rows: Rows, state: State, size: int) -> float:
    """One pass over the rows: the loss, each row's means and residuals, and the first `size` members' slopes."""
    x, beta, slope = rows.x, state.beta, state.slope
    (width, n), links, loss = x.shape, len(state.means), 0.0
    link = np.zeros((links, BLOCK))
    for a in range(size):
        slope[state.members[a]] = 0.0
    for start in range(0, n, BLOCK):
        count, shift = min(BLOCK, n - start), rows.offset[start:]
        for k in range(links):
            for i in range(count):
                link[k, i] = shift[i]
            for j in range(width):
                amount = beta[k * width + j]
                if amount != 0.0:
                    column = x[j, start:]
                    for i in range(count):
                        link[k, i] += amount * column[i]
        loss += _respond(rows.family, link, rows.y, rows.weights, state.means, start, count)
        for a in range(size):
            c, total = state.members[a], 0.0
            column, residuals = x[c % width, start:], link[c // width]
            for i in range(count):
                total += column[i] * residuals[i]
            slope[c] += total
        for k in range(links):
            kept = state.residuals[k, start:]
            for i in range(count):
                kept[i] = link[k, i]
    return loss


@vector_kernel
def _screen(rows: Rows, state: State, sparse: Floats, size: int, bar: float) -> None:
    """The slopes outside the working set: exact where they might pass `bar`, and elsewhere from the rough copy.

    That copy is a quarter of the size, and reading it is most of the work when the data are wide.
    """
    (width, n), links = rows.x.shape, len(state.means)
    scaled, sizes = np.zeros((links, n), np.float32), np.zeros(links)
    for k in range(links):
        for i in range(n):
            sizes[k] += abs(state.residuals[k, i])
        for i in range(n):
            scaled[k, i] = state.residuals[k, i] / max(sizes[k], 1e-300)
    for a in range(size, len(state.members)):
        c, rough = state.members[a], np.float32(0)
        k, j = (0, c) if links == 1 else (c // width, c % width)
        for i in range(n):
            rough += np.float32(rows.rough[np.uint64(j), i]) * scaled[np.uint64(k), i]
        total = rough * rows.steps[j] * sizes[k]
        if abs(total) + rows.steps[j] * sizes[k] >= bar * sparse[c]:
            total = 0.0
            for i in range(n):
                total += rows.x[j, i] * state.residuals[k, i]
        state.slope[c] = total


@inlined
def _variance(family: int, mean: float) -> float:
    return 1.0 if family == GAUSSIAN else mean * (1 - mean) if family == BINOMIAL else mean


@vector_kernel
def _curvature(rows: Rows, state: State, known: int, size: int) -> None:
    """Fill the Hessian of the working set, from its member `known` on."""
    (width, n), family, members, hessian = rows.x.shape, rows.family, state.members, state.hessian
    block = min(BLOCK, n)
    fresh, plain = np.empty((size - known, block)), np.empty((min(size, PANEL), block))
    for a in range(known, size):
        for b in range(size):
            hessian[a, b] = 0.0
    # Between classes the curvature is -p p'. Within one it is that plus p, which a second round adds.
    for within in range(2 if family == MULTINOMIAL else 1):
        for start in range(0, n, BLOCK):
            count, weights = min(BLOCK, n - start), rows.weights[start:]
            for a in range(known, size):
                column, means = rows.x[members[a] % width, start:], state.means[members[a] // width, start:]
                for i in range(count):
                    fresh[a - known, i] = column[i] * weights[i] * _variance(family, means[i])
                for i in range(count, block):
                    fresh[a - known, i] = 0.0
            for first in range(0, size, PANEL):
                last, top = min(first + PANEL, size), max(first, known)
                for b in range(first, last):
                    column, means = rows.x[members[b] % width, start:], state.means[members[b] // width, start:]
                    for i in range(count):
                        plain[b - first, i] = (
                            -column[i] * means[i] if family == MULTINOMIAL and within == 0 else column[i]
                        )
                    for i in range(count, block):
                        plain[b - first, i] = 0.0
                product = np.dot(fresh[top - known :], plain[: last - first].T)
                for a in range(top, size):
                    for b in range(first, last):
                        if within == 0 or members[a] // width == members[b] // width:
                            hessian[a, b] += product[a - top, b - first]
    for a in range(known, size):
        hessian[a, a] *= 1.0 if family == GAUSSIAN else 1 + 1e-8  # A flat direction must not give an endless step.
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
    family = rows.family
    size, loss, stale, room = int(progress[SIZE]), progress[LOSS], progress[STALE], len(hessian)
    own, fall, l1, l2 = np.zeros(room), np.zeros(room), np.zeros(room), np.zeros(room)
    moved, foreseen, found = np.zeros(room), np.zeros(room), np.zeros(room)
    for at in range(len(penalties)):
        penalty, settled = penalties[at], False
        # The strong rule (Tibshirani and others, 2012) admits what is about to be needed.
        bar = max(2 * penalty - progress[PENALTY], 0.8 * penalty) if len(members) > room else -1.0
        kept = _dismiss(state, sparse, size, min(bar, penalty)) if family != GAUSSIAN and bar > 0 else size
        if kept < size:
            size, stale = kept, math.inf
        for attempt in range(MOST_PASSES):
            known = size
            if size < len(members) and (attempt > 0 or bar < LOOKAHEAD * progress[PENALTY]):
                _screen(rows, state, sparse, size, min(bar, LOOKAHEAD * penalty))
            size = _admit(state, sparse, size, min(bar, penalty))
            if size > room:
                progress[SIZE], progress[LOSS], progress[STALE] = known, loss, stale
                return at
            if family != GAUSSIAN and (size > known or stale > 3 + size / 8):
                known, stale = 0, 0.0
            if size > known:
                _curvature(rows, state, known, size)
            for a in range(size):
                c = members[a]
                own[a], fall[a], l1[a], l2[a] = beta[c], slope[c], penalty * sparse[c], penalty * smooth[c]
            # A least-squares path is nearly straight, so the search starts as far on again as its last step went.
            for a in range(size if family == GAUSSIAN and attempt == 0 and at >= 2 else 0):
                last = own[a] - path[at - 2, members[a]]
                if own[a] * (own[a] + last) > 0.0:
                    own[a] += last
                    for b in range(size):
                        fall[b] -= last * hessian[a, b]
            _descend(hessian, size, fall, own, l1, l2, tolerance / 2)
            gain = 0.0
            for a in range(size):
                c = members[a]
                moved[a], foreseen[a], found[a] = own[a] - beta[c], slope[c] - fall[a], slope[c]
                gain += moved[a] * (foreseen[a] + l2[a] * moved[a])
            if gain <= tolerance * tolerance:
                for a in range(size):
                    loss -= moved[a] * (found[a] + fall[a]) / 2
                    beta[members[a]], slope[members[a]] = own[a], fall[a]
                settled = True
                break
            before, share = loss, 2.0
            while share > 1e-9:
                share, rise = share / 2, 0.0
                for a in range(size):
                    old = own[a] - moved[a]
                    beta[members[a]] = new = own[a] if share == 1.0 else old + share * moved[a]
                    rise += l1[a] * (abs(new) - abs(old)) + l2[a] * (new * new - old * old) / 2
                # For least squares the quadratic is exact, so the members' slopes are known already.
                loss = sweep_rows(rows, state, 0 if family == GAUSSIAN else size)
                if family == GAUSSIAN or loss + rise <= before + 1e-11 * (1 + abs(before)):
                    break
            for a in range(size if family == GAUSSIAN else 0):
                slope[members[a]] = fall[a]
            bar, stale = penalty, stale + (attempt > 0) if share == 1.0 else math.inf
            if family != GAUSSIAN and share == 1.0:
                for a in range(size):
                    found[a] -= slope[members[a]]
                _secant(hessian, size, moved, foreseen, found)
        for c in range(len(beta)):
            path[at, c] = beta[c]
        losses[at], progress[PENALTY] = loss, penalty
        progress[FAILURES] += not settled
    progress[SIZE], progress[LOSS], progress[STALE] = size, loss, stale
    return len(penalties)
