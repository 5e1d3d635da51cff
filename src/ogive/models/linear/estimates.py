"""What `lm` and `glm` are asked for, and what they find: the options and the state that are saved."""

import math
from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Floats, Mask
from ogive.core.errors import require_choice
from ogive.models.linear.families import FamilyName, validate_family
from ogive.models.linear.least_squares import Basis
from ogive.models.linear.robust import ROBUST, Robust
from ogive.models.linear.selection.search import Search, Selection
from ogive.models.sample import Schema


@dataclass(frozen=True, slots=True, kw_only=True)
class RegressionOptions:
    family: FamilyName | None = None
    robust: Robust | None = None
    firth: bool = False
    search: Search | None = None

    def __post_init__(self) -> None:
        require_choice("robust", self.robust, ROBUST)
        require_choice("firth", self.firth, (False, True))


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimates:
    """`coefficients` is (links, rank), for the basis's columns in their original units.

    `root` times its transpose is the model's own covariance of the shifted columns' coefficients, at a
    dispersion of one. The covariance reported is that of `root @ spread`, with `df` degrees of freedom.
    `tallies` counts the rows of a `cbind` response, to which the deviances then refer.
    """

    family: FamilyName
    basis: Basis
    coefficients: Floats
    root: Floats
    unbounded: Mask
    deviance: float
    null_deviance: float
    log_likelihood: float
    dispersion: float = 1.0
    df: float = math.inf
    spread: Floats | None = None
    allowance: str = ""
    converged: bool = True
    tallies: int = 0
    selection: Selection | None = None

    def validate(self, schema: Schema) -> None:
        basis = self.basis
        links = max(schema.response.outputs - 1, 1)
        size, width = links * basis.rank, schema.design.width
        ensure(basis.kept.ndim == 1 and ((basis.kept >= 0) & (basis.kept < width)).all(), "the columns kept")
        ensure(basis.shift.shape == basis.kept.shape and basis.intercept == schema.design.intercept, "the basis")
        ensure(self.coefficients.shape == self.unbounded.shape == (links, basis.rank), "the coefficients")
        ensure(all(part is None or part.shape == (size, size) for part in (self.root, self.spread)), "the covariance")
        ensure(schema.n > 0 and 0 <= self.tallies <= schema.n and not self.dispersion < 0, "the rows or the dispersion")
        if self.spread is not None and self.family == "gaussian" and self.dispersion > 0:
            sign = np.linalg.slogdet(self.root[basis.intercept :, basis.intercept :])[0]
            ensure(np.isfinite([self.root, self.spread]).all() and sign, "the covariance")
        validate_family(self.family, schema.response)
