"""A tree in words and working."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.blocks import Block, Prose, Verbatim
from ogive.core.wording import count
from ogive.core.working import Step, step, symbol, value, words
from ogive.models.trees.outline import Place
from ogive.models.trees.pruning import EVERY_LEAF

if TYPE_CHECKING:
    from ogive.models.trees.tree import Tree

MOST_LEAVES_PRINTED = 10
_DEVIANCE_OF_CLASSES = symbol("-2 sum(n_k log(n_k / n))", r"-2 \sum_k n_k \log(n_k / n)")
_DEVIANCE_OF_NUMBERS = symbol("sum((y - mean)^2)", r"\sum_i (y_i - \bar y)^2")


def finding(tree: Tree, heights: Floats) -> str:
    """The leaf that stands out. `heights` has each node's mean, or its share of the class of interest."""
    rows, response = tree.state.rows, tree.response
    if tree.leaves == 1:
        return f"The tree has no split, so every row gets the same prediction of {response.label}."
    merit = heights * (rows if len(tree.classes) > 2 else 1.0)
    leaves = (place for place in tree.places if place.is_leaf)
    best = max(leaves, key=lambda place: (merit[place.node], rows[place.node]))
    where = f"where {best.rule(4)}: {tree.describe_node(best.node)}"
    if response.is_binary:
        return f"The chance that {response.event_phrase} is highest {where}."
    if tree.classes:
        return f"The largest group of one class is {where}."
    return f"Mean {response.label} is highest {where}."


def body(tree: Tree) -> list[Block]:
    shown, links = tree.top(MOST_LEAVES_PRINTED), tree.state.nodes.links
    lines = [
        "  " * len(place.path)
        + place.path[-1].words(4)
        + (f": {tree.describe_node(place.node)}{' ...' * bool(links[place.node, 1])}" if place.is_leaf else "")
        for place in shown[1:]
    ]
    how = ", chosen by cross-validation" if np.isfinite(tree.state.sizes.errors).any() else ""
    asked = tree.options.leaves or ()
    if len(asked) == 1 and asked[0] not in (tree.leaves, EVERY_LEAF):
        how = f", since pruning skips {asked[0]:,}" if asked[0] < tree.leaves else ", and can grow no more"
    more = " Branches marked ... go on: see .rules() or .printout()." if tree.leaves > MOST_LEAVES_PRINTED else ""
    return [Verbatim(lines), Prose(f"The tree has {count(tree.leaves, 'leaf', 'leaves')}{how}.{more}")]


def fitting(tree: Tree) -> list[Step]:
    deviance, gain, shown = symbol("D"), words("gain"), tree.top(MOST_LEAVES_PRINTED)
    steps = [
        step("A node's deviance", deviance, _DEVIANCE_OF_CLASSES if tree.classes else _DEVIANCE_OF_NUMBERS),
        step("Each split is the one that lowers it most", gain, deviance - words("D left") - words("D right")),
    ]
    for parent, first in pairwise(shown):
        if not parent.is_leaf:
            before, left, right = tree.state.deviances[[parent.node, first.node, first.node + 1]]
            split = f"Node {parent.number}: {first.path[-1].words(4)}"
            steps.append(step(split, gain, value(before) - left - right, before - left - right))
    return [*steps, step(f"The {count(tree.leaves, 'leaf', 'leaves')} together", deviance, tree.deviance)]


def prediction(tree: Tree, leaf: Place) -> list[Step]:
    rows, values, extra = tree.state.rows[leaf.node], tree.state.values[leaf.node], tree.options.smoothing
    smoothed = f" and {extra:g} more shared out as at the root" * bool(extra)
    names = [f"P({label})" for label in tree.classes] or [f"mean {tree.response.label}"]
    steps = [step(f"{depth}. {condition.words(6)}") for depth, condition in enumerate(leaf.path, 1)]
    steps.append(step(f"That is leaf {leaf.number}, with {count(int(rows), 'training row')}{smoothed}"))
    for name, share in zip(names, values, strict=True):
        steps.append(step("", words(name), value(share * (rows + extra), 6) / (rows + extra), share))
    if tree.classes:
        steps.append(step(f"The predicted class is {tree.response.quoted(int(values.argmax()))}."))
    return steps
