"""Fields of a frozen result that cost more than its p-value, and so are computed at first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

Value = TypeVar("Value")
Class = TypeVar("Class", bound=type)


def later(compute: Callable[..., Value], *arguments: object) -> Value:
    """Stands for `compute(*arguments)` in a `deferrable` field."""
    return cast(Value, partial(compute, *arguments))


def deferrable(*names: str) -> Callable[[Class], Class]:
    """Let these fields of a dataclass be given by `later`."""

    def decorate(cls: Class) -> Class:
        for name in names:
            setattr(cls, name, _Field(name))
        return cls

    return decorate


@dataclass(frozen=True, slots=True)
class _Field:
    name: str

    def __get__(self, result: object, owner: type | None = None) -> Any:
        if result is None:
            return self
        figure = vars(result)[self.name]
        if isinstance(figure, partial):
            figure = vars(result)[self.name] = figure()
        return figure

    def __set__(self, result: object, figure: object) -> None:
        vars(result)[self.name] = figure
