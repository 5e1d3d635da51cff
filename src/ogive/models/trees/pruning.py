"""Cost-complexity pruning, and cross-validation over the sizes that it gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from ogive.core.arrays import Array, Floats, Indices
from ogive.data.folds import Split
from ogive.models.sample import Sample
from ogive.models.trees import routing
from ogive.models.trees.nodes import Binned, Grown, Nodes, block_of, class_counts

Metric = Literal["deviance", "class"]
# In held-out deviance, a leaf's shares are pulled toward the root's by this many rows, so that none is zero.
SMOOTHING = 2.0
# The number of leaves that stands for no pruning, in options that are saved as whole numbers.
EVERY_LEAF = 2**62


@dataclass(frozen=True, slots=True)
class Sizes:
    """The nested subtrees, smallest first: each is the best from its `prices` per leaf up to the one before's.

    `costs` are their training deviances or errors. Held-out `errors` are per row, and NaN where not tried.
    """

    leaves: Indices
    prices: Floats
    costs: Floats
    errors: Floats
    std_errors: Floats


@dataclass(frozen=True, slots=True)
class Pruned:
    """For each node: its `rows`, its mean or class shares, its deviance, and the price that would prune it."""

    nodes: Nodes
    rows: Floats
    values: Floats
    deviances: Floats
    prices: Floats
    sizes: Sizes


@dataclass(frozen=True, slots=True)
class Curve:
    """A tree's cost with none of its splits, then with each more, in order of their falling `prices`."""

    prices: Floats
    costs: Floats

    def surviving(self, prices: Floats) -> Indices:
        return np.searchsorted(-self.prices, -prices, side="left")

    def at(self, prices: Floats) -> Floats:
        return self.costs[self.surviving(prices)]


def smoothed(counts: Floats, strength: float) -> Floats:
    """Each node's class shares, with `strength` more rows shared out as at the root."""
    prior = (counts[0] + 0.5) / (counts[0] + 0.5).sum()
    return np.asarray((counts + strength * prior) / (counts.sum(axis=1, keepdims=True) + strength))


class Candidate:
    """A tree grown on some rows, with the price per leaf at which each of its splits is pruned."""

    def __init__(self, sample: Sample, binned: Binned, trains: Array, min_gain: float, metric: Metric) -> None:
        self._sample, self._binned, self._metric = sample, binned, metric
        y = binned.y[trains]
        counts = np.bincount(sample.y[trains]) if sample.response.classes else np.empty(0)
        self.root_deviance = float(
            _deviances(counts[None].astype(float))[0] if len(counts) else np.sum((y - y.mean()) ** 2)
        )
        self.grown: Grown = binned.grow(trains.astype(np.int32), min_gain=min_gain * self.root_deviance)
        links = self.grown.nodes.links
        self.splits = np.flatnonzero(links[:, 1])
        self.gains, self.root_cost = self.grown.gains, self.root_deviance
        if metric == "class":
            wrong = self.grown.totals[:, 0] - class_counts(self.grown.totals).max(axis=1)
            self.gains, self.root_cost = self._falls(wrong), float(wrong[0])
        self.prices = np.empty(len(links))
        routing.weakest_links(links, self.gains, self.prices)

    def _falls(self, costs: Floats) -> Floats:
        """How much each split lowers a cost that every node has."""
        falls, children = np.zeros(len(costs)), self.grown.nodes.links[self.splits, 1]
        falls[self.splits] = costs[self.splits] - costs[children] - costs[children + 1]
        return falls

    def _curve(self, root: float, falls: Floats) -> Curve:
        order = self.splits[np.argsort(-self.prices[self.splits], kind="stable")]
        return Curve(self.prices[order], np.maximum(root - np.append(0.0, np.cumsum(falls[order])), 0.0))

    def sizes(self) -> Sizes:
        steps = np.unique(self.prices[self.splits])[::-1]
        # Splits whose prices differ only by rounding go together.
        steps = steps[np.append(True, steps[1:] < steps[:-1] * (1 - 1e-10))] if len(steps) else steps
        prices = np.append(steps, -np.inf)
        curve, untried = self._curve(self.root_cost, self.gains), np.full(len(prices), np.nan)
        return Sizes(curve.surviving(prices) + 1, prices, curve.at(prices), untried, untried)

    def held_out_losses(self, split: Split) -> Curve:
        """The total loss on the split's test rows, as the price falls."""
        test, totals, response = split.test, self.grown.totals, self._sample.response
        leaves, size = self.grown.nodes.leaves_of(block_of(self._binned.columns, test)), len(totals)
        y = self._binned.y[test, None]
        met = self.grown.nodes.sums_above(
            leaves, y == np.arange(response.outputs) if response.classes else y ** np.arange(3)
        )
        if not response.classes:
            means = totals[:, 1] / totals[:, 0]
            losses = met[:, 2] - 2 * means * met[:, 1] + means**2 * met[:, 0]
        elif self._metric == "class":
            losses = met.sum(axis=1) - met[np.arange(size), class_counts(totals).argmax(axis=1)]
        else:
            losses = -2 * (met * np.log(smoothed(class_counts(totals), SMOOTHING))).sum(axis=1)
        return self._curve(losses[0], self._falls(losses))

    def pruned(self, sizes: Sizes, chosen: int, smoothing: float) -> Pruned:
        """A copy of the tree of all the rows, cut back to one of its sizes."""
        old, survives = self.grown.nodes, self.prices > max(sizes.prices[chosen], -0.5)
        children = old.links[survives, 1]
        kept = np.sort(np.concatenate([[0], children, children + 1]))
        links = np.where(survives[kept, None], old.links[kept], 0).astype(np.int32)
        links[:, 1] = np.searchsorted(kept, links[:, 1])
        on_levels, cuts = (links[:, 0] & 2) > 0, np.where(survives[kept], old.cuts[kept], 0.0)
        subsets = old.subsets[cuts[on_levels].astype(np.int64)]
        cuts[on_levels] = np.arange(len(subsets))
        nodes, totals = Nodes(links, cuts, subsets), self.grown.totals[kept]
        prices = np.where(survives[kept], self.prices[kept], -1.0)
        if self._sample.response.classes:
            counts = class_counts(totals)
            return Pruned(nodes, totals[:, 0].copy(), smoothed(counts, smoothing), _deviances(counts), prices, sizes)
        y, leaves = self._sample.y, nodes.leaves_of(block_of(self._binned.columns, slice(None)))
        means = nodes.sums_above(leaves, y[:, None]) / totals[:, :1]
        own = np.bincount(leaves, (y - means[leaves, 0]) ** 2, len(kept)) + self.grown.gains[kept] * survives[kept]
        deviances = nodes.sums_above(np.arange(len(kept)), own[:, None]).ravel()
        return Pruned(nodes, totals[:, 0].copy(), means, deviances, prices, sizes)

    def detach(self) -> Candidate:
        """Take the tree out of the thread's scratch space, so that it outlasts the next one grown."""
        grown, nodes = self.grown, self.grown.nodes
        self.grown = Grown(
            Nodes(nodes.links.copy(), nodes.cuts.copy(), nodes.subsets.copy()), grown.totals.copy(), grown.gains.copy()
        )
        self.gains = self.gains.copy()
        return self


def _deviances(counts: Floats) -> Floats:
    return np.asarray(-2 * special.xlogy(counts, counts / counts.sum(axis=1, keepdims=True)).sum(axis=1) + 0.0)


def middle_prices(sizes: Sizes) -> Floats:
    """A typical price for each size: the geometric middle of the prices at which it is the best."""
    low = np.maximum(sizes.prices, 0.0)
    middles = np.append(np.inf, np.sqrt(low[1:]) * np.sqrt(low[:-1]))
    return np.where(np.isneginf(sizes.prices) & (np.arange(len(low)) > 0), -0.5, middles)
