"""Python source for a call, so that a remedy or a report can be run as printed."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any


class Code(str):
    """Source that is written as it stands, such as the name of a variable of the user's."""


DATA = Code("data")


def literal(value: object) -> str:
    """A tuple of one value is written as that value, as a tuning option takes it."""
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
    if isinstance(value, tuple):
        return literal(value[0]) if len(value) == 1 else f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return 'float("inf")' if value == float("inf") else repr(value)


def arguments(given: Mapping[str, object]) -> str:
    """Keyword arguments, each after a comma. None stands for the default."""
    return "".join(f", {name}={literal(value)}" for name, value in given.items() if value is not None)


def written(function: str, first: object, *others: object, **options: object) -> str:
    """A call of one of ogive's functions."""
    return f"og.{function}({', '.join(map(literal, (first, *others)))}{arguments(options)})"


def changed(options: Any) -> dict[str, object]:
    """The fields of a dataclass that are not at their defaults."""
    values = ((field, getattr(options, field.name)) for field in dataclasses.fields(options))
    return {field.name: value for field, value in values if value != field.default}
