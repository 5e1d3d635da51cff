"""Whether the rows that a model is judged on are the ones that it learnt from."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array
from ogive.core.blocks import Check
from ogive.core.wording import percent
from ogive.data.columns import Factor, level_name
from ogive.data.table import Table
from ogive.models.model import Model

NAME = "New rows"
UNKNOWN = Check(NAME, "assumed", "The predictions were made without seeing these rows' outcomes.")
# A smaller share of training rows barely moves a score.
LEAST_OVERLAP = 0.05


def _fingerprints(table: Table, names: list[str], truth: Array) -> Array:
    columns = [truth.astype(float)]
    for name in names:
        column = table.column(name)
        if isinstance(column, Factor):
            levels = pd.util.hash_array(np.array([level_name(level) for level in column.levels], object))
            columns.append(column.lookup(levels, 0, np.uint64))
        else:  # The last digits may not have survived a file.
            columns.append(np.where(np.isnan(column), np.inf, np.round(np.frexp(column)[0], 11)))
            columns.append(np.frexp(column)[1])
    return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False).to_numpy()


def freshness(model: Model[Any, Any], table: Table, truth: Array, remedy: str) -> Check:
    """Rows are matched by their values. Coarse columns match by chance, as often as they do in training.

    `remedy` names the call that would test the model on held-out rows.
    """
    if model.own_rows is None:
        if model.n != table.n:
            return UNKNOWN
        detail = "There are just as many rows as it was trained on. If they are those, the scores flatter it."
        return Check(NAME, "caution", detail)
    sample = model.sample
    shared = [name for name in sample.table.names if name in table.names]
    names = [name for name in shared if sample.table.kind(name) == table.kind(name)]
    own = pd.Series(_fingerprints(sample.table, names, sample.y))
    given = pd.Series(_fingerprints(table, names, truth))
    found, chance = float(given.isin(own).mean()), float(own.duplicated(keep=False).mean())
    same = len(own) == len(given) and np.array_equal(np.sort(own), np.sort(given))
    noise = 3 * math.sqrt(chance * (1 - chance) * (1 / len(given) + 2 / len(own)))
    if not same and found - chance <= LEAST_OVERLAP + noise:
        return UNKNOWN if chance > 0.5 else Check(NAME, "ok", "They are not the rows it was trained on.")
    which = "These are" if found == 1 else f"{percent(found)} of these are"
    detail = f"{which} rows that the model was trained on, so the scores flatter it."
    return Check(NAME, "failed" if found > 0.5 else "caution", detail, f"og.{remedy}({model.call()})")
