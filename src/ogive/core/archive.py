"""The saved file: a zip of one JSON manifest and `.npy` arrays, with no pickle.

What is saved is a tree of dataclasses, and their annotations say what may be loaded back.
"""

import contextlib
import io
import json
import math
import os
import typing
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np

from ogive.core.arrays import Array
from ogive.core.errors import ModelError
from ogive.core.files import PathLike
from ogive.core.wording import shorten

FORMAT = 1
MOST_BYTES = 16 * 2**30
MOST_MANIFEST_BYTES = 2**28
_MANIFEST, _CHECKSUMS = "manifest.json", "checksums.json"

Part = TypeVar("Part")


class Damaged(Exception):
    """The parts of a saved file do not fit together."""


def ensure(condition: object, what: str) -> None:
    """For checks on what was loaded: `what` names the part that is wrong if `condition` fails."""
    if not condition:
        raise Damaged(f"{what} cannot be right")


def write(file: BinaryIO, kind: str, parts: Mapping[str, object]) -> None:
    arrays: dict[str, Array] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.ndarray):
            arrays[name := f"{len(arrays)}.npy"] = value
            return name
        if isinstance(value, np.generic):
            return value.item()
        raise NotImplementedError(f"{type(value).__name__} cannot be saved")

    manifest = {"format": FORMAT, "kind": kind, **_strict(msgspec.to_builtins(parts, enc_hook=set_aside))}
    text = json.dumps(manifest, allow_nan=False).encode()
    # What could not be opened again is not written. An array's header and checksum take under 256 bytes.
    if _is_too_large(len(text), len(text) + sum(array.nbytes + 256 for array in arrays.values())):
        raise ModelError(f"Cannot save the model: it is {_past_the_limit()}. Fit a smaller one.")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        with bundle.open(_MANIFEST, "w") as member:
            member.write(text)
        for name, array in arrays.items():
            with bundle.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        checksums = json.dumps(_checksums(bundle)).encode()
        with bundle.open(_CHECKSUMS, "w") as member:
            member.write(checksums)


def _checksums(bundle: zipfile.ZipFile) -> dict[str, int]:
    """A zip tool renews a member's CRC-32 when it is edited, so the file keeps a copy to compare with."""
    return {member.filename: member.CRC for member in bundle.infolist() if member.filename != _CHECKSUMS}


def _is_too_large(manifest: int, total: int) -> bool:
    return manifest > MOST_MANIFEST_BYTES or total > MOST_BYTES


def _past_the_limit() -> str:
    return f"past the limit of {MOST_BYTES >> 30} GiB unpacked, or of {MOST_MANIFEST_BYTES >> 20} MiB of names and text"


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as the strings that msgspec reads back as floats."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class Archive:
    """An open saved file."""

    def __init__(self, bundle: zipfile.ZipFile) -> None:
        self._bundle = bundle
        self._manifest = json.loads(self._read(_MANIFEST))

    def _read(self, name: str) -> bytes:
        """Never more than its stated size, and to its end, since only then is its checksum verified."""
        entry = self._bundle.getinfo(name)
        ensure(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"the compression of {name}")
        with self._bundle.open(entry) as member:
            return member.read(entry.file_size + 1)

    def require_unaltered(self) -> None:
        if json.loads(self._read(_CHECKSUMS)) != _checksums(self._bundle):
            raise Damaged("it was altered after it was saved")

    def part(self, name: str, shape: type[Part]) -> Part:
        return msgspec.convert(self._manifest[name], shape, strict=False, dec_hook=self._array)

    def _array(self, annotation: Any, name: str) -> Array:
        (wanted,) = typing.get_args(typing.get_args(annotation)[1])
        array: Array = np.lib.format.read_array(io.BytesIO(self._read(name)), allow_pickle=False)
        ensure(array.dtype == wanted, f"the type of {name}")
        return np.require(array, requirements=("C", "W"))


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[Archive]:
    """Open a saved file. Whatever goes wrong while it is being rebuilt is reported as damage."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise ModelError(f"Cannot open a model from {path!r}. Give the path of a saved one.")
    name = os.fspath(path)
    try:
        file = Path(name).expanduser().open("rb")
    except OSError as error:
        raise ModelError(f"Cannot open the model {name!r}: {error.strerror}. Check the path.") from error
    try:
        with file, zipfile.ZipFile(file) as bundle:
            sizes = {member.filename: member.file_size for member in bundle.infolist()}
            ensure(_MANIFEST in sizes, "its list of members")
            if _is_too_large(max(sizes[_MANIFEST], sizes.get(_CHECKSUMS, 0)), sum(sizes.values())):
                refusal = f"is {_past_the_limit()}, which no saved model is. Restore it from a copy."
            elif (version := (archive := Archive(bundle)).part("format", int)) > FORMAT:
                refusal = f"was saved by a newer ogive, in format {version}. Upgrade ogive to open it."
            else:
                ensure(version >= 1, "its format version")
                archive.require_unaltered()
                with np.errstate(all="ignore"):
                    yield archive
                return
    except ImportError:
        raise
    except MemoryError:
        refusal = "needs more memory than is free. Close other programs, or fit a smaller model."
    except Exception as error:
        raise ModelError(
            f"{name!r} is not a model saved by ogive, or it is damaged ({shorten(str(error), 200)}). "
            "Restore it from a copy, or fit and save the model again."
        ) from error
    raise ModelError(f"{name!r} {refusal}")
