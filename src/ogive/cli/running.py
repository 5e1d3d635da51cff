"""Running one command: finding its job, and putting what goes wrong in the command line's terms."""

import importlib
import sys
import warnings
from typing import Any

import typer

from ogive.cli.declaring import DECLARED
from ogive.cli.phrasing import reworded
from ogive.cli.values import UsageError
from ogive.core.errors import OgiveError
from ogive.core.wording import printable

CLOSED_PIPE = 141
_MODULES = {
    "analyze": "analyze",
    "predict": "predict",
    "define": "define",
    "describe": "inference",
    "test": "inference",
}
_MODULES |= dict.fromkeys(("fit", "explain", "backtest"), "models")
_MODULES |= dict.fromkeys(("pca", "cluster", "impute", "rules", "recommend"), "structure")


def carry_out(command: str, given: dict[str, Any]) -> None:
    said: set[str] = set()

    def tell(message: Warning | str, *_: object, **__: object) -> None:
        """Once, however many batches give the same warning."""
        if (text := reworded(str(message), command)) not in said:
            said.add(text)
            print(f"ogive: {printable(text)}", file=sys.stderr)

    warnings.showwarning = tell
    job = getattr(importlib.import_module(f"ogive.cli.jobs.{_MODULES[command]}"), command)
    try:
        if "file" in DECLARED[command]:
            from ogive.cli.invocation import Invocation
            from ogive.core import pool

            with pool.using(given.pop("threads", None)):
                job(Invocation.of(command, given), given)
        else:
            job(given)
        sys.stdout.flush()
    except UsageError:
        raise
    except OgiveError as error:
        raise UsageError(reworded(str(error), command)) from error
    except BrokenPipeError:
        raise typer.Exit(CLOSED_PIPE) from None
    except OSError as error:  # Files that are read or written by name have errors of their own.
        raise UsageError(f"Cannot write the output: {error.strerror or error}. Send it elsewhere.") from error
