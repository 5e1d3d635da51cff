"""The public calls that choose a regression's terms."""

from typing import Literal

from ogive.core.errors import require_choice
from ogive.data.columns import Label
from ogive.data.design import Missing, Unseen
from ogive.data.table import Data
from ogive.models.linear.estimates import RegressionOptions
from ogive.models.linear.families import FamilyName, task_of
from ogive.models.linear.glm import fit_regression
from ogive.models.linear.regression import Regression
from ogive.models.linear.selection.search import Criterion, Search
from ogive.models.spec import Spec


def stepwise(
    formula: str,
    data: Data,
    *,
    direction: Literal["forward", "backward", "both"] = "both",
    criterion: Criterion = "aic",
    start: Literal["empty", "full"] | None = None,
    exact: bool = True,
    family: FamilyName | None = None,
    weights: object = None,
    event: Label | None = None,
    missing: Missing = "drop",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Regression:
    """Add or drop one of the formula's terms at a time while "aic", "kic", "bic" or "ric" improves.

    "forward" starts empty; "backward" starts full, and so does "both" unless `start="empty"`. Every model
    is fitted to the same rows. The result is the chosen regression, with `.terms` and `.path`.

    For a generalised model, `exact=False` judges every subset from the full fit alone, which is far quicker.
    """
    require_choice("direction", direction, ("forward", "backward", "both"))
    spec = Spec(formula, task_of(family), event, missing, unseen, group, time, frequency, units, seed, threads)
    options = RegressionOptions(family=family, search=Search(direction, criterion, start, exact))
    return fit_regression(data, spec, options, weights)


def best_subset(
    formula: str,
    data: Data,
    *,
    criterion: Criterion = "aic",
    family: FamilyName | None = None,
    weights: object = None,
    event: Label | None = None,
    missing: Missing = "drop",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Regression:
    """The subset of the formula's terms with the best criterion of all. `.path` has the best of each size."""
    spec = Spec(formula, task_of(family), event, missing, unseen, group, time, frequency, units, seed, threads)
    options = RegressionOptions(family=family, search=Search("exhaustive", criterion))
    return fit_regression(data, spec, options, weights)
