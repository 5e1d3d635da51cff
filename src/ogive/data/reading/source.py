"""A local file's bytes, unpacked, and its text as UTF-8."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from ogive.core.errors import DataError, suggest

from .options import listing, option, quote

MAX_UNPACKED_BYTES = 4 * 2**30
_OPENERS: dict[str, Callable[[io.BytesIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def load(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """The file's unpacked bytes, and the suffix of what was packed."""
    data = _read_bytes(path)
    name = PurePosixPath(Path(path).name.lower())
    if data and name.suffix == ".zip":
        with unpacking():
            data, name = _only_member(data)
    elif name.suffix in _OPENERS:
        with unpacking():
            data, name = _read_capped(_OPENERS[name.suffix](io.BytesIO(data))), PurePosixPath(name.stem)
    if not data or data.isspace():
        raise DataError("The file is empty. Save the table in it, with a first row of column names.")
    return data, name.suffix


@contextlib.contextmanager
def unpacking() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise DataError(
            f"It cannot be unpacked ({e}). It is damaged, locked or wrongly named: get a fresh copy."
        ) from e


def require_within_cap(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise DataError(
            f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. "
            "Split the table, or unpack it yourself and read the plain file."
        )


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The same text in UTF-8, without a byte-order mark."""
    codec = codecs.lookup(encoding or _detect_encoding(data)).name
    if codec in ("ascii", "utf-8", "cp1252") and data.isascii():
        codec = ""  # Already UTF-8.
    elif encoding is None and not codec.startswith("utf"):
        notes.append(
            f"The file is not Unicode and was read as {codec}; if letters look wrong, "
            f"name its encoding, as in {option('encoding', 'cp1250')}."
        )
    try:
        if codec:
            data = data.decode(codec).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise DataError(
            f"It is not valid {codec} ({error}). Save it as UTF-8, or name its encoding, "
            f"as in {option('encoding', 'cp1250')}."
        ) from error
    if b"\0" in data:
        raise _not_text()
    return data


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


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    if "://" in os.fspath(path):
        raise DataError("Only local files are read. Download it first, and give its path.")
    file = Path(os.path.expanduser(path))
    try:
        if file.is_dir():
            raise DataError("It is a directory. Give the path of a file in it.")
        return file.read_bytes()
    except FileNotFoundError:
        raise DataError(f"There is no such file. {_nearest_file(file)}") from None
    except (OSError, ValueError) as error:
        raise DataError(f"It cannot be opened ({error}). Check the path and its permissions.") from error


def _nearest_file(file: Path) -> str:
    with contextlib.suppress(OSError):
        if (hint := suggest(file.name, sorted(os.listdir(file.parent)))).endswith("?"):
            return hint
    return "Check the path."


def _only_member(data: bytes) -> tuple[bytes, PurePosixPath]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")  # macOS adds `._` twins.
    ]
    if len(names) != 1:
        held = f"{len(names)} files ({listing([quote(name) for name in names])})" if names else "no files"
        raise DataError(f"The archive holds {held}, not one. Unpack it, and read the table's own file.")
    require_within_cap(archive.getinfo(names[0]).file_size)
    return archive.read(names[0]), PurePosixPath(names[0].lower())


def _read_capped(stream: Any) -> bytes:
    unpacked = io.BytesIO()
    with stream:
        while block := stream.read(2**22):
            unpacked.write(block)
            require_within_cap(unpacked.tell())
    return unpacked.getvalue()
