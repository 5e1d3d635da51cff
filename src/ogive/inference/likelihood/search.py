"""Finding the maximum: among the roots that the algebra gave, or else numerically."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ogive.core.arrays import EPSILON, Floats
from ogive.core.errors import DataError
from ogive.core.seeds import stream
from ogive.data.formula.syntax import Node
from ogive.inference.likelihood.derivation import Solutions
from ogive.inference.likelihood.objective import Objective
from ogive.inference.likelihood.support import spread
from ogive.probability.expressions import evaluate

MOST_STARTS, STARTS_FOLLOWED, MOST_STEPS = 3000, 4, 100
ROWS_FOR_STARTS, ROWS_FOR_SEARCH = 100, 2000


def best_roots(objective: Objective, solutions: Solutions) -> tuple[Floats | None, dict[str, Node]]:
    """The value and formulas of the closed form that is a maximum here, if any is. Ties go to positive values."""
    if len(solutions.roots) < len(objective.density.parameters):
        return None, {}
    found = []
    for roots in itertools.islice(itertools.product(*solutions.roots.values()), 64):
        values, chosen = dict(objective.known), dict(zip(solutions.roots, roots, strict=True))
        for name, root in chosen.items():
            values[name] = float(evaluate(root, values | objective.statistics(root, solutions.statistics, values)))
        theta = np.array([values[name] for name in objective.density.parameters])
        found.append((objective.loss(theta), theta, chosen))
    loss, theta, chosen = min(found, key=lambda each: (each[0], -each[1].sum()))
    return (theta, chosen) if math.isfinite(loss) and not _improvable(objective, theta, loss) else (None, {})


def _noise(objective: Objective, loss: float) -> float:
    return 1e-11 * (abs(loss) + objective.n)


def neighbours(theta: Floats, share: float) -> Floats:
    """Each parameter moved up by a share of its size, then each moved down."""
    moves = np.diag(share * np.where(theta == 0, 1, np.abs(theta)))
    return np.asarray(theta + np.vstack([moves, -moves]))


def _improvable(objective: Objective, theta: Floats, loss: float) -> bool:
    return bool(objective.losses(neighbours(theta, 0.01)).min() < loss - _noise(objective, loss))


def maximise(objective: Objective, start: Mapping[str, float], trial: Mapping[str, float]) -> Floats:
    """Follow a few good starts on a thinned sample, then finish the best on every row."""
    rough = objective.thinned(ROWS_FOR_SEARCH)
    # The fence only keeps the first, long steps from leaping to where the formula is no density.
    fenced = _fenced(rough, {**trial, **start})
    ends = [_newton(fenced, theta) for theta in _starts(fenced.thinned(ROWS_FOR_STARTS), start, trial)]
    ends.sort(key=lambda end: rough.loss(end[0]))
    # A true peak is preferred to a higher spike, as where one component of a mixture shrinks onto a row.
    peaks = [theta for theta, smooth in ends if smooth]
    if not peaks or len(peaks[0]) <= 2:
        peaks += [_descend(rough, theta) for theta, smooth in ends[:2] if not smooth]
    least = min(map(rough.loss, peaks))
    theta = min((theta for theta in peaks if rough.loss(theta) <= least + 1e-7), key=lambda theta: sum(theta < 0))
    return theta if rough is objective else _descend(objective, theta)


def _sizes(objective: Objective) -> Floats:
    """Guesses at the sizes that parameters have: a few plain numbers, the data's centre, spread and kin."""
    y, weights = objective.y, objective.counts / objective.n
    with np.errstate(all="ignore"):
        mean = weights @ y
        sd = np.sqrt(weights @ (y - mean) ** 2)
        quartiles = objective.quantiles([0.25, 0.5, 0.75])
        sizes = np.hstack([0.1, 0.5, 0.9, 1, 3, -0.5, mean, quartiles, sd, sd**2, 1 / mean, 1 / sd, 1 / sd**2])
        shapes = [np.log(quartiles[1]), (mean / sd) ** 2, mean / sd**2, sd / 3]
        ends = [y[0] - sd, y[-1] + sd, np.abs(y).max() + sd, y[0] / 2]
    # Off the round numbers, at which a power of zero could hide a value that has no density.
    return np.unique(np.nan_to_num(np.nextafter(np.hstack([sizes, shapes, ends]), np.inf)))


def _fenced(objective: Objective, trial: Mapping[str, float]) -> Objective:
    """The problem with each parameter kept above 0, or below 1, if the total is not one beyond."""

    def spoils(name: str, value: float) -> bool:
        total = spread(objective.density, objective.support, {**trial, name: value}).total
        return name not in objective.support.names and not abs(total - 1) < 0.01

    bounds = tuple(
        (
            max(low, 0.0) if trial[name] > 0 and spoils(name, -0.37) else low,
            min(high, 1.0) if trial[name] < 1 and spoils(name, 7.3) else high,
        )
        for name, (low, high) in zip(objective.density.parameters, objective.bounds, strict=True)
    )
    return replace(objective, bounds=bounds)


def _starts(objective: Objective, start: Mapping[str, float], trial: Mapping[str, float]) -> Floats:
    """The best of many combinations of guesses."""
    sizes = _sizes(objective)
    guesses = [
        [start[name]] if name in start else np.append(sizes[(sizes > low) & (sizes < high)], trial[name])
        for name, (low, high) in zip(objective.density.parameters, objective.bounds, strict=True)
    ]
    if math.prod(map(len, guesses)) <= MOST_STARTS:
        thetas = np.array(list(itertools.product(*guesses)))
    else:
        generator = stream(0, "starts")
        thetas = np.column_stack([generator.choice(each, MOST_STARTS * len(guesses)) for each in guesses])
    losses = objective.losses(thetas)
    best = np.argsort(losses, kind="stable")[: STARTS_FOLLOWED * max(1, len(guesses) - 2)]
    if not np.isfinite(losses[best[0]]):
        raise DataError(
            f"The data have no finite likelihood at {'the start given' if start else 'any start tried'}. "
            "Look for a value at which the density is zero or infinite, such as 0, or give a valid start=."
        )
    return np.asarray(thetas[best[np.isfinite(losses[best])]])


def _descend(objective: Objective, theta: Floats) -> Floats:
    """Newton's method and, at a kink or an edge, the simplex, restarted once since it can stall."""
    theta, smooth = _newton(objective, theta)
    return theta if smooth else _newton(objective, _simplex(objective, _simplex(objective, theta)))[0]


def _newton(objective: Objective, theta: Floats) -> tuple[Floats, bool]:
    """Where Newton's method ends, and whether that is a smooth peak."""
    loss = objective.loss(theta)
    for _ in range(MOST_STEPS):
        slope, curvature = objective.slope(theta), objective.curvature(theta)
        with np.errstate(all="ignore"):
            scale = np.sqrt(np.abs(np.diag(curvature)))
            scaled = curvature / scale / scale[:, None]
            if not (np.isfinite(scaled).all() and np.isfinite(slope).all()):
                break
            # Scaled, the step is the same in any units; with absolute eigenvalues, it always leads downhill.
            sizes, axes = np.linalg.eigh(scaled)
            move = -axes @ (axes.T @ (slope / scale) / np.maximum(np.abs(sizes), 1e-14)) / scale
            gain, noise = -float(slope @ move), _noise(objective, loss)
            if gain < noise or (np.abs(move) <= 4 * EPSILON * np.abs(theta)).all():
                last = theta + move if objective.loss(theta + move) <= loss + noise else theta
                return last, bool(sizes[0] > 1e-11)
            shorter = (theta + move / 2**k for k in range(30))
            better = next(((step, new) for step in shorter if (new := objective.loss(step)) < loss), None)
        if better is None:
            break
        theta, loss = better
    return theta, False


def _simplex(objective: Objective, theta: Floats) -> Floats:
    from scipy import optimize

    unit = np.where(theta == 0, 1, np.abs(theta))
    options = {"xatol": 1e-12, "fatol": _noise(objective, objective.loss(theta)), "maxfev": 300 * len(theta)}
    with np.errstate(all="ignore"):
        found = optimize.minimize(
            lambda u: objective.loss(u * unit), theta / unit, method="Nelder-Mead", options=options
        )  # type: ignore[call-overload]
        return np.asarray(found.x * unit) if found.fun < objective.loss(theta) else theta
