"""The sum and the mean of n independent copies of a variable."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ogive.core.blocks import Check, graded
from ogive.core.errors import ModelError, require_choice, require_count
from ogive.core.wording import count, number
from ogive.core.working import Step, step, symbol
from ogive.probability.algebra import Combination, Law
from ogive.probability.closure import MOST_OUTCOMES, convolved, family_of_sum
from ogive.probability.continuous import Normal
from ogive.probability.discrete import LARGEST
from ogive.probability.display import Origin, X, exact, mean_of, root_step, variance_of
from ogive.probability.distribution import Distribution
from ogive.probability.listed import Discrete


def of_copies(variable: Distribution, n: int, *, average: bool, clt: bool) -> Distribution:
    n = require_count("n", n, most=LARGEST)
    require_choice("clt", clt, (False, True))
    exact_law = None if clt and variable.sd else _exactly(variable, n, average)
    made = exact_law or _by_central_limit(variable, n, average)
    made.origin = _Copies(variable, n, average, approximate=exact_law is None)
    return made


def _by_central_limit(variable: Distribution, n: int, average: bool) -> Normal:
    if not math.isfinite(variable.variance):
        raise ModelError(
            f"{variable.label} has no finite variance, so the central limit theorem does not apply. "
            "Simulate it with og.sampling_distribution."
        )
    scale = 1 if average else n
    return Normal(variable.mean * scale, variable.sd * scale / math.sqrt(n))


def _exactly(variable: Distribution, n: int, average: bool) -> Distribution | None:
    if n == 1:
        return family_of_sum({variable: 1}) or Combination(variable.polynomial)
    base, scale, shift = variable.law if isinstance(variable, Combination) and variable.is_known else Law(variable)
    total = family_of_sum({base: n}) or _listed_sum(base, n)
    return total and (total * scale / n + shift if average else total * scale + n * shift)


def _listed_sum(variable: Distribution, n: int) -> Discrete | None:
    """By doubling, one binary digit of n at a time. None once there are too many outcomes to list."""
    if not (listed := variable.outcomes(MOST_OUTCOMES)):
        return None
    one = Discrete.of(*listed)
    total: Discrete | None = Discrete({0: 1})
    for digit in f"{n:b}":
        total = convolved(total, total)
        if digit == "1":
            total = convolved(total, one)
    return total


@dataclass(frozen=True, slots=True)
class _Copies(Origin):
    source: Distribution
    n: int
    average: bool
    approximate: bool

    @property
    def _noun(self) -> str:
        return "mean" if self.average else "sum"

    def subject(self) -> str:
        return f"the {self._noun} of {count(self.n, 'copy', 'copies')} of {self.source.label}"

    def sentence(self, result: Distribution) -> str:
        opening = f"the {self._noun} of {count(self.n, 'independent copy', 'independent copies')}"
        if self.approximate:
            return f"By the central limit theorem (CLT), {opening} is approximately {result.label}."
        return f"The distribution of {opening} is {f'exactly {result.label}' if result.formulas else 'exact'}."

    def checks(self) -> Sequence[Check]:
        independence = Check("Independence", "assumed", "The copies are independent, and distributed alike.")
        return [independence, *([self._large_enough()] if self.approximate else []), *self.source.checks]

    def _large_enough(self) -> Check:
        """By the first two terms of Edgeworth's series, at their largest."""
        name, source = "Enough copies", self.source
        try:
            third, fourth = ((((source - source.mean) / source.sd) ** k).mean for k in (3, 4))
        except ModelError:
            return Check(name, "assumed", "The skewness of one copy could not be computed.")
        if not math.isfinite(third + fourth):
            return Check(name, "caution", "The tails are so heavy that the Normal is approached very slowly.")
        skew, excess = third / math.sqrt(self.n), (fourth - 3) / self.n
        error = 0.0665 * abs(skew) + 0.023 * abs(excess)
        if source.is_discrete:
            # Half of the largest step of the cdf, which no smooth curve can follow.
            error += 0.2 * self._spacing() / (source.sd * math.sqrt(self.n))
        detail = (
            f"The {self._noun} has skewness {number(round(skew, 6), 2)}, and a Normal probability may be "
            f"off by about {number(min(error, 0.5), 1)}, and by far more in proportion in the tails."
        )
        return Check(name, graded(error, caution=0.015, failed=0.05), detail)

    def _spacing(self) -> float:
        listed = self.source.outcomes(MOST_OUTCOMES, trimmed=True)
        return float((listed[0][1:] - listed[0][:-1]).min()) if listed else 0.0

    def steps(self, result: Distribution) -> Sequence[Step]:
        name, n = symbol("M" if self.average else "S"), symbol("n")
        mean, variance = exact(self.source.mean), exact(self.source.variance)
        if self.average:
            means, variances = [mean_of(X)], [variance_of(X) / n, variance / exact(self.n)]
        else:
            means = [n * mean_of(X), exact(self.n) * mean]
            variances = [n * variance_of(X), exact(self.n) * variance]
        return [
            step(f"{name.plain} is {self.subject()}", mean_of(name), *means, exact(result.mean)),
            step("Independent variances add", variance_of(name), *variances, exact(result.variance)),
            root_step(result, name),
            step(self.sentence(result)),
        ]
