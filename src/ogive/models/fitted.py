"""The half of a model that faces new rows: what it was fitted to, and how it predicts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from ogive.core import pool
from ogive.core.arguments import require_level
from ogive.core.arrays import Floats, Indices, spans
from ogive.core.errors import DataError, ModelError, require_choice, require_count
from ogive.core.result import Result
from ogive.data.columns import Label
from ogive.data.design import Design, Features, Unseen
from ogive.data.partitions.frames import by_partitions
from ogive.data.response import Response, Task
from ogive.data.table import Data, Table, is_partitioned
from ogive.models import notes
from ogive.models.sample import Sample, Schema
from ogive.models.spec import Spec

# One row: a position in the model's own table (from 0), a dict, a Series or a frame of one row.
Row = Any
# A block of rows has about this many cells, which stay in the cache; but each block has a cost for each column.
CELLS_A_BLOCK, FEWEST_ROWS_A_BLOCK, MOST_CELLS_A_BLOCK = 2**17, 2048, 2**22


def in_blocks(work: Callable[[Features], Floats], features: Features, width: int) -> Floats:
    """What `work` gives for each row, a block at a time on the pool. It makes `width` numbers of a row."""
    size = max(CELLS_A_BLOCK // width, min(FEWEST_ROWS_A_BLOCK, MOST_CELLS_A_BLOCK // width), 1)
    if features.n <= size:
        return work(features)
    return np.concatenate(pool.run(lambda rows: work(features.take(rows)), spans(features.n, size), "Predicting"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fitted(Result):
    """`own_rows` is None in a loaded model. Families subclass `Model`, which adds fitting, judging and saving."""

    schema: Schema
    own_rows: Sample | None = None

    @abstractmethod
    def _estimate(self, features: Features) -> Floats:
        """Means, of shape (rows,), or probabilities, of shape (rows, classes)."""

    @abstractmethod
    def _interval(self, features: Features, estimates: Floats, kind: str, level: float) -> tuple[Floats, ...]:
        """The predictions, with the lower and the upper ends of their intervals."""

    # ---- What it was fitted to

    @property
    def spec(self) -> Spec:
        return self.schema.spec

    @property
    def design(self) -> Design:
        return self.schema.design

    @property
    def response(self) -> Response:
        return self.schema.response

    @property
    def formula(self) -> str:
        return self.spec.formula

    @property
    def n(self) -> int:
        return self.schema.n

    @property
    def dropped(self) -> int:
        return self.schema.dropped

    @property
    def task(self) -> Task:
        return "classification" if self.response.classes else "regression"

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.response.classes

    @property
    def event(self) -> Label | None:
        return self.classes[self.response.event] if self.response.is_binary else None

    @property
    def threshold(self) -> float | None:
        """With two classes, the chance of the event past which it is predicted."""
        if self.spec.costs is not None:
            return self.spec.costs.threshold
        return 0.5 if self.response.is_binary else None

    @property
    def sample(self) -> Sample:
        if self.own_rows is None:
            raise ModelError("This needs the training rows, which the model does not hold. Use model.refit(data).")
        return self.own_rows

    # ---- Predicting

    def predict(
        self, new: Data = None, *, interval: str | None = None, level: float = 0.95, unseen: Unseen | None = None
    ) -> Any:
        """A Series of labels, or of means on the response's scale, for `new` or else the model's own rows.

        With `interval="prediction"` (or "confidence", where the model has one), a frame of `prediction`,
        `lower` and `upper`. For a Dask frame, the answer is a lazy Dask series or frame.
        """
        require_choice("interval", interval, (None, "confidence", "prediction"))
        level = require_level(level)
        if is_partitioned(new):
            return self._lazily("predict", new, interval=interval, level=level, unseen=unseen)
        table, features = self.new_rows(new, unseen)
        self._caution(features)
        estimates = self._estimates(features)
        if interval is None:
            return pd.Series(self._predictions(estimates), table.index, name="prediction", copy=False)
        with pool.using(self.spec.threads):
            middle, lower, upper = self._interval(features, estimates, interval, level)
        return pd.DataFrame({"prediction": middle, "lower": lower, "upper": upper}, table.index)

    def predict_proba(self, new: Data = None, *, unseen: Unseen | None = None) -> pd.DataFrame:
        """Each class's probability, in a column of its own."""
        if not self.classes:
            raise ModelError(f"{self.response.label} is modelled as a number, with no classes. Use predict().")
        if is_partitioned(new):
            return cast(pd.DataFrame, self._lazily("predict_proba", new, unseen=unseen))
        table, features = self.new_rows(new, unseen)
        self._caution(features)
        return pd.DataFrame(self._estimates(features), table.index, pd.Index(self.classes), copy=False)

    def predict_with_notes(self, new: Data, *, level: float = 0.95) -> pd.DataFrame:
        """`prediction`, then `p_<class>` for each class or else `lower` and `upper`, then `notes`."""
        level = require_level(level)
        table, features = self.new_rows(new, None)
        estimates = self._estimates(features)
        columns = {"prediction": self._predictions(estimates)}
        if self.classes:
            columns |= {f"p_{label}": estimates[:, k] for k, label in enumerate(self.classes)}
        else:
            _, columns["lower"], columns["upper"] = self._interval(features, estimates, "prediction", level)
        with pool.using(self.spec.threads):
            columns["notes"] = notes.for_rows(self.design, features, self._unusual(features))
        return pd.DataFrame(columns, table.index)

    def _lazily(self, method: str, new: Data, **options: Any) -> Any:
        model = self._for_workers(intervals=options.get("interval") == "prediction")
        if self.design.dayfirst:  # A partition cannot see whether the others show a different order of day and month.
            model = replace(model, schema=replace(self.schema, design=replace(self.design, dayfirst={})))
        return by_partitions(lambda rows: methodcaller(method, rows, **options)(model), new, self.design.inputs)

    def _for_workers(self, *, intervals: bool) -> Self:
        """What predicting takes, without the training rows."""
        return replace(self, own_rows=None)

    def estimates_for(self, table: Table, response: Response | None = None) -> Floats:
        """Means or probabilities for rows of the table it was fitted from. Unseen levels count as missing.

        `response` may have classes that this model never met, which share the chance of one more row.
        """
        with pool.using(self.spec.threads):
            estimates = self._estimate(self.design.features(table, "missing"))
        if response is None or response.classes == self.classes:
            return estimates
        widened = np.full((table.n, response.outputs), 1 / (response.outputs - len(self.classes)))
        widened[:, response.positions(self.classes)] = estimates * self.n
        widened /= self.n + 1
        return widened

    def new_rows(self, new: Data, unseen: Unseen | None) -> tuple[Table, Features]:
        require_choice("unseen", unseen, (None, "error", "missing"))
        if new is None:
            return self.sample.table, self.sample.features
        table = self.new_table(new.to_frame().T.infer_objects() if isinstance(new, pd.Series) else new)
        return table, self.design.features(table, unseen or self.spec.unseen)

    def _one_row(self, row: Row) -> Features:
        if isinstance(row, int | np.integer):
            whole = self.sample.whole
            row = whole.take(np.array([require_count("row", row, least=0, most=whole.n - 1)]))
        features = self.new_rows(row, None)[1]
        if features.n != 1:
            raise DataError(f"row= takes one row, but was given {features.n:,}.")
        if notes.unpredictable(self.design, features).any():
            raise DataError(f"That row has no prediction: {notes.for_rows(self.design, features)[0]}.")
        return features

    def new_table(self, new: Data) -> Table:
        return Table.of(new, self.design.wanted)

    def _estimates(self, features: Features) -> Floats:
        if not features.n:
            return np.empty((0, len(self.classes)) if self.classes else 0)
        with pool.using(self.spec.threads):
            estimates = self._estimate(features)
        if features.gaps:
            estimates[notes.unpredictable(self.design, features)] = np.nan
        return estimates

    def _predictions(self, estimates: Floats) -> Any:
        if not self.classes:
            return estimates
        positions = self.schema.decide(estimates)
        positions[np.isnan(estimates[:, 0])] = -1
        return self.response.labels(positions)

    def _unusual(self, features: Features) -> list[tuple[Indices, str]]:
        """Rows whose values are each in range but do not go together, with a phrase saying so."""
        return []

    def _caution(self, features: Features) -> None:
        """Warn about new rows, where the family has reason to."""
