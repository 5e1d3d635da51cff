"""A sample whose rows can be summarised, and never held."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ogive.core.arrays import Array, Indices
from ogive.core.errors import DataError, ModelError
from ogive.core.parts import Parts, glimpse
from ogive.models.sample import Sample, Schema
from ogive.models.spec import Spec

# Dealing rows into folds takes about 40 bytes a row, on the machine that made the call.
MOST_ROWS_FOLDED = 200_000_000


class Piece(Sample):
    """One partition's rows, under the whole table's design."""

    @cached_property
    def groups(self) -> Array | None:
        return None if self.spec.group is None else self.table.keys(self.spec.group)


def _not_in_memory(_: object) -> NoReturn:
    raise ModelError(
        "This needs the training rows in memory, and they are in a Dask frame. Use model.predict(data) for a "
        "value a row, or fit to data.compute(), or to data.sample(frac=0.01).compute() if that is too large."
    )


class PartitionedSample(Sample):
    """Code that reaches for the rows themselves gets an error, so none can mistake a sample for the whole.

    `picked` has the positions of the rows `examined`.
    """

    _pieces: Parts[Sample]
    picked: Indices
    whole = table = features = y = weights = columns = groups = times = property(_not_in_memory)

    def __init__(self, schema: Schema, pieces: Parts[Sample], picked: Indices) -> None:
        vars(self).update(schema=schema, _pieces=pieces, picked=picked)

    def __repr__(self) -> str:
        return f"PartitionedSample({self.n:,} rows in {len(self._pieces.sizes):,} partitions)"

    @property
    def rows(self) -> Parts[Sample]:
        return self._pieces

    @property
    def examined(self) -> Sample:
        return glimpse(self._pieces)

    @property
    def rows_are_independent(self) -> bool:
        return self.examined.rows_are_independent

    def keeping(self, terms: Sequence[int]) -> Sample:
        pieces = self._pieces.map(lambda piece: piece.keeping(terms))
        return PartitionedSample(replace(self.schema, design=glimpse(pieces).design), pieces, self.picked)

    def asking(self, spec: Spec) -> Sample:
        pieces = self._pieces.map(lambda piece: piece.asking(spec))
        return PartitionedSample(replace(self.schema, spec=spec), pieces, self.picked)

    def _column(self, values: Callable[[Sample], Any]) -> Array:
        return np.concatenate(self._pieces.each(values))

    def _labels(self, name: str) -> Array:
        return self._column(lambda piece: piece.table.keys(name))

    def _fold_rules(self) -> tuple[Array | None, Array | None, Array | None]:
        if self.n > MOST_ROWS_FOLDED:
            raise DataError(
                f"{self.n:,} rows are past the limit of {MOST_ROWS_FOLDED:,} for dealing into folds. "
                "Give folds= the name of a column of fold numbers."
            )
        return (
            self._column(lambda piece: piece.y.astype(np.uint8)) if self.response.classes else None,
            None if self.spec.group is None else self._labels(self.spec.group),
            None if self.spec.time is None else self._column(lambda piece: piece.times),
        )
