"""Tables for a mixture or an imputer, which take arrays as well as frames."""

import numpy as np

from ogive.data.table import Data, Table
from ogive.models.spec import tuning_values
from ogive.unsupervised.points import _of_array
from ogive.unsupervised.selection import Selection


def table_from(data: Data) -> Table:
    return Table.of(_of_array(data) if isinstance(data, np.ndarray | list) else data)


def new_rows(new: Data, selection: Selection) -> Table:
    if isinstance(new, np.ndarray | list):
        new = _of_array(new, list(selection.kinds), len(selection.kinds) + len(selection.left_out))
    return selection.table_of(new)


def column_names(columns: object) -> tuple[str, ...] | None:
    given = tuning_values("columns", columns)
    return given and tuple(map(str, given))
