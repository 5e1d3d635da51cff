"""A fitted recommender: its predictions, its lists, and how well it does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats, Mask
from ogive.core.blocks import Block, Check
from ogive.core.errors import DataError, require_count, require_number, suggest, warn
from ogive.core.wording import compact, count, listing
from ogive.core.working import Step, show
from ogive.data.table import Data, Table
from ogive.unsupervised.ids import Roll, ids_among, ids_of
from ogive.unsupervised.recommender import checks, factors, words
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.judging import judge
from ogive.unsupervised.recommender.state import RecommenderOptions, RecommenderState, Verdict
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Items with fewer users than this are listed only when the others run out.
FEW_USERS = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Recommender(Structure[RecommenderOptions, RecommenderState]):
    """Predicts ratings, and lists items for a known or a new user. It holds who rated what, and so does its file."""

    kind, options_type, state_type = "recommender", RecommenderOptions, RecommenderState

    @property
    def method(self) -> str:
        name = "Matrix factorisation" if self.options.method == "factors" else "Item neighbours"
        return f"{name} of implicit feedback" if self.implicit else name

    @property
    def n(self) -> int:
        return self.state.rows

    @property
    def dropped(self) -> int:
        return self.state.dropped

    @property
    def implicit(self) -> bool:
        return self.options.rating is None

    @property
    def factors(self) -> int | None:
        return self.state.fit.size if self.options.method == "factors" else None

    @property
    def k(self) -> int | None:
        return self.state.fit.size if self.options.method == "knn" else None

    @property
    def penalty(self) -> float:
        return self.state.fit.penalty

    @property
    def cv(self) -> pd.DataFrame:
        """The settings tried, with their held-out `error`: the RMSE or, for implicit feedback, 1 - NDCG."""
        spread = self.state.scale.spread
        rows = [(one.size, one.penalty, spread * one.error, spread * one.std_error) for one in self.state.trials]
        size = "factors" if self.options.method == "factors" else "k"
        return pd.DataFrame(rows, columns=[size, "penalty", "error", "std_error"])

    @cached_property
    def verdict(self) -> Verdict:
        with pool.using(self.threads):
            return self.state.verdict or judge(self.state.known, self.options, self.state.scale.spread)

    @cached_property
    def _users(self) -> Roll:
        return Roll(self.state.users)

    @cached_property
    def _items(self) -> Roll:
        return Roll(self.state.items)

    @cached_property
    def _popularity(self) -> Array:
        return np.bincount(self.state.known.members, minlength=len(self.state.items))

    def table(self) -> pd.DataFrame:
        """The model and its baselines on held-out rows, with how much worse each is and the 95% interval of that."""
        first, second = ("recall", "ndcg") if self.implicit else ("rmse", "mae")
        rows = [
            (one.score.value, one.score.lower, one.score.upper, one.other, gap.value, gap.lower, gap.upper)
            for one in self.verdict.standings.values()
            for gap in [one.behind]
        ]
        columns = [first, "lower", "upper", second, "worse_by", "worse_lower", "worse_upper"]
        return pd.DataFrame(rows, pd.Index(list(self.verdict.standings), name="model"), columns, float)

    def predict(self, pairs: Data) -> pd.Series[float]:
        """The rating, or the implicit score, for each row of a table or each (user, item) of a list.

        What is unknown has no bias and no personal part. With implicit feedback, an unknown user scores an item by
        its share of users, and an unknown item scores 0. A missing ID gives NaN.
        """
        table, fit = self._pairs(pairs), self.state.fit
        given = ids_of(table, self.options.user, "user"), ids_of(table, self.options.item, "item")
        users, items = self._users.find(given[0]), self._items.find(given[1])
        scores = self._for_strangers()[items]
        scores[items < 0] = fit.mean
        if not self.implicit:
            scores += np.where(users < 0, 0, fit.users[users, 0])
        both = (users >= 0) & (items >= 0)
        scores[both] = fit.of_pairs(self.state.known, users[both], items[both])
        scores[(given[0].codes < 0) | (given[1].codes < 0)] = np.nan
        return pd.Series(self._in_units(scores), table.index, name="prediction")

    def recommend(self, user: Any, n: int = 10, *, min_users: int = FEW_USERS) -> pd.DataFrame:
        """The `n` best items that a user has not had: `item`, `score`, and how many `users` had it.

        `user` is an ID or, for someone new, {item: rating} or a list of items that they liked. Items with fewer
        than `min_users` users are listed only when the others run out.
        """
        fit = self.state.fit
        own, traits = self._history(user)
        scores = fit.of_all_items(own, traits)[0] if len(own) else self._for_strangers()
        unseen = np.ones(len(scores), bool)
        unseen[own.members] = False
        top = self._top(scores, unseen, n, min_users)
        return self._listed(top, "score", self._in_units(scores[top]))

    def similar(self, item: Any, n: int = 10, *, min_users: int = FEW_USERS) -> pd.DataFrame:
        """The `n` items most like one: by the cosine of their factors or, for knn, among its neighbours."""
        fit, place = self.state.fit, self._place(self._items, item, "item")
        if self.options.method == "knn":
            likeness = fit.links[[place]].toarray()[0]
        else:
            likeness = fit.directions @ fit.directions[place]
        top = self._top(likeness, (likeness > 0) & (np.arange(len(likeness)) != place), n, min_users)
        return self._listed(top, "similarity", np.minimum(likeness[top], 1))

    def _pairs(self, pairs: Data) -> Table:
        if not isinstance(pairs, list | tuple | Iterator | np.ndarray):
            return Table.of(pairs)
        pairs = pairs.tolist() if isinstance(pairs, np.ndarray) else list(pairs)
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise DataError("Give a table, or a list of pairs as in [(user, item), (user, item)].")
        return Table(pd.DataFrame(pairs, columns=[self.options.user, self.options.item], dtype=object))

    def _for_strangers(self) -> Floats:
        fit = self.state.fit
        return np.asarray(self._popularity / len(fit.users) if self.implicit else fit.mean + fit.items[:, 0])

    def _in_units(self, scores: Floats) -> Floats:
        scale = self.state.scale
        return scores if self.implicit else np.clip(scale.centre + scale.spread * scores, scale.low, scale.high)

    def _place(self, roll: Roll, one: Any, option: str) -> int:
        if (place := roll.place(one, option)) < 0:
            raise DataError(f"The {option} {one!r} is not in the data. {suggest(str(one), roll.names[:20_000])}")
        return place

    def _history(self, user: Any) -> tuple[Feedback, Floats]:
        """A user's ratings, and their row of bias and factors."""
        fit = self.state.fit
        if isinstance(user, pd.DataFrame):
            raise DataError("recommend takes one user: an ID, {item: rating}, or a list of items.")
        if isinstance(user, Iterable) and not isinstance(user, str | bytes):
            own = self._newcomer(user)
            with pool.using(self.threads):
                return own, factors.solve(own, fit.items, fit, 0) if self._has_traits else np.zeros((1, 1))
        if (place := self._users.place(user, "user")) < 0:
            warn(f"The user {user!r} is not in the data, so this list is not personal. Give their items instead.")
            return self._history(())
        return self.state.known.of_users(np.array([place])), fit.users[[place]]

    @property
    def _has_traits(self) -> bool:
        return self.options.method == "factors" or not self.implicit

    def _newcomer(self, given: Any) -> Feedback:
        scale, rated = self.state.scale, isinstance(given, Mapping | pd.Series)
        if isinstance(given, pd.Series) and given.name == self.options.item:
            rated = False
        pairs = given.items() if rated else ((name, scale.high) for name in given)
        pairs = [(name, one) for name, one in pairs if pd.isna(one) is not True]  # As in a row of a pivot table.
        names = [name for name, _ in pairs]
        places = self._items.find(ids_among(names, "item"))
        values = [float(one) if isinstance(one, bool | np.bool_) else one for _, one in pairs]
        ratings = np.array([require_number("rating", one, low=-np.inf) for one in values])
        if not self.implicit and ((ratings < scale.low) | (ratings > scale.high)).any():
            warn(f"Some of these ratings lie outside those in the data, {compact(scale.low)} to {compact(scale.high)}.")
        if strange := [repr(name) for name, place in zip(names, places, strict=True) if place < 0]:
            warn(f"Left out {count(len(strange), 'item')} that the data do not have: {listing(strange)}.")
        kept = (places >= 0) & (ratings > 0 if self.implicit else True)
        standard = None if self.implicit else (ratings[kept] - scale.centre) / scale.spread
        return Feedback.of(np.zeros_like(places[kept]), places[kept], standard, (1, len(self.state.items)))

    def _top(self, scores: Floats, allowed: Mask, n: int, min_users: int) -> Array:
        common, n = self._popularity >= require_count("min_users", min_users, least=0), require_count("n", n)
        top = _first(scores, allowed & common, n)
        if len(top) < n:
            top = np.append(top, _first(scores, allowed & ~common, n - len(top)))
        return top[np.lexsort((top, -scores[top]))]

    def _listed(self, top: Array, name: str, values: Floats) -> pd.DataFrame:
        columns = {"item": self._items.index.values[top], name: values, "users": self._popularity[top]}
        return pd.DataFrame(columns, copy=False)

    @property
    def conclusion(self) -> str:
        return words.conclusion(self)

    def plot(self) -> Figure:
        from ogive.unsupervised.recommender.plots import draw

        return draw(self)

    def working(self, latex: bool = False, *, user: Any = None, item: Any = None) -> str:
        """One score from its parts: by default, the first user's for the item that it would recommend to them."""
        return show(self._steps(user, item), latex=latex)

    def _steps(self, user: Any = None, item: Any = None) -> Sequence[Step]:
        place = 0 if user is None else self._place(self._users, user, "user")
        if item is None:
            item = next(iter(self.recommend(self.state.users[place], 1)["item"]), self.state.items[0])
        return words.steps(self, place, self._place(self._items, item, "item"))

    def _subject(self) -> str:
        pair = f"{self.options.user} and {self.options.item}"
        return pair if self.implicit else f"{self.options.rating} by {pair}"

    def _body(self) -> Sequence[Block]:
        return words.grid(self)

    def _remarks(self) -> list[str]:
        return words.remarks(self)

    def _run_checks(self) -> Sequence[Check]:
        return checks.run(self)

    def _figures(self) -> dict[str, Any]:
        sizes = {"users": len(self.state.users), "items": len(self.state.items)}
        return {**sizes, str(self.cv.columns[0]): self.state.fit.size, "penalty": self.penalty, "cv": self.cv}

    def _saved_state(self) -> RecommenderState:
        return replace(self.state, verdict=self.verdict)

    def _validate(self) -> None:
        state, known, fit = self.state, self.state.known, self.state.fit
        users, items, knn = len(state.users), len(state.items), self.options.method == "knn"
        ensure(known.starts.shape == (users + 1,) and known.starts[0] == 0 and (known.counts > 0).all(), "the users")
        ensure(known.members.shape == known.values.shape == (known.starts[-1],), "the ratings")
        ensure(known.width == items and known.implicit == self.implicit and users and items, "the kind of feedback")
        ensure(all(((ids >= 0) & (ids < items)).all() for ids in (known.members, fit.neighbours)), "the items")
        traits, links = (1, fit.size) if knn else (fit.size + 1, 0)
        ensure(fit.size and fit.users.shape == (users, traits) and fit.items.shape == (items, traits), "the factors")
        ensure(fit.neighbours.shape == fit.similarities.shape == (items, links), "the neighbours")
        ensure(all(np.isfinite(part).all() for part in (known.values, fit.users, fit.items)), "the numbers")
        ensure(min(fit.penalty, *fit.pulls, state.scale.spread) > 0, "the penalties")
        standings = state.verdict.standings if state.verdict else None
        ensure(standings == {} or {self.options.method, "popularity"} <= set(standings or ()), "the held-out scores")


def _first(scores: Floats, allowed: Mask, n: int) -> Array:
    """The places of the `n` highest scores allowed. Of equals, the earliest are taken."""
    places = np.flatnonzero(allowed)
    if len(places) > n:
        places = places[scores[places] >= np.partition(scores[places], -n)[-n]]
    return places[np.argsort(-scores[places], kind="stable")[:n]]
