"""`og.svm`."""

from collections.abc import Sequence

from ogive.core.errors import FormulaError, warn
from ogive.data.columns import Label
from ogive.data.design import Missing, Unseen
from ogive.data.response import Task
from ogive.data.table import Data
from ogive.models.spec import FoldChoice, Spec
from ogive.models.svm.kernels import KernelName
from ogive.models.svm.model import SupportVectorMachine
from ogive.models.svm.options import checked_options


def svm(
    formula: str,
    data: Data,
    *,
    kernel: KernelName = "rbf",
    cost: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
    degree: int | Sequence[int] | None = None,
    coef0: float | Sequence[float] | None = None,
    epsilon: float | None = None,
    folds: FoldChoice = 5,
    repeats: int = 1,
    probability: bool = True,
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
) -> SupportVectorMachine:
    """A support vector machine on standardised columns, for two classes, many classes or a number.

    It minimises |w|² / 2 + cost * sum(slack), and `cost=math.inf` allows no slack: the hard margin. The
    kernels are "linear" u'v, "poly" (gamma u'v + coef0)^degree, "rbf" exp(-gamma |u - v|²) and "sigmoid"
    tanh(gamma u'v + coef0). Each of `cost`, `gamma`, `degree` and `coef0` is one value, a grid to
    cross-validate over `folds`, or left out for a good grid; `coef0` is then 0, unless the degree
    is left out too.

    For a number, errors within `epsilon` standard deviations of the response (0.1) cost nothing.
    `probability=False` skips the calibration on held-out rows, and with it `predict_proba`.
    """
    tuned: dict[str, object] = {"cost": cost, "gamma": gamma, "degree": degree, "coef0": coef0}
    options = checked_options(kernel, tuned, epsilon, folds, repeats, probability)
    spec = Spec(formula, task, event, missing, unseen, group, time, frequency, units, seed, threads)
    model = SupportVectorMachine.of(data, spec, options, folds=folds)
    if not model.design.terms:
        raise FormulaError("A support vector machine needs a predictor. Name one after the ~.")
    if not model.converged:
        warn("The solver stopped short of the optimum, so this fit is rough. Lower cost=, gamma= or degree=.")
    return model
