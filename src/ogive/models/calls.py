"""Python source for a call, so that a remedy or a report can be run as printed."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from ogive.models.spec import GIVEN_WEIGHTS


def literal(value: object) -> str:
    """A tuple of one value is written as that value, as a tuning option takes it."""
    if isinstance(value, str):
        if value == GIVEN_WEIGHTS:
            return "weights"
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
    if isinstance(value, tuple):
        return literal(value[0]) if len(value) == 1 else f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return 'float("inf")' if value == float("inf") else repr(value)


def arguments(given: Mapping[str, object]) -> str:
    """Keyword arguments, each after a comma. None stands for the default."""
    return "".join(f", {name}={literal(value)}" for name, value in given.items() if value is not None)


def changed(options: Any) -> dict[str, object]:
    """The fields of a dataclass that are not at their defaults."""
    values = ((field, getattr(options, field.name)) for field in dataclasses.fields(options))
    return {field.name: value for field, value in values if value != field.default}
