"""Stepwise and exhaustive search over whole terms, keeping the hierarchy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ogive.core import metrics, pool
from ogive.core.errors import DataError, ModelError, require_choice
from ogive.core.wording import count
from ogive.data.design import Design
from ogive.models.linear.families import FamilyName, family_of
from ogive.models.linear.selection.scorers import LikelihoodScorer, Score, Scorer, SquaresScorer, WaldScorer
from ogive.models.sample import Sample

Criterion = Literal["aic", "kic", "bic", "ric"]
CRITERIA = (*metrics.CRITERIA, "ric")
MOST_TERMS_EXHAUSTED = {SquaresScorer: 40, LikelihoodScorer: 25}


@dataclass(frozen=True, slots=True)
class Search:
    direction: Literal["forward", "backward", "both", "exhaustive"]
    criterion: Criterion
    start: Literal["empty", "full"] | None = None
    exact: bool = True

    def __post_init__(self) -> None:
        require_choice("criterion", self.criterion, CRITERIA)
        require_choice("start", self.start, (None, "empty", "full"))
        require_choice("exact", self.exact, (False, True))
        if not self.exact and (self.direction == "forward" or self.start == "empty"):
            raise ModelError("exact=False works down from the full model. Leave it out, or start from there.")
        if self.start is not None and self.direction != "both":
            raise ModelError('start= is for direction="both": forward starts empty, and backward full.')

    def arguments(self) -> dict[str, object]:
        direction = None if self.direction == "exhaustive" else self.direction
        exact = None if self.exact else False
        return {"direction": direction, "criterion": self.criterion, "start": self.start, "exact": exact}


@dataclass(frozen=True, slots=True)
class Stage:
    """A model on the search's path: the `step` that led to it, and its terms."""

    step: str
    terms: tuple[str, ...]
    df_residual: int
    deviance: float
    criterion: float


@dataclass(frozen=True, slots=True)
class Selection:
    """`candidates` counts the columns of the largest model, and `offered` its terms."""

    search: Search
    stages: tuple[Stage, ...]
    candidates: int
    offered: int

    def table(self) -> pd.DataFrame:
        rows = [(s.step, len(s.terms), s.df_residual, s.deviance, s.criterion, list(s.terms)) for s in self.stages]
        return pd.DataFrame(rows, columns=["step", "size", "df_residual", "deviance", "criterion", "terms"])

    def sentence(self, kept: int) -> str:
        way = {"both": "Stepwise search", "exhaustive": "A search of every subset"}
        how = way.get(self.search.direction, f"{self.search.direction.capitalize()} search")
        how += " by" if self.search.exact else " by approximate"
        outcome = f"{how} {self.search.criterion.upper()} kept {kept:,} of {count(self.offered, 'term')}"
        return f"{outcome}: the p-values flatter, since they ignore that search."


class _Space:
    """The subsets of a design's terms in which each term has the lower ones that the scope offers."""

    def __init__(self, design: Design, scorer: Scorer, price: float) -> None:
        self.design, self.scorer, self.price = design, scorer, price
        sets = [set(term) for term in design.terms]
        self.needs = [{u for u, lower in enumerate(sets) if lower < own} if len(own) > 1 else set() for own in sets]
        # Without an intercept, the factor that has every level plays its part, and so stays.
        standing = (t for t, parts in enumerate(design.coding) if any(every for _, every in parts))
        first = None if design.intercept else next(standing, None)
        self.fixed = [] if first is None else [*sorted(self.needs[first]), first]

    def value(self, score: Score) -> float:
        return self.scorer.misfit(score.deviance) + self.price * score.rank

    def droppable(self, terms: Sequence[int]) -> list[int]:
        held = set(self.fixed).union(*(self.needs[t] for t in terms))
        return [t for t in terms if t not in held]

    def addable(self, terms: Sequence[int]) -> list[int]:
        present = set(terms)
        return [t for t, needs in enumerate(self.needs) if t not in present and needs <= present]

    def stage(self, step: str, terms: Sequence[int], score: Score) -> Stage:
        labels = tuple(self.design.term_labels[t] for t in terms)
        return Stage(step, labels, self.scorer.observations - score.rank, score.deviance, self.value(score))


def select(sample: Sample, search: Search, family: FamilyName | None) -> tuple[list[int], Selection]:
    """The chosen terms, in the order that R gives them, and the record of the search."""
    design, is_linear = sample.design, family_of(sample, family) == "gaussian"
    if is_linear and not search.exact:
        raise ModelError("exact=False is for generalised models: a linear search is exact and as quick. Leave it out.")
    scorer = (SquaresScorer if is_linear else LikelihoodScorer if search.exact else WaldScorer)(sample)
    space = _Space(design, scorer, metrics.charge(search.criterion, scorer.n, design.width))
    from_empty = search.direction == "forward" or search.start == "empty"
    terms = list(space.fixed if from_empty else range(len(design.terms)))
    if not from_empty and (design.width >= sample.n - 1 and scorer.of(terms).rank > scorer.most_rank + 1):
        raise DataError(
            f"Too few rows: {count(sample.n, 'row')} cannot fit all {design.width:,} columns, where this "
            'search starts. Use og.stepwise with direction="forward", or og.lasso.'
        )
    terms, stages = _exhaust(space) if search.direction == "exhaustive" else _walk(space, terms, search.direction)
    return terms, Selection(search, tuple(stages), design.width, len(design.terms))


def _walk(space: _Space, terms: list[int], direction: str) -> tuple[list[int], list[Stage]]:
    scorer, design = space.scorer, space.design
    current = scorer.of(terms)
    stages = [space.stage("", terms, current)]
    while True:
        pool.checkpoint()
        drops = space.droppable(terms) if direction != "forward" else []
        adds = space.addable(terms) if direction != "backward" else []
        dropped = list(zip(drops, scorer.dropping(terms, drops) if drops else [], strict=True))
        added = zip(adds, scorer.adding(terms, adds) if adds else [], strict=True)
        # As in R, a term that adds no column of its own goes first.
        idle = [move for move in dropped if move[1].rank == current.rank]
        moves = idle[-1:] or dropped + [m for m in added if current.rank < m[1].rank <= scorer.most_rank]
        best = min(moves, key=lambda move: space.value(move[1]), default=None)
        if best is None or not (idle or space.value(best[1]) < space.value(current) - 1e-7):
            return terms, stages
        (term, current), sign = best, "-" if best[0] in terms else "+"
        terms = sorted([t for t in terms if t != term] + [term] * (sign == "+"), key=lambda t: len(design.terms[t]))
        stages.append(space.stage(f"{sign} {design.term_labels[term]}", terms, current))


class _Records:
    """For each rank, the best subset so far that respects the hierarchy, and the least deviance `up_to` that rank."""

    def __init__(self, space: _Space, most_rank: int) -> None:
        self._space, self.up_to = space, [math.inf] * (most_rank + 1)
        self.best: dict[int, tuple[Score, list[int]]] = {}

    def offer(self, terms: list[int], score: Score) -> None:
        rival = self.best.get(score.rank)
        if rival is not None and (score.deviance, len(terms)) >= (rival[0].deviance, len(rival[1])):
            return
        present = set(terms)
        if present.issuperset(self._space.fixed) and all(self._space.needs[t] <= present for t in terms):
            self.best[score.rank] = score, terms
            self.up_to[score.rank :] = [min(least, score.deviance) for least in self.up_to[score.rank :]]


def _exhaust(space: _Space) -> tuple[list[int], list[Stage]]:
    """The best subset of each rank, by branch and bound: dropping terms can only raise the deviance."""
    scorer, every = space.scorer, list(range(len(space.design.terms)))
    if len(every) > (most := MOST_TERMS_EXHAUSTED[type(scorer)]):
        raise ModelError(
            f"{len(every)} terms are past the limit of {most} for trying every subset. Use og.stepwise or og.lasso."
        )
    # Greedy elimination gives every size a good first bound.
    terms, top = every, scorer.of(every)
    records = _Records(space, top.rank)
    records.offer(terms, top)
    while drops := space.droppable(terms):
        score, gone = min(zip(scorer.dropping(terms, drops), drops, strict=True), key=lambda move: move[0].deviance)
        records.offer(terms := [t for t in terms if t != gone], score)
    sizes = [top.rank - score.rank for score in scorer.dropping(every, every)]
    # A branch is its terms, those of them that may go, their score, and the lowest rank that it can reach.
    lowest = scorer.of([]).rank + sum(sizes[t] for t in space.fixed)
    pending = [(every, [t for t in every if t not in space.fixed], top, lowest)]
    while pending:
        terms, free, score, lowest = pending.pop()
        if not free or records.up_to[min(lowest, top.rank)] <= score.deviance:
            continue
        pool.checkpoint()
        # The costliest term to lose gets the largest branch, which the bound is then likeliest to cut.
        moves = sorted(zip(scorer.dropping(terms, free), free, strict=True), key=lambda move: -move[0].deviance)
        order = [t for _, t in moves]
        for position, (after, gone) in enumerate(moves):
            records.offer(rest := [t for t in terms if t != gone], after)
            pending.append((rest, order[position + 1 :], after, lowest))
            lowest += sizes[gone]
    ranked = [records.best[rank] for rank in sorted(records.best)]
    winner = min(ranked, key=lambda found: space.value(found[0]))[1]
    return winner, [space.stage("chosen" if terms is winner else "", terms, score) for score, terms in ranked]
