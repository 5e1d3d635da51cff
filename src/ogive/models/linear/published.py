"""A design rebuilt from the names of its coefficients."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, FormulaError, ModelError
from ogive.core.wording import listing
from ogive.data.columns import Kind, Label, kind_of, level_name, match_levels
from ogive.data.design import Design
from ogive.data.formula.evaluate import CONSTANTS, TRANSFORMS
from ogive.data.formula.syntax import Brackets, Call, Chain, Constant, Name, Node, deparse, names_in, nodes_in, parse
from ogive.data.table import Table
from ogive.data.variables import Variable
from ogive.models.linear.predictor import INTERCEPT

# A variable's label and levels, and the level that a coefficient is for.
Part = tuple[str, tuple[str, ...] | None, str]


def _part(text: str, levels: Mapping[str, tuple[str, ...]]) -> Part:
    for column, known in levels.items():
        for prefix in (column, f"`{column}`", f"factor({column})"):
            if text.startswith(prefix) and text[len(prefix) :] in known:
                return deparse(Name(column)), known, text[len(prefix) :]
    try:
        node = parse(text.removesuffix("TRUE") if text.endswith(")TRUE") else text)
    except FormulaError:
        node = Name(text)
    if isinstance(node, Chain | Brackets):
        node = Call("I", (("", node),))
    if learning := [part.function for part in nodes_in(node) if isinstance(part, Call) and part.function in TRANSFORMS]:
        raise ModelError(
            f"{text} needs the data that {learning[0]}() learnt from. Write it out, as in I((x - 50) / 10)."
        )
    is_logical = text.endswith(")TRUE")
    return deparse(node), ("FALSE", "TRUE") if is_logical else None, "TRUE" * is_logical


def _compared_with_text(node: Node) -> set[str]:
    chains = [part for part in nodes_in(node) if isinstance(part, Chain)]
    textual = [c for c in chains if any(isinstance(p, Constant) and isinstance(p.value, str) for p in nodes_in(c))]
    return {c.first.name for c in textual if isinstance(c.first, Name) and c.rest[0][0] in ("==", "!=", "%in%")}


def design_of(coefficients: Mapping[str, float], levels: Mapping[str, Sequence[Label]]) -> tuple[Design, Floats]:
    """The design whose columns the names describe, and its coefficients. A column not named gets zero."""
    known = {column: tuple(map(level_name, listed)) for column, listed in levels.items()}
    slopes = {name: amount for name, amount in coefficients.items() if name not in (INTERCEPT, "Intercept")}
    parts = {name: [_part(text.strip(), known) for text in name.split(":")] for name in slopes}
    found = {label: own for named in parts.values() for label, own, _ in named}
    if unused := [column for column in known if deparse(Name(column)) not in found]:
        raise ModelError(
            f"No coefficient is named for a level of {unused[0]}, as in {unused[0]}{known[unused[0]][-1]}."
        )
    position = {label: v for v, label in enumerate(found)}
    keys = {name: tuple(sorted((position[label], level) for label, _, level in named)) for name, named in parts.items()}
    nodes = [parse(label) for label in found]
    categories = set(known).union(*map(_compared_with_text, nodes))
    inputs: dict[str, Kind] = {
        name: "category" if name in categories else "number"
        for node in nodes
        for name in names_in(node)
        if name not in CONSTANTS or node == Name(name)
    }
    design = Design(
        inputs=inputs,
        variables=tuple(Variable(label=label, levels=own, fill=()) for label, own in found.items()),
        terms=tuple(sorted(dict.fromkeys(tuple(v for v, _ in key) for key in keys.values()), key=len)),
        intercept=len(slopes) < len(coefficients),
        offsets=(),
        learnt={},
        missing="drop",
    )
    columns = {source.parts: j for j, source in enumerate(design.sources)}
    weights = np.zeros(len(columns))
    for name, key in keys.items():
        if key not in columns:
            raise ModelError(f"{name} is for a reference level, which has no coefficient. List another level first.")
        weights[columns[key]] += slopes[name]
    constant = [amount for name, amount in coefficients.items() if name not in slopes]
    return design, np.append([sum(constant)] * design.intercept, weights)


def with_indicators(frame: pd.DataFrame, inputs: Iterable[str]) -> pd.DataFrame:
    """The frame with an indicator for each absent input, such as "sexmale", that names a column and a level."""
    named: dict[str, dict[str, str]] = {}
    for name in inputs:
        prefixes = {p: c for c in frame.columns for p in (c, f"factor({c})") if name.startswith(p) and name != p}
        if name not in frame.columns and prefixes:
            prefix = max(prefixes, key=len)
            if prefix != prefixes[prefix] or kind_of(frame[prefix]) in ("category", "boolean"):
                named.setdefault(prefixes[prefix], {})[name] = name[len(prefix) :]
    indicators: dict[str, Floats] = {}
    for column, levels in named.items():
        factor = Table(frame).factor(column).used()
        positions = match_levels(factor.levels, list(levels.values()))
        if len(others := [repr(level) for level, k in zip(factor.levels, positions, strict=True) if k < 0]) > 1:
            raise DataError(
                f"{column} holds {listing(others)}, which have no coefficient, but only one level can be the "
                "reference. Recode them, or list the levels with levels=."
            )
        indicators |= {name: factor.lookup(positions == k, np.nan, float) for k, name in enumerate(levels)}
    return frame.assign(**indicators)
