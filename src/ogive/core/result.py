"""The protocol that every answer follows: name the model, check it, compute, conclude."""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.blocks import Block, Check, Checks, Prose, Title
from ogive.core.text_view import as_text
from ogive.core.wording import count
from ogive.core.working import Step, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(ABC):
    """An answer. It describes itself once, in `blocks`; text, HTML and reports are views of those."""

    @property
    @abstractmethod
    def method(self) -> str:
        """The name of the model or test."""

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of rows used."""

    @property
    def dropped(self) -> int:
        """The number of rows left out."""
        return 0

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The preconditions, judged on this data at first use."""
        return tuple(self._run_checks())

    @property
    @abstractmethod
    def conclusion(self) -> str:
        """One to three sentences about the population."""

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The main table."""

    @abstractmethod
    def plot(self) -> Figure:
        """The picture that suits this result."""

    def working(self, latex: bool = False) -> str:
        """The formula, then each step with this data's numbers in it."""
        return show(self._steps(), latex=latex)

    def blocks(self) -> list[Block]:
        subject = self._subject()
        heading = f"{self.method}: {subject}" if subject else self.method
        return [
            Title(heading, self._extent()),
            Prose(self.conclusion),
            *self.details(),
            Checks(self.checks),
        ]

    def details(self) -> list[Block]:
        """What stands between the conclusion and the checks."""
        remarks = " ".join(filter(None, self._remarks()))
        return [*self._body(), *([Prose(remarks)] if remarks else [])]

    def to_dict(self) -> dict[str, Any]:
        """The result in strict JSON types. What is missing or infinite is None."""
        shared = {"method": self.method, "n": self.n, "dropped": self.dropped, "conclusion": self.conclusion}
        return dict(plain({**shared, **self._figures(), "table": self.table(), "checks": self.checks}))

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        from ogive.core.html_view import as_fragment

        return as_fragment(self.blocks())

    def _subject(self) -> str:
        """What the method was applied to, for the title."""
        return ""

    def _extent(self) -> str:
        """How much it rests on, to stand beside the title."""
        return count(self.n, "row") if self.n else ""

    @abstractmethod
    def _body(self) -> Sequence[Block]:
        """The main table or figures."""

    def _remarks(self) -> list[str]:
        """Sentences on how the data were used, such as why rows were left out."""
        return []

    @abstractmethod
    def _run_checks(self) -> Sequence[Check]: ...

    @abstractmethod
    def _steps(self) -> Sequence[Step]: ...

    @abstractmethod
    def _figures(self) -> dict[str, Any]:
        """The numbers particular to this kind of result, for `to_dict`."""


def plain(value: Any) -> Any:
    """`value` in strict JSON types. A frame becomes a list of rows, each with its named index."""
    if isinstance(value, pd.DataFrame):
        named = any(value.index.names) and not set(value.index.names) & set(value.columns)
        return plain(value.reset_index(drop=not named).to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, str | int) else str(value)
