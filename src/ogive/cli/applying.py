"""For each kind of saved file: the column types that it reads new rows by, and the table that it makes of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from ogive.cli import scored
from ogive.data.reading.read import Reading


@dataclass(frozen=True, slots=True)
class Use:
    """Without `kinds`, the file is typed afresh and read whole. `made` words what each row gets."""

    kinds: Mapping[str, str] | None
    rows: Callable[[Reading], pa.Table]
    made: str


def adding(kinds: Mapping[str, str] | None, columns: Callable[[pd.DataFrame], Any], made: str) -> Use:
    return Use(kinds, lambda reading: scored.joined(reading.cells, pd.DataFrame(columns(reading.frame))), made)


def _mixture(mixture: Any) -> Use:
    def columns(frame: pd.DataFrame) -> Any:
        return pd.concat(
            [mixture.predict(frame).rename("cluster"), mixture.predict_proba(frame).add_prefix("p_")], axis=1
        )

    return adding(mixture.state.selection.kinds, columns, "clusters")


def _imputer(imputer: Any) -> Use:
    """Its columns are written as they were read, so that a filled 2.5 never stands among cells such as 2,5."""
    kinds = imputer.state.selection.kinds
    names = [name for name, kind in kinds.items() if kind != "date"]

    def rows(reading: Reading) -> pa.Table:
        return scored.overwritten(reading.cells, imputer.transform(reading.frame)[names])

    return Use(kinds, rows, "gaps filled")


def _rules(rules: Any) -> Use:
    """A basket's rows may lie anywhere in a file, so there are no batches."""
    if rules.options.basket is not None and rules.options.item is not None:
        return Use(None, lambda reading: scored.table_of(rules.predict(reading.frame).to_frame()), "suggested items")
    items = [str(item) for item in rules.state.items]

    def suggest(frame: pd.DataFrame) -> Any:
        known = [name for name in frame if any(item == name or item.startswith(f"{name}=") for item in items)]
        return rules.predict(
            frame[[name for name in frame if name == rules.options.basket or name in known or not known]]
        )

    if rules.options.basket is not None:
        return Use(None, lambda reading: scored.table_of(suggest(reading.frame).to_frame()), "suggested items")
    return adding(None, suggest, "suggested items")


STRUCTURES: dict[str, Callable[[Any], Use]] = {
    "pca": lambda pca: adding(pca.state.intake.selection.kinds, pca.transform, "component scores"),
    "kmeans": lambda kmeans: adding(kmeans.state.intake.selection.kinds, kmeans.predict, "clusters"),
    "mixture": _mixture,
    "imputer": _imputer,
    "recommender": lambda found: adding(
        dict.fromkeys((found.options.user, found.options.item), "category"), found.predict, "predicted scores"
    ),
    "rules": _rules,
}
