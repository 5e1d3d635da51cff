"""A progress bar, on standard error or in a notebook, which appears only once a person has waited a second."""

from __future__ import annotations

import html
import sys
import time
from typing import Any

PATIENCE = 1.0


def _notebook() -> Any:
    """IPython's display module, if a kernel is running."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return sys.modules["IPython.display"] if hasattr(shell, "kernel") else None


def someone_is_watching() -> bool:
    return bool(_notebook()) or (sys.stderr is not None and sys.stderr.isatty())


class _InTerminal:
    def __init__(self, label: str, total: int | None) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        columns: list[Any] = ["{task.description}", BarColumn(), "{task.completed:,}"] if total is None else []
        self._shown = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._shown.add_task(label, total=total)
        self._shown.start()

    def update(self, done: int) -> None:
        self._shown.update(self._task, completed=done)

    def close(self) -> None:
        self._shown.stop()


class _InNotebook:
    """One output, rewritten in place and emptied at the end. Rich's own needs ipywidgets, and warns without."""

    def __init__(self, label: str, total: int | None) -> None:
        self._label, self._total, self._drawn = html.escape(label), total, 0.0
        self._output = _notebook().display({"text/plain": ""}, raw=True, display_id=True)

    def update(self, done: int) -> None:
        if time.monotonic() - self._drawn > 0.1:
            bar = f'{self._label} <progress value="{done}" max="{self._total}"></progress>'
            self._output.update({"text/html": bar}, raw=True)
            self._drawn = time.monotonic()

    def close(self) -> None:
        self._output.update({}, raw=True)


class Bar:
    """Progress through `total` pieces of work that began at `since`. Without a label it stays hidden.

    Where the total is not known, it shows the count so far.
    """

    def __init__(self, label: str | None, total: int | None, since: float) -> None:
        self._label, self._total, self._since = label, total, since
        self._shown: _InTerminal | _InNotebook | None = None

    def update(self, done: int) -> None:
        if self._shown is None and self._label and time.monotonic() - self._since > PATIENCE and someone_is_watching():
            self._shown = (_InNotebook if _notebook() else _InTerminal)(self._label, self._total)
        if self._shown is not None:
            self._shown.update(done)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.close()
