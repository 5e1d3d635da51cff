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
    """Each draw is a background row and an order of the columns, walked forwards and then backwards.

    The pair is exact for effects of up to two columns. Every row has the same draws, so that its values do
    not depend on which other rows are explained.
    """

    def __init__(self, model: Model[Any, Any], rows: Table, background: Table, draws: int, seed: int) -> None:
        self._model, self._mixer, self._n = model, Mixer(model, rows, background), rows.n
        self._position = {name: j for j, name in enumerate(model.design.inputs)}
        generator = stream(seed, "shap")
        # A small background is gone through a whole number of times.
        self.rounds = draws // background.n if draws >= 2 * background.n else 0
        draws = self.rounds * background.n or draws
        self.donors: Indices = np.resize(generator.permutation(background.n), draws)
        self._turns = generator.permuted(np.tile(np.arange(len(self._position)), (draws, 1)), axis=1)

    def _between(self, row: int, draws: slice) -> Floats:
        """The estimates part of the way along, as (draws, two directions, steps, outputs)."""
        turns, donors = self._turns[draws], self.donors[draws, None, None] + self._n
        shape, steps = (len(turns), 2, turns.shape[1] - 1), np.arange(1, turns.shape[1])
        if not len(steps):
            return np.empty((*shape, self._model.response.outputs))

        def picks(name: str) -> Indices:
            taken = turns[:, self._position[name], None] < steps
            return np.where(np.stack([taken, ~taken], axis=1), row, donors).ravel()

        estimates = self._model.estimates_for(self._mixer.table(int(np.prod(shape)), picks))
        return require_finite(estimates).reshape(*shape, -1)

    def gains(self, row: int, own: Floats, others: Floats) -> Floats:
        """What each column adds in each draw, as (draws, columns, outputs)."""
        size = max(MOST_CELLS_AT_ONCE // (2 * len(self._position) ** 2), 1)
        between = np.concatenate(pool.in_turn(lambda part: self._between(row, part), spans(len(self.donors), size)))
        whole = (own - others[self.donors])[:, None]
        # After j steps one walk has the first j columns from the row, and the other has all but those.
        apart = np.concatenate([-whole, between[:, 0] - between[:, 1], whole], axis=1)
        return np.take_along_axis(np.diff(apart, axis=1) / 2, self._turns[:, :, None], axis=1)


def _mean_and_error(gains: Floats, rounds: int, donated: Floats) -> tuple[Floats, Floats]:
    """`donated` is each draw's background prediction less the mean of all, and so should average zero.

    Regressing on it takes out the luck of the background rows drawn, and makes the values add up exactly.
    """
    draws, mean = len(gains), gains.mean(axis=0)
    if rounds:
        by_donor = gains.reshape(rounds, -1, *mean.shape)
        left, freedom = (by_donor - by_donor.mean(axis=0)).reshape(gains.shape), draws - draws // rounds
    else:
        centred = (donated - donated.mean(axis=0))[:, None]
        spread, varies = np.square(centred).sum(axis=0), np.ptp(donated, axis=0) > 0
        slopes = ((gains - mean) * centred).sum(axis=0) / np.where(varies, spread, 1.0)
        # If the draws all have one prediction, the columns that did anything share the difference.
        sizes = np.abs(gains).sum(axis=0) + np.finfo(float).tiny
        slopes = np.where(varies, slopes, -sizes / sizes.sum(axis=0))
        left, freedom = gains - mean - slopes * centred, draws - 2
        mean = mean - slopes * donated.mean(axis=0)
    return mean, np.sqrt(np.square(left).sum(axis=0) / (freedom * draws))


def sampled(model: Model[Any, Any], rows: Table, background: Table, samples: int, seed: int) -> Contributions:
    width = len(model.design.inputs)
    if rows.n * samples * width**2 > MOST_CELLS:
        raise DataError(
            f"Sampling {samples:,} orders of {width:,} columns for {rows.n:,} rows is past the limit of "
            f"{MOST_CELLS:,} cells. Explain fewer rows, lower samples=, or use a forest or a linear model."
        )
    own, others = (require_finite(model.estimates_for(t)).reshape(t.n, -1) for t in (rows, background))
    walks, base = _Walks(model, rows, background, samples // 2, seed), others.mean(axis=0)
    donated = others[walks.donors] - base

    def explain(row: int) -> tuple[Floats, Floats]:
        return _mean_and_error(walks.gains(row, own[row], others), walks.rounds, donated)

    values, errors = map(np.array, zip(*pool.run(explain, range(rows.n), "Explaining"), strict=True))
    return Contributions(values=values, base=base, predictions=own, averaged=background.n, std_errors=errors)
