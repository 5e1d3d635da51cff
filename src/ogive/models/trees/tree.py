"""One decision tree: grown by likelihood, pruned, and sized by cross-validation."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Floats, Indices, spans
from ogive.core.blocks import Block, Check
from ogive.core.errors import ModelError, require_choice, require_count, require_number
from ogive.core.wording import count, number, percent, unit_suffix
from ogive.core.working import Step
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.folds import Folds, Rule, Split, choose
from ogive.data.response import Task
from ogive.data.table import Data, Table
from ogive.models.contributions import Contributions
from ogive.models.entry import Entry, Tier
from ogive.models.findings import Findings
from ogive.models.fitted import Row
from ogive.models.model import Model
from ogive.models.sample import Sample
from ogive.models.spec import FoldChoice, Spec, fold_count, tuning_values
from ogive.models.trees import nodes, pruning, words
from ogive.models.trees.nodes import Binned, Rules
from ogive.models.trees.outline import Place, outline
from ogive.models.trees.printout import printout
from ogive.models.trees.pruning import EVERY_LEAF, Candidate, Curve, Metric, Pruned, Sizes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Up to this many rows every value is a possible cut, as in R. Past it, a column has this many bins.
MOST_ROWS_EXACT, BINS = 10_000, 1023


@dataclass(frozen=True, slots=True)
class TreeOptions:
    leaves: tuple[int, ...] | None = None
    min_leaf: int = 5
    min_gain: float = 0.0
    folds: int = 10
    repeats: int = 1
    rule: Rule = "min"
    metric: Metric = "deviance"
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, ("min", "1se"))
        require_choice("metric", self.metric, ("deviance", "class"))
        require_number("min_gain", self.min_gain, high=1)
        require_number("smoothing", self.smoothing)


def _sized(sample: Sample, binned: Binned, options: TreeOptions) -> tuple[Candidate, Sizes, int]:
    """The tree of all the rows, its nested subtrees with their held-out errors, and the one chosen."""
    fixed = options.leaves is not None and len(options.leaves) == 1
    folds = None if fixed else sample.folds(options.folds, options.repeats)

    def grow(split: Split | None) -> Any:
        trains = np.ones(sample.n, bool) if split is None else split.trains
        candidate = Candidate(sample, binned, trains, options.min_gain, options.metric)
        return candidate.detach() if split is None else candidate.held_out_losses(split)

    whole, *curves = pool.run(grow, [None, *(folds.splits if folds else [])], "Growing trees")
    sizes: Sizes = whole.sizes()
    # As in R, a size that pruning skips means the next larger one.
    tried = np.unique(np.minimum(np.searchsorted(sizes.leaves, options.leaves or sizes.leaves), len(sizes.leaves) - 1))
    if folds is None:
        return whole, sizes, int(tried[0])
    errors, std_errors = np.full((2, len(sizes.leaves)), np.nan)
    errors[tried], std_errors[tried] = _held_out(curves, folds, pruning.middle_prices(sizes)[tried], sample.n)
    chosen = choose(errors[tried], std_errors[tried], options.rule)
    return whole, replace(sizes, errors=errors, std_errors=std_errors), int(tried[chosen])


def _held_out(curves: Sequence[Curve], folds: Folds, prices: Floats, n: int) -> tuple[Floats, Floats]:
    """A fold has less deviance to spend than all the rows do, so its prices are scaled to match."""
    tested = np.array([len(split.test) for split in folds.splits])
    totals = [curve.at(prices * split.trains.sum() / n) for curve, split in zip(curves, folds.splits, strict=True)]
    return folds.average(np.array(totals) / tested[:, None], tested)


class Tree(Model[TreeOptions, Pruned]):
    """The result of `og.tree` and `og.read_tree`."""

    kind, options_type, state_type, default_missing = "tree", TreeOptions, Pruned, "route"

    @classmethod
    def _learn(cls, sample: Sample, options: TreeOptions) -> Pruned:
        if not sample.response.classes and (options.metric == "class" or options.smoothing):
            raise ModelError('metric="class" and smoothing= need a response of classes. Leave them out.')
        rules = Rules(
            candidates=len(nodes.split_columns(sample.design)), min_leaf=options.min_leaf, min_split=2, by_deviance=True
        )
        binned = Binned(sample, sample.n if sample.n <= MOST_ROWS_EXACT else BINS, rules)
        whole, sizes, chosen = _sized(sample, binned, options)
        return whole.pruned(sizes, chosen, options.smoothing)

    @classmethod
    def entries(cls, sample: Sample) -> Sequence[Entry]:
        options = TreeOptions(folds=5, smoothing=pruning.SMOOTHING * bool(sample.response.classes))
        return [Entry("tree", options, tier=Tier.TREE)]

    def _settled_options(self) -> TreeOptions:
        return replace(self.options, leaves=(self.leaves,))

    def _validate(self) -> None:
        state, size = self.state, len(self.state.nodes.links)
        state.nodes.validate(self.design, 2 * nodes.subset_words(self.design))
        ensure(state.rows.shape == state.deviances.shape == state.prices.shape == (size,), "the nodes' figures")
        ensure(state.values.shape == (size, self.response.outputs), "the nodes' values")
        sizes = state.sizes
        parts = (sizes.leaves, sizes.prices, sizes.costs, sizes.errors, sizes.std_errors)
        ensure({part.shape for part in parts} == {(sizes.leaves.size,)}, "the pruning sequence")

    @property
    def _was_read(self) -> bool:
        """Whether it came from a print-out, and so never had rows."""
        return not len(self.state.sizes.leaves)

    def _findings(self) -> Findings:
        return self.findings if self._was_read else super()._findings()

    @cached_property
    def _on_own_columns(self) -> tuple[list[int], nodes.Nodes]:
        return self.state.nodes.on_own_columns()

    def _leaves_of(self, features: Features) -> Indices:
        (used, tree), every = self._on_own_columns, nodes.plain_columns(self.design, features)
        columns = [every[f] for f in used] or [np.zeros(features.n)]
        blocks = spans(features.n, max(2**18 // len(columns), 256))
        return np.concatenate(pool.run(lambda rows: tree.leaves_of(nodes.block_of(columns, rows)), blocks))

    def new_rows(self, new: Data, unseen: Unseen | None) -> tuple[Table, Features]:
        """A print-out lists only the levels that reached a split, so others are refused only in rows that do."""
        if self._was_read and unseen in (None, "error"):
            table, features = super().new_rows(new, "missing")
            asked = {place.node: {condition.column for condition in place.path} for place in self.places}
            reached = ((v, np.unique(self._leaves_of(features.take(rows)))) for v, rows, _ in features.unseen)
            if not any(self.design.variables[v].label in asked[leaf] for v, leaves in reached for leaf in leaves):
                return table, features
        return super().new_rows(new, unseen)

    def _estimate(self, features: Features) -> Floats:
        values = self.state.values.take(self._leaves_of(features), axis=0)
        return values if self.classes else values[:, 0]

    def exact_shapley(self, rows: Table, background: Table | None) -> Contributions | None:
        from ogive.models.trees.shapley import of_tree

        return of_tree(self, rows, background)

    def leading_columns(self) -> list[str]:
        links, columns = self.state.nodes.links, nodes.split_columns(self.design)
        splits = [node for node in np.argsort(-self.state.prices, kind="stable") if links[node, 1]]
        return self.design.inputs_of(dict.fromkeys(columns[links[node, 0] >> 2][0] for node in splits))

    @property
    def method(self) -> str:
        return "Classification tree" if self.classes else "Regression tree"

    @property
    def leaves(self) -> int:
        return (len(self.state.rows) + 1) // 2

    @property
    def deviance(self) -> float:
        """The leaves' sum of squares or, for classes, -2 times their log-likelihood."""
        return float(self.state.deviances[self.state.nodes.links[:, 1] == 0].sum())

    @property
    def cv(self) -> pd.DataFrame:
        """For each number of `leaves` that pruning gives: the held-out `error` per row and its `std_error`
        (NaN where not tried), the `training` deviance or errors, and the lowest `price` per leaf that gives it."""
        sizes = self.state.sizes
        columns = (sizes.leaves, sizes.errors, sizes.std_errors, sizes.costs, sizes.prices)
        return pd.DataFrame(dict(zip(("leaves", "error", "std_error", "training", "price"), columns, strict=True)))

    @cached_property
    def places(self) -> list[Place]:
        return outline(self.design, self.state.nodes)

    def top(self, leaves: int) -> list[Place]:
        """The nodes of the tree pruned to at most `leaves` leaves."""
        if self.leaves <= leaves:
            return self.places
        return outline(self.design, self.state.nodes, self.state.prices, np.sort(self.state.prices)[-leaves])

    def _heights(self, of: Label | None = None) -> Floats:
        """Each node's mean, or its share of one class: by default the event, or else the node's own class."""
        values = self.state.values
        if of is None:
            return values.max(axis=1) if len(self.classes) != 2 else values[:, self.response.event]
        if (position := self.response.positions((of,))[0]) < 0:
            raise ModelError(f"of={of!r} is not a class of {self.response.label}. Name one, or leave it out.")
        return values[:, position]

    def rules(self, *, of: Label | None = None, sort: bool = True) -> pd.DataFrame:
        """Each leaf's `rule`, rows and `value`, highest first: its mean, or its share of the event or class `of`."""
        leaves = [place for place in self.places if place.is_leaf]
        at = [place.node for place in leaves]
        columns = {
            "rule": [place.rule() for place in leaves],
            "n": self.state.rows[at].astype(int),
            "value": self._heights(of)[at],
        }
        if self.classes:
            columns["prediction"] = self._predictions(self.state.values[at])
        table = pd.DataFrame(
            {**columns, "deviance": self.state.deviances[at]}, pd.Index([place.number for place in leaves], name="node")
        )
        return table.sort_values("value", ascending=False, kind="stable") if sort else table

    def table(self) -> pd.DataFrame:
        return self.rules()

    def _place_of(self, features: Features) -> Place:
        leaf = self._leaves_of(features)[0]
        return next(place for place in self.places if place.node == leaf)

    def path(self, row: Row) -> list[str]:
        """The conditions that one row meets, from the root to its leaf."""
        return [condition.words() for condition in self._place_of(self._one_row(row)).path]

    def printout(self) -> str:
        """The tree as R's `tree` package prints it, which `og.read_tree` reads back."""
        return printout(self)

    def describe_node(self, node: int) -> str:
        values, rows = self.state.values[node], f"n = {self.state.rows[node]:,.0f}"
        if not self.classes:
            return f"{number(values[0])}{unit_suffix(self.spec.modelled_units)} ({rows})"
        shown = self.response.event if self.response.is_binary else int(values.argmax())
        return f"{percent(values[shown])} {self.classes[shown]} ({rows})"

    @property
    def conclusion(self) -> str:
        finding = words.finding(self, self._heights())
        return (
            finding
            if self._was_read
            else f"{finding} {self.performance.sentence(self.response, self.spec.modelled_units)}"
        )

    def plot(self, kind: str = "tree") -> Figure:
        """The tree or, with "cv", its held-out error against its number of leaves."""
        from ogive.models.trees import plots

        require_choice("kind", kind, ("tree", "cv"))
        return plots.drawing(self) if kind == "tree" else plots.size_curve(self)

    def _body(self) -> Sequence[Block]:
        return words.body(self)

    def _run_checks(self) -> Sequence[Check]:
        smallest = int(self.state.rows.min())
        if smallest >= 5:
            leaf = Check("Leaf size", "ok", f"The smallest leaf has {count(smallest, 'row')}.")
        else:
            detail = f"The smallest leaf has {count(smallest, 'row')}, too few for its value to mean much."
            leaf = Check("Leaf size", "caution", detail, self.call(min_leaf=None) if self.options.min_leaf < 5 else "")
        return [self.performance.check(), leaf, self.independence()]

    def _steps(self) -> Sequence[Step]:
        return words.fitting(self)

    def _row_steps(self, features: Features) -> Sequence[Step]:
        return words.prediction(self, self._place_of(features))

    def _figures(self) -> dict[str, Any]:
        scored = {} if self._was_read else {"cv": self.cv, "performance": self.performance}
        return {"leaves": self.leaves, "deviance": self.deviance, **scored}


def tree(
    formula: str,
    data: Data,
    *,
    leaves: float | Iterable[int] | None = None,
    min_leaf: int = 5,
    min_gain: float = 0.0,
    folds: FoldChoice = 10,
    repeats: int = 1,
    rule: Rule = "min",
    metric: Metric = "deviance",
    smoothing: float = 0.0,
    task: Task | None = None,
    event: Label | None = None,
    missing: Missing = "route",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Tree:
    """A decision tree, grown by likelihood and pruned to the size with the least cross-validated error.

    `leaves` fixes the size (`math.inf`: no pruning) or lists the sizes to try. A split must leave `min_leaf`
    rows on each side, and gain over `min_gain` of the root's deviance (R's `mindev`). `metric="class"` prunes
    by errors. `smoothing` adds that many average rows to each leaf's class shares, so that none is zero.
    """
    sizes = tuning_values("leaves", leaves)
    sizes = sizes and tuple(EVERY_LEAF if size == math.inf else require_count("leaves", size) for size in sizes)
    smallest, rounds = require_count("min_leaf", min_leaf), require_count("repeats", repeats)
    options = TreeOptions(sizes, smallest, min_gain, fold_count(folds), rounds, rule, metric, smoothing)
    spec = Spec(
        formula, task, event, missing, unseen, group, time, frequency, units, seed, threads, pooling=nodes.POOLING
    )
    return Tree.of(data, spec, options, folds=folds)
