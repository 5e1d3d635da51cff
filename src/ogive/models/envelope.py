"""Where the training rows lie together, so that a new row whose numbers do not go together can be flagged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Floats, Indices, spans, thinning
from ogive.data.design import Design, Features

MOST_VARIABLES, ROWS_A_VARIABLE, MOST_ROWS = 60, 10, 20_000
# A row is flagged once its squared distance is this many times that of the training rows' farthest half percent.
MARGIN, TAIL = 1.5, 0.995


@dataclass(frozen=True, slots=True, kw_only=True)
class Envelope:
    """Mahalanobis's distance over some numeric `variables`, with the squared distance past which a row strays."""

    variables: tuple[int, ...]
    centres: Floats
    sds: Floats
    precision: Floats
    limit: float

    @classmethod
    def learn(cls, design: Design, features: Features) -> Envelope | None:
        """Only complete numbers count: a gap has no distance."""
        some = features.take(thinning(features.n, MOST_ROWS))
        usable = [
            v
            for v, own in enumerate(design.variables)
            if own.levels is None and own.width == 1 and own.missing_rows <= features.n / 20 and own.low < own.high
        ]
        if not 2 <= len(usable) <= min(MOST_VARIABLES, features.n / ROWS_A_VARIABLE):
            return None
        matrix = np.array([some.values[v] for v in usable])
        matrix = matrix[:, ~np.isnan(matrix).any(axis=0)]
        if matrix.shape[1] < ROWS_A_VARIABLE * len(usable) or not (sds := matrix.std(axis=1)).all():
            return None
        centres = matrix.mean(axis=1)
        z = (matrix - centres[:, None]) / sds[:, None]
        # A little added to the diagonal keeps an exact relation from making rounding look like a departure.
        precision = np.linalg.inv(z @ z.T / z.shape[1] + 0.01 * np.eye(len(z)))
        limit = MARGIN * float(np.quantile((z * (precision @ z)).sum(axis=0), TAIL, method="higher"))
        return cls(variables=tuple(usable), centres=centres, sds=sds, precision=precision, limit=limit)

    def strays(self, design: Design, features: Features) -> list[tuple[Indices, str]]:
        """The rows past the limit, by the variable that the others least account for."""
        culprits = np.full(features.n, -1)
        for rows in spans(features.n, 2**14):
            z = (np.array([features.values[v][rows] for v in self.variables]) - self.centres[:, None]) / self.sds[
                :, None
            ]
            pulls = self.precision @ z.clip(-1e100, 1e100, out=z)
            far = np.flatnonzero((z * pulls).sum(axis=0) > self.limit)
            culprits[rows][far] = (np.square(pulls[:, far]) / self.precision.diagonal()[:, None]).argmax(axis=0)
        labels = [design.variables[v].label for v in self.variables]
        return [
            (np.flatnonzero(culprits == k), f"{labels[k]} is unusual for the row's other values")
            for k in np.unique(culprits[culprits >= 0]).tolist()
        ]

    def validate(self, design: Design) -> None:
        size = len(self.variables)
        numbers = [v for v, own in enumerate(design.variables) if own.levels is None and own.width == 1]
        shaped = self.centres.shape == self.sds.shape == (size,) and self.precision.shape == (size, size)
        ensure(size and shaped and set(self.variables) <= set(numbers), "the training rows' spread")
        ensure((self.sds > 0).all() and (self.precision.diagonal() > 0).all(), "the training rows' spread")
