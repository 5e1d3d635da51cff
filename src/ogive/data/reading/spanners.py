"""A header of two rows, whose upper labels each span several columns."""

import itertools
import re

from .grid import Grid, Row
from .levels import MISSING_AMONG_VALUES
from .margins import NUMBER

_YEAR = re.compile(r"(?:1[89]|20)\d\d")


def find_spanners(grid: Grid, header: int) -> tuple[int, Row] | None:
    """The position of the lower row and the joined names, if the header is one of two such rows."""
    for top in (header, header - 1):
        positions = grid.filled(top)[:6]
        if positions.size < 3 or positions[0] != top or positions[1] != top + 1 or top + 1 in grid.field_counts:
            continue
        upper, lower, *below = grid.rows(positions)
        # Above names that are enough by themselves, a sparse row is as likely a title.
        if top < header and len(set(filter(None, lower))) == sum(map(any, zip(lower, *below, strict=True))):
            continue
        if _labels_numbers(lower, below) and (names := _joined(upper, lower)):
            return top + 1, names
    return None


def _labels_numbers(row: Row, below: list[Row]) -> bool:
    """Whether the row has labels above two or more columns of numbers, and no numbers of its own but years."""
    if any(NUMBER.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in row):
        return False
    columns = zip(*below, strict=True)
    numeric = [any(NUMBER.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in cells) for cells in columns]
    labels = [cell for cell in itertools.compress(row, numeric) if cell and cell.lower() not in MISSING_AMONG_VALUES]
    return len(set(labels)) > 1 and all(_YEAR.fullmatch(cell) or re.match(r"\W*[^\W\d]|\W+$", cell) for cell in labels)


def _joined(upper: Row, lower: Row) -> Row | None:
    """None unless some label spans two columns and the names come out distinct."""
    names, label, spans = [], "", False
    for above, under in zip(upper, lower, strict=True):
        spans |= bool(under and label and above in ("", label))
        names.append(f"{above or label} {under}".strip() if under else above)
        label = (above or label) if under else ""
    given = list(filter(None, names))
    # One label in the first cell is a title.
    return names if spans and any(upper[1:]) and len(set(given)) == len(given) else None
