"""Drawing many samples from a population, a batch at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arguments import require_values
from ogive.core.arrays import Floats, spans
from ogive.core.blocks import Check
from ogive.core.errors import ModelError, require_count, require_number
from ogive.core.result import Result
from ogive.core.seeds import stream
from ogive.core.wording import count
from ogive.core.working import Math, call, symbol, value
from ogive.inference.samples import numbers_of
from ogive.inference.simulation.statistics import NAMED, label_of, threads_for
from ogive.probability.distribution import Distribution
from ogive.probability.listed import Empirical

BATCH_CELLS, MOST_IN_A_BATCH = 2**17, 2048
MOST_ROWS, MOST_REPEATS, MOST_DRAWS = 10**8, 10**7, 10**11


@dataclass(frozen=True, slots=True)
class Study:
    """A population, the sample sizes to draw from it, and how many samples of each."""

    population: Distribution
    label: str
    sizes: tuple[int, ...]
    repeats: int
    seed: int

    @classmethod
    def of(cls, population: Any, n: Any, repeats: int, seed: int, fewest: int = 1) -> Study:
        """`population` is a distribution, or values to draw from with replacement."""
        sizes = sorted({require_count("n", size, least=fewest, most=MOST_ROWS) for size in require_values("n", n)})
        repeats = require_count("repeats", repeats, least=2, most=MOST_REPEATS)
        if repeats * sum(sizes) > MOST_DRAWS:
            raise ModelError(f"That would take over {MOST_DRAWS:,} draws. Lower n= or repeats=.")
        if isinstance(population, Distribution):
            label = population.label
        elif not isinstance(population, Iterable):
            raise ModelError("The population must be a distribution, such as og.Normal(0, sd=1), or a list of values.")
        else:
            found = numbers_of(population, "the population")
            population = Empirical(found.values)
            label = f"the {count(found.n, 'value')} of {found.name}"
        return cls(population, label, tuple(sizes), repeats, require_count("seed", seed, least=0))

    def run(self, of_samples: Callable[[Floats], Floats], threads: int | None, calls_python: bool) -> Floats:
        """`of_samples` for every sample: an array of sizes x repeats x whatever it gives for each."""

        def work(piece: tuple[int, slice]) -> Floats:
            n, batch = piece
            generator = stream(self.seed, "samples", n, batch.start)
            with np.errstate(all="ignore"):
                return of_samples(self.population.draw(generator, (batch.stop - batch.start, n)))

        pieces = [
            (n, batch)
            for n in self.sizes
            for batch in spans(self.repeats, min(max(BATCH_CELLS // n, 1), MOST_IN_A_BATCH))
        ]
        with pool.using(threads_for(threads, calls_python=calls_python)):
            found = np.concatenate(pool.run(work, pieces, "Drawing samples"))
        return found.reshape(len(self.sizes), self.repeats, *found.shape[1:])

    def value_of(self, name: str) -> float:
        """The population's own value of a named statistic, which may be infinite or NaN."""
        population, name = self.population, name.removeprefix("ml_")
        if name in ("mean", "variance", "sd"):
            return float(getattr(population, name))
        if not name or not population.is_known:
            return math.nan
        q1, median, q3 = population.quantile([0.25, 0.5, 0.75]).tolist()
        return float({"q1": q1, "median": median, "q3": q3, "iqr": q3 - q1}[name])

    def truth(self, given: Any) -> float:
        """A number, or the name of one of the population's own figures."""
        if isinstance(given, str) and given in NAMED:
            if not math.isfinite(found := self.value_of(given)):
                raise ModelError(f"{self.label} has no known, finite {NAMED[given].label}. Give truth= as a number.")
            return found
        if given is None:
            raise ModelError(
                'Give truth=, the value to be estimated: a number, or a name such as "mean" or "variance".'
            )
        return require_number("truth", given, low=-math.inf)


def require_defined(values: Floats, label: str) -> None:
    if lost := int(np.count_nonzero(~np.isfinite(values))):
        raise ModelError(
            f"{label} is undefined or infinite in {lost:,} of the {values.size:,} cases drawn. "
            "Make it give a number for every one."
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Simulation(Result):
    """The result of a study. Its `n` is the largest sample size."""

    study: Study

    @property
    def n(self) -> int:
        return self.study.sizes[-1]

    @property
    def repeats(self) -> int:
        return self.study.repeats

    def _extent(self) -> str:
        return count(self.repeats, "sample")

    def _subject(self) -> str:
        return self.study.label

    def _population_check(self) -> Check:
        return Check("Population", "assumed", "Real samples are independent draws from a population like this one.")


def by_name(given: Any, noun: str) -> dict[str, Any]:
    """One name or function, or a list or dict of them, as a dict."""
    if isinstance(given, Mapping):
        pairs = [(str(name), item) for name, item in given.items()]
    else:
        items = given if isinstance(given, list | tuple) else [given]
        pairs = [(item if isinstance(item, str) else label_of(item, noun), item) for item in items]
    if not 0 < len(dict(pairs)) == len(pairs):
        raise ModelError(f"Give at least one {noun}, each under its own name, as in {{name: function}}.")
    return dict(pairs)


def indexed(rows: Mapping[tuple[str, int], Mapping[str, float]], noun: str) -> pd.DataFrame:
    """Rows by name and, if there are several sample sizes, by n."""
    frame = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows), names=[noun, "n"]))
    return frame if len({n for _, n in rows}) > 1 else frame.droplevel("n")


def share_error(share: float, trials: int, letter: str) -> list[Math]:
    """The standard error of a share p, in symbols and then in numbers. `letter` stands for the trials."""
    forms = (symbol("p"), symbol(letter)), (value(share), value(trials))
    return [call("sqrt", p * (value(1) - p) / size) for p, size in forms]
