"""Exact Shapley values for a tree or a forest: by its paths, or against a background of rows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ogive.core import pool
from ogive.core.arrays import Array, Floats, Indices, for_kernel, spans
from ogive.data.design import Design
from ogive.data.table import Table
from ogive.models.contributions import Contributions
from ogive.models.model import Model
from ogive.models.other_rows import rows_held
from ogive.models.trees import bagging, nodes
from ogive.models.trees import shapley_kernels as kernels
from ogive.models.trees.nodes import Nodes

if TYPE_CHECKING:
    from ogive.models.trees.forest import Forest
    from ogive.models.trees.tree import Tree

# Rows walk a tree this many at a time, padded to a whole number of the processor's vector steps.
MOST_LANES, LANE_STEP = 192, 32
FEWEST_PIECES = 16


@dataclass(frozen=True, slots=True)
class _Surveyed:
    """A tree whose `values` are less their `mean`, so that a large offset cannot swamp the differences."""

    nodes: Nodes
    values: Floats
    mean: Floats
    shares: Floats
    depth: int

    @classmethod
    def of(cls, tree: Nodes, values: Floats, covers: Floats) -> _Surveyed:
        shares, reach = np.empty((2, len(covers)))
        depth = kernels.survey(tree.links, covers.copy(), shares, reach)
        mean = (reach * (tree.links[:, 1] == 0)) @ values
        return cls(tree, for_kernel(values - mean), mean, shares, depth)


# Adds one tree's values for a block of rows to an array of (players, outputs, rows).
_Walk = Callable[[_Surveyed, Floats, Floats], None]


def _players(design: Design, links: Array) -> Indices | None:
    """The input behind each split column, or None if a split is on a blend of several, such as I(a / b)."""
    position = {name: j for j, name in enumerate(design.inputs)}
    behind = [design.inputs_of([v]) for v, _ in nodes.split_columns(design)]
    players = np.array([position[names[0]] if len(names) == 1 else -1 for names in behind], np.int64)
    blended = (players < 0).any() and (players[links[links[:, 1] > 0, 0] >> 2] < 0).any()
    return None if blended else players


def _matrix(design: Design, table: Table) -> Floats:
    columns = nodes.plain_columns(design, design.features(table, "missing"))
    return nodes.block_of(columns or [np.zeros(table.n)], slice(None))


def _covers(tree: Nodes, x: Floats, counts: Array | None = None) -> Floats:
    """How many of the rows end in each leaf, each counted so many times."""
    rows = None if counts is None else np.flatnonzero(counts)
    weights = None if counts is None else counts[rows]
    return np.bincount(tree.leaves_of(x, rows), weights, len(tree.links)).astype(float)


@functools.cache
def _gauss(order: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(order)
    return (points + 1) / 2, weights / 2


def _by_path(players: Indices) -> _Walk:
    distinct = len(np.unique(players))

    def walk(tree: _Surveyed, x: Floats, found: Floats) -> None:
        own, (points, weights) = tree.nodes, _gauss((min(tree.depth, distinct) + 1) // 2)
        layout = (own.links, own.cuts, own.subsets, players, tree.values, tree.depth)
        kernels.by_path(x, *layout, tree.shares, points, weights, found)

    return walk


def _turns(tree: Nodes, x: Floats) -> Array:
    bits = np.empty((-(-x.shape[1] // 64), len(tree.links)), np.uint64)
    kernels.turns(x, tree.links, tree.cuts, tree.subsets, bits)
    return bits


def _against(players: Indices, background: Floats, deepest: int) -> _Walk:
    size, counts = background.shape[1], np.arange(min(deepest, len(players)) + 1) + 1.0
    chances = special.beta(counts[:, None], counts) / size
    present = np.array([2 ** (word.stop - word.start) - 1 for word in spans(size, 64)], np.uint64)

    def walk(tree: _Surveyed, x: Floats, found: Floats) -> None:
        own, others = _turns(tree.nodes, x), _turns(tree.nodes, background)
        layout = (tree.nodes.links, players, tree.values, tree.depth)
        kernels.against(own, others, present, *layout, chances, found)

    return walk


def _summed(
    design: Design, trees: Sequence[_Surveyed], players: Indices, rows: Table, background: Floats | None
) -> Floats:
    """The trees' values added up, as (rows, inputs, outputs)."""
    x, deepest = _matrix(design, rows), max(tree.depth for tree in trees)
    walk = _by_path(players) if background is None else _against(players, background, deepest)
    step = LANE_STEP if background is None else 1
    blocks = spans(rows.n, step * -(-rows.n // (step * -(-rows.n // MOST_LANES))))
    batches = spans(len(trees), -(-len(trees) // -(-FEWEST_PIECES // len(blocks))))
    shape = (len(design.inputs), trees[0].values.shape[1])

    def piece(task: tuple[slice, slice]) -> Floats:
        block, batch = task
        size = block.stop - block.start
        padded = for_kernel(np.pad(x[:, block], ((0, 0), (0, -size % step))))
        found = np.zeros((*shape, padded.shape[1]))
        for tree in trees[batch]:
            pool.checkpoint()
            if tree.depth:
                walk(tree, padded, found)
        return found[:, :, :size].transpose(2, 0, 1)

    tasks, values = [(block, batch) for block in blocks for batch in batches], np.zeros((rows.n, *shape))
    for (block, _), found in zip(tasks, pool.run(piece, tasks, "Explaining"), strict=True):
        values[block] += found
    return values


def _contributions(
    model: Model[Any, Any], rows: Table, values: Floats, base: Floats, averaged: int, by_path: bool
) -> Contributions:
    """Of two classes, only the second's values are worked out: the first's are their opposites."""
    return Contributions(
        values=np.concatenate([-values, values], axis=2) if model.response.is_binary else values,
        base=base,
        predictions=model.estimates_for(rows).reshape(rows.n, -1),
        averaged=averaged,
        by_path=by_path,
    )


def of_tree(model: Tree, rows: Table, background: Table | None) -> Contributions | None:
    state, design = model.state, model.design
    if (players := _players(design, state.nodes.links)) is None:
        return None
    averaged = background or (model.own_rows.table if model.own_rows else None)
    x = None if averaged is None else _matrix(design, averaged)
    covers, binary = state.rows if x is None else _covers(state.nodes, x), model.response.is_binary
    tree = _Surveyed.of(state.nodes, state.values[:, int(binary) :], covers)
    values = _summed(design, [tree], players, rows, None if background is None else x)
    base = np.append(1 - tree.mean, tree.mean) if binary else tree.mean
    return _contributions(model, rows, values, base, model.n if averaged is None else averaged.n, background is None)


def _bootstrap_counts(model: Forest, x: Floats) -> Callable[[int], Array | None]:
    """Each tree's count of each row, if these are the rows it was grown on, which fill every leaf."""
    sample = rows_held(model)
    bags, first = bagging.Bags(sample, model.trees), model.state.grove.tree(0)[0]
    grown_on = sample.n == model.n and _covers(first, x, bags.counts(0))[first.links[:, 1] == 0].all()
    return bags.counts if grown_on else lambda _: None


def of_forest(model: Forest, rows: Table, background: Table | None) -> Contributions | None:
    grove, design = model.state.grove, model.design
    if (players := _players(design, grove.links)) is None:
        return None
    x = _matrix(design, background or rows_held(model).table)
    counts = _bootstrap_counts(model, x) if background is None else None

    def surveyed(t: int) -> _Surveyed:
        tree, leaves = grove.tree(t)
        values = leaves.take(np.where(tree.links[:, 1], 0, tree.links[:, 0]), axis=0)
        return _Surveyed.of(tree, values, _covers(tree, x, counts(t) if counts else None))

    trees = pool.run(surveyed, range(model.trees), "Routing rows")
    # The classes' overall shares have one more vote, which is the same for every row.
    votes = model.trees + bool(model.classes)
    values = _summed(design, trees, players, rows, None if background is None else x) / votes
    sums = np.sum([tree.mean for tree in trees], axis=0)
    base = grove.estimates(sums[None], model.trees, model.response).ravel()
    return _contributions(model, rows, values, base, x.shape[1], background is None)
