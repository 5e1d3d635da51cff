"""Every kind of model. Its line among the public names is all that loading, `analyze` and the commands need.

Reading the line-up imports nothing, so `ogive --help` can list it.
"""

from __future__ import annotations

import importlib
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ogive.models.model import Model

_LINES = (Path(__file__).parents[1] / "__init__.pyi").read_text(encoding="utf-8").partition("# The line-up")[2]
# Each function that fits a model, with its module.
LINEUP: dict[str, str] = {name: module for module, name in re.findall(r"from (\S+) import \W*(\w+)", _LINES)}
# The kinds that no such function makes.
_OTHERS = {"baseline": ".models.baseline", "logged": ".models.logged", "equation": ".models.linear.equation"}


def families() -> list[type[Model[Any, Any]]]:
    """The families that may be compared, simplest first."""
    return list(dict.fromkeys(_families_in([_OTHERS["baseline"], *LINEUP.values()])))


def family(kind: str) -> type[Model[Any, Any]]:
    """The family that a saved file names. Its `kind` only says where to look first: it is never imported."""
    from ogive.core.archive import ensure

    modules = LINEUP | _OTHERS
    likeliest_first = (modules[name] for name in sorted(modules, key=lambda name: name != kind))
    found = list(itertools.islice((each for each in _families_in(likeliest_first) if each.kind == kind), 1))
    ensure(found, "the kind of model")
    return found[0]


def _families_in(modules: Iterable[str]) -> Iterator[type[Model[Any, Any]]]:
    from ogive.models.model import Model

    for module in modules:
        for found in vars(importlib.import_module(module, "ogive")).values():
            if Model in getattr(found, "__mro__", ()) and "kind" in vars(found):
                yield found
