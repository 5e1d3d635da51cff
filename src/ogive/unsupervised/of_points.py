"""What the results of components and k-means share: points that may be in memory, in partitions or gone."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, Self, TypeVar

from ogive.data.partitions.frames import by_partitions
from ogive.data.table import Data, is_partitioned
from ogive.unsupervised.intake import Intake
from ogive.unsupervised.points import Points, TallPoints
from ogive.unsupervised.structure import Options, Structure


class _HasIntake(Protocol):
    @property
    def intake(self) -> Intake: ...


State = TypeVar("State", bound=_HasIntake)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OfPoints(Structure[Options, State]):
    """`own_points` is None once loaded."""

    own_points: Points | None = None

    @property
    def n(self) -> int:
        return self.state.intake.n

    @property
    def dropped(self) -> int:
        return self.state.intake.dropped

    @property
    def points(self) -> Points:
        return self.own_points or self.state.intake.points(self.rows)

    def without_rows(self) -> Self:
        """A copy light enough to send to workers."""
        return replace(self, own_rows=None, own_points=None)

    def _lazily(self, method: str, new: Data, **options: Any) -> Any:
        """A Dask frame or series if the rows asked about are in a Dask frame, and otherwise None."""
        new = self.own_points.data if new is None and isinstance(self.own_points, TallPoints) else new
        if not is_partitioned(new):
            return None
        return by_partitions(partial(getattr(self.without_rows(), method), **options), new, self.state.intake.names)

    def _subject(self) -> str:
        return self.state.intake.subject
