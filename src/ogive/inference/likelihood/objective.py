"""The negative log-likelihood of a sample, and its derivatives, as numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.core.arrays import Floats, spans
from ogive.data.formula.syntax import Node, names_in
from ogive.inference.likelihood.density import Density
from ogive.inference.likelihood.derivation import ROWS, Calculus, Statistic
from ogive.inference.likelihood.support import Bounds, Support
from ogive.probability.expressions import Values, evaluate

# Rows at a time, so that each step of an expression stays in the cache.
BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Objective:
    """`y` holds the distinct values in order, and `counts` how often each occurs."""

    density: Density
    support: Support
    calculus: Calculus
    bounds: Bounds
    y: Floats
    counts: Floats
    known: Mapping[str, float]

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    def quantiles(self, shares: Sequence[float] | Floats) -> Floats:
        return np.asarray(self.y[np.searchsorted(np.cumsum(self.counts)[:-1], np.multiply(shares, self.n))])

    def thinned(self, size: int) -> "Objective":
        """The same problem on evenly spaced quantiles of the sample, its extremes among them."""
        if len(self.y) <= size:
            return self
        y, counts = np.unique_counts(self.quantiles(np.linspace(0, 1, size)))
        return replace(self, y=y, counts=counts.astype(float))

    def values(self, theta: Floats) -> dict[str, Any]:
        return {**self.known, **dict(zip(self.density.parameters, theta, strict=True))}

    def loss(self, theta: Sequence[float] | Floats) -> float:
        return float(self.losses(np.array([theta], float))[0])

    def losses(self, thetas: Floats) -> Floats:
        """The negative log-likelihood at each row of parameters. Infinite where they are not allowed."""
        values = self.values(thetas.T[:, :, None])
        least, most = np.array(self.bounds).T
        low, high = self.support.ends(values)
        total = np.zeros(len(thetas))
        with np.errstate(all="ignore"):
            # A negative density anywhere, and not only at the data, rules the parameters out.
            sign, log = self.density.signed_log(np.clip(self._probes(thetas), low, high), values)
            ruled_out = ((sign < 0) & (log > -30)) | (self.y[0] < low) | (self.y[-1] > high)
            for rows in spans(len(self.y), BLOCK):
                sign, log = self.density.signed_log(self.y[rows], values)
                total -= np.where(sign > 0, log, np.nan) @ self.counts[rows]
        allowed = ~ruled_out.any(axis=1) & ((thetas >= least) & (thetas <= most)).all(axis=1)
        return np.where(allowed & np.isfinite(total), total, math.inf)

    def _probes(self, thetas: Floats) -> Floats:
        """Where a density is likeliest to be negative: beyond the data, and at its own parameters."""
        reach = (self.y[-1] - self.y[0] or 1.0) * np.array([0.5, 1, 3, 30])
        beyond = np.concatenate([self.y[0] - reach, self.y[-1] + reach, self.y[0] + [-1, 1]])
        if self.support.listed:
            return np.tile(self.support.listed[:50], (len(thetas), 1))
        probes = np.hstack([np.tile(beyond, (len(thetas), 1)), thetas])
        return np.rint(probes) if self.support.is_discrete else probes

    def sums(self, nodes: Sequence[Node], values: Values) -> Floats:
        """Each expression, summed over the rows."""
        totals = np.zeros(len(nodes))
        with np.errstate(all="ignore"):
            for rows in spans(len(self.y), BLOCK):
                at = {**values, self.density.variable: self.y[rows]}
                totals += [np.sum(evaluate(node, at) * self.counts[rows]) for node in nodes]
        return totals

    def slope(self, theta: Floats) -> Floats:
        return self.sums(self.calculus.slopes, self.values(theta))

    def curvature(self, theta: Floats) -> Floats:
        above = np.triu_indices(len(theta))
        matrix = np.empty((len(theta), len(theta)))
        nodes = [self.calculus.curvatures[a][b] for a, b in zip(*above, strict=True)]
        matrix[above] = matrix.T[above] = self.sums(nodes, self.values(theta))
        return matrix

    def statistics(self, node: Node, meanings: Mapping[str, Statistic], values: Values) -> dict[str, float]:
        """The number of rows, and the statistics that an expression holds."""
        found = {ROWS: float(self.n)}
        for name in set(names_in(node)) & set(meanings):
            statistic = meanings[name]
            if statistic.kind == "sum":
                found[name] = float(self.sums([statistic.of], values)[0])
            else:
                nudge = 0.25 / self.n
                shares = {"min": [0.0], "max": [1.0], "median": [0.5 - nudge, 0.5 + nudge]}[statistic.kind]
                found[name] = float(self.quantiles(shares).mean())
        return found
