"""Which rules fire for new baskets, and so which items to suggest."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Codes, Indices, spans
from ogive.data.columns import Factor, level_name
from ogive.unsupervised.ids import Roll
from ogive.unsupervised.rules.baskets import Baskets, incidence
from ogive.unsupervised.rules.lattice import Lattice, RuleSet
from ogive.unsupervised.rules.state import RuleState

_MOST_PAIRS = 2**25


class Adviser:
    """A rule fires for a basket that holds its antecedent, and neither its consequent nor another level of that.

    `rules` are the useful ones, the most confident first.
    """

    def __init__(self, state: RuleState, roll: Roll, lattice: Lattice, useful: RuleSet) -> None:
        self._state, self._roll, self._lattice = state, roll, lattice
        self.rules = useful.take(np.argsort(-useful.confidence, kind="stable"))
        self._columns = {name: place for place, name in enumerate(state.categories)}
        # The column that each rule speaks for. Plain items get one past the last, which no basket fills.
        columns = self._columns_of(roll.names[place] for place in state.frequent)
        self._asked = np.where(columns < 0, len(self._columns), columns)[self.rules.consequent]

    def places(self, baskets: Baskets) -> Codes:
        """Where each of the new baskets' items is in the roll, or -1."""
        return self._roll.find(Factor(np.arange(len(baskets.items), dtype=np.int32), baskets.items))

    def for_one(self, basket: Baskets) -> RuleSet:
        """For each item that a rule points to, the first that does."""
        fired = np.sort(self._fired(*self._contents(basket)).indices)
        _, firsts = np.unique(self.rules.consequent[fired], return_index=True)
        return self.rules.take(fired[np.sort(firsts)])

    def first_items(self, baskets: Baskets) -> Indices:
        """The place in the roll of each basket's first suggestion, or -1."""
        (held, answered), places = self._contents(baskets), np.full(len(baskets.index), -1)

        def advise(rows: slice) -> None:
            fired = self._fired(held[rows], answered[rows])
            some = np.flatnonzero(np.diff(fired.indptr))
            first = np.minimum.reduceat(fired.indices, fired.indptr[some])
            places[rows.start + some] = self._state.frequent[self.rules.consequent[first]]

        size = max(_MOST_PAIRS // (len(self._lattice.counts) + len(self.rules) + 1), 1)
        pool.run(advise, spans(len(places), size), "Applying rules")
        return places

    def _columns_of(self, items: Iterable[str]) -> Codes:
        """The category that each item is a level of, or -1. Both a name and a level may have "=" in them."""

        def column(item: str) -> int:
            while item := item.rpartition("=")[0]:
                if item in self._columns:
                    return self._columns[item]
            return -1

        return np.fromiter(map(column, items), np.int32)

    def _contents(self, baskets: Baskets) -> tuple[Any, Any]:
        """Which of the frequent items each basket holds, and of which categories it holds a level, seen or not."""
        (owners, items), places, size = baskets.held.nonzero(), self.places(baskets), len(baskets.index)
        names = (
            level_name(item) if place < 0 else self._roll.names[place]
            for item, place in zip(baskets.items, places, strict=True)
        )
        held = incidence(owners, places[items], (size, len(self._state.items)))
        answered = incidence(owners, self._columns_of(names)[items], (size, len(self._columns) + 1))
        return held[:, self._state.frequent].tocsr(), answered.tocsr()

    def _fired(self, held: Any, answered: Any) -> Any:
        sets = self._lattice.within(held.tocsc())
        lacking = sets[:, self.rules.antecedent] > sets[:, self.rules.whole]
        return (lacking > answered.tocsc()[:, self._asked] if answered.nnz else lacking).tocsr()
