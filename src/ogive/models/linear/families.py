"""The distributions of a response. `link` has one row for each linear predictor, and the data's rows last."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats
from ogive.core.errors import DataError, ModelError, require_choice
from ogive.core.parts import Held, mapped, total
from ogive.data.response import Response, Task
from ogive.models.linear.least_squares import Rows
from ogive.models.linear.trials import is_tallied, tallies_of
from ogive.models.sample import Sample

FamilyName = Literal["gaussian", "binomial", "multinomial", "poisson", "quasipoisson"]
# What a model of each family is called, after the name of its method.
REGRESSIONS = {
    "gaussian": "regression",
    "binomial": "logistic regression",
    "multinomial": "multinomial regression",
    "poisson": "Poisson regression",
}
TASKS: dict[str | None, Task | None] = {
    None: None,
    "gaussian": "regression",
    "binomial": "classification",
    "multinomial": "classification",
    "poisson": "regression",
    "quasipoisson": "regression",
}


def task_of(family: str | None, *, quasi: bool = False) -> Task | None:
    require_choice("family", family, [name for name in TASKS if quasi or name != "quasipoisson"])
    return TASKS[family]


def family_of(sample: Sample, asked: FamilyName | None) -> FamilyName:
    """The family that the response calls for, once it is known to be a possible response of the one asked."""
    response = sample.response
    if asked == "binomial" and not response.is_binary:
        raise DataError(
            f"The binomial family needs two classes, but {response.label} has {len(response.classes):,} values. "
            'For classes use family="multinomial"; for counts out of a total, cbind(successes, failures).'
        )
    if len(response.classes) > max(10, sample.n / 3):
        raise DataError(
            f"{response.label} has {len(response.classes):,} different values in {sample.n:,} rows, too many to be "
            "classes. For an amount use og.lm; otherwise merge the rare classes."
        )
    if response.outputs > 2 and sample.design.offsets:
        raise ModelError("An offset() has no meaning past two classes. Make it an ordinary term.")
    if response.classes:
        return "binomial" if response.is_binary else "multinomial"
    if asked in ("poisson", "quasipoisson"):
        total(sample.rows, lambda own: _require_counts(own, whole=asked == "poisson"))
    return asked or "gaussian"


def _require_counts(sample: Sample, *, whole: bool) -> int:
    y = sample.y
    if len(bad := np.flatnonzero((y < 0) | ((y != np.floor(y)) & whole))):
        raise DataError(
            f"The Poisson family needs counts, but {sample.response.label} is {y[bad[0]]:g} in row "
            f'{sample.table.row_number(bad[0]):,}. For positive amounts, og.glm has family="quasipoisson".'
        )
    return len(y)


def validate_family(family: FamilyName, response: Response) -> None:
    expected = "binomial" if response.is_binary else "multinomial"
    ensure(family == expected if response.classes else TASKS[family] == "regression", "the family")


def outcomes(sample: Sample) -> Array:
    """The response with the reference class as 0, so that for two classes 1 is the event."""
    return 1 - sample.y if sample.response.is_binary and sample.response.event == 0 else sample.y


def adjusted_response(sample: Sample) -> Floats:
    return sample.y if sample.features.offset is None else sample.y - sample.features.offset


def squares_rows(sample: Sample) -> Held[Rows]:
    """The sample as a problem in least squares."""
    return mapped(sample.rows, lambda own: Rows(own.columns, own.weights, own.n, adjusted_response(own)))


@dataclass(frozen=True, slots=True)
class Saturated:
    """The fit that gives each observation its own mean, against which deviances are taken.

    `misfit` is its -2 log L. Where trials are judged in `tallies`, it still leaves the trials some `deviance`.
    """

    misfit: float = 0.0
    deviance: float = 0.0
    tallies: int = 0

    def short_of(self, deviance: float) -> float:
        """How far a fit whose rows have this deviance falls short of this one. Rounding is not counted."""
        return deviance - self.deviance if deviance > self.deviance * (1 + 1e-13) else 0.0


def _poisson_misfit(sample: Sample) -> float:
    each = 2 * (sample.y - special.xlogy(sample.y, sample.y) + special.gammaln(sample.y + 1))
    return float(each.sum() if sample.weights is None else each @ sample.weights)


def saturated(sample: Sample) -> Saturated:
    if not sample.response.classes:
        return Saturated(total(sample.rows, _poisson_misfit))
    if is_tallied(sample):
        tallies, trials, deviance, log_orders = total(sample.rows, lambda own: tallies_of(own).totals()).tolist()
        if trials == sample.n:  # A fold or a resample has only parts of tallies, and is judged by its trials.
            return Saturated(deviance - 2 * log_orders, deviance, int(tallies))
    return Saturated()


def estimates_from(link: Floats, family: FamilyName, response: Response) -> Floats:
    """Means or probabilities. Past two classes, a link without a row for the first class takes it as zero."""
    if family == "binomial":
        return response.probabilities(special.expit(link[0]))
    if family == "multinomial":
        every = link if len(link) == response.outputs else np.vstack([np.zeros(link.shape[1]), link])
        return np.asarray(special.softmax(every, axis=0).T)
    return np.asarray(link[0] if family == "gaussian" else np.exp(np.minimum(link[0], 700)))


class Classes:
    """The log-odds of each class against class 0."""

    def __init__(self, classes: int) -> None:
        self.links = classes - 1

    def observed(self, y: Array) -> Array:
        return np.equal(y, np.arange(1, self.links + 1)[:, None])

    def start(self, y: Array, typical: Array | None = None) -> Floats:
        """A first guess at each row's links. `typical` stands for all the rows, where `y` is only some."""
        counts = np.bincount(y if typical is None else typical, minlength=self.links + 1) + 0.5
        return np.broadcast_to(np.log(counts[1:] / counts[0])[:, None], (self.links, len(y)))

    def means_and_deviances(self, link: Floats, y: Array) -> tuple[Floats, Floats]:
        top = link.max(axis=0, initial=0.0)
        odds = np.exp(link - top)
        every = odds.sum(axis=0) + np.exp(-top)
        return odds / every, 2 * (np.log(every) + (top - (link * self.observed(y)).sum(axis=0)))

    def variances(self, means: Floats) -> Floats:
        return means * (1 - means)


class Counts:
    """The log of a Poisson mean."""

    links = 1

    def observed(self, y: Array) -> Array:
        return y[None]

    def start(self, y: Array, typical: Array | None = None) -> Floats:
        mean = y.mean() if typical is None else typical.mean() or 1 / len(typical)
        return np.asarray(np.log((y + mean) / 2)[None])

    def means_and_deviances(self, link: Floats, y: Array) -> tuple[Floats, Floats]:
        means = np.exp(np.minimum(link, 300))
        return means, 2 * (special.xlogy(y, y) - y * link[0] + (means[0] - y))

    def variances(self, means: Floats) -> Floats:
        return means


Likelihood = Classes | Counts


def likelihood_of(response: Response) -> Likelihood:
    return Classes(len(response.classes)) if response.classes else Counts()
