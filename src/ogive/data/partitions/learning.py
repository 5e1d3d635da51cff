"""Evaluating a formula's expressions, when what they learn or report must come from every partition."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.parts import Held, Parts
from ogive.data.columns import Column
from ogive.data.formula.evaluate import Evaluator, Learnt, numbers
from ogive.data.formula.syntax import Call, Name, Node
from ogive.data.partitions.frames import excerpt
from ogive.data.table import Table


class Counting(Evaluator):
    """On one partition. It counts the rows where a function is `undefined`, and judges nothing."""

    def __init__(self, table: Table, learnt: Learnt) -> None:
        super().__init__(table)
        self.learnt, self.undefined = dict(learnt), dict[str, int]()

    def _has_every_level(self, node: Call) -> bool:
        return False

    def _report(self, label: str, undefined: int) -> None:
        self.undefined[label] = undefined


class Witness(Evaluator):
    """On rows that have every level of each whole expression. It reports the partitions' counts."""

    def __init__(self, table: Table, learnt: Learnt, undefined: Mapping[str, int]) -> None:
        super().__init__(table)
        self.learnt, self._undefined, self._whole = dict(learnt), undefined, set[Node]()

    def column(self, node: Node) -> Column:
        self._whole.add(node)
        return super().column(node)

    def _has_every_level(self, node: Call) -> bool:
        return node in self._whole

    def _report(self, label: str, undefined: int) -> None:
        super()._report(label, self._undefined.get(label, 0))


class _Learner(Counting):
    """It walks the expressions on one row, and each transform that it meets learns from all the partitions."""

    def __init__(self, tables: Parts[Table]) -> None:
        super().__init__(tables.at(np.array([0]), excerpt)[0], {})
        self._tables = tables

    def _training(self, node: Call, values: Floats) -> Held[Floats]:
        learnt, first = dict(self.learnt), next(item for key, item in node.arguments if not key)
        return self._tables.map(lambda table: numbers(Evaluator(table, learnt).column(first)))


def learnt_from(tables: Parts[Table], nodes: Iterable[Node]) -> Learnt:
    if not (computed := [node for node in nodes if not isinstance(node, Name)]):
        return {}
    learner = _Learner(tables)
    for node in computed:
        learner.column(node)
    return learner.learnt
