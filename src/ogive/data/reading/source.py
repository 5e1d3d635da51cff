"""Where a table's bytes come from: a local file or a stream, packed or not."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from ogive.core.errors import DataError, suggest
from ogive.core.wording import listing

from .options import quote

# A path, "-" for standard input, or a file object open for bytes.
Origin = str | os.PathLike[str] | IO[bytes]

MAX_UNPACKED_BYTES = 4 * 2**30
# What unpacks to more than this is measured before it is kept.
_TRUSTED_BYTES = 2**28
_OPENERS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\0",): lzma.open,
    (b"\x28\xb5\x2f\xfd",): lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


@dataclass(frozen=True, slots=True)
class Source:
    """Bytes that can be read more than once. Their first few, not the name, show how they are packed."""

    store: Path | bytes
    suffix: str  # Of what was packed.
    unpack: Callable[[IO[bytes]], Any] | None = None

    @property
    def plain_file(self) -> Path | None:
        return self.store if isinstance(self.store, Path) and self.unpack is None else None

    def blocks(self, size: int) -> Iterator[bytes]:
        with _opening(), _open(self.store) as stream, unpacking() if self.unpack else contextlib.nullcontext():
            unpacked = self.unpack(stream) if self.unpack else stream
            while block := unpacked.read(size):
                yield block

    def head(self, size: int) -> bytes:
        return next(self.blocks(size), b"")

    def load(self) -> bytes:
        """All the bytes, unpacked."""
        if self.unpack is None:
            with _opening():
                data = self.store.read_bytes() if isinstance(self.store, Path) else self.store
        else:
            data = self._unpacked()
        if not data or data.isspace():
            raise DataError("The file is empty. Save the table in it, with a first row of column names.")
        return data

    def _unpacked(self) -> bytes:
        kept, size = io.BytesIO(), 0
        for block in self.blocks(2**22):
            size += len(block)
            require_within_cap(size)
            if size <= _TRUSTED_BYTES:
                kept.write(block)
        if size > _TRUSTED_BYTES:
            kept.seek(0)
            kept.writelines(self.blocks(2**22))
        return kept.getvalue()


@contextlib.contextmanager
def opened(origin: Origin, *, held_bytes: int = -1) -> Iterator[Source]:
    """`origin` as a source, named in any error. A stream past `held_bytes` waits in a temporary file."""
    is_path = isinstance(origin, str | os.PathLike) and isinstance(os.fspath(origin), str)
    if not is_path and (not hasattr(origin, "read") or isinstance(origin, io.TextIOBase)):
        raise DataError(
            f"A {type(origin).__name__} cannot be read as a file. "
            "Give a path, such as 'data.csv', or a file opened with 'rb'."
        )
    try:
        with contextlib.ExitStack() as stack:
            with _opening():
                source = _identified(_stored(origin, held_bytes, stack), _name(origin) or "")
            yield source
    except DataError as error:
        raise DataError(f"Cannot read {label(origin)}. {error}") from error.__cause__


def label(origin: Origin) -> str:
    """What messages call it."""
    if origin == "-":
        return "standard input"
    return "the stream" if (name := _name(origin)) is None else repr(name)


@contextlib.contextmanager
def unpacking() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise DataError(
            f"It cannot be unpacked ({e}). It is damaged, locked or wrongly named: get a fresh copy."
        ) from e


def require_within_cap(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise DataError(
            f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. "
            "Split the table, or save it as plain CSV."
        )


@contextlib.contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (OSError, ValueError) as error:
        raise DataError(f"It cannot be opened ({error}). Check the path and its permissions.") from error


def _name(origin: Origin) -> str | None:
    name = os.fspath(origin) if isinstance(origin, str | os.PathLike) else getattr(origin, "name", None)
    return name if isinstance(name, str) else None


def _open(store: Path | bytes) -> IO[bytes]:
    return store.open("rb") if isinstance(store, Path) else io.BytesIO(store)


def _stored(origin: Origin, held_bytes: int, stack: contextlib.ExitStack) -> Path | bytes:
    if origin == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("Nothing is piped to it. Pipe a table in, or give a file's path.")
        stream: IO[bytes] = sys.stdin.buffer
    elif isinstance(origin, str | os.PathLike):
        if (file := _existing(os.fspath(origin))).is_file():
            return file
        stream = stack.enter_context(file.open("rb"))  # A named pipe.
    else:
        stream = origin
    if held_bytes < 0 and isinstance(stream, io.BufferedIOBase):  # Which reads to the end in one piece.
        return stream.read()
    held = io.BytesIO()
    while block := stream.read(2**20):
        held.write(block)
        if 0 <= held_bytes < held.tell():
            file = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ogive-")), "input")
            try:
                with file.open("wb") as copy:
                    copy.write(held.getbuffer())
                    shutil.copyfileobj(stream, copy)
            except OSError as error:
                raise DataError(
                    f"It cannot be copied to a temporary file ({error}). Give a file's path, or set TMPDIR."
                ) from error
            return file
    return held.getvalue()


def _existing(path: str) -> Path:
    if "://" in path:
        raise DataError("Only local files are read. Download it first, and give its path.")
    file = Path(os.path.expanduser(path))
    if file.is_dir():
        raise DataError("It is a directory. Give the path of a file in it.")
    if not file.exists():
        raise DataError(f"There is no such file. {_nearest_file(file)}")
    return file


def _nearest_file(file: Path) -> str:
    with contextlib.suppress(OSError):
        if (hint := suggest(file.name, sorted(os.listdir(file.parent)))).endswith("?"):
            return hint
    return "Check the path."


def _identified(store: Path | bytes, name: str) -> Source:
    path = PurePosixPath(name.lower())
    suffix = (PurePosixPath(path.stem) if path.suffix in _PACKED_SUFFIXES else path).suffix
    with _open(store) as stream:
        start = stream.read(10)
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) and (member := _only_member(stream)):
            return Source(store, PurePosixPath(member.lower()).suffix, lambda file: zipfile.ZipFile(file).open(member))
    return Source(store, suffix, next((unpack for marks, unpack in _OPENERS.items() if start.startswith(marks)), None))


def _only_member(stream: IO[bytes]) -> str | None:
    """The name of a zip's one file, or None if the zip is a workbook."""
    with unpacking():
        names = zipfile.ZipFile(stream).namelist()
    if _WORKBOOK_PARTS.intersection(names):
        return None
    # macOS adds `._` twins.
    names = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        held = f"{len(names)} files ({listing(map(quote, names))})" if names else "no files"
        raise DataError(f"The archive holds {held}, not one. Unpack it, and read the table's own file.")
    return names[0]
