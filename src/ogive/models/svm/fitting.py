"""A whole fit: tune, solve on every row, calibrate."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.core.archive import ensure
from ogive.core.arrays import Floats, Indices
from ogive.core.errors import DataError, ModelError
from ogive.data.response import Response
from ogive.models.sample import Sample
from ogive.models.standardize import Standardizer
from ogive.models.svm import tuning
from ogive.models.svm.calibration import UNCALIBRATED
from ogive.models.svm.kernels import TITLES, Kernel
from ogive.models.svm.machines import Machines, Pair, Training, pairs_of, solve_all
from ogive.models.svm.options import EPSILON_IN_SDS, Options

MOST_KERNEL_ROWS = 500_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Fit:
    """`positions` are the support vectors' rows in the user's table, and `curves` each machine's calibration.

    A numeric response was standardised by `centre` and `spread`, and `tube` is on that scale.
    """

    scaling: Standardizer
    machines: Machines
    positions: Indices
    curves: Floats
    search: tuning.Search | None
    centre: float
    spread: float
    tube: float

    def validate(self, classes: int, width: int, rows: int, calibrated: bool) -> None:
        self.scaling.validate(width)
        self.machines.validate(classes, width, rows)
        ensure(self.positions.shape == self.machines.support.shape, "the support vectors' rows")
        ensure(self.curves.shape == (len(pairs_of(classes)) * calibrated, 2), "the calibration")
        finite = np.isfinite([self.centre, self.spread, self.tube, *self.curves.flat]).all()
        ensure(finite and self.spread > 0, "the response's scale")
        if self.search is not None:
            self.search.validate()


def fit(sample: Sample, options: Options) -> Fit:
    _require_suitable(sample, options)
    classes, matrix = len(sample.response.classes), sample.design.matrix(sample.features)
    tube = EPSILON_IN_SDS if options.epsilon is None else options.epsilon
    training = Training.of(matrix, sample.y, classes, tube)
    kernels, costs = options.kernels(int(training.scaling.varies.sum())), options.costs
    calibrated = bool(classes) and options.probability
    search, curves = None, np.tile(UNCALIBRATED, (len(pairs_of(classes)), 1))

    def cross_validate() -> tuple[tuning.Search, Floats]:
        splits = sample.folds(options.folds, options.repeats).splits
        return tuning.search(sample, matrix, kernels, costs, tube, splits)

    if len(kernels) * len(costs) > 1:
        search, curves = cross_validate()
    kernel, cost = search.best if search else (0, 0)
    # With nothing to tune this comes first, so that a hard margin's refusal is quick.
    machines = _machines(training, kernels[kernel], costs[cost], sample.response)
    if calibrated and search is None:
        search, curves = cross_validate()
    return Fit(
        scaling=training.scaling,
        machines=machines,
        positions=sample.table.positions[machines.support],
        curves=curves if calibrated else curves[:0],
        search=search,
        centre=training.centre,
        spread=training.spread,
        tube=training.tube or 0.0,
    )


def _require_suitable(sample: Sample, options: Options) -> None:
    label = sample.response.label
    if sample.response.classes and options.epsilon is not None:
        raise ModelError(f"epsilon= is for a numeric response, but {label} holds classes. Leave it out.")
    if not sample.response.classes and math.inf in options.costs:
        raise ModelError(f"A hard margin separates classes, but {label} is a number. Give a finite cost=.")
    if options.kernel != "linear" and sample.n > MOST_KERNEL_ROWS:
        raise DataError(
            f"There are {sample.n:,} rows, past the limit of {MOST_KERNEL_ROWS:,} for the "
            f"{TITLES[options.kernel]} kernel, whose work grows with their square. "
            'Use kernel="linear", a sample of the rows, or og.forest.'
        )


def _machines(training: Training, kernel: Kernel, cost: float, response: Response) -> Machines:
    solutions = solve_all(training, kernel, cost)
    for pair, solution in zip(pairs_of(training.classes), solutions, strict=True):
        if solution is None:
            raise _inseparable(response, kernel, pair)
    return Machines.gather(training, kernel, cost, [solution for solution in solutions if solution])


def _inseparable(response: Response, kernel: Kernel, pair: Pair) -> ModelError:
    other = "a larger gamma=" if kernel.name == "rbf" else 'kernel="rbf"'
    first, second = map(response.quoted, pair)
    return ModelError(
        f"The classes {first} and {second} of {response.label} cannot be separated with the "
        f"{TITLES[kernel.name]} kernel by any measurable margin, so there is no hard margin. For a soft one "
        f"give a finite cost=, or leave it out to have it tuned; or try {other}."
    )
