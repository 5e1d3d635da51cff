"""Growing a forest's trees on bootstrap samples, predicting with them, and judging them out of bag."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core import metrics, pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Codes, Floats, Indices, spans
from ogive.core.errors import DataError
from ogive.core.seeds import stream
from ogive.data.design import Design
from ogive.data.response import Response
from ogive.models.importance import Importance
from ogive.models.performance import HeldOut
from ogive.models.sample import Sample
from ogive.models.trees import growing, marching, nodes, routing
from ogive.models.trees.nodes import Binned, Bits, Grown, Nodes, Rules

BINS = 255
# As in ranger, a node of a regression forest with five rows or fewer is not split.
MIN_SPLIT_FOR_NUMBERS, MIN_SPLIT_FOR_CLASSES = 6, 2
LEVEL_TOLL = 0.75
MOST_ROWS_SHUFFLED = 2000
ROWS_A_WAVE, CELLS_A_BLOCK = 2_000_000, 2**19


@dataclass(frozen=True, slots=True, kw_only=True)
class Grove:
    """All the trees, end to end. Row t of `starts` is where tree t begins in the nodes, subsets and values.

    A leaf's code is its row among its tree's `values`: a mean, the second class's share, or each class's.
    `prior` has the classes' overall shares, and `gains` the total gain of each column's splits.
    """

    links: Codes
    cuts: Floats
    subsets: Bits
    values: Floats
    starts: Indices
    prior: Floats
    gains: Floats

    def tree(self, t: int) -> tuple[Nodes, Floats]:
        own, subsets, values = (slice(*ends) for ends in self.starts[t : t + 2].T)
        return Nodes(self.links[own], self.cuts[own], self.subsets[subsets]), self.values[values]

    def add_up(self, x: Floats, rows: Indices, trees: slice, sums: Floats) -> None:
        starts = self.starts[trees.start : trees.stop + 1]
        routing.add_up(x, rows, self.links, self.cuts, self.subsets, self.values, starts, sums)

    def pays_to_pack(self, rows: int) -> bool:
        """Packing takes a pass over the nodes, and then each cell takes a search."""
        trees = len(self.starts) - 1
        return rows > max(len(self.links) / trees / 2, 500) and len(self.gains) < 4 * trees

    def pack(self, design: Design) -> marching.Packed | None:
        levels = [len(design.variables[v].levels or ()) for v, _ in nodes.split_columns(design)]
        return marching.Packed.of(self.links, self.cuts, self.subsets, self.starts, levels)

    def sums(self, columns: Sequence[Floats], packed: marching.Packed | None) -> Floats:
        """Every tree's value for each row, added up. A row's sum does not depend on the block that it is in."""
        n, trees = len(columns[0]), slice(0, len(self.starts) - 1)
        sums, share = np.zeros((n, self.values.shape[1])), pool.cores()
        blocks = -(-n * len(columns) // (CELLS_A_BLOCK * share)) * share or 1

        def block(rows: slice) -> None:
            if packed is None:
                self.add_up(nodes.block_of(columns, rows), np.arange(rows.stop - rows.start), trees, sums[rows])
            else:
                keys = packed.keys(columns, rows)
                marching.add_up(keys, packed.nodes, packed.members, self.links, self.values, self.starts, sums[rows])

        pool.run(block, spans(n, max(-(-n // blocks), 256)), "Predicting")
        return sums

    def of_tree(self, t: int, x: Floats) -> Floats:
        values = np.zeros((x.shape[1], self.values.shape[1]))
        self.add_up(x, np.arange(x.shape[1]), slice(t, t + 1), values)
        return values

    def each_tree(self, x: Floats) -> Floats:
        return np.array([self.of_tree(t, x) for t in range(len(self.starts) - 1)])

    def estimates(self, sums: Floats, trees: Floats | int, response: Response) -> Floats:
        """Means or shares from the sums over so many trees. One more vote, as `prior`, keeps shares above zero."""
        if not response.classes:
            return np.asarray(sums[:, 0] / trees)
        votes = np.reshape(trees, (-1, 1))
        return np.asarray(
            ((np.hstack([votes - sums, sums]) if response.is_binary else sums) + self.prior) / (votes + 1)
        )

    def validate(self, design: Design, response: Response) -> None:
        starts, outputs = self.starts, 1 if response.is_binary else response.outputs
        ensure(
            starts.ndim == 2 and starts.shape[1] == 3 and len(starts) > 1 and not starts[0].any(), "the list of trees"
        )
        ends = [len(self.links), len(self.subsets), len(self.values)]
        ensure(
            (np.diff(starts, axis=0) >= 0).all() and starts[-1].tolist() == ends and len(self.cuts) == ends[0],
            "the trees' sizes",
        )
        ensure(self.values.shape == (ends[2], outputs) and self.prior.shape == (len(response.classes),), "the leaves")
        ensure(design.variables and self.gains.shape == (len(nodes.split_columns(design)),), "the columns' gains")
        for t in range(len(starts) - 1):
            tree, values = self.tree(t)
            tree.validate(design, nodes.subset_words(design))
            slots = tree.links[tree.links[:, 1] == 0, 0]
            ensure(slots.min() >= 0 and slots.max() < len(values), "a leaf's value")


class Bags:
    """The bootstrap sample of each tree, which can be drawn again at any time. Groups are drawn whole."""

    def __init__(self, sample: Sample, trees: int) -> None:
        self.seeds: list[list[int]] = stream(sample.spec.seed, "forest").integers(2**62, size=(trees, 2)).tolist()
        self._units = None if sample.groups is None else np.unique_inverse(sample.groups)[1]
        self._count = sample.n if self._units is None else int(self._units.max()) + 1

    def counts(self, tree: int) -> Codes:
        counts = np.zeros(self._count, np.int32)
        growing.draw_counts(np.array(self.seeds[tree][:1], np.uint64), counts)
        return counts if self._units is None else counts[self._units]

    def left_out(self, tree: int) -> Indices:
        return np.flatnonzero(self.counts(tree) == 0)


def _packed(grown: Grown, centre: float, columns: int) -> tuple[Codes, Floats, Bits, Floats, Floats]:
    """What prediction needs of a tree. Past two classes, the pure leaves of a class share one row of values."""
    links, subsets = grown.nodes.links.copy(), grown.nodes.subsets
    leaves, gains = (
        np.flatnonzero(links[:, 1] == 0),
        np.bincount(links[:, 0] >> 2, grown.gains, columns).astype(float),
    )
    totals = grown.totals.take(leaves, axis=0)
    values, slots = totals[:, 1:] / totals[:, :1] + centre, np.arange(len(leaves))
    if (classes := values.shape[1]) > 1:
        commonest = values.argmax(axis=1)
        mixed = values[slots, commonest] < 1
        values, slots = (
            np.vstack([np.eye(classes), values[mixed]]),
            np.where(mixed, classes - 1 + np.cumsum(mixed), commonest),
        )
    links[leaves, 0] = slots
    return links, grown.nodes.cuts.copy(), subsets[:, : subsets.shape[1] // 2].copy(), values, gains


def plant(sample: Sample, trees: int, candidates: int, min_leaf: int) -> Grove:
    min_split = MIN_SPLIT_FOR_CLASSES if sample.response.classes else MIN_SPLIT_FOR_NUMBERS
    rules = Rules(
        candidates=candidates, min_leaf=min_leaf, min_split=min_split, by_deviance=False, level_toll=LEVEL_TOLL
    )
    binned, bags = Binned(sample, BINS, rules), Bags(sample, trees)

    def batch(own: slice) -> list[tuple[Codes, Floats, Bits, Floats, Floats]]:
        grown = (binned.grow(bags.counts(t), seed=bags.seeds[t][1]) for t in range(trees)[own])
        return [_packed(tree, binned.centre, len(binned.columns)) for tree in grown]

    # A bytearray grows in place, whereas joining the trees at the end would hold the forest twice.
    stores, sizes, gains = [bytearray() for _ in range(4)], [(0, 0, 0)], np.zeros(len(binned.columns))

    def wave(own: slice) -> None:
        batches = pool.run(batch, spans(own.stop, int(np.clip(50_000 // sample.n, 1, 50)), own.start))
        for links, cuts, subsets, values, gained in itertools.chain(*batches):
            parts: tuple[Array, ...] = (links, cuts, subsets, values)
            for store, part in zip(stores, parts, strict=True):
                store.extend(part.tobytes())
            sizes.append((len(links), len(subsets), len(values)))
            np.add(gains, gained, out=gains)

    pool.in_turn(wave, spans(trees, max(ROWS_A_WAVE // sample.n // 4 * 4, 4 * pool.cores())), "Growing trees")
    return Grove(
        links=np.frombuffer(stores[0], np.int32).reshape(-1, 2),
        cuts=np.frombuffer(stores[1]),
        subsets=np.frombuffer(stores[2], np.uint64).reshape(-1, nodes.subset_words(sample.design)),
        values=np.frombuffer(stores[3]).reshape(-1, 1 if sample.response.is_binary else sample.response.outputs),
        starts=np.cumsum(sizes, axis=0),
        prior=np.bincount(sample.y) / sample.n if sample.response.classes else np.empty(0),
        gains=gains,
    )


def _matrix(sample: Sample, rows: slice = slice(None)) -> Floats:
    return nodes.block_of(nodes.plain_columns(sample.design, sample.features), rows)


def out_of_bag(grove: Grove, sample: Sample) -> HeldOut:
    trees, x = len(grove.starts) - 1, _matrix(sample)
    bags = Bags(sample, trees)

    def batch(own: slice) -> tuple[Floats, Floats]:
        sums, votes = np.zeros((sample.n, grove.values.shape[1])), np.zeros(sample.n)
        for t in range(trees)[own]:
            pool.checkpoint()
            rows = bags.left_out(t)
            grove.add_up(x, rows, slice(t, t + 1), sums)
            votes[rows] += 1
        return sums, votes

    sums, votes = (
        np.sum(parts, axis=0)
        for parts in zip(*pool.run(batch, spans(trees, -(-trees // 8)), "Predicting out of bag"), strict=True)
    )
    rows = np.flatnonzero(votes)
    if not len(rows):
        raise DataError("Every tree saw every row, so none is left to test on. Use more trees, rows or groups.")
    return HeldOut(rows, grove.estimates(sums[rows], votes[rows], sample.response))


def importance(grove: Grove, sample: Sample) -> Importance:
    """Breiman's measure: each tree's rise in error on its out-of-bag rows, averaged over the trees."""
    trees, x, design = len(grove.starts) - 1, _matrix(sample), sample.design
    bags, owners = Bags(sample, trees), np.array([v for v, _ in nodes.split_columns(design)], np.int64)
    outputs = sample.response.outputs

    def rises(t: int) -> Floats:
        """The rows are in random order, so each takes its neighbour's value."""
        rows = stream(sample.spec.seed, "importance", t).permutation(bags.left_out(t))[:MOST_ROWS_SHUFFLED]
        (tree, values), y, found = grove.tree(t), sample.y[rows, None], np.zeros(len(design.variables))
        truth = (y == np.arange(outputs) if outputs > 2 else y).astype(float)
        routing.add_rises(x, rows, tree.links, tree.cuts, tree.subsets, values, owners, truth, found)
        return found / max(len(rows), 1) / (2 if outputs > 2 else 1)

    table = np.array(pool.run(rises, range(trees), "Shuffling columns"))
    errors = np.array([metrics.mean_and_error(column)[1] for column in table.T])
    names = [
        design.inputs_of([v])[0] if variable.label.startswith("`") else variable.label
        for v, variable in enumerate(design.variables)
    ]
    return Importance(tuple(names), table.mean(axis=0), errors)


def disagreement(grove: Grove, sample: Sample) -> float:
    """The variance among the trees' values for a row, on the scale of the squared error or Brier score."""
    x = _matrix(sample, slice(None, None, sample.n // 500 + 1))
    values = np.array([grove.of_tree(t, x) for t in range(min(len(grove.starts) - 1, 50))])
    return float(values.var(axis=0).sum(axis=1).mean()) / (2 if sample.response.outputs > 2 else 1)
