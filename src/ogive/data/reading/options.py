"""The options of reading, checked once, and how messages name them."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ogive.core.errors import DataError
from ogive.core.wording import listing, shorten

MOST_CITED = 5
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadOptions:
    """What the user has settled. `None` leaves it to the reader."""

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | str | None = None
    na: str | float | Sequence[str | float] | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        mark = self.separator
        self._require("sheet", type(self.sheet) in (str, int), "a sheet's name, or its number from 1")
        self._require("encoding", _is_encoding(self.encoding), "a name such as 'utf-8' or 'cp1250'")
        usable = mark is not None and len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'
        self._require("delimiter", usable, "one character, such as ';', or 'tab'")
        self._require("decimal", self.decimal in (".", ","), "'.' or ','")
        self._require(
            "header",
            self.header_row is not None,
            "the number of the row that holds the names, counted from 1, or 'none' if no row does",
        )
        spellings = self.na if isinstance(self.na, list | tuple | set) else [self.na]
        self._require(
            "na", all(type(own) in (str, int, float) for own in spellings), "a spelling or a list of spellings"
        )
        self._require("dayfirst", isinstance(self.dayfirst, bool), "True or False")

    def _require(self, name: str, usable: bool, wanted: str) -> None:
        if (value := getattr(self, name)) is not None and not usable:
            raise DataError(f"{name}={value!r} cannot be used. Give {wanted}.")

    def refuse(self, names: Iterable[str], what: str) -> None:
        """Stop if one of these options, which mean nothing for `what`, was given."""
        for name in names:
            if getattr(self, name) is not None:
                raise DataError(f"The option {name} does not apply to {what}. Leave it out.")

    @property
    def separator(self) -> str | None:
        if not isinstance(self.delimiter, str):
            return None
        return _DELIMITER_NAMES.get(self.delimiter, self.delimiter)

    @property
    def header_row(self) -> int | None:
        """The row of names counted from 1, or 0 if there is none."""
        # header=0 is refused: pandas users mean the first row by it, and others no row.
        text = str(self.header).lower()
        if self.header is not None and text in ("false", "none", "true"):
            return int(text == "true")
        return int(text) or None if text.isdecimal() else None

    @property
    def only_blanks_are_missing(self) -> bool:
        return self.na is not None and not self.missing

    @property
    def missing(self) -> list[str]:
        if self.na is None:
            return []
        return [str(x).strip() for x in ([self.na] if isinstance(self.na, str | int | float) else self.na)]


def option(name: str, value: str | int) -> str:
    """An option as both Python and command-line users type it."""
    typed = f"'{value}'" if isinstance(value, str) and not value.isalnum() else value
    return f"{name}={value!r} (--{name} {typed})"


def quote(text: str) -> str:
    return repr(shorten(text))


def first_of(total: int, items: Sequence[object]) -> str:
    """A listing of `total` items, of which only the first `MOST_CITED` are at hand."""
    return listing([*items, f"{total - len(items):,} more"] if total > len(items) else items)


def _is_encoding(name: object) -> bool:
    try:
        return isinstance(name, str) and bool(codecs.lookup(name)) and bool("a".encode(name))
    except (LookupError, ValueError):
        return False
