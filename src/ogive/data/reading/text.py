"""A source's text as UTF-8, whole or in blocks."""

import codecs
import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ogive.core.arrays import spans
from ogive.core.errors import DataError

from .options import option
from .source import Source

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True, slots=True)
class Text:
    """UTF-8 text. A file that needs no decoding stays on disk, so that its bytes and cells are never both held."""

    store: Path | bytes
    quoted: bool  # Whether it has any quotation mark.
    start: int = 0

    @classmethod
    def of(cls, data: bytes, file: Path | None = None) -> "Text":
        return cls(file or data, b'"' in data)

    def open(self) -> pa.NativeFile:
        stream = pa.OSFile(bytes(self.store)) if isinstance(self.store, Path) else pa.BufferReader(self.store)
        stream.seek(self.start)
        return stream

    def read(self, size: int | None = None) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self.open(), encoding="utf-8", newline="") as lines:
            yield from lines


def whole_text(source: Source, encoding: str | None, notes: list[str]) -> Text:
    data = source.load()
    codec = find_codec(data, encoding, notes)
    blocks = (data[span] for span in spans(len(data), 2**18))
    if codec != "utf-8" or data.startswith(codecs.BOM_UTF8):
        return Text.of(b"".join(decoded(blocks, codec)))
    for _ in _strings(blocks, codec):  # Only checked.
        pass
    return Text.of(data, source.plain_file)


def find_codec(data: bytes, encoding: str | None, notes: list[str]) -> str:
    codec = codecs.lookup(encoding or _detect_encoding(data)).name
    if encoding is None and codec == "cp1252" and not data.isascii():
        notes.append(
            f"The file is not Unicode and was read as {codec}; if letters look wrong, "
            f"name its encoding, as in {option('encoding', 'cp1250')}."
        )
    return "utf-8" if codec in ("ascii", "utf-8-sig") else codec


def decoded(blocks: Iterable[bytes], codec: str) -> Iterator[bytes]:
    """The same text in UTF-8, without a byte-order mark."""
    for position, text in enumerate(_strings(blocks, codec)):
        yield (text if position else text.removeprefix("\ufeff")).encode()


def _strings(blocks: Iterable[bytes], codec: str) -> Iterator[str]:
    try:
        for text in codecs.iterdecode(blocks, codec):
            if "\0" in text:
                raise _not_text()
            yield text
    except UnicodeError as error:
        raise DataError(
            f"It is not valid {codec} ({getattr(error, 'reason', error)}). Save it as UTF-8, or name its encoding, "
            f"as in {option('encoding', 'cp1250')}."
        ) from error


def _detect_encoding(data: bytes) -> str:
    import chardet

    # With `len(data)` as its limit, chardet would copy all the bytes twice.
    found = chardet.detect(data, max_bytes=sys.maxsize, include_encodings=_ENCODINGS, prefer_superset=False)
    if found["encoding"] is None:
        raise _not_text()
    return found["encoding"]


def _not_text() -> DataError:
    return DataError(
        "It holds binary data, not a table in a known format. Save it as CSV, xlsx, ods, Parquet or JSON; "
        f"if it is text, name its encoding, as in {option('encoding', 'utf-32')}."
    )
