"""Each variable's basis as a small table, and the terms built from those tables.

A basis is scaled so that its columns' variances add up to one. Giving its coefficients one normal prior is
then a prior on the size of the term, and for a curve is also a penalty on its second differences.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Array, Floats, Indices
from ogive.data.design import FEWEST_FLAGGED, Features
from ogive.data.variables import Variable

Shape = Literal["straight", "curved", "pair"]

KNOTS, ROWS_LOOKED_AT = 41, 4000
_GRID = np.linspace(0, 1, KNOTS)
# How many of a number's columns, or of a category's, enter an interaction.
CROSSED_OF_NUMBER, CROSSED_OF_CATEGORY = 4, 7


@dataclass(frozen=True, slots=True)
class Axis:
    """`table` has a line for each column of the basis: its value at each knot or level, then when missing.

    A number is interpolated between its knots, and held at the outer ones. `sizes` counts the columns that
    are straight, curved, and a flag for the missing.
    """

    knots: Floats
    table: Floats
    sizes: tuple[int, int, int]

    @property
    def crossed(self) -> Floats:
        most = CROSSED_OF_NUMBER if len(self.knots) else CROSSED_OF_CATEGORY
        return self.table[: min(most, self.sizes[0] + self.sizes[1])]

    def at(self, value: Array, table: Floats) -> Floats:
        """Any table with this axis's width, at the variable's values, as (lines, rows)."""
        if not len(self.knots):
            return table.take(value, axis=1)
        place = np.interp(value, self.knots, np.arange(len(self.knots), dtype=float))
        place[np.isnan(value)] = len(self.knots)
        below = place.astype(np.intp)
        low = table.take(below, axis=1)
        found: Floats = table.take(below + 1, axis=1, mode="clip")
        found -= low
        found *= place - below
        found += low
        return found

    def validate(self, variable: Variable) -> None:
        places = len(self.knots) if variable.levels is None else len(variable.levels)
        shaped = self.knots.ndim == 1 and self.table.shape == (sum(self.sizes), places + 1) and min(self.sizes) >= 0
        ensure(np.isfinite(self.knots).all() and (np.diff(self.knots) >= 0).all(), "a curve's knots")
        ensure(shaped and (variable.levels is None) == bool(len(self.knots)) and variable.width == 1, "a curve")


def curved_columns(rows: int) -> int:
    return 4 if rows < 300 else 6 if rows < 10_000 else 9


def learn_axis(variable: Variable, value: Array, *, reach: float) -> Axis:
    """Past the values seen, a number's straight part carries on for `reach` times their span."""
    flagged = variable.missing_rows >= FEWEST_FLAGGED
    if variable.levels is not None:
        counts = np.bincount(value + 1, minlength=len(variable.levels) + 1)
        shares = np.append(counts[1:], counts[0] * flagged) / max(counts[1:].sum() + counts[0] * flagged, 1)
        centred = np.eye(len(shares)) - shares[:, None]
        centred[:, -1] *= flagged
        table = _principal(centred, centred * np.sqrt(shares))
        return Axis(np.empty(0), table, (len(table), 0, 0))
    known = np.sort(value[:: len(value) // ROWS_LOOKED_AT or 1])
    known = np.concatenate([[variable.low], known[~np.isnan(known)], [variable.high]])
    knots, straight, curved = _spline(known, curved_columns(len(value)), reach)
    share = variable.missing_rows / len(value)
    sizes = len(straight), len(curved), int(flagged and share < 1)
    table = np.zeros((sum(sizes), len(knots) + 1))
    table[: sizes[0] + sizes[1], :-1] = np.concatenate([straight, curved])
    if sizes[2]:
        table[-1] = np.append(np.full(len(knots), -share), 1 - share) / np.sqrt(share * (1 - share))
    return Axis(knots, table, sizes)


def _principal(table: Floats, sampled: Floats) -> Floats:
    """The table turned so that its columns are uncorrelated on the sampled rows, the widest first."""
    variances, turns = np.linalg.eigh(sampled @ sampled.T)
    kept = np.flatnonzero(variances > 1e-9 * max(variances[-1], 1e-3))[::-1]
    return np.asarray(turns[:, kept].T @ table / np.sqrt(variances[kept].sum() or 1.0))


@functools.cache
def _smoothest() -> Floats:
    """Curves on an even grid, smoothest first, each with the same sum of squared second differences."""
    _, roughness, curves = np.linalg.svd(np.diff(np.eye(KNOTS), 2, axis=0), full_matrices=False)
    return np.asarray(curves[::-1] * (roughness[-1] / roughness[::-1, None]) * np.sqrt(KNOTS))


def _spline(known: Floats, columns: int, reach: float) -> tuple[Floats, Floats, Floats]:
    """Knots, with a straight line and some curves at them. Smoothness is judged halfway to ranks."""
    values, counts = np.unique_counts(known)
    span = values[-1] - values[0]
    if span <= 8 * EPSILON * np.abs(values).max():
        return values[:1], np.empty((0, 1)), np.empty((0, 1))
    x, ranks = (values - values[0]) / span, np.cumsum(counts) - counts / 2
    position, shares = (x + (ranks - ranks[0]) / (ranks[-1] - ranks[0])) / 2, counts / counts.sum()
    straight = x - shares @ x
    straight /= np.sqrt(shares @ straight**2)
    curves = np.array([position * 6, *(np.interp(position, _GRID, curve) for curve in _smoothest()[:columns])])
    for line in (np.ones(len(x)), straight):
        curves -= (curves @ (line * shares))[:, None] * line
    curves = _principal(curves, curves * np.sqrt(shares))[:columns]
    kept = _thinned(position)
    knots, straight, curves = values[kept], straight[kept], curves[:, kept]
    if reach:
        knots, straight = _extended(knots, reach), _extended(straight, reach)
        curves = np.concatenate([curves[:, :1], curves, curves[:, -1:]], axis=1)
    return knots, straight[None], curves


def _extended(rising: Floats, reach: float) -> Floats:
    beyond = reach * (rising[-1] - rising[0])
    return np.concatenate([rising[:1] - beyond, rising, rising[-1:] + beyond])


def _thinned(position: Floats) -> Indices:
    """The values that become knots: the first past each step of the grid, and both ends of any wide gap."""
    if len(position) <= KNOTS:
        return np.arange(len(position))
    # Rounded, so that a value lying just at a step of the grid is on the same side in any units.
    after = np.searchsorted(position.round(6), _GRID[1:].round(6))
    return np.unique(np.concatenate([[0, 1], after, after[position[after] - position[after - 1] > _GRID[1]] - 1]))


@dataclass(frozen=True, slots=True)
class Terms:
    """A main effect for each axis, then an interaction for each pair of axes."""

    axes: tuple[Axis, ...]
    pairs: tuple[tuple[int, int], ...] = ()

    @property
    def variables(self) -> list[tuple[int, ...]]:
        return [*((v,) for v in range(len(self.axes))), *self.pairs]

    @property
    def widths(self) -> list[int]:
        crossed = (len(self.axes[a].crossed) * len(self.axes[b].crossed) for a, b in self.pairs)
        return [*(len(axis.table) for axis in self.axes), *crossed]

    @property
    def places(self) -> list[slice]:
        """Where each term's coefficients are. The intercept comes first."""
        ends = np.cumsum([1, *self.widths]).tolist()
        return list(map(slice, ends, ends[1:]))

    @property
    def blocks(self) -> list[tuple[int, Shape]]:
        """The runs of coefficients that share a penalty, each with its length."""
        shapes: Sequence[Shape] = ("straight", "curved", "straight")
        own = [block for axis in self.axes for block in zip(axis.sizes, shapes, strict=True) if block[0]]
        # A plain product is the commonest interaction, so it has a penalty of its own.
        pairs: list[tuple[int, Shape]] = [
            (size, "pair") for width in self.widths[len(self.axes) :] for size in (1, width - 1) if size
        ]
        return own + pairs

    def crossed(self, values: Sequence[Array], v: int, rows: slice | Indices) -> Floats:
        return self.axes[v].at(values[v][rows], self.axes[v].crossed)

    def matrix(self, features: Features, rows: slice) -> Floats:
        """Every column of every term, as (columns, rows)."""
        main = [axis.at(value[rows], axis.table) for axis, value in zip(self.axes, features.values, strict=True)]
        crossed = [own[: len(axis.crossed)] for own, axis in zip(main, self.axes, strict=True)]
        size = rows.stop - rows.start
        products = [(crossed[a][:, None] * crossed[b]).reshape(-1, size) for a, b in self.pairs]
        return np.vstack([np.ones(size), *main, *products])

    def effects(self, features: Features, coefficients: Floats, rows: slice) -> Floats:
        """Each term's part of each link, as (terms, links, rows)."""
        found, values = np.empty((len(self.widths), len(coefficients), rows.stop - rows.start)), features.values
        for effect, own, place in zip(found, self.variables, self.places, strict=True):
            first, weights = self.axes[own[0]], coefficients[:, place]
            if len(own) == 1:
                effect[:] = first.at(values[own[0]][rows], weights @ first.table)
            else:
                left, right = (self.crossed(values, v, rows) for v in own)
                effect[:] = ((weights.reshape(-1, len(left), len(right)) @ right) * left).sum(axis=1)
        return found
