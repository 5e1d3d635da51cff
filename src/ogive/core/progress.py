"""A progress bar on standard error, which appears only once a person has waited a second."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

PATIENCE = 1.0


def someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    """Progress through `total` pieces of work that began at `since`. Without a label it stays hidden.

    Where the total is not known, it shows the count so far.
    """

    def __init__(self, label: str | None, total: int | None, since: float) -> None:
        self._label, self._total, self._since = label, total, since
        self._shown: Progress | None = None

    def update(self, done: int) -> None:
        if self._shown is not None:
            self._shown.update(self._shown.task_ids[0], completed=done)
        elif self._label and time.monotonic() - self._since > PATIENCE and someone_is_watching():
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            columns: list[str | ProgressColumn] = (
                ["{task.description}", BarColumn(), "{task.completed:,}"] if self._total is None else []
            )
            self._shown = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._shown.add_task(self._label, total=self._total, completed=done)
            self._shown.start()

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()
