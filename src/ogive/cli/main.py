"""The `ogive` command: its list of commands, and how it ends."""

import contextlib
import gc
import io
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

from ogive.cli.commands import inference, main_job, models, structure
from ogive.core import memory
from ogive.core.errors import OgiveError
from ogive.core.wording import printable

COMMANDS = (
    *(main_job.ANALYZE, main_job.PREDICT, inference.DESCRIBE, inference.TEST),
    *(models.FIT, models.EXPLAIN, models.BACKTEST),
    *(structure.PCA, structure.CLUSTER, structure.IMPUTE, structure.RULES, structure.RECOMMEND, inference.DEFINE),
)

app = typer.Typer(
    help="Statistics that name the model, check it on your data, and say what follows.",
    epilog="\b\nTry:\n  ogive analyze example:penguins --target species\n  ogive COMMAND --help",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    command.add_to(app)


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


def _refuse(message: str) -> int:
    print(f"ogive: {printable(message)}", file=sys.stderr)
    return 2


def run(arguments: list[str]) -> int:
    """Carry out a command line, and give its exit status."""
    try:
        with warnings.catch_warnings():
            return typer.main.get_command(app).main(arguments or ["--help"], "ogive", standalone_mode=False) or 0
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "ogive")
        said = error.format_message()
        return _refuse(f"{said}{'.' * (said[-1:] not in '.?')} See {path} --help.")
    except OgiveError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("There is not enough memory for this table. Use fewer rows or columns.")


def main() -> None:
    """Bad input or usage ends in one message and status 2. A signal or a closed pipe ends in 128 plus its number."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115  (It is None if the shell closed it.)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that lacks a character shows its escape rather than failing.
        sys.stdout.reconfigure(errors="backslashreplace")
    # The pool does the threading, so BLAS need not start threads of its own, nor be loaded early to stop them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    memory.share_one_heap()
    # Unwinding removes the temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports make many objects and no garbage, so collections during them, and at the exit, only cost time.
    gc.set_threshold(100_000)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    try:
        sys.stdout.flush()
    except OSError:  # What is left in the buffer would fail again, aloud, as Python exits.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)
