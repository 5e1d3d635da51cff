"""Calls written out as Python, for the remedies of checks."""

import json

DATA = object()  # Stands for the user's table in a written call.


def written(function: str, *arguments: object, **options: object) -> str:
    """A call of an ogive function as Python, without the options that are None."""
    named = (f"{key}={_python(item)}" for key, item in options.items() if item is not None)
    return f"og.{function}({', '.join([*map(_python, arguments), *named])})"


def _python(value: object) -> str:
    if value is DATA:
        return "data"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
