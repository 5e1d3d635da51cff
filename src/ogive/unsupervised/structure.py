"""A result without a target, which saves and loads as a model does."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, ClassVar, Generic, Self, TypeVar

from ogive.core import archive, pool
from ogive.core.blocks import Check
from ogive.core.calls import arguments, changed
from ogive.core.errors import ModelError
from ogive.core.files import PathLike, write_whole
from ogive.core.result import Result
from ogive.data.table import Table

Options = TypeVar("Options")
State = TypeVar("State")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Structure(Result, Generic[Options, State]):
    """`options` and `state` are frozen dataclasses, saved by their annotations. `own_rows` is None once loaded."""

    kind: ClassVar[str]
    options_type: ClassVar[type]
    state_type: ClassVar[type]

    options: Options
    state: State
    own_rows: Table | None = None
    threads: int | None = None
    saved_checks: tuple[Check, ...] | None = None

    @abstractmethod
    def _validate(self) -> None:
        """`archive.ensure` every shape and index of a loaded state: kernels do not check bounds."""

    @property
    def rows(self) -> Table:
        if self.own_rows is None:
            raise ModelError("This needs the rows it was fitted to, which a saved file does not hold. Give new rows.")
        return self.own_rows

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        if self.saved_checks is not None:
            return self.saved_checks
        with pool.using(self.threads):
            return tuple(self._run_checks())

    def call(self, data: str = "data", **changes: object) -> str:
        """The Python that fits this to `data`, with some changes. None puts an option back to its default."""
        return f"og.{self._function}({data}{arguments({**changed(self.options), **changes})})"

    @property
    def _function(self) -> str:
        return self.kind

    def save(self, path: PathLike) -> None:
        """Write it, with its checks, for `og.load`."""
        write_whole({path: self.write})

    def write(self, file: BinaryIO) -> None:
        archive.write(file, self.kind, {"options": self.options, "state": self._saved_state(), "checks": self.checks})

    def _saved_state(self) -> State:
        """The state, with anything that is worked out lazily from the rows filled in."""
        return self.state

    @classmethod
    def restore(cls, saved: archive.Archive) -> Self:
        found = cls(
            options=saved.part("options", cls.options_type),
            state=saved.part("state", cls.state_type),
            saved_checks=saved.part("checks", tuple[Check, ...]),
        )
        archive.ensure(all(check.name for check in found.checks), "the checks")
        found._validate()
        return found
