"""What a user asked of `analyze`."""

from collections.abc import Mapping
from dataclasses import dataclass

from ogive.core.calls import arguments, changed, literal
from ogive.data.columns import Label
from ogive.data.reading.read import ReadOptions
from ogive.data.response import Task


@dataclass(frozen=True, slots=True)
class Source:
    """The file that a table came from, and how it was read."""

    path: str
    options: ReadOptions

    def python(self) -> str:
        return f"data = og.read({literal(self.path)}{arguments(changed(self.options))})"


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    target: str | None
    event: Label | None = None
    task: Task | None = None
    metric: str | None = None
    costs: Mapping[str, float] | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    frequency: str | None = None
    models: tuple[str, ...] | None = None
    budget: float | None = None
    units: str | None = None
    seed: int = 0

    def python(self, source: Source | None) -> list[str]:
        """The lines that repeat the analysis."""
        given = {name: value for name, value in changed(self).items() if name != "target"}
        load = [] if source is None else [source.python()]
        target = "" if not self.target else f", {literal(self.target)}"
        run = f"analysis = og.analyze(data{target}{arguments(given)})"
        more = [] if not self.target else ["print(analysis.best)", 'analysis.save("model.ogive")']
        return ["import ogive as og", "", *load, run, "print(analysis)", *more]
