"""One sheet of an xlsx, xls or ods workbook as a grid of cells."""

import io
import zipfile
from typing import Any

import pyarrow as pa
import python_calamine as calamine

from ogive.core.errors import DataError, suggest
from ogive.core.wording import listing

from .cells import text_array
from .grid import Grid
from .options import ReadOptions, option, quote
from .source import require_within_cap, unpacking

_MAX_CELLS = 10**8  # calamine's own limit, which does not count the empty area before a table.


def read_grid(data: bytes, options: ReadOptions, notes: list[str]) -> Grid:
    parts = []
    if data.startswith(b"PK"):
        with unpacking():
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    require_within_cap(sum(part.file_size for part in parts))
    is_ods = any(part.filename == "content.xml" for part in parts)
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_table(book, notes) if options.sheet is None else _named_sheet(book, options.sheet)
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > _MAX_CELLS:
            raise _too_large()
        # The empty area is kept so that row numbers are the sheet's own.
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except BaseException as error:
        # A panic in Rust arrives as a BaseException whose class cannot be imported.
        if not isinstance(error, calamine.CalamineError) and type(error).__name__ != "PanicException":
            raise
        if "limit exceeded" in str(error):
            raise _too_large() from error
        raise DataError(
            f"It cannot be opened as a workbook ({error}). If it is damaged or has a password, "
            "open it in a spreadsheet program and save a plain copy."
        ) from error
    if not rows:
        raise DataError(f"Sheet {quote(sheet.name)} is empty. Save the table in it, or choose another sheet.")
    if not is_ods:  # calamine does not see merged cells there.
        _fill_merged(rows, sheet, notes)
    columns = [text_array(map(_shown, column), options.decimal) for column in zip(*rows, strict=True)]
    table = pa.table(columns, names=[str(position) for position in range(len(columns))])
    # Number cells are spelled with a point. Without them, text is as open to doubt as it is between tabs.
    fractions = any(type(cell) is float and not cell.is_integer() for row in rows for cell in row)
    return Grid(table, None if fractions else "\t")


def _too_large() -> DataError:
    return DataError(
        f"The sheet spans too many cells: over {_MAX_CELLS:,} from A1. "
        "Delete any stray cell far from the table, or save the table as CSV."
    )


def _fill_merged(rows: list[list[Any]], sheet: calamine.CalamineSheet, notes: list[str]) -> None:
    """A label merged down a column belongs to each of its rows, but is stored only in the first."""
    spans = [
        (top, bottom, left)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges
        if left == right < len(rows[0]) and top < min(bottom, len(rows) - 1)
    ]
    for top, bottom, column in spans:
        for row in rows[top + 1 : bottom + 1]:
            row[column] = rows[top][column]
    if spans:
        notes.append(f"Cells merged down a column, as in row {min(spans)[0] + 1}, were repeated in each row.")


def _shown(cell: Any) -> Any:
    return cell.value if isinstance(cell, calamine.CellError) else cell


def _named_sheet(book: calamine.CalamineWorkbook, wanted: str | int) -> str:
    names = book.sheet_names
    if isinstance(wanted, str) and wanted in names:
        return wanted
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise DataError(f"It has no sheet {wanted!r} (numbers count from 1). {suggest(str(wanted), names)}")


def _first_table(book: calamine.CalamineWorkbook, notes: list[str]) -> str:
    """The first visible sheet of several rows and columns, which passes over a cover sheet."""
    visible = [
        meta.name
        for meta in book.sheets_metadata
        if meta.visible == calamine.SheetVisibleEnum.Visible and meta.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    if len(visible) == 1:
        return visible[0]
    filled = []
    for sheet in (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible):
        if sheet.height:
            filled.append(sheet)
        if sheet.height > 1 and sheet.width > 1:
            break
    if not filled:
        raise DataError("The workbook is empty. Save the table in it, with a first row of column names.")
    chosen = max(filled, key=lambda sheet: (sheet.height > 1 and sheet.width > 1, sheet.height))
    if others := [name for name in visible if name != chosen.name]:
        notes.append(
            f"Sheet {quote(chosen.name)} was read, not {listing(map(quote, others), joiner='or')}; "
            f"to choose, use {option('sheet', others[0])}."
        )
    return chosen.name
