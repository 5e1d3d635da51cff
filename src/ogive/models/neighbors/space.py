"""Rows as points: how each distance scales the numbers and prices a difference in category."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import EPSILON, Floats
from ogive.data.design import Design, Features
from ogive.models.neighbors.search import Index
from ogive.models.standardize import Standardizer

Distance = Literal["euclidean", "manhattan", "gower"]
DISTANCES: tuple[Distance, ...] = ("euclidean", "manhattan", "gower")


def categories(design: Design) -> list[int]:
    """The variables that are categories standing alone. They keep one column, however many their levels."""
    return [term[0] for term in design.terms if len(term) == 1 and design.variables[term[0]].levels is not None]


def _numeric_part(design: Design, features: Features) -> tuple[Design, Features]:
    alone = {(v,) for v in categories(design)}
    if not alone:
        return design, features
    return design.keeping([t for t, term in enumerate(design.terms) if term not in alone], features)


def numeric_names(design: Design) -> list[str]:
    return _numeric_part(design, Features(0, [np.empty(0)] * len(design.variables), {}))[0].column_names


@dataclass(frozen=True, slots=True, kw_only=True)
class Space:
    """`scaler` divides the numbers, and `mismatches` is the gap between two levels of each category.

    `slack` is how much the rounding of the data's own values could change a distance.
    """

    distance: Distance
    scaler: Standardizer
    mismatches: Floats
    slack: float

    @classmethod
    def learn(cls, design: Design, features: Features, distance: Distance) -> Space:
        numeric, values = _numeric_part(design, features)
        matrix, factors = numeric.matrix(values), categories(design)
        usual = Standardizer.learn(matrix)
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        measured = matrix.shape[1] - len(numeric.flagged)
        if distance == "gower":
            parts = measured + len(factors)
            divisors, mismatches = (high - low) * parts * usual.varies, np.full(len(factors), 1 / parts)
        else:
            divisors = usual.sds.copy()
            divisors[measured:] = 1  # Standardised, a rare flag for being missing would outweigh all else.
            mismatches = np.array([_mismatch(features.values[v], distance) for v in factors])
        scaler = Standardizer(usual.means, divisors)
        slack = min(8 * EPSILON * float(np.maximum(-low, high) @ scaler.factors), 1e-4)
        return cls(distance=distance, scaler=scaler, mismatches=mismatches, slack=slack)

    def points(self, design: Design, features: Features) -> Floats:
        """Levels lie further apart than a mismatch, to which the search caps them. Missing is a level."""
        numeric, values = _numeric_part(design, features)
        scaled = self.scaler.apply_to_new(numeric.matrix(values))
        codes = [features.values[v] * 2 * gap for v, gap in zip(categories(design), self.mismatches, strict=True)]
        return np.ascontiguousarray(np.column_stack([scaled, *codes]) if codes else scaled)

    def index(self, points: Floats) -> Index:
        return Index(points, squared=self.distance == "euclidean", caps=self.mismatches, slack=self.slack)

    def validate(self, design: Design, points: Floats) -> None:
        numbers, factors = len(numeric_names(design)), len(categories(design))
        self.scaler.validate(numbers)
        priced = self.mismatches.shape == (factors,) and ((self.mismatches >= 0) & (self.mismatches < 1e6)).all()
        ensure(priced and 0 <= self.slack < 1, "the distance")
        shaped = points.shape[1:] == (numbers + factors,) and points.size
        ensure(shaped and (np.abs(points) <= 1e15).all(), "the training rows")


def _mismatch(codes: Floats, distance: Distance) -> float:
    """As in kknn: an indicator for each level, scaled by their mean variance, and weighted equally."""
    counts = np.unique_counts(codes).counts
    if len(counts) < 2:
        return 0.0
    variance = (1 - np.sum((counts / len(codes)) ** 2)) * len(codes) / (len(codes) - 1)
    return float(np.sqrt(2 / variance) if distance == "euclidean" else 2 / np.sqrt(len(counts) * variance))
