"""Association rules as a result: their tables, their words, and their use on new baskets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Indices
from ogive.core.blocks import Block, Check, Grid
from ogive.core.errors import DataError, require_count
from ogive.core.metrics import Z_95, wilson_end
from ogive.core.wording import compact, count, listing, number, percent, shorten
from ogive.core.working import Step, show, step
from ogive.data.table import Data
from ogive.unsupervised.ids import Roll
from ogive.unsupervised.rules import checks
from ogive.unsupervised.rules.advice import Adviser
from ogive.unsupervised.rules.baskets import is_list, read_baskets
from ogive.unsupervised.rules.lattice import Lattice, RuleSet
from ogive.unsupervised.rules.rule import Rule
from ogive.unsupervised.rules.state import RuleOptions, RuleState
from ogive.unsupervised.rules.thresholds import least_count
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 8


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rules(Structure[RuleOptions, RuleState]):
    """Frequent `.itemsets` and the rules among them. `.support` and `.confidence` are the thresholds used."""

    kind, options_type, state_type = "rules", RuleOptions, RuleState

    @property
    def method(self) -> str:
        return "Association rules"

    @property
    def n(self) -> int:
        return self.state.rows

    @property
    def dropped(self) -> int:
        return self.state.dropped

    @property
    def baskets(self) -> int:
        return self.state.baskets

    @property
    def support(self) -> float:
        return self.state.support

    @property
    def confidence(self) -> float:
        return self.state.confidence

    @cached_property
    def roll(self) -> Roll:
        return Roll(self.state.items)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.state.found, self.baskets)

    @cached_property
    def found(self) -> RuleSet:
        """The rules in the table's order: by lift, then by count, then by their items."""
        found = self.lattice.rules(self.confidence)
        sets, which = np.unique_inverse(found.antecedent)
        alphabetical = np.argsort(np.lexsort(self.lattice.spell(sets, self.state.frequent).T[::-1]))
        by_items = alphabetical[which] * len(self.state.items) + self.state.frequent[found.consequent]
        return found.take(np.lexsort((by_items, -self.lattice.counts[found.whole], -found.lift)))

    @cached_property
    def useful(self) -> Indices:
        """The rows of the table that have a lift above 1 and are not redundant."""
        return np.flatnonzero((self.found.lift > 1) & ~self.found.redundant)

    @cached_property
    def best(self) -> Indices:
        """The useful rows whose lift is highest at the low end of its interval, one from each itemset."""
        rules = self.found.take(self.useful)
        given: Any = self.lattice.counts[rules.antecedent]
        order = np.argsort(-wilson_end(rules.confidence, given, -Z_95) * rules.lift / rules.confidence, kind="stable")
        return self.useful[order[np.sort(np.unique(rules.whole[order], return_index=True)[1])[:SHOWN]]]

    @property
    def itemsets(self) -> pd.DataFrame:
        """Every frequent itemset, commonest first: `items`, `length`, `support` and `count`."""
        sets = np.argsort(-self.lattice.counts, kind="stable")
        items, counts = self._tuples(sets), self.lattice.counts[sets]
        lengths = np.fromiter(map(len, items), np.int64, len(items))
        return pd.DataFrame({"items": items, "length": lengths, "support": counts / self.baskets, "count": counts})

    def table(self) -> pd.DataFrame:
        """Every rule, by falling lift. An antecedent is a tuple of items."""
        return self._frame(self.found)

    def rule(self, row: int) -> Rule:
        """The rule in one row of the table."""
        found, counts = self.found, self.lattice.counts
        (places,) = self.lattice.spell(found.antecedent[[row]], self.state.frequent)
        return Rule(
            antecedent=tuple(self.roll.names[place] for place in places if place >= 0),
            consequent=self.roll.names[self.state.frequent[found.consequent[row]]],
            both=int(counts[found.whole[row]]),
            given=int(counts[found.antecedent[row]]),
            holders=int(counts[found.consequent[row]]),
            baskets=self.baskets,
        )

    def could_be_chance(self, rule: Rule) -> bool:
        return rule.could_be_chance(len(self.state.frequent), len(self.lattice.levels) - 1)

    def recommend(self, basket: Any, n: int = 10) -> pd.DataFrame:
        """Up to `n` items that a list of items lacks, each with the most confident useful rule that points to it."""
        if isinstance(basket, pd.DataFrame):
            raise DataError("recommend takes one basket, as a list of items. For a table of baskets, use predict.")
        items = basket if isinstance(basket, Iterable) and not isinstance(basket, str) else [basket]
        advice = self._adviser.for_one(read_baskets([items], None, None))
        frame = self._frame(advice.take(np.arange(min(require_count("n", n), len(advice)))))
        return frame.rename(columns={"consequent": "item"})[["item", "confidence", "lift", "count", "antecedent"]]

    def predict(self, new: Data) -> pd.Series[Any]:
        """The first item that `recommend` gives for each new basket, or None. `new` is a list, or as the data were."""
        columns = (None, None) if is_list(new) else (self.options.basket, self.options.item)
        baskets = read_baskets(new, *columns)
        if len(baskets.items) and (self._adviser.places(baskets) < 0).all() and not is_list(new) and columns[1] is None:
            raise DataError("No column of the new data is a known item. Give a one-hot table or a list of baskets.")
        with pool.using(self.threads):
            places = self._adviser.first_items(baskets)
        advice = np.full(len(places), None, object)
        advice[places >= 0] = self.roll.at(places[places >= 0])
        return pd.Series(advice, baskets.index, object, "prediction")

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(self.state, self.roll, self.lattice, self.found.take(self.useful))

    def _tuples(self, sets: Indices) -> Array:
        distinct, which = np.unique_inverse(sets)
        rows = self.lattice.spell(distinct, self.state.frequent)
        lengths, tuples = (rows >= 0).sum(axis=1), np.empty(len(distinct), object)
        for length in range(1, rows.shape[1] + 1):
            own = lengths == length
            tuples[own] = np.fromiter(zip(*self.roll.at(rows[own, :length].T), strict=True), object)
        return tuples[which]

    def _frame(self, rules: RuleSet) -> pd.DataFrame:
        counts, baskets = self.lattice.counts, self.baskets
        both, given, holders = counts[rules.whole], counts[rules.antecedent], counts[rules.consequent]
        with np.errstate(divide="ignore", invalid="ignore"):
            conviction = (baskets - holders) * given / (baskets * (given - both))
        columns = {
            "antecedent": self._tuples(rules.antecedent),
            "consequent": self.roll.index.take(self.state.frequent[rules.consequent]),
            "support": both / baskets,
            "confidence": rules.confidence,
            "lift": rules.lift,
            "leverage": (both * baskets - given * holders) / baskets**2,
            "conviction": conviction,
            "count": both,
            "redundant": rules.redundant,
        }
        return pd.DataFrame(columns)

    @property
    def conclusion(self) -> str:
        if not len(self.found):
            return f"No rule is found, since {self._why_none()}. That does not show that the items are unrelated."
        if not len(self.best):
            return "No rule found has a lift above 1, so none shows that some items go with more of another."
        rule = self.rule(self.best[0])
        if self.could_be_chance(rule):
            return f"{rule.sentence} That is the best rule found, and among so many possible ones it could be chance."
        picked = " As the best of many rules, it may be a little weaker in new baskets." if len(self.found) > 10 else ""
        return rule.sentence + picked

    def _why_none(self) -> str:
        if self.options.max_length == 1:
            return "max_length=1 allows only single items"
        if len(self.lattice.levels) == 1:
            least = least_count(self.support, self.baskets)
            return f"no two items come together in {f'{least:,} baskets or more' if least > 1 else 'any basket'}"
        return f"the highest confidence is {percent(float(self.lattice.rules(0.0).confidence.max()))}"

    def plot(self) -> Figure:
        from ogive.unsupervised.rules.plots import draw

        return draw(self)

    def working(self, latex: bool = False, *, row: int | None = None) -> str:
        """The measures of the best rule, or of the rule in one `row` of the table, from its counts."""
        if row is None or not len(self.found):
            return super().working(latex)
        return show(self.rule(require_count("row", row, least=0, most=len(self.found) - 1)).steps(), latex=latex)

    def _steps(self) -> Sequence[Step]:
        if not len(self.found):
            return [step(f"There is no rule to work out, since {self._why_none()}")]
        return self.rule(self.best[0] if len(self.best) else 0).steps()

    def _subject(self) -> str:
        return f"{count(len(self.state.items), 'item')} in {count(self.baskets, 'basket')}"

    def _body(self) -> Sequence[Block]:
        rows = [
            [
                shorten(", ".join(rule.antecedent), 34),
                shorten(rule.consequent, 18),
                *(f"{rule.both:,}", percent(rule.confidence), number(rule.lift)),
            ]
            for rule in map(self.rule, self.best)
        ]
        note = "The best rules, by the low end of the lift's interval. For all, see .table()."
        return [Grid(["baskets with", "also hold", "count", "confidence", "lift"], rows, "llrrr", note)] if rows else []

    def _remarks(self) -> list[str]:
        state, redundant = self.state, int(self.found.redundant.sum())
        cut_short = state.max_length != self.options.max_length
        chosen = [name for name in ("support", "confidence") if getattr(self.options, name) is None]
        return [
            f"A support of at least {compact(100 * self.support)}% "
            f"({count(least_count(self.support, self.baskets), 'basket')}) gives "
            f"{count(len(self.lattice.counts), 'itemset')}, and a confidence of at least "
            f"{compact(100 * self.confidence)}% gives {count(len(self.found), 'rule')}.",
            f"The {listing(chosen)} {'was' if len(chosen) == 1 else 'were'} chosen from the data." if chosen else "",
            f"Itemsets stop at {state.max_length} items, or they would be too many." if cut_short else "",
            f"Of the rules, {count(redundant, 'is', 'are')} redundant: a simpler rule is as confident."
            * (redundant > 0),
            f"Repeats of an item in a basket ({state.repeats:,}) are not counted." if state.repeats else "",
            f"Left out: {count(state.dropped, 'row')} with no basket or no item." if state.dropped else "",
        ]

    def _run_checks(self) -> Sequence[Check]:
        return checks.run(self)

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("baskets", "support", "confidence", "itemsets")}

    def _validate(self) -> None:
        state, found = self.state, self.state.found
        ensure(found.ndim == 2 and found.shape[1] == 3 and state.frequent.ndim == 1, "the shape of the itemsets")
        ensure(0 < state.support <= 1 and 0 <= state.confidence <= 1 and 0 < state.baskets < 2**31, "the thresholds")
        ensure(((state.frequent >= 0) & (state.frequent < len(state.items))).all(), "the frequent items")
        ensure(((found >= (1, 0, 1)) & (found <= (64, len(state.frequent) - 1, state.baskets))).all(), "the itemsets")
        ensure(len(self.lattice.levels[0].counts) == len(state.frequent), "the number of items")
