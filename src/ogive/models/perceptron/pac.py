"""Probably approximately correct learning: how many rows are enough, and a simulation to see it."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from ogive.core import pool
from ogive.core.errors import ModelError, require_choice, require_count, require_number
from ogive.core.seeds import stream
from ogive.models.perceptron import trials
from ogive.models.perceptron.sample_size import SampleSize
from ogive.models.perceptron.simulation import PacCheck

SMALLEST_EPSILON = 1e-9
# A rule's error is measured on enough rows for about this many mistakes at epsilon, within these limits.
EXPECTED_MISTAKES, FEWEST_TESTED, MOST_TESTED = 1000, 5000, 1_000_000


def _goal(epsilon: float, delta: float) -> tuple[float, float]:
    epsilon = require_number("epsilon", epsilon, low=SMALLEST_EPSILON, high=1, strict=True)
    return epsilon, require_number("delta", delta, high=1, strict=True)


def pac_sample_size(
    epsilon: float,
    delta: float,
    *,
    hypotheses: int | None = None,
    vc_dimension: int | None = None,
    realizable: bool = True,
) -> SampleSize:
    """How many rows are enough for an error of at most `epsilon`, in all but `delta` of samples.

    Give the number of `hypotheses` that the learner chooses among, or their `vc_dimension` (for flat
    boundaries in p columns, p + 1). With `realizable=False` no hypothesis need be perfect, and `epsilon` is
    the error beyond the best one's. The answer is `.n`, and `.theorem` names its source.
    """
    epsilon, delta = _goal(epsilon, delta)
    require_choice("realizable", realizable, (True, False))
    if (hypotheses is None) == (vc_dimension is None):
        raise ModelError("Give either hypotheses=, for a finite class, or vc_dimension=, and not both.")
    if vc_dimension is not None:
        vc_dimension = require_count("vc_dimension", vc_dimension)
    elif isinstance(hypotheses, int | float) and 2**53 < hypotheses < math.inf:
        hypotheses = int(hypotheses)  # Such as 3 ** 1000, which no float can hold.
    else:
        hypotheses = require_count("hypotheses", hypotheses)
    return SampleSize(
        epsilon=epsilon, delta=delta, hypotheses=hypotheses, vc_dimension=vc_dimension, realizable=realizable
    )


def pac_check(
    learner: Callable[..., Any],
    target: Callable[[Any], Any],
    population: Any,
    *,
    n: int | SampleSize,
    epsilon: float,
    delta: float,
    repeats: int = 200,
    seed: int = 0,
    threads: int | None = None,
) -> PacCheck:
    """Simulate how often a learner, given `n` rows, has an error of at most `epsilon` on the population.

    `population` is a distribution (x is then a vector), a list of them (x has a column for each), a table or
    array of rows, or a function of a NumPy generator and a count. `target(x)` gives each row's true label.
    `learner(x, y)` returns a function that labels rows, or an object with `.predict`; or `learner` is a model
    function such as `og.perceptron`. Give `threads=1` if these functions cannot run side by side.

    The result has `.share`, its `.interval`, `.holds` (whether it reached 1 - delta) and `.errors`.
    """
    epsilon, delta = _goal(epsilon, delta)
    rows = require_count("n", n.n if isinstance(n, SampleSize) else n, most=10_000_000)
    repeats = require_count("repeats", repeats, least=2, most=1_000_000)
    if not (callable(learner) and callable(target)):
        raise ModelError("learner and target must be functions: learner(x, y) gives a rule, and target(x) labels.")
    members = trials.finite_rows(population)
    draw = trials.drawer(population, members)
    tested = min(max(math.ceil(EXPECTED_MISTAKES / epsilon), FEWEST_TESTED), MOST_TESTED)
    tested *= members is None or len(members) > 10 * tested

    def trial(repeat: int) -> tuple[float, float]:
        generator = stream(seed, "pac", repeat)
        x = trials.drawn(draw, generator, rows)
        return trials.errors(learner, target, x, trials.drawn(draw, generator, tested) if tested else copy(members))

    with pool.using(threads):
        training, errors = np.array(pool.run(trial, range(repeats), "Simulating samples")).T
    return PacCheck(rows=rows, epsilon=epsilon, delta=delta, errors=errors, training_errors=training, tested=tested)
