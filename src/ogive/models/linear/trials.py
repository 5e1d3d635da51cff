"""A `cbind(successes, failures)` response. It is fitted one row a trial, and judged, as in R, one row a tally."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core.arrays import Floats, Indices
from ogive.data.formula.evaluate import Evaluator, numbers
from ogive.data.formula.terms import sides
from ogive.models.repeating import trials_in
from ogive.models.sample import Sample


@dataclass(frozen=True, slots=True)
class Tallies:
    """`rows` has the position in the sample of one trial of each tally, in the table's order."""

    rows: Indices
    events: Floats
    trials: Floats
    weights: Floats | float

    def totals(self) -> Floats:
        """The tallies, their trials, those trials' deviance at each tally's own share, and the log of their orders."""
        counts = np.array([self.events, self.trials - self.events])
        own = -2 * special.xlogy(counts, counts / self.trials).sum(axis=0)
        orders = special.gammaln(self.trials + 1) - special.gammaln(counts + 1).sum(axis=0)
        return np.array([len(self.rows), self.trials.sum(), np.sum(own * self.weights), np.sum(orders * self.weights)])


def share_deviances(link: Floats, shares: Floats) -> Floats:
    """The deviance, for each trial, of tallies with these shares of events."""
    events = special.xlogy(shares, shares) - shares * special.log_expit(link)
    others = special.xlogy(1 - shares, 1 - shares) - (1 - shares) * special.log_expit(-link)
    return np.asarray(2 * (events + others))


def is_tallied(sample: Sample) -> bool:
    return sample.response.is_binary and trials_in(sides(sample.spec.formula)[0]) is not None


def tallies_of(sample: Sample) -> Tallies:
    """A tally's successes and failures may be in different partitions, so the commoner outcome stands for it."""
    evaluator = Evaluator(sample.table)
    successes, failures = (numbers(evaluator.column(side)) for side in trials_in(sides(sample.spec.formula)[0]) or ())
    standing = np.flatnonzero(sample.y == (successes >= failures))
    _, first, found = np.unique(sample.table.positions[standing], return_index=True, return_counts=True)
    rows = standing[first]
    # With frequency=, one row of the table is several tallies.
    rows = np.repeat(rows, np.ceil(found / np.maximum(successes, failures)[rows]).astype(int))
    events = successes if sample.response.event else failures
    weights = 1.0 if sample.weights is None else sample.weights[rows]
    return Tallies(rows, events[rows], (successes + failures)[rows], weights)
