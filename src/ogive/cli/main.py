"""The `ogive` command. Heavy imports wait until a command runs, so that `--help` is quick."""

import contextlib
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from ogive.core.errors import ModelError, OgiveError
from ogive.core.wording import printable

app = typer.Typer(
    help="Statistics that name the model, check it on your data, and say what follows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


File = Annotated[str, typer.Argument(metavar="FILE", help="CSV, TSV, a workbook, Parquet or JSON; or example:NAME.")]
Sheet = Annotated[str | None, _option("A workbook's sheet, by name or number from 1.")]
Encoding = Annotated[str | None, _option("Needed only if not UTF-8, UTF-16 or cp1252.")]
Delimiter = Annotated[str | None, _option("Needed only if not a comma, semicolon, tab or bar.")]
Decimal = Annotated[str | None, _option("The decimal mark: . or ,")]
Header = Annotated[str | None, _option("The row of column names, from 1, or none.")]
Na = Annotated[list[str] | None, _option("Another spelling of a missing value. May be repeated.")]
Dayfirst = Annotated[bool | None, _option("Whether 03/04/2020 is 3 April.", "--dayfirst/--no-dayfirst")]
Json = Annotated[bool, _option("Print JSON.", "--json")]
Threads = Annotated[int | None, _option("How many threads to use. By default, every core.")]


def _costs(text: str) -> dict[str, float]:
    pairs = [part.partition("=") for part in text.split(",")]
    with contextlib.suppress(ValueError):
        costs = {cell.strip().lower(): float(cost) for cell, _, cost in pairs}
        if len(costs) == len(pairs) and set(costs) <= {"tp", "fp", "fn", "tn"}:
            return costs
    raise ModelError(f"--costs {text!r} cannot be read. Give some of tp, fp, fn and tn once each, as in fp=1,fn=5.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ogive {version('ogive')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
def analyze(
    file: File,
    target: Annotated[str, _option("The column to predict.", metavar="COLUMN")],
    out: Annotated[Path, typer.Option(help="The folder for the report, the model and the JSON.", metavar="DIR")] = Path(
        "out"
    ),
    event: Annotated[str | None, _option("The class of interest. By default, the rarer of two.")] = None,
    task: Annotated[str | None, _option("regression or classification. By default, as the target suggests.")] = None,
    metric: Annotated[str | None, _option("log_loss, auc, accuracy or brier; rmse, mae or r_squared.")] = None,
    costs: Annotated[
        str | None, _option("With two classes, what mistakes cost. Chooses the cheapest model.", metavar="fp=1,fn=5")
    ] = None,
    ignore: Annotated[list[str] | None, _option("A column to leave out. May be repeated.", metavar="COLUMN")] = None,
    keep: Annotated[
        list[str] | None, _option("A column to use though it would be set aside.", metavar="COLUMN")
    ] = None,
    group: Annotated[str | None, _option("Test on unseen values of this column.", metavar="COLUMN")] = None,
    time: Annotated[str | None, _option("Test on later rows, in this column's order.", metavar="COLUMN")] = None,
    frequency: Annotated[str | None, _option("How often each row occurs.", metavar="COLUMN")] = None,
    models: Annotated[list[str] | None, _option("The models to compare, such as lasso,forest.")] = None,
    budget: Annotated[float | None, _option("Start no further fold after this long.", metavar="SECONDS")] = None,
    units: Annotated[str | None, _option("The target's units, for the sentences.")] = None,
    seed: Annotated[int, typer.Option(help="Another seed draws other folds.")] = 0,
    threads: Threads = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    na: Na = None,
    dayfirst: Dayfirst = None,
    json: Json = False,
) -> None:
    """Compare models that predict a column, and write a report and the chosen model.

    \b
    Example:
      ogive analyze example:penguins --target species --out out
    """
    from ogive.analysis.request import Request
    from ogive.cli import jobs
    from ogive.data.reading.read import ReadOptions

    chosen = tuple(name.strip() for names in models for name in names.split(",")) if models else None
    request = Request(
        target=target,
        event=event,
        task=task,  # type: ignore[arg-type]
        metric=metric,
        costs=None if costs is None else _costs(costs),
        ignore=tuple(ignore or ()),
        keep=tuple(keep or ()),
        group=group,
        time=time,
        frequency=frequency,
        models=chosen,
        budget=budget,
        units=units,
        seed=seed,
    )
    reading = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        na=na or None,
        dayfirst=dayfirst,
    )
    jobs.analyze(file, request, reading, out, threads=threads, as_json=json)


@app.command()
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A saved model, such as out/model.ogive.")],
    file: File,
    out: Annotated[
        Path | None, _option("The CSV file to write. By default, standard output.", metavar="FILE.csv")
    ] = None,
    level: Annotated[float, typer.Option(help="The coverage of the intervals around numeric predictions.")] = 0.95,
    threads: Threads = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    header: Header = None,
    na: Na = None,
    dayfirst: Dayfirst = None,
    json: Json = False,
) -> None:
    """Score every row of a file, in order, with a saved model.

    \b
    Example:
      ogive predict out/model.ogive example:penguins --out scored.csv
    """
    from ogive.cli import jobs
    from ogive.data.reading.read import ReadOptions

    reading = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        na=na or None,
        dayfirst=dayfirst,
    )
    jobs.predict(model, file, reading, out, level=level, threads=threads, as_json=json)


def tell(message: object) -> None:
    print(f"ogive: {printable(str(message))}", file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    tell(message)


def main() -> None:
    """Bad input ends in one message and status 2, as bad usage does. Ctrl-C ends in status 130."""
    # A terminal that lacks a character shows its escape rather than failing.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = _show_warning
    try:
        app(prog_name="ogive")
    except OgiveError as error:
        tell(error)
        sys.exit(2)
    except MemoryError:
        tell("There is not enough memory for this table. Use fewer rows or columns.")
        sys.exit(2)
