"""The distributions of a response. `link` has one row for each linear predictor, and the data's rows last."""

from typing import Literal

import numpy as np
from scipy import special

from ogive.core.archive import ensure
from ogive.core.arrays import Array, Floats
from ogive.core.errors import DataError, require_choice
from ogive.core.parts import Held, mapped, total
from ogive.data.response import Response, Task
from ogive.models.linear.least_squares import Rows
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


def saturated(sample: Sample) -> float:
    """-2 log L under a perfect fit."""
    likelihood = likelihood_of(sample.response)

    def part(own: Sample) -> float:
        return float(np.sum(likelihood.saturated(own.y) * (1.0 if own.weights is None else own.weights)))

    return 0.0 if sample.response.classes else total(sample.rows, part)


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

    def saturated(self, y: Array) -> Floats:
        """Each row's -2 log-likelihood under a perfect fit, which the deviance leaves out."""
        return np.zeros(len(y))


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

    def saturated(self, y: Array) -> Floats:
        return np.asarray(2 * (y - special.xlogy(y, y) + special.gammaln(y + 1)))


Likelihood = Classes | Counts


def likelihood_of(response: Response) -> Likelihood:
    return Classes(len(response.classes)) if response.classes else Counts()
