"""What a recommender saves, which includes who rated what."""

from dataclasses import dataclass
from typing import Literal

from ogive.data.columns import Label
from ogive.unsupervised.recommender.feedback import Feedback
from ogive.unsupervised.recommender.fit import Fit


@dataclass(frozen=True, slots=True, kw_only=True)
class RecommenderOptions:
    """`sizes` are the numbers of factors or of neighbours to try. None, there or in `penalties`, means a search."""

    user: str
    item: str
    rating: str | None
    method: Literal["factors", "knn"]
    sizes: tuple[int, ...] | None
    penalties: tuple[float, ...] | None
    folds: int | None
    units: str | None
    seed: int


@dataclass(frozen=True, slots=True)
class Trial:
    """A setting's held-out error: the RMSE of standardised ratings, or 1 - NDCG."""

    size: int
    penalty: float
    error: float
    std_error: float


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    lower: float
    upper: float


@dataclass(frozen=True, slots=True)
class Standing:
    """One contender on held-out data: RMSE and MAE, or recall and NDCG. `behind` is by how much it trails the model."""

    score: Estimate
    other: float
    behind: Estimate


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """`cold` is the share of the `tested` ratings whose user or item had no other. Too few leave no `standings`."""

    standings: dict[str, Standing]
    tested: int
    cold: float


@dataclass(frozen=True, slots=True)
class Scale:
    """The ratings' mean, standard deviation and range."""

    centre: float
    spread: float
    low: float
    high: float


@dataclass(frozen=True, slots=True, kw_only=True)
class RecommenderState:
    """`unused_rating` is a column that seems to hold ratings, though the feedback was taken as implicit."""

    users: tuple[Label, ...]
    items: tuple[Label, ...]
    known: Feedback
    scale: Scale
    fit: Fit
    trials: tuple[Trial, ...]
    rows: int
    dropped: int
    unused_rating: str | None = None
    verdict: Verdict | None = None
