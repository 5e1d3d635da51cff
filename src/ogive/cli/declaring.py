"""How a command and its options are declared. The options that commands share are declared here, once."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ogive.cli import values
from ogive.cli.values import UsageError


@dataclass(frozen=True, slots=True)
class Option:
    """An option, named as the library's argument is. One that is not typed is not passed on.

    A `switch` takes no value: "on" is `--name`, "off" is `--no-name`, and "either" is both. An `argument` has
    no flag. The first line of `parse`'s docstring says what it wants.
    """

    name: str
    help: str
    metavar: str = "NAME"
    parse: Callable[[str], Any] = str
    choices: Sequence[str] = ()
    repeated: bool = False
    switch: str = ""
    argument: bool = False
    required: bool = False
    section: str = "Options"
    hidden: bool = False

    @property
    def flag(self) -> str:
        return f"--{'no-' * (self.switch == 'off')}{self.name.replace('_', '-')}"

    @property
    def key(self) -> str:
        """A parameter's name, which `for` and `with` cannot be."""
        return f"{self.name}_"

    def value(self, typed: Any) -> Any:
        if self.switch:
            return typed and self.switch != "off"
        try:
            return [self.parse(text) for text in typed] if self.repeated else self.parse(typed)
        except ValueError:
            wanted = inspect.getdoc(self.parse) or "Another value"
            raise UsageError(f"{self.flag} {typed!r} cannot be read. Give {wanted[0].lower()}{wanted[1:]}.") from None

    def parameter(self) -> inspect.Parameter:
        kind: Any = bool if self.switch else list[str] if self.repeated else str
        if self.argument:
            info = typer.Argument(metavar=self.metavar, help=self.help, show_default=False)
        else:
            info = typer.Option(
                f"{self.flag}/--no-{self.flag[2:]}" if self.switch == "either" else self.flag,
                help=self.help,
                metavar=None if self.switch else self.metavar,
                show_default=False,
                hidden=self.hidden,
                rich_help_panel=self.section,
                autocompletion=(lambda: list(self.choices)) if self.choices else None,
            )
        annotation = Annotated[kind if self.required else kind | None, info]  # type: ignore[valid-type]
        default = inspect.Parameter.empty if self.required else None
        return inspect.Parameter(self.key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def choice(name: str, choices: str, said: str = "") -> Option:
    """An option with the space-separated `choices`, which its help lists in place of the `{}` in `said`."""
    *most, last = choices.split()
    return Option(name, (said or "{}.").format(f"{', '.join(most)} or {last}"), choices=choices.split())


def number(name: str, said: str, metavar: str = "N") -> Option:
    return Option(name, said, metavar, values.number)


def grid(name: str, said: str) -> Option:
    return Option(name, said, "N[,N...]", values.numbers)


def column(name: str, said: str, *, repeated: bool = False, required: bool = False) -> Option:
    return Option(name, said, "COLUMN", repeated=repeated, required=required)


def argument(name: str, said: str) -> Option:
    return Option(name, said, name.upper(), argument=True, required=True)


def section(title: str, *options: Option) -> tuple[Option, ...]:
    return tuple(replace(option, section=title) for option in options)


def out(csv: str, saved: str = "") -> Option:
    """`--out`, for a command whose CSV holds `csv`, and which may save something."""
    kinds = f".html a report, .png, .svg or .pdf the plot, .json the figures, .csv {csv}"
    kinds += f", .ogive {saved}" * bool(saved)
    said = f"A file to write: {kinds}. A folder gets one of each, and - prints the CSV. May be repeated."
    return Option("out", said, "PATH", repeated=True, section="Output")


FILE = argument("file", "CSV, TSV, a workbook, Parquet or JSON; - for standard input; or example:NAME.")
SEED = number("seed", "Another seed gives other random draws. By default, 0.")
THREADS = number("threads", "How many threads to use. By default, every core.")
UNITS = Option("units", "The units of what is measured, for the sentences.", "TEXT")
COLUMNS = column("columns", "Use only these: a list such as a,b, or repeat the option.", repeated=True)
IGNORE = column("ignore", "A column to leave out. May be repeated.", repeated=True)
JSON = Option("json", "Print JSON, and nothing else.", switch="on", section="Output")
WORKING = Option("working", "Also show each step of the calculation.", switch="on", section="Output")
READING = section(
    "Reading the file",
    Option("sheet", "A workbook's sheet, by name or number from 1."),
    Option("encoding", "Needed only if not UTF-8, UTF-16 or cp1252."),
    Option("delimiter", "Needed only if not a comma, semicolon, tab or bar.", "CHAR"),
    Option("decimal", "The decimal mark: . or ,", "CHAR"),
    Option("header", "The row of column names, from 1, or none.", "ROW"),
    Option("na", "Another spelling of a missing value. May be repeated.", "TEXT", repeated=True),
    Option("keep_na", "Keep NA and the like as text levels.", switch="on"),
    Option("dayfirst", "Whether 03/04/2020 is 3 April.", switch="either"),
)

# Each command's options by name, for putting the library's advice in the command line's terms.
DECLARED: dict[str, Mapping[str, Option]] = {}


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(option.metavar for option in DECLARED[str(self.name)].values() if option.argument), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Options under headings. Typer's own headings need Rich, which is slow to import."""
        arguments = [(option.metavar, option.help) for option in DECLARED[str(self.name)].values() if option.argument]
        sections = {"Arguments": arguments}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "option" and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or "Output", []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=22)


def _value_of(options: Iterable[Option], typed: Mapping[str, Any]) -> dict[str, Any]:
    return {option.name: option.value(typed[option.key]) for option in options if typed[option.key] not in (None, [])}


@dataclass(frozen=True, slots=True)
class Command:
    """A command. Its work is done by the function of its name under `cli/jobs/`, imported only when it is run."""

    name: str
    summary: str
    about: str
    examples: Sequence[str]
    options: Sequence[Option]
    reads: bool = True

    def add_to(self, app: typer.Typer) -> None:
        named: dict[str, Option] = {}
        for option in (*self.options, JSON, *(READING if self.reads else ())):
            named.setdefault(option.name, option)  # A command's own option prevails over a shared one of its name.
        DECLARED[self.name], options = named, list(named.values())

        def run(**typed: Any) -> None:
            from ogive.cli.running import carry_out

            carry_out(self.name, _value_of(options, typed))

        parameters = [option.parameter() for option in options]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        examples = "\n".join(f"  {example}" for example in self.examples)
        text = f"{self.summary}\n\n{self.about}\n\n\b\nExamples:\n{examples}"
        app.command(self.name, cls=_Command, help=text, short_help=self.summary)(run)
