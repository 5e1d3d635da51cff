"""Shapley values for any model, from random orders of turning a background row into the row explained."""

from typing import Any

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Floats, Indices, spans
from ogive.core.errors import DataError
from ogive.core.seeds import stream
from ogive.data.table import Table
from ogive.explain.dependence import MOST_CELLS_AT_ONCE
from ogive.models.contributions import Contributions, Mixer, require_finite
from ogive.models.model import Model

MOST_CELLS = 10**11


class _Walks:
    """Each pair is a background row and an order of the columns, walked forwards and then backwards.

    It is exact for effects of up to two columns. Every row has the same pairs, so that its values do
    not depend on which other rows are explained.
    """

    def __init__(self, model: Model[Any, Any], rows: Table, background: Table, pairs: int, seed: int) -> None:
        self._model, self._mixer, self._n = model, Mixer(model, rows, background), rows.n
        self._position = {name: j for j, name in enumerate(model.design.inputs)}
        generator = stream(seed, "shap")
        # A small background is gone through a whole number of times.
        self.rounds = pairs // background.n if pairs >= 2 * background.n else 0
        pairs = self.rounds * background.n or pairs
        self.donors: Indices = np.resize(generator.permutation(background.n), pairs)
        self._turns = generator.permuted(np.tile(np.arange(len(self._position)), (pairs, 1)), axis=1)

    def _between(self, row: int, pairs: slice) -> Floats:
        """The estimates part of the way along, as (pairs, two directions, steps, outputs)."""
        turns, donors = self._turns[pairs], self.donors[pairs, None, None] + self._n
        shape, steps = (len(turns), 2, turns.shape[1] - 1), np.arange(1, turns.shape[1])
        if not len(steps):
            return np.empty((*shape, self._model.response.outputs))

        def picks(name: str) -> Indices:
            taken = turns[:, self._position[name], None] < steps
            return np.where(np.stack([taken, ~taken], axis=1), row, donors).ravel()

        estimates = self._model.estimates_for(self._mixer.table(int(np.prod(shape)), picks))
        return require_finite(estimates).reshape(*shape, -1)

    def gains(self, row: int, own: Floats, others: Floats) -> Floats:
        """What each column adds in each pair, as (pairs, columns, outputs)."""
        size = max(MOST_CELLS_AT_ONCE // (2 * len(self._position) ** 2), 1)
        between = np.concatenate(pool.in_turn(lambda part: self._between(row, part), spans(len(self.donors), size)))
        whole = (own - others[self.donors])[:, None]
        # After j steps one walk has the first j columns from the row, and the other has all but those.
        apart = np.concatenate([-whole, between[:, 0] - between[:, 1], whole], axis=1)
        return np.take_along_axis(np.diff(apart, axis=1) / 2, self._turns[:, :, None], axis=1)


def _mean_and_error(gains: Floats, rounds: int, donated: Floats) -> tuple[Floats, Floats]:
    """`donated` is each pair's background prediction less the mean of all, and so should average zero.

    Regressing on it takes out the luck of the background rows drawn, and makes the values add up exactly.
    """
    pairs, mean = len(gains), gains.mean(axis=0)
    if rounds:
        by_donor = gains.reshape(rounds, -1, *mean.shape)
        left = (by_donor - by_donor.mean(axis=0)).reshape(gains.shape)
        freedom = pairs - pairs // rounds
    else:
        centred = (donated - donated.mean(axis=0))[:, None]
        spread, varies = np.square(centred).sum(axis=0), np.ptp(donated, axis=0) > 0
        slopes = ((gains - mean) * centred).sum(axis=0) / np.where(varies, spread, 1.0)
        # If the pairs all have one prediction, the columns that did anything share the difference.
        sizes = np.abs(gains).sum(axis=0) + np.finfo(float).tiny
        slopes = np.where(varies, slopes, -sizes / sizes.sum(axis=0))
        left, freedom = gains - mean - slopes * centred, pairs - 2
        mean = mean - slopes * donated.mean(axis=0)
    return mean, np.sqrt(np.square(left).sum(axis=0) / (freedom * pairs))


def sampled(model: Model[Any, Any], rows: Table, background: Table, draws: int, seed: int) -> Contributions:
    width = len(model.design.inputs)
    if rows.n * draws * width**2 > MOST_CELLS:
        raise DataError(
            f"Sampling {draws:,} orders of {width:,} columns for {rows.n:,} rows is past the limit of "
            f"{MOST_CELLS:,} cells. Explain fewer rows, lower draws=, or use a forest or a linear model."
        )
    own, others = (require_finite(model.estimates_for(t)).reshape(t.n, -1) for t in (rows, background))
    walks = _Walks(model, rows, background, draws // 2, seed)
    base = others.mean(axis=0)
    donated = others[walks.donors] - base

    def explain(row: int) -> tuple[Floats, Floats]:
        return _mean_and_error(walks.gains(row, own[row], others), walks.rounds, donated)

    values, errors = map(np.array, zip(*pool.run(explain, range(rows.n), "Explaining"), strict=True))
    return Contributions(values=values, base=base, predictions=own, averaged=background.n, std_errors=errors)
