"""One run of a command on a file: reading it, guarding it from being overwritten, and choosing its columns."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ogive.cli.declaring import DECLARED, READING
from ogive.cli.phrasing import as_flags
from ogive.cli.values import UsageError, listed
from ogive.core.errors import warn
from ogive.core.files import require_writable
from ogive.data.reading.read import Reading, ReadOptions, read_file
from ogive.data.table import Table
from ogive.examples import example

MOST_NOTES = 10


def located(file: str) -> str:
    is_example = file.startswith("example:") and not os.path.exists(file)
    return os.fspath(example(file.removeprefix("example:"))) if is_example else file


def is_saved(file: str) -> bool:
    return file.lower().endswith(".ogive")


def take(given: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those of these options that were given, which are removed from `given`."""
    return {name: given.pop(name) for name in names if name in given}


def tell_notes(notes: tuple[str, ...]) -> None:
    for note in notes[:MOST_NOTES]:
        warn(note)
    if len(notes) > MOST_NOTES:
        warn(f"The reader made {len(notes) - MOST_NOTES:,} more such decisions, which og.read lists in Python.")


@dataclass(slots=True)
class Invocation:
    """`file` is as it was typed. `inputs` are all the files read, and `narrowing` the flags that chose columns."""

    command: str
    file: str
    reading: dict[str, Any]
    as_json: bool
    inputs: list[str] = field(default_factory=list)
    narrowing: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, command: str, given: dict[str, Any]) -> Self:
        """Takes the options that every command shares out of `given`."""
        file, reading = given.pop("file"), take(given, *(option.name for option in READING))
        if is_saved(file) and command not in ("rules", "recommend"):
            raise UsageError(f"{file!r} is a saved file, where FILE must be a table. See ogive {command} --help.")
        return cls(command, file, reading, given.pop("json", False), [located(file)])

    @property
    def options(self) -> ReadOptions:
        reading = dict(self.reading)
        if reading.pop("keep_na", False):
            self.refuse(take(reading, "na"), "a file read with --keep-na")
            reading["na"] = []
        return ReadOptions(**reading)

    def flags(self, *names: str) -> list[str]:
        """The reading options as they were given, or only those named."""
        return as_flags({k: v for k, v in self.reading.items() if k in names or not names}, self.command) or []

    @property
    def same_rows(self) -> list[str]:
        """The words that give another command the same table."""
        return [self.file, *self.narrowing, *self.flags()]

    def narrowed_by(self, ignored: list[str], wanted: list[str] | None = None) -> None:
        self.narrowing = as_flags({"columns": wanted or [], "ignore": ignored}, self.command) or []

    def read(self, file: str | None = None, *, keep_cells: bool = False) -> Reading:
        reading = read_file(located(file or self.file), self.options, keep_cells=keep_cells)
        tell_notes(reading.notes)
        return reading

    def require_outputs(self, outputs: Iterable[Path]) -> None:
        """Refuse before the work, not after it."""
        sources = []
        for name in self.inputs:
            with contextlib.suppress(OSError, ValueError, AttributeError):
                sources.append(os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(os.path.expanduser(name)))
        for output in outputs:
            path = require_writable(output)
            if path.exists() and any(os.path.samestat(path.stat(), source) for source in sources):
                raise UsageError(f"Writing {os.fspath(output)!r} would overwrite an input. Give --out another name.")

    def refuse(self, names: Iterable[str], what: str) -> None:
        """Stop at the first of these options, which mean nothing for `what`."""
        for name in names:
            raise UsageError(f"{DECLARED[self.command][name].flag} does not apply to {what}. Leave it out.")

    def require_taken(self, function: Callable[..., Any], given: Mapping[str, Any], what: str) -> None:
        self.refuse((name for name in given if name not in inspect.signature(function).parameters), what)


def chosen_columns(frame: pd.DataFrame, given: dict[str, Any]) -> tuple[list[str] | None, list[str]]:
    """Takes `--columns` and `--ignore` out of `given`. A name with a comma in it is a name before it is a list."""
    table = Table(frame)

    def named(option: str) -> list[str]:
        names = [name for text in given.pop(option, ()) for name in ([text] if text in table.names else listed(text))]
        for name in names:
            table.require(name, f" for --{option}")
        return list(dict.fromkeys(names))

    wanted, ignored = named("columns"), named("ignore")
    if not set(wanted or table.names) - set(ignored):
        raise UsageError("--ignore leaves no column to work on. Ignore fewer.")
    return [name for name in wanted if name not in ignored] or None, ignored
