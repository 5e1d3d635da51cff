"""The public calls for penalised regression."""

from collections.abc import Iterable

from ogive.core.errors import ModelError
from ogive.data.columns import Label
from ogive.data.design import Missing, Unseen
from ogive.data.folds import Rule
from ogive.data.response import Task
from ogive.data.table import Data
from ogive.models.linear.families import FamilyName, task_of
from ogive.models.linear.penalised.model import Metric, Penalised, PenaltyOptions
from ogive.models.spec import FoldChoice, Spec, fold_count, tuning_values


def lasso(
    formula: str,
    data: Data,
    *,
    penalty: float | Iterable[float] | None = None,
    folds: FoldChoice = 10,
    repeats: int = 1,
    rule: Rule = "min",
    family: FamilyName | None = None,
    metric: Metric = "deviance",
    standardize: bool = True,
    points: int = 100,
    min_ratio: float | None = None,
    weights: object = None,
    task: Task | None = None,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Penalised:
    """Regression with a penalty on the coefficients' sizes, which sets some to zero.

    `penalty` is on glmnet's scale: one value, several to cross-validate, or by default `points` values
    from the largest useful one down to `min_ratio` of it. `rule` takes the least held-out deviance ("min")
    or the largest penalty within a standard error of it ("1se"); `metric="class"` counts errors instead.
    `family` is "gaussian", "binomial", "multinomial" or "poisson", and by default follows the response.
    """
    return elastic_net(**locals(), mix=1.0)


def ridge(
    formula: str,
    data: Data,
    *,
    penalty: float | Iterable[float] | None = None,
    folds: FoldChoice = 10,
    repeats: int = 1,
    rule: Rule = "min",
    family: FamilyName | None = None,
    metric: Metric = "deviance",
    standardize: bool = True,
    points: int = 100,
    min_ratio: float | None = None,
    weights: object = None,
    task: Task | None = None,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Penalised:
    """Regression with a penalty on the coefficients' squares. The options are those of `og.lasso`."""
    return elastic_net(**locals(), mix=0.0)


def elastic_net(
    formula: str,
    data: Data,
    *,
    mix: float = 0.5,
    penalty: float | Iterable[float] | None = None,
    folds: FoldChoice = 10,
    repeats: int = 1,
    rule: Rule = "min",
    family: FamilyName | None = None,
    metric: Metric = "deviance",
    standardize: bool = True,
    points: int = 100,
    min_ratio: float | None = None,
    weights: object = None,
    task: Task | None = None,
    event: Label | None = None,
    missing: Missing = "impute",
    unseen: Unseen = "error",
    group: str | None = None,
    time: str | None = None,
    frequency: str | None = None,
    units: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Penalised:
    """Regression with `mix` of the lasso's penalty and the rest of ridge's. See `og.lasso`."""
    if (implied := task_of(family)) and task not in (None, implied):
        raise ModelError(f"family={family!r} means {implied}, not task={task!r}. Give one.")
    spec = Spec(formula, implied or task, event, missing, unseen, group, time, frequency, units, seed, threads)
    grid, count = tuning_values("penalty", penalty), fold_count(folds)
    options = PenaltyOptions(mix, grid, count, repeats, rule, family, metric, standardize, points, min_ratio)
    return Penalised.of(data, spec, options, folds=folds, weights=weights)
