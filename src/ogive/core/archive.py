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
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np

from ogive.core.arrays import Array
from ogive.core.errors import ModelError, OgiveError
from ogive.core.files import PathLike

FORMAT = 1
MOST_BYTES = 16 * 2**30
MOST_MANIFEST_BYTES = 2**28
_MANIFEST = "manifest.json"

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
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        with bundle.open(_MANIFEST, "w") as member:
            member.write(json.dumps(manifest, allow_nan=False).encode())
        for name, array in arrays.items():
            with bundle.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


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
        ensure(sum(member.file_size for member in bundle.infolist()) <= MOST_BYTES, "its unpacked size")
        ensure(bundle.getinfo(_MANIFEST).file_size <= MOST_MANIFEST_BYTES, "the size of its manifest")
        self._bundle = bundle
        self._manifest = json.loads(bundle.read(_MANIFEST))

    def part(self, name: str, shape: type[Part]) -> Part:
        return msgspec.convert(self._manifest[name], shape, strict=False, dec_hook=self._array)

    def _array(self, annotation: Any, name: str) -> Array:
        (wanted,) = typing.get_args(typing.get_args(annotation)[1])
        # Read to its end, since only then does the zip module verify a member's checksum.
        array: Array = np.lib.format.read_array(io.BytesIO(self._bundle.read(name)), allow_pickle=False)
        ensure(array.dtype == wanted, f"the type of {name}")
        return np.require(array, requirements=("C", "W"))


_SIGNS_OF_DAMAGE = (
    *(Damaged, OgiveError, zipfile.BadZipFile, zlib.error, msgspec.ValidationError, EOFError, OSError),
    *(LookupError, TypeError, ValueError, ArithmeticError, RuntimeError, MemoryError),
)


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
            archive = Archive(bundle)
            if (version := archive.part("format", int)) <= FORMAT:
                ensure(version >= 1, "its format version")
                yield archive
                return
    except _SIGNS_OF_DAMAGE as error:
        raise ModelError(
            f"{name!r} is not a model saved by ogive, or it is damaged ({error}). "
            "Restore it from a copy, or fit and save the model again."
        ) from error
    raise ModelError(f"{name!r} was saved by a newer ogive, in format {version}. Upgrade ogive to open it.")
