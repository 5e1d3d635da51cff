"""Which columns of a Dask frame suit a method without a target, judged without gathering its rows."""

import numpy as np

from ogive.core.parts import Parts
from ogive.data.columns import Factor
from ogive.data.partitions.frames import excerpt, joined
from ogive.data.roles import FEWEST_FOR_ID, is_whole
from ogive.data.table import Table
from ogive.unsupervised.selection import Selection


def _extremes(table: Table) -> Table:
    """The rows that hold each numeric column's two ends."""
    numeric = [column for column in map(table.column, table.names) if not isinstance(column, Factor)]
    ends = [end(column) for column in numeric if not np.isnan(column).all() for end in (np.nanargmin, np.nanargmax)]
    return excerpt(table, np.unique([0, *ends]))


def select_in_partitions(tables: Parts[Table], some: Table, columns: tuple[str, ...] | None) -> Selection:
    """Judged on the sample and the extreme rows, so that a column which seldom varies is still seen to."""
    both = joined([some, tables.total(_extremes, lambda *pair: _extremes(joined(pair)))])
    seen = excerpt(both, np.unique(both.positions, return_index=True)[1])
    selection = Selection.of(seen, columns, categories=False)

    def numbers_the_rows(name: str) -> bool:
        values = seen.numbers(name, "this method")
        return bool(np.ptp(values) + 1 == tables.n and is_whole(values) and len(np.unique(values)) == seen.n)

    sampled = columns is None and FEWEST_FOR_ID <= seen.n < tables.n and len(selection.kinds) > 1
    return selection.without([sampled and numbers_the_rows(name) for name in selection.kinds], "id")
