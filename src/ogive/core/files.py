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


def write_whole(contents: Mapping[PathLike, Writer | bytes]) -> None:
    """Write every file under a temporary name, and only then rename them all."""
    staged: dict[Path, Path] = {}
    name: PathLike = ""
    try:
        for name, content in contents.items():
            # Through a link, to the file that it names: renaming would replace the link itself.
            path = Path(os.path.realpath(Path(name).expanduser()))
            if path.exists() and not path.is_file():
                raise DataError(f"Cannot write {os.fspath(name)!r}: it is not a file. Give a file's name.")
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".ogive-{secrets.token_hex(6)}.part")
            _stage(staged[path], content, like=path)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        cause = (
            "a file stands where its folder should be"
            if isinstance(error, FileExistsError)
            else error.strerror
        )
        raise DataError(
            f"Cannot write {os.fspath(name)!r}: {cause or error}. Choose another place."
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
