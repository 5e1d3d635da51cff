"""How well each subset of the terms fits, on one set of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, Indices
from ogive.models.linear.families import likelihood_of, saturated, squares_rows
from ogive.models.linear.least_squares import (
    ALIASED_BELOW,
    householder,
    independent,
    invert,
    rounding_noise,
    triangle_of,
)
from ogive.models.linear.newton import Problem, maximise, with_columns
from ogive.models.sample import Sample


@dataclass(frozen=True, slots=True)
class Score:
    deviance: float
    rank: int


def columns_by_term(sample: Sample) -> list[list[int]]:
    """A column that flags missing values moves with the first term of its variable."""
    design = sample.design
    owned: list[list[int]] = [[] for _ in design.terms]
    for j, source in enumerate(design.sources):
        flagged = (t for t, term in enumerate(design.terms) if source.parts[0][0] in term)
        owned[next(flagged) if source.term is None else source.term].append(j)
    return owned


class LikelihoodScorer:
    """Refits a generalised model for each subset."""

    def __init__(self, sample: Sample) -> None:
        self._problem, self._columns = Problem.of(sample), columns_by_term(sample)
        self._perfect = saturated(sample)
        self._known: dict[frozenset[int], Score] = {}
        self.n = self._perfect.tallies or sample.n
        self.observations = self.n * likelihood_of(sample.response).links
        # Counts may each have a mean of their own, as in a saturated model of a table.
        are_counts = self._perfect.tallies or not sample.response.classes
        self.most_rank = self.observations - (0 if are_counts and sample.design.width < sample.n else 2)

    def misfit(self, deviance: float) -> float:
        """-2 log L, as R's `step` takes it."""
        return deviance + self._perfect.misfit

    def of(self, terms: Sequence[int]) -> Score:
        if (key := frozenset(terms)) not in self._known:
            best = maximise(with_columns(self._problem, [j for t in sorted(key) for j in self._columns[t]]))
            self._known[key] = Score(self._perfect.short_of(best.deviance), best.coefficients.size)
        return self._known[key]

    def adding(self, terms: Sequence[int], candidates: Sequence[int]) -> list[Score]:
        return self._each([[*terms, t] for t in candidates])

    def dropping(self, terms: Sequence[int], candidates: Sequence[int]) -> list[Score]:
        return self._each([[other for other in terms if other != t] for t in candidates])

    def _each(self, subsets: list[list[int]]) -> list[Score]:
        return pool.run(self.of, subsets, "Trying terms")


class WaldScorer(LikelihoodScorer):
    """Fits the full model once, and charges a subset Wald's statistic for the rest (Lawless and Singhal, 1978)."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._full = maximise(self._problem)
        basis = self._full.basis
        positions = np.arange(self._full.coefficients.size).reshape(-1, basis.rank)[:, basis.intercept :]
        self._owned = [positions[:, np.isin(basis.kept, own)].ravel() for own in self._columns]
        lengths = np.linalg.norm(self._full.root, axis=1)
        self._z, unit = self._full.coefficients.ravel() / lengths, self._full.root / lengths[:, None]
        self._correlations = unit @ unit.T + 1e-10 * np.eye(len(unit))

    def of(self, terms: Sequence[int]) -> Score:
        kept = set(terms)
        gone = np.concatenate([np.empty(0, int), *(own for t, own in enumerate(self._owned) if t not in kept)])
        if self._full.unbounded.ravel()[gone].any():  # Wald's statistic is zero where the evidence is strongest.
            return Score(math.inf, len(self._z) - len(gone))
        rise = self._z[gone] @ np.linalg.solve(self._correlations[gone[:, None], gone], self._z[gone])
        return Score(self._perfect.short_of(self._full.deviance) + float(rise), len(self._z) - len(gone))

    def _each(self, subsets: list[list[int]]) -> list[Score]:
        return [self.of(terms) for terms in subsets]


class SquaresScorer:
    """Works on the triangle of all the columns and the response, so that the rows are read just once."""

    def __init__(self, sample: Sample) -> None:
        intercept = sample.design.intercept
        self._triangle, shift = triangle_of(squares_rows(sample), intercept)
        self._noise = rounding_noise(self._triangle, shift, intercept)
        self._floor = np.maximum(ALIASED_BELOW * np.linalg.norm(self._triangle, axis=0), self._noise)
        self._always = [0] * intercept
        self._columns = [[j + intercept for j in owned] for owned in columns_by_term(sample)]
        self.n = self.observations = sample.n
        self.most_rank = sample.n - 2

    def misfit(self, deviance: float) -> float:
        """n log(RSS / n), as R's `step` takes it. Exact fits tie, rather than compete on rounding error."""
        return self.observations * math.log(max(deviance, self._floor[-1] ** 2, 1e-300) / self.observations)

    def _chosen(self, terms: Sequence[int]) -> list[int]:
        return self._always + [j for t in terms for j in self._columns[t]]

    def _reduced(self, terms: Sequence[int], carried: Sequence[int] = ()) -> tuple[Indices, Floats]:
        """Which of the terms' columns are kept, and their triangle followed by the `carried` and the response."""
        chosen = self._chosen(terms)
        order = [*chosen, *carried, -1]
        return independent(householder(self._triangle[:, order].T), self._noise[order], len(chosen))

    def of(self, terms: Sequence[int]) -> Score:
        kept, reduced = self._reduced(terms)
        left = reduced[len(kept) :, -1]
        return Score(float(left @ left), len(kept))

    def adding(self, terms: Sequence[int], candidates: Sequence[int]) -> list[Score]:
        carried = [j for t in candidates for j in self._columns[t]]
        kept, reduced = self._reduced(terms, carried)
        rank = len(kept)
        columns, left = reduced[rank:, rank:-1], reduced[rank:, -1]
        lengths = np.linalg.norm(columns, axis=0)
        clear = lengths > 1e3 * self._floor[carried]
        slopes = (left @ columns) / np.where(clear, lengths**2, np.inf)
        deviances = np.square(left[:, None] - columns * slopes).sum(axis=0).tolist()
        scores, at = [], 0
        for t in candidates:
            single = len(self._columns[t]) == 1 and clear[at]
            scores.append(Score(deviances[at], rank + 1) if single else self.of([*terms, t]))
            at += len(self._columns[t])
        return scores

    def dropping(self, terms: Sequence[int], candidates: Sequence[int]) -> list[Score]:
        kept, reduced = self._reduced(terms)
        rank, places = len(kept), self._places(terms, kept)
        inverse, effects = invert(reduced[:rank, :rank]), reduced[:rank, -1]
        rss, relied_on = float(reduced[rank:, -1] @ reduced[rank:, -1]), self._relied_on(terms, kept, inverse)
        singly = (np.square(inverse @ effects) / np.square(inverse).sum(axis=1)).tolist()

        def without(t: int) -> Score:
            own, size = places[t], places[t].stop - places[t].start
            if any(relied_on[own]):  # An aliased column may take over from the one that goes.
                return self.of([other for other in terms if other != t])
            rise = singly[own.start] if size == 1 else float(np.sum((effects @ np.linalg.qr(inverse[own].T)[0]) ** 2))
            return Score(rss + rise, rank - size)

        return list(map(without, candidates))

    def _places(self, terms: Sequence[int], kept: Indices) -> dict[int, slice]:
        """Where each term's columns stand among those kept."""
        ends = kept.searchsorted(np.cumsum([len(self._always), *(len(self._columns[t]) for t in terms)])).tolist()
        return {t: slice(start, stop) for t, start, stop in zip(terms, ends, ends[1:], strict=False)}

    def _relied_on(self, terms: Sequence[int], kept: Indices, inverse: Floats) -> list[bool]:
        """Which of the columns kept have a part in making up an aliased one."""
        chosen = self._chosen(terms)
        if len(kept) == len(chosen):
            return [False] * len(kept)
        aliased = self._reduced(terms, np.delete(chosen, kept).tolist())[1][: len(kept), len(kept) : -1]
        parts = np.abs(inverse @ aliased) / np.linalg.norm(inverse, axis=1)[:, None]
        return list((parts > 1e-10 * np.linalg.norm(aliased, axis=0)).any(axis=1))


Scorer = LikelihoodScorer | SquaresScorer
