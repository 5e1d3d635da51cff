"""A population in which a fraction of the values comes from somewhere else."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.blocks import Check
from ogive.core.errors import ModelError, require_number
from ogive.core.wording import percent
from ogive.core.working import Step, step
from ogive.probability.display import Origin, X, exact, mean_of, root_step, variance_of
from ogive.probability.distribution import Distribution, Shape
from ogive.probability.inversion import Tails
from ogive.probability.listed import Discrete
from ogive.probability.statement import real, shown


def contaminated(clean: Distribution, dirty: Distribution | float, fraction: float) -> "Contaminated":
    """A population whose values come from `dirty` with probability `fraction`, and otherwise from `clean`.

    `dirty` is a distribution, or one number such as a code for missing.
    """
    if not isinstance(clean, Distribution):
        raise ModelError("clean must be a distribution, such as og.Normal(0, sd=1).")
    source = dirty if isinstance(dirty, Distribution) else Discrete({real("dirty", dirty): 1.0})
    return Contaminated(clean, source, require_number("fraction", fraction, high=1))


@dataclass(frozen=True, slots=True)
class _Mixing(Origin):
    clean: Distribution
    dirty: Distribution
    fraction: float

    def subject(self) -> str:
        return f"{self.clean.label} with {shown(100 * self.fraction)}% from {self.dirty.label}"

    def sentence(self, result: Distribution) -> str:
        return f"Each value has a chance of {percent(self.fraction)} of coming from the dirty source."

    def checks(self) -> Sequence[Check]:
        return [Check("Independence", "assumed", "Each value is contaminated or not, independently of the rest.")]

    def steps(self, result: Distribution) -> Sequence[Step]:
        clean = self.clean
        dirty = self.dirty
        kept = exact(1 - self.fraction)
        lost = exact(self.fraction)
        within = kept * exact(clean.variance) + lost * exact(dirty.variance)
        between = kept * lost * (exact(dirty.mean) - exact(clean.mean)) ** 2
        mean = kept * exact(clean.mean) + lost * exact(dirty.mean)
        return [
            step("Mean: each source's, weighted by its share", mean_of(X), mean, exact(result.mean)),
            step(
                "Variance: within the sources, then between", variance_of(X), within + between, exact(result.variance)
            ),
            root_step(result),
        ]


class Contaminated(Distribution):
    """A mixture of two sources. `.clean` is the one that an estimator is meant to learn about."""

    def __init__(self, clean: Distribution, dirty: Distribution, fraction: float) -> None:
        self.clean, self.dirty, self.fraction = clean, dirty, fraction
        self.origin = _Mixing(clean, dirty, fraction)
        self.parts = [(share, part) for share, part in ((1 - fraction, clean), (fraction, dirty)) if share]
        self.is_discrete = all(part.is_discrete for _, part in self.parts)
        self.tail_index = min(part.tail_index for _, part in self.parts)
        mean = sum(share * part.mean for share, part in self.parts)
        gap = dirty.mean - clean.mean if len(self.parts) == 2 and not math.isinf(mean) else 0.0
        variance = sum(share * part.variance for share, part in self.parts) + fraction * (1 - fraction) * gap * gap
        ends = [end for _, part in self.parts for end in part.support]
        self._define({"fraction": fraction}, mean, variance, (min(ends), max(ends)))

    @property
    def label(self) -> str:
        return self._subject()

    @property
    def is_known(self) -> bool:
        return all(part.is_known for _, part in self.parts)

    def draw(self, generator: np.random.Generator, shape: Shape) -> Floats:
        values = self.clean.draw(generator, shape)
        spoilt = generator.random(shape) < self.fraction
        values[spoilt] = self.dirty.draw(generator, int(spoilt.sum()))
        return values

    def snapped(self, x: Floats) -> Floats:
        return self.dirty.snapped(self.clean.snapped(x))

    def _log_mixed(self, logs: Callable[[Distribution], Floats]) -> Floats:
        return np.asarray(np.logaddexp.reduce([math.log(share) + logs(part) for share, part in self.parts]))

    def _logpdf(self, x: Floats) -> Floats:
        if len({part.is_discrete for _, part in self.parts}) > 1:
            raise ModelError("A mixture of a discrete and a continuous source has no density. Use cdf or sf.")
        return self._log_mixed(lambda part: part.logpdf(x))

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(sum(share * part.cdf(x) for share, part in self.parts))

    def _sf(self, x: Floats) -> Floats:
        return np.asarray(sum(share * part.sf(x) for share, part in self.parts))

    def _far_logcdf(self, x: Floats) -> Floats:
        return self._log_mixed(lambda part: part.logcdf(x))

    def _far_logsf(self, x: Floats) -> Floats:
        return self._log_mixed(lambda part: part.logsf(x))

    def _quantile(self, tails: Tails) -> Floats:
        # The mixture's quantile lies between those of its sources.
        ends = np.array([part._quantile(tails) for _, part in self.parts])
        return self.snapped(self._search(tails, ends.min(axis=0), ends.max(axis=0)))
