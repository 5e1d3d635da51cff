"""Writing files so that a failure, a kill or Ctrl-C leaves the earlier ones whole."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from ogive.core.errors import DataError

PathLike = str | os.PathLike[str]
Writer = Callable[[BinaryIO], object]


def require_writable(name: PathLike) -> Path:
    """The file that `name` stands for. A link is followed, since renaming would replace the link itself."""
    if not isinstance(name, str | os.PathLike) or "\0" in os.fspath(name):
        raise DataError(f"Cannot write to {name!r}. Give a path.")
    path = Path(os.path.realpath(os.path.expanduser(name)))
    folder = next(parent for parent in (*path.parents, path) if os.path.exists(parent))
    if os.path.exists(path) and not path.is_file():
        cause = "it is not a file"
    elif not folder.is_dir():
        cause = f"{folder.name!r} is a file, not a folder"
    elif not os.access(folder, os.W_OK):
        cause = "its folder is read-only"
    else:
        return path
    raise DataError(f"Cannot write {os.fspath(name)!r}: {cause}. Choose another place.")


def write_whole(contents: Mapping[PathLike, Writer | bytes]) -> None:
    """Write every file under a temporary name, and only then rename them all."""
    staged: dict[Path, Path] = {}
    name: PathLike = ""
    try:
        for name, content in contents.items():
            path = require_writable(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".ogive-{secrets.token_hex(6)}.part")
            _stage(staged[path], content, like=path)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise DataError(
            f"Cannot write {os.fspath(name)!r}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):
                temporary.unlink()


def _stage(temporary: Path, content: Writer | bytes, like: Path) -> None:
    with temporary.open("xb") as file:
        if like.exists():
            shutil.copymode(like, temporary)
        if isinstance(content, bytes):
            file.write(content)
        else:
            content(file)
        file.flush()
        os.fsync(file.fileno())
