"""What k-means and mixtures share: clusters in the data's own words, and a picture of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.arrays import Array, Floats, thinning
from ogive.core.blocks import Grid
from ogive.core.wording import alike, count, listing, number, percent, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A mean this many sds from everyone's is worth a mention, and from the second figure on it is "very" far.
_NOTABLE, _EXTREME = 0.3, 1.5
_MOST_TRAITS, MOST_SHOWN = 3, 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Profiles:
    """Each cluster's share of the rows and its `means`, as (clusters, columns), in the data's units.

    `sds` are the columns' over all rows. `levels` has, for each category column, its levels and their shares
    as (clusters, levels).
    """

    names: Sequence[str]
    weights: Floats
    means: Floats
    sds: Floats
    levels: Mapping[str, tuple[Sequence[str], Floats]] = field(default_factory=dict)

    @property
    def overall(self) -> Floats:
        return np.asarray(self.weights @ self.means)

    @property
    def departures(self) -> Floats:
        """How many sds each cluster's means are from everyone's."""
        return np.asarray((self.means - self.overall) / np.where(self.sds > 0, self.sds, np.inf))

    def telling(self, most: int) -> list[int]:
        """The numeric columns that differ most between the clusters, by the share of variance between them."""
        between = np.round(self.weights @ self.departures**2, 9)
        return [int(column) for column in np.argsort(-between, kind="stable")[:most]]

    def describe(self, cluster: int) -> str:
        """As in "high waiting (80.3 against 70.9 overall) and low eruptions (2.09 against 3.49)"."""
        departures = np.round(self.departures[cluster], 9)
        traits = [
            (abs(departures[column]), *self._number_trait(cluster, column, departures[column]))
            for column in np.argsort(-np.abs(departures), kind="stable")[:_MOST_TRAITS]
        ]
        traits += [self._level_trait(cluster, name) for name in self.levels]
        kept = sorted((trait for trait in traits if trait[0] >= _NOTABLE), key=lambda trait: -trait[0])[:_MOST_TRAITS]
        phrases = [
            f"{what} ({own} against {everyone}{'' if place else ' overall'})"
            for place, (_, what, own, everyone) in enumerate(kept)
        ]
        return listing(phrases) or "near the average in every column"

    def points(self, noun: str = "Cluster") -> list[str]:
        """A line for each of the first clusters, numbered from 1."""
        shown = min(len(self.weights), MOST_SHOWN)
        lines = [f"{noun} {c + 1} ({percent(self.weights[c])}): {self.describe(c)}." for c in range(shown)]
        rest = len(self.weights) - shown
        return lines + ([f"{count(rest, 'more is', 'more are')} in .table()."] if rest else [])

    def grid(self, sizes: Array, noun: str = "cluster", most: int = 4) -> Grid:
        """The first clusters' sizes, and their means in the most telling columns."""
        columns = sorted(self.telling(most))
        rows = [
            [str(c + 1), f"{sizes[c]:,.0f}", *(self._pair(c, column)[0] for column in columns)]
            for c in range(min(len(sizes), MOST_SHOWN))
        ]
        partial = len(columns) < len(self.names)
        note = f"Means of the {len(columns)} columns that differ most, of {len(self.names):,}." if partial else ""
        return Grid([noun, "rows", *(shorten(self.names[column], 18) for column in columns)], rows, note=note)

    def _pair(self, cluster: int, column: int) -> tuple[str, str]:
        """A cluster's mean and everyone's, with enough digits to tell them apart however large the origin."""
        own, everyone, sd = float(self.means[cluster, column]), float(self.overall[column]), float(self.sds[column])
        own, everyone = (0.0 if abs(mean) < 1e-9 * sd else mean for mean in (own, everyone))
        if abs(everyone) < 10 * sd:
            return number(own), number(everyone)
        texts = alike(own, own - sd, own + sd, everyone, digits=2)
        return texts[0], texts[3]

    def _number_trait(self, cluster: int, column: int, departure: float) -> tuple[str, str, str]:
        side = f"{'very ' * bool(abs(departure) >= _EXTREME)}{'high' if departure > 0 else 'low'}"
        return f"{side} {shorten(self.names[column])}", *self._pair(cluster, column)

    def _level_trait(self, cluster: int, name: str) -> tuple[float, str, str, str]:
        """The level that is most over-represented, on the scale of Cohen's h, which is comparable with sds."""
        levels, shares = self.levels[name]
        own, everyone = shares[cluster].clip(0, 1), (self.weights @ shares).clip(0, 1)
        excess = 2 * (np.arcsin(np.sqrt(own)) - np.arcsin(np.sqrt(everyone)))
        top = int(excess.argmax())
        what = f"{shorten(name)} {'mostly' if own[top] > 0.5 else 'more often'} {shorten(levels[top])}"
        return float(excess[top]), what, percent(round(own[top], 6)), percent(round(everyone[top], 6))


@dataclass(frozen=True, slots=True)
class Plane:
    """Two directions to look from. A row is drawn at `(row - origin) @ axes`, and a covariance is `axes.T C axes`."""

    origin: Floats
    axes: Floats
    names: tuple[str, str]

    @classmethod
    def of(cls, names: Sequence[str], rows: Floats, scales: Floats | None = None) -> Plane:
        """The columns themselves if there are up to two, or else the first two components of the complete `rows`.

        Columns are divided by `scales` first, which are by default their sds.
        """
        if len(names) <= 2:
            return cls(np.zeros(len(names)), np.eye(len(names), 2), (names[0], names[1] if len(names) > 1 else ""))
        from ogive.unsupervised.components.decompose import leading_directions

        rows = rows[thinning(len(rows), 5000)]
        origin, scales = rows.mean(axis=0), rows.std(axis=0) if scales is None else scales
        scales = np.where(scales > 0, scales, 1.0)
        directions, shares = leading_directions((rows - origin) / scales, 2)
        first, second = (f"PC{c + 1} ({percent(round(shares[c], 9))} of the variance)" for c in range(2))
        return cls(origin, directions / scales[:, None], (first, second))

    def place(self, rows: Floats) -> Floats:
        return np.asarray((rows - self.origin) @ self.axes)


def draw_clusters(axes: Axes, plane: Plane, rows: Floats | None, labels: Array | None, centres: Floats) -> None:
    """Complete rows in the data's units, coloured by `labels` (from 0), under their numbered centres.

    With one column, each cluster gets a histogram. A loaded result has no rows, and shows its centres alone.
    """
    from ogive.core import figures

    single, spots = len(plane.origin) == 1, plane.place(centres)
    if rows is not None and labels is not None and single:
        edges = np.histogram_bin_edges(rows[:, 0], 40).tolist()
        for c in range(len(centres)):
            axes.hist(rows[labels == c, 0], edges, color=figures.colour(c), alpha=0.6)
    elif rows is not None and labels is not None:
        step = -(-len(rows) // figures.MOST_POINTS)
        for c in range(len(centres)):
            members = np.flatnonzero(labels == c)  # Thinned one by one, so that a small cluster still shows.
            x, y = plane.place(rows[members[:: step if len(members) > 100 else 1]]).T
            many = len(rows) > 300
            axes.scatter(x, y, s=8 if many else 18, color=figures.colour(c), alpha=0.6, lw=0, rasterized=many)
    tints = [figures.colour(c) for c in range(len(centres))]
    axes.scatter(spots[:, 0], spots[:, 1], s=190, color="white", edgecolors=tints, lw=2, zorder=3, clip_on=False)
    for c, (x, y) in enumerate(spots[:99]):
        axes.text(x, y, str(c + 1), ha="center", va="center_baseline", fontsize=8, color=figures.INK, zorder=4)
    figures.name_axes(axes, plane.names[0], "rows" if single else plane.names[1])
