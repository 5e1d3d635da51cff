"""Choosing k, the kernel and the distance together: by leave-one-out, or by folds if rows are related."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.core import pool
from ogive.core.arrays import Array, Floats
from ogive.core.errors import require_choice, require_count, require_number
from ogive.data.design import Design
from ogive.data.folds import Split
from ogive.models.neighbors.space import DISTANCES, Distance, Space, categories
from ogive.models.neighbors.vote import Voters, losses
from ogive.models.neighbors.weights import KERNELS
from ogive.models.sample import Sample
from ogive.models.spec import tuning_values

USUAL_KS = (*range(1, 16), 17, 19, 21, 25, 30, 35, 40, 50, 65, 80, 100)
USUAL_KERNELS = ("rectangular", "triangular", "gaussian", "optimal")


@dataclass(frozen=True, slots=True)
class NeighborOptions:
    """None asks for the usual grid. `folds` is None where leave-one-out may be used."""

    k: tuple[int, ...] | None = None
    kernel: tuple[str, ...] | None = None
    distance: tuple[Distance, ...] | None = None
    folds: int | None = None
    repeats: int = 1
    smoothing: float = 0.0

    @classmethod
    def of(
        cls, k: object, kernel: object, distance: object, folds: int | None, repeats: int, smoothing: float
    ) -> NeighborOptions:
        ks = tuning_values("k", k)
        kernels, distances = tuning_values("kernel", kernel), tuning_values("distance", distance)
        for option, given, known in (("kernel", kernels, tuple(KERNELS)), ("distance", distances, DISTANCES)):
            for name in given or ():
                require_choice(option, name, known)
        return cls(
            ks and tuple(sorted({require_count("k", each) for each in ks})),
            kernels and tuple(dict.fromkeys(kernels)),
            distances and tuple(dict.fromkeys(distances)),
            folds,
            require_count("repeats", repeats, most=1000),
            require_number("smoothing", smoothing),
        )


@dataclass(frozen=True, slots=True)
class Settings:
    """The values tried. `folds` is 0 for leave-one-out."""

    distances: tuple[Distance, ...]
    kernels: tuple[str, ...]
    ks: tuple[int, ...]
    folds: int

    @classmethod
    def of(cls, sample: Sample, options: NeighborOptions) -> Settings:
        usual = tuple(k for k in USUAL_KS if k < sample.n)
        ks = usual if options.k is None else tuple(k for k in options.k if k <= sample.n) or (sample.n,)
        distances = options.distance or (DISTANCES if categories(sample.design) else DISTANCES[:2])
        folds = options.folds or (0 if sample.rows_are_independent and options.repeats == 1 else 10)
        return cls(distances, options.kernel or USUAL_KERNELS, ks, folds)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.distances), len(self.kernels), len(self.ks)

    def best(self, errors: Floats | None) -> tuple[Distance, str, int]:
        """The first setting with the least error, as in kknn. Without errors there is only one."""
        first = 0 if errors is None else np.argmax(errors <= errors.min() * (1 + 1e-10))
        distance, kernel, k = np.unravel_index(first, self.shape)
        return self.distances[distance], self.kernels[kernel], self.ks[k]


def voters(design: Design, space: Space, points: Floats, y: Array, outputs: int) -> Voters:
    return Voters(space.index(points), y, outputs, sum(map(len, design.terms)))


def validation_errors(sample: Sample, settings: Settings, repeats: int, fallback: Callable[[Split], Floats]) -> Floats:
    """The share misclassified, or the mean squared error, by distance, kernel and k.

    `fallback` gives the estimates for a fold whose training rows all have the same response.
    """
    if not settings.folds:
        return _total_losses(sample, sample, sample.y, None, settings) / sample.n

    def score(split: Split) -> Floats:
        if np.ptp(sample.y[split.train]) == 0:
            estimates = fallback(split).reshape(len(split.test), -1).T
            return np.full(settings.shape, losses(sample.y[split.test], estimates).sum())
        part = sample.subset(split.train)
        y = sample.response.positions(part.response.classes)[part.y] if part.response.classes else part.y
        return _total_losses(sample, part, y, split, settings)

    splits = sample.folds(settings.folds, repeats).splits
    totals: Floats = np.sum(pool.run(score, splits, "Choosing k and the kernel"), axis=0)
    return totals / sum(len(split.test) for split in splits)


def _total_losses(sample: Sample, part: Sample, y: Array, split: Split | None, settings: Settings) -> Floats:
    design, totals = part.design, []
    test = design.features(sample.table.take(split.test), "missing") if split else None
    truth = sample.y[split.test] if split else y
    for distance in settings.distances:
        space = Space.learn(design, part.features, distance)
        judges = voters(design, space, space.points(design, part.features), y, sample.response.outputs)
        queries = None if test is None else space.points(design, test)
        totals.append(judges.total_losses(queries, truth, settings.ks, settings.kernels))
    return np.array(totals)
