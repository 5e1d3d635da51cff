"""Any estimator with scikit-learn's interface as a Model. scikit-learn itself is never imported."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from scipy import special

from ogive.core.arrays import Array, Floats, spans
from ogive.core.blocks import Block, Facts
from ogive.core.errors import ModelError, require_choice
from ogive.core.files import PathLike
from ogive.core.wording import count, listing, shorten
from ogive.core.working import Step, step, words
from ogive.data.columns import Label
from ogive.data.design import Features, Missing, Unseen
from ogive.data.response import Task
from ogive.data.table import Data
from ogive.models.model import Model
from ogive.models.sample import Sample
from ogive.models.spec import Spec

CELLS_A_BLOCK = 2**23
_TASKS: dict[object, Task] = {"classifier": "classification", "regressor": "regression"}
_NOT_SAVED = (
    "An external model cannot be saved: an ogive file holds no code, and the estimator is code. "
    "Keep the script that fits it, or save model.estimator with its own library's tools."
)


@dataclass(frozen=True, slots=True)
class Template:
    """An unfitted estimator, of which each fit takes a copy."""

    estimator: Any


@dataclass(frozen=True, slots=True)
class Trained:
    """`sharpness` turns the scores of a classifier that has no probabilities into some."""

    estimator: Any
    sharpness: float | None = None


def fresh(estimator: Any) -> Any:
    """A copy with the same settings and, where the estimator knows how to forget, nothing learnt."""
    return getattr(estimator, "__sklearn_clone__", lambda: copy.deepcopy(estimator))()


@contextlib.contextmanager
def blamed_on(estimator: Any, doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ModelError(
            f"{type(estimator).__name__} could not {doing}: {shorten(str(error), 400).rstrip('.')}. "
            "Check its settings. It is given the design matrix, as an array of numbers."
        ) from error


def _fit(template: Any, x: Floats, y: Array, seed: int) -> Any:
    with blamed_on(template, "be fitted"):
        estimator = fresh(template)
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        unseeded = [k for k, v in settings.items() if k.rpartition("__")[2] == "random_state" and v is None]
        if unseeded:
            estimator.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        estimator.fit(x, y.copy())
    return estimator


def _scores(estimator: Any, x: Floats, classes: int) -> Floats:
    """A column for each class: decision values, or else 1 for the predicted class."""
    with blamed_on(estimator, "predict"):
        if hasattr(estimator, "decision_function"):
            scores = np.asarray(estimator.decision_function(x), float)
            scores = np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
            return scores.reshape(len(x), classes)
        return np.eye(classes).take(np.asarray(estimator.predict(x), int).reshape(len(x)), axis=0)


def _sharpness(template: Any, x: Floats, sample: Sample) -> float:
    """The softmax multiplier with the least held-out log loss. It never changes which class is first."""
    y, classes = sample.y, sample.response.outputs
    splits = [split for split in sample.folds(5).splits if len(np.unique(y[split.train])) == classes]
    if not splits:
        return 1.0
    fits = (_fit(template, x[split.train], y[split.train], sample.spec.seed) for split in splits)
    scores = np.concatenate([_scores(fit, x[s.test], classes) for fit, s in zip(fits, splits, strict=True)])
    truth = np.concatenate([y[split.test] for split in splits])
    # One imaginary row of each class keeps a perfect record from meaning certainty.
    targets = (np.eye(classes)[truth] * len(truth) + 1) / (len(truth) + classes)
    grid = np.geomspace(0.01, 100, 61) / (scores.std() or 1.0)
    return float(min(grid, key=lambda by: -(targets * special.log_softmax(by * scores, axis=1)).sum()))


class External(Model[Template, Trained]):
    kind, options_type, state_type = "external", Template, Trained

    @classmethod
    def _learn(cls, sample: Sample, options: Template) -> Trained:
        x = sample.design.matrix(sample.features)
        if not x.shape[1]:
            raise ModelError("An external model needs a predictor. Add one to the formula.")
        estimator = _fit(options.estimator, x.copy(), sample.y, sample.spec.seed)
        if not sample.response.classes or hasattr(estimator, "predict_proba"):
            return Trained(estimator)
        return Trained(estimator, _sharpness(options.estimator, x, sample))

    @property
    def estimator(self) -> Any:
        """The fitted copy. Its columns are `design.column_names`, and its labels positions in `classes`."""
        return self.state.estimator

    def _estimate(self, features: Features) -> Floats:
        """A block at a time, and in turn, since the estimator may have threads of its own."""
        blocks = spans(features.n, max(CELLS_A_BLOCK // self.design.width, 1)) or [slice(0)]
        return np.concatenate([self._ask_of_known(self.design.matrix(features.take(rows))) for rows in blocks])

    def _ask_of_known(self, x: Floats) -> Floats:
        known = np.isfinite(x).all(axis=1)
        estimates = np.full((len(x), len(self.classes)) if self.classes else len(x), np.nan)
        if known.any():
            estimates[known] = self._ask(x if known.all() else x[known])
        return estimates

    def _ask(self, x: Floats) -> Floats:
        estimator, sharpness, classes = self.estimator, self.state.sharpness, len(self.classes)
        if sharpness is not None:
            return special.softmax(sharpness * _scores(estimator, x, classes), axis=1)
        with blamed_on(estimator, "predict"):
            given = np.asarray(estimator.predict_proba(x) if classes else estimator.predict(x), float)
            if not np.isfinite(given).all():
                raise ValueError("some of its predictions are missing or infinite")
            return given.reshape((len(x), classes) if classes else len(x))

    def save(self, path: PathLike) -> None:
        """Always an error: an ogive file holds no code."""
        raise ModelError(_NOT_SAVED)

    def write(self, file: BinaryIO) -> None:
        raise ModelError(_NOT_SAVED)

    def _validate(self) -> None:
        raise ModelError(_NOT_SAVED)

    @property
    def method(self) -> str:
        return f"{type(self.estimator).__name__} (external)"

    def table(self) -> pd.DataFrame:
        """Its score on held-out rows, with the 95% interval and the baseline's score."""
        score = self.performance.score
        row = {"estimate": score.value, "lower": score.lower, "upper": score.upper}
        index = pd.Index(["accuracy" if self.classes else "rmse"], name="metric")
        return pd.DataFrame({**row, "baseline": self.performance.baseline}, index)

    def call(self, formula: str | None = None, function: str | None = None, **changes: object) -> str:
        plain = super().call(formula, function, **changes)
        return plain if function else plain.replace("(", f"({self._source}, ", 1)

    @property
    def _source(self) -> str:
        return " ".join(repr(self.options.estimator).split())

    def _arguments(self) -> dict[str, object]:
        return {}

    def _body(self) -> Sequence[Block]:
        columns = listing(self.design.column_names, most=8)
        return [Facts([("Estimator", shorten(self._source, 200)), ("Given", columns)])]

    def _remarks(self) -> list[str]:
        borrowed = "It has no probabilities of its own, so its scores are scaled to some on held-out rows."
        return [*super()._remarks(), "" if self.state.sharpness is None else borrowed]

    def _steps(self) -> Sequence[Step]:
        shape = f"{count(self.n, 'row')} and {count(len(self.design.column_names), 'column')}"
        return [step(f"A copy of {self._source} was fitted to a design matrix of {shape}")]

    def _row_steps(self, features: Features) -> Sequence[Step]:
        given = zip(self.design.column_names, self.design.matrix(features)[0], strict=True)
        names = [f"P({label})" for label in self.classes] or [self.response.label]
        answers = zip(names, self._estimate(features).ravel(), strict=True)
        return [
            step("The estimator is given"),
            *(step("", words(name), amount) for name, amount in given),
            step("and answers"),
            *(step("", words(name), amount) for name, amount in answers),
        ]

    def _figures(self) -> dict[str, Any]:
        return {"estimator": self._source, "performance": self.performance}


def _task_of(estimator: Any) -> Task | None:
    with contextlib.suppress(AttributeError):
        return _TASKS.get(estimator.__sklearn_tags__().estimator_type)
    return "classification" if hasattr(estimator, "predict_proba") else None


def external(
    estimator: Any,
    formula: str,
    data: Data,
    *,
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
) -> External:
    """Any scikit-learn estimator or pipeline as a `Model`, to judge, tune, backtest and explain.

    Each fit takes a fresh copy of `estimator`, and gives it the formula's design matrix, with categories
    as indicators and missing values filled in from the training rows. A `random_state` left at None is
    set to `seed`. The model cannot be saved.
    """
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise ModelError(
            f"{shorten(repr(estimator), 60)} is not an estimator. Give an object with fit and predict "
            "methods first, as in og.external(Ridge(), formula, data)."
        )
    require_choice("task", task, (None, "regression", "classification"))
    own = _task_of(estimator)
    if task and own and task != own:
        raise ModelError(f"task={task!r}, but {type(estimator).__name__} is for {own}. Leave task= out.")
    spec = Spec(formula, task or own, event, missing, unseen, group, time, frequency, units, seed, threads)
    with blamed_on(estimator, "be copied"):
        template = Template(fresh(estimator))
    return External.of(data, spec, template)
