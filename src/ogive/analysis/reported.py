"""What both kinds of analysis share: a first screen, things to look at first, and a report."""

from abc import abstractmethod
from dataclasses import dataclass

from ogive.analysis.notices import Notice
from ogive.analysis.request import Request
from ogive.core.blocks import Block, Prose, Title, titled
from ogive.core.files import PathLike, Writer, write_whole
from ogive.core.result import Result
from ogive.data.reading.read import ReadOptions

MOST_LOOKS_PRINTED = 7


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reported(Result):
    request: Request
    source: tuple[str, ReadOptions] | None
    notices: tuple[Notice, ...]

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _report(self, for_command_line: bool) -> list[Block]: ...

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

    def page(self, for_command_line: bool = False) -> str:
        """The report's HTML."""
        from ogive.core.html_view import as_page

        return as_page(self._title(), self._report(for_command_line))

    def report(self, path: PathLike = "report.html") -> None:
        """Write the analysis as one page, with its pictures, that needs no network."""
        write_whole({path: self.page().encode()})
