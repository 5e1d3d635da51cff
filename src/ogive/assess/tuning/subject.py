"""What is being tuned, and how one setting of it is scored."""

from __future__ import annotations

import functools
import hashlib
import inspect
import math
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.assess.paired import Judge
from ogive.assess.scoring import chosen_metric, scorable
from ogive.core import pool
from ogive.core.arguments import type_of
from ogive.core.arrays import Floats, Indices
from ogive.core.errands import Errands
from ogive.core.errors import ModelError, require_choice, suggest
from ogive.core.metrics import METRICS, Metric
from ogive.data.folds import Folds, Split, make_folds
from ogive.models.external import blamed_on, external, fresh
from ogive.models.model import Model
from ogive.models.sample import Sample, Schema
from ogive.models.spec import GIVEN_WEIGHTS

# One part in this many is kept from the search, to score its winner.
PARTS = 5
# These change the rows or the question, so scores under different values cannot be compared.
_FIXED = ("missing", "group", "time", "frequency", "task", "event", "seed", "threads", "formula", "data")


# A model's class and options, the rows to learn from, and the rows to estimate.
_Task = tuple[type[Model[Any, Any]], Any, Indices, Indices]


def _fold(sample: Sample, task: _Task) -> Floats:
    family, options, train, test = task
    return family.learner(sample, options, train)(test)


class FoldsElsewhere:
    """Runs each trial's folds on an executor, and sends the rows again only if a trial prepares them differently."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._sent: tuple[Schema, Errands[_Task, Floats]] | None = None

    def run(self, sample: Sample, tasks: list[_Task]) -> list[Floats]:
        # Weights given as values can differ while the schema does not.
        if self._sent is None or self._sent[0] != sample.schema or sample.spec.weights == GIVEN_WEIGHTS:
            self.close()
            self._sent = sample.schema, Errands(self._executor, functools.partial(_fold, sample))
        return self._sent[1].run(tasks)

    def close(self) -> None:
        if self._sent is not None:
            self._sent[1].close()


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """`family` is a function that fits a model, or an external estimator. `options` are not searched."""

    family: Any
    formula: str
    frame: pd.DataFrame
    options: dict[str, Any]
    metric_name: str | None
    folds: int
    repeats: int
    seed: int

    @property
    def _is_estimator(self) -> bool:
        return hasattr(self.family, "get_params") and not isinstance(self.family, type)

    @property
    def _function(self) -> Callable[..., Any]:
        return functools.partial(external, self.family) if self._is_estimator else self.family

    def validate(self, searched: Iterable[str]) -> None:
        require_choice("metric", self.metric_name, (None, *METRICS))
        if isinstance(self.family, type) or not callable(self._function):
            raise ModelError(
                "og.tune takes a function that fits a model, such as og.svm, or a scikit-learn estimator, "
                f"such as Ridge(), not {type_of(self.family)}."
            )
        accepted = inspect.signature(self._function).parameters
        open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        tunable = self.family.get_params() if self._is_estimator else accepted
        for name in searched:
            if name in _FIXED or name in self.options:
                raise ModelError(f"{name} must be the same in every trial. Give it in options= alone.")
        for names, known in ((searched, tunable), (self.options, accepted)):
            for name in names:
                if name not in known and not open_ended:
                    raise ModelError(f"The model has no option {name!r}. {suggest(str(name), known)}")

    def fit(self, settings: dict[str, Any]) -> Model[Any, Any]:
        """The model on every row."""
        seeded: dict[str, Any] = {"seed": self.seed} if "seed" in inspect.signature(self._function).parameters else {}
        if self._is_estimator:
            with blamed_on(self.family, "take those settings"):
                estimator = fresh(self.family).set_params(**settings)
            return external(estimator, self.formula, self.frame, **(seeded | self.options))
        model = self.family(self.formula, self.frame, **(seeded | self.options | settings))
        if not isinstance(model, Model):
            raise ModelError(f"The function gave {type_of(model)}. It must return an ogive model.")
        return model

    def metric(self, sample: Sample) -> Metric:
        return METRICS[chosen_metric(self.metric_name, sample.response)]

    def _folds(self, sample: Sample, rows: Indices, count: int, repeats: int = 1) -> Folds:
        given = (sample.y if sample.response.classes else None, sample.groups, sample.times)
        strata, groups, times = (None if column is None else column[rows] for column in given)
        if times is not None and repeats != 1:
            raise ModelError("repeats= needs random folds, but these are fixed by time=. Leave it out.")
        return make_folds(len(rows), count, strata=strata, groups=groups, times=times, repeats=repeats, seed=self.seed)

    def reserve(self, sample: Sample) -> Split:
        """The rows to search on, and those kept back: whole groups, or the latest times."""
        return self._folds(sample, np.arange(sample.n), PARTS).splits[-1]

    def loss(self, model: Model[Any, Any], elsewhere: FoldsElsewhere | None = None) -> float:
        """Cross-validated among the rows to search on. Of the fitted model, only its options are used."""
        sample = model.sample
        metric, rows = self.metric(sample), self.reserve(sample).train
        splits = self._folds(sample, rows, self.folds, self.repeats).splits
        tasks = [(type(model), model.options, rows[split.train], rows[split.test]) for split in splits]
        estimates = elsewhere.run(sample, tasks) if elsewhere else pool.run(functools.partial(_fold, sample), tasks)
        truth = sample.y[rows]
        trained = round(np.mean([len(split.train) for split in splits]))
        tested = np.concatenate([truth[split.test] for split in splits])
        score = Judge(truth, splits).score(metric, scorable(metric, tested, estimates, trained))
        if not math.isfinite(score):
            raise ModelError(f"The {metric.label} is not defined on these rows. Choose another metric=.")
        return -score if metric.higher_is_better else score

    def identity(self) -> dict[str, str]:
        """All that a trial's score depends on, its settings apart."""
        name = f"{getattr(self.family, '__module__', '')}.{getattr(self.family, '__qualname__', '')}"
        if self._is_estimator:
            name = type(self.family).__name__ + repr(sorted(self.family.get_params().items()))
        elif isinstance(self.family, functools.partial):
            name = repr((self.family.func.__qualname__, self.family.args, self.family.keywords))
        options = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in sorted(self.options.items())}
        # Cells that are objects may be unhashable lists, so they are taken as text.
        cells = self.frame.astype({k: "str" for k, kind in self.frame.dtypes.items() if kind.kind == "O"})
        rows = pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes()
        return {
            "data": hashlib.sha256(repr(list(self.frame.columns)).encode() + rows).hexdigest(),
            "model": name,
            "formula": self.formula,
            "options": hashlib.sha256(repr(options).encode()).hexdigest(),
            "metric": str(self.metric_name),
            "folds": f"{self.folds} x {self.repeats}",
            "seed": str(self.seed),
        }


def basis_of(sample: Sample) -> str:
    """Equal for two fits only if they have the same rows and response, and so can be compared."""
    return str(zlib.crc32(sample.table.positions.tobytes() + sample.y.tobytes()))
