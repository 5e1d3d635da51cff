"""What both kinds of analysis share: a first screen, things to look at first, and a report."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from ogive.analysis.notices import Notice
from ogive.analysis.request import Request, Source
from ogive.core.blocks import Block, Heading, Prose, Title, Verbatim, titled
from ogive.core.files import PathLike, Writer, write_whole
from ogive.core.result import Result

MOST_LOOKS_PRINTED = 7


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reported(Result):
    request: Request
    source: Source | None
    notices: tuple[Notice, ...]

    @property
    @abstractmethod
    def roles(self) -> pd.DataFrame:
        """Each column's `role`, and the `reason` for it."""

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _sections(self) -> list[Block]:
        """The report, between what to look at first and how to repeat it."""

    @abstractmethod
    def saved(self) -> dict[str, Writer]:
        """What can be applied to new rows, by the name of its file."""

    def first_looks(self, for_command_line: bool) -> list[str]:
        return [notice.worded(for_command_line) for notice in self.notices]

    def blocks(self, for_command_line: bool = False) -> list[Block]:
        """The first screen. The report has the rest."""
        looks = self.first_looks(for_command_line)
        if len(looks) > MOST_LOOKS_PRINTED + 1:
            looks[MOST_LOOKS_PRINTED:] = [f"The report has {len(looks) - MOST_LOOKS_PRINTED} more such points."]
        return [Title(self._title()), Prose(self.conclusion), *titled("Look at first", looks), *self._body()]

    def page(self, reword: Callable[[list[Block]], Sequence[Block]] | None = None) -> str:
        """The report's HTML. With `reword`, which is given its sections, the advice is for the command line."""
        from ogive.core.html_view import as_page

        opening: list[Block] = [
            Title(self._title()),
            Prose(self.conclusion),
            *titled("Look at first", self.first_looks(bool(reword))),
        ]
        sections = reword(self._sections()) if reword else self._sections()
        closing: list[Block] = [Heading("To repeat it"), Verbatim(self.request.python(self.source))]
        return as_page(self._title(), [*opening, *sections, *closing], names=set(self.roles.index))

    def report(self, path: PathLike = "report.html") -> None:
        """Write the analysis as one page, with its pictures, that needs no network."""
        write_whole({path: self.page().encode()})
