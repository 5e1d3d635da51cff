"""Where a result goes: to the terminal, and to the files that `--out` names."""

from __future__ import annotations

import json
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from ogive.cli import scored
from ogive.cli.invocation import Invocation
from ogive.cli.phrasing import for_command_line
from ogive.cli.values import UsageError
from ogive.core.blocks import Block, Heading, Picture, Title, Verbatim
from ogive.core.files import Writer, write_whole
from ogive.core.result import Result, plain
from ogive.core.text_view import as_text
from ogive.core.wording import listing, printable

PLOTS = (".png", ".svg", ".pdf")


def json_text(figures: object) -> str:
    return json.dumps(figures, indent=2, allow_nan=False) + "\n"


def next_step(call: Invocation, saved: Path) -> str:
    """With the options that change what a cell means, which new rows from the same source will need too."""
    conventions = call.flags("na", "keep_na", "decimal", "dayfirst")
    return f"Next: {shlex.join(['ogive', 'predict', str(saved), 'NEW.csv', *conventions])}"


@dataclass(frozen=True, slots=True)
class Outputs:
    """What was asked for. `prints_csv` is for `--out -`."""

    call: Invocation
    paths: Sequence[Path]
    prints_csv: bool
    working: bool

    @classmethod
    def of(cls, call: Invocation, given: dict[str, Any], *, csv: str = "table", saved: str = "") -> Self:
        """Takes `--out` and `--working` out of `given`, and checks them. `csv` and `saved` name a folder's files."""
        names, paths = given.pop("out", []), list[Path]()
        in_folder = ["report.html", "plot.png", "result.json", f"{csv}.csv", *[f"{saved}.ogive"] * bool(saved)]
        kinds = [".html", *PLOTS, ".json", ".csv", *[".ogive"] * bool(saved)]
        for name in (name for name in names if name != "-"):
            path = Path(name)
            if not path.suffix or name.endswith("/") or path.is_dir():
                paths += [path / file for file in in_folder]
            elif path.suffix.lower() in kinds:
                paths.append(path)
            else:
                raise UsageError(
                    f"{call.command} cannot write a {path.suffix} file. "
                    f"Give --out a folder, or a name that ends in {listing(kinds, most=7, joiner='or')}."
                )
        if "-" in names and call.as_json:
            raise UsageError("--json and --out - both need standard output. Give one of them, or a file's name.")
        call.require_outputs(paths)
        return cls(call, list(dict.fromkeys(paths)), "-" in names, given.pop("working", False))

    def wants(self, suffix: str) -> bool:
        return any(path.suffix.lower() == suffix for path in self.paths) or (suffix == ".csv" and self.prints_csv)

    def give(self, result: Result, rows: Callable[[], pa.Table] | None = None, answer: Answer | None = None) -> None:
        """Write every file or none, then print. The CSV holds `rows`, or else the result's table."""
        call = self.call
        blocks = for_command_line(result.blocks(), call.command, call.same_rows)
        working = {"working": result.working()} if self.working else {}
        steps: list[Block] = [Heading("Working"), Verbatim(working["working"].splitlines())] if working else []
        shown = [*(answer.blocks if answer else blocks), *steps]
        figures = ""
        if call.as_json or self.wants(".json"):
            figures = json_text((answer.figures if answer else result.to_dict()) | working)
        table = None
        if self.wants(".csv"):
            table = rows() if rows else scored.table_of(answer.table if answer else result.table())

        def content(path: Path) -> Writer | bytes:
            match path.suffix.lower():
                case ".html":
                    return _page(result, answer.blocks if answer else [], [*blocks, *steps]).encode()
                case ".json":
                    return figures.encode()
                case ".csv":
                    return lambda stream: scored.write_csv([table], stream)
                case ".ogive":
                    return result.write  # type: ignore[attr-defined, no-any-return]
                case suffix:
                    return _plot(result, suffix)

        write_whole({path: content(path) for path in self.paths})
        if call.as_json:
            sys.stdout.write(figures)
            return
        if self.prints_csv:
            scored.print_csv([table])
        print(self._report(shown), file=sys.stderr if self.prints_csv else sys.stdout)

    def _report(self, blocks: Sequence[Block]) -> str:
        lines = [f"Wrote {', '.join(map(str, self.paths))}"] * bool(self.paths)
        lines += [next_step(self.call, path) for path in self.paths if path.suffix.lower() == ".ogive"][:1]
        return as_text(blocks) + "\n\n" * bool(lines) + "\n".join(map(printable, lines))


@dataclass(frozen=True, slots=True)
class Answer:
    """A list that was asked of a result, which is shown in the result's place."""

    blocks: Sequence[Block]
    table: Any

    @property
    def figures(self) -> dict[str, Any]:
        return {"items": plain(self.table)}


def _page(result: Result, answer: Sequence[Block], blocks: Sequence[Block]) -> str:
    from ogive.core.html_view import as_page

    title = next(block.text for block in blocks if isinstance(block, Title))
    pictured = any(isinstance(block, Picture) for block in blocks)
    # The picture follows the title and the conclusion.
    picture = [] if pictured else [Picture(result.plot, title)]
    return as_page(title, [*answer, *blocks[:2], *picture, *blocks[2:]])


def _plot(result: Result, suffix: str) -> Writer | bytes:
    from ogive.core.figures import as_svg

    def write(stream: Any) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "Glyph .* missing from font")
            result.plot().savefig(stream, format=suffix[1:], dpi=150)
        for warning in caught:
            lacking = "missing from font" in str(warning.message)
            said = "The plot's font lacks some of these letters. An .svg or .html file uses your own fonts."
            warnings.warn(said if lacking else warning.message, warning.category, stacklevel=1)

    return as_svg(result.plot()) if suffix == ".svg" else write
