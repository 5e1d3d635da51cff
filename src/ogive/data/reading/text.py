"""A source's text as UTF-8, whole or in blocks."""

import codecs
import contextlib
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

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
    if codec in ("utf-8", "cp1252") and data.isascii() and b"\0" not in data:
        return Text.of(data, source.plain_file)
    blocks = decoded((data[at : at + 2**20] for at in range(0, len(data), 2**20)), codec)
    if codec == "utf-8" and source.plain_file and not data.startswith(codecs.BOM_UTF8):
        for _ in blocks:  # Only checked.
            pass
        return Text.of(data, source.plain_file)
    return Text.of(b"".join(blocks))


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
    with _decoding(codec):
        for position, text in enumerate(codecs.iterdecode(blocks, codec)):
            if "\0" in text:
                raise _not_text()
            yield (text if position else text.removeprefix("\ufeff")).encode()


@contextlib.contextmanager
def _decoding(codec: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f"It is not valid {codec} ({getattr(error, 'reason', error)}). Save it as UTF-8, or name its encoding, "
            f"as in {option('encoding', 'cp1250')}."
        ) from error


def _detect_encoding(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS, prefer_superset=False)
    if found["encoding"] is None:
        raise _not_text()
    return found["encoding"]


def _not_text() -> DataError:
    return DataError(
        "It holds binary data, not a table in a known format. Save it as CSV, xlsx, ods, Parquet or JSON; "
        f"if it is text, name its encoding, as in {option('encoding', 'utf-32')}."
    )
