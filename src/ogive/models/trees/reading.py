"""A tree rebuilt from its print-out."""

import contextlib
import datetime
import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.core.arguments import require_text
from ogive.core.blocks import Check
from ogive.core.errors import DataError, ModelError, OgiveError
from ogive.core.wording import shorten
from ogive.data.columns import Factor, Kind, Label
from ogive.data.design import Design
from ogive.data.formula.evaluate import Evaluator
from ogive.data.formula.syntax import Call, Name, deparse, names_in, parse, quote
from ogive.data.response import Response, labels_of
from ogive.data.table import Table
from ogive.data.variables import Variable
from ogive.models.findings import Findings
from ogive.models.sample import Schema
from ogive.models.spec import Spec
from ogive.models.trees.growing import LEEWAY, MISSING_RIGHT, ON_LEVELS
from ogive.models.trees.nodes import POOLING, Nodes, subset_words
from ogive.models.trees.printout import OR_MISSING, levels_in
from ogive.models.trees.pruning import Pruned, Sizes
from ogive.models.trees.tree import Tree, TreeOptions

MOST_CHARACTERS_A_LINE = 20_000
_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d{1,3})?"
_START = re.compile(r"[\s#]*+(\d{1,300})\)\s++(.*)")
_MEAN = re.compile(rf"(?P<split>.*\S) ++(?P<n>\d++) ++(?P<deviance>{_NUMBER}) ++(?P<value>{_NUMBER})")
_CLASS = re.compile(rf"(?P<split>.*\S) ++(?P<n>\d++) ++(?P<deviance>{_NUMBER}) ++(?P<value>\S.*)")
_CUT = re.compile(rf"(.*\S) *([<>])=? *({_NUMBER}|Inf)")
_DATE_CUT = re.compile(r"(.*\S) ([<>]) (\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?)")
_LEVELS = re.compile(r"((?:`[^`]*+`|[^`])+?):(?: (.*))?")


@dataclass(frozen=True, slots=True)
class Line:
    """One node. Its branch asks `column` to be in `levels`, or else to be `below` or above the `cut`."""

    rows: int
    deviance: float
    values: tuple[float, ...]
    label: str
    column: str = ""
    levels: tuple[str, ...] | None = None
    cut: float = 0.0
    below: bool = True
    takes_missing: bool = False
    is_date: bool = False


def _unreadable(what: str) -> DataError:
    return DataError(
        f"Cannot read the tree: {what}. Give the whole print-out, with `node), split, n, deviance, yval` lines."
    )


def _line(number: int, text: str) -> Line:
    head, bracket, shares = text.rstrip(" *\t").rpartition(" ( ")
    has_classes = bool(bracket) and re.fullmatch(rf"(?: *+{_NUMBER})++ *\)", shares) is not None
    found = _CLASS.fullmatch(head.rstrip()) if has_classes else _MEAN.fullmatch(text.rstrip(" *\t"))
    if found is None:
        raise _unreadable(f"node {number} reads {shorten(text, 60)!r}")
    values = tuple(map(float, re.findall(_NUMBER, shares if has_classes else found["value"])))
    rows, deviance, label = int(found["n"][:15]), float(found["deviance"]), found["value"] * has_classes
    if not (
        rows
        and all(map(math.isfinite, (*values, deviance)))
        and (not has_classes or (min(values) >= 0 and abs(sum(values) - 1) < 0.02))
    ):
        raise _unreadable(f"the figures of node {number} are impossible")
    split, missing = found["split"].removesuffix(OR_MISSING), found["split"].endswith(OR_MISSING)
    if number == 1:
        return Line(rows, deviance, values, label)
    if listed := _LEVELS.fullmatch(split):
        return Line(rows, deviance, values, label, _label(listed[1]), levels_in(listed[2] or ""), takes_missing=missing)
    if cut := _CUT.fullmatch(split):
        return Line(rows, deviance, values, label, _label(cut[1]), None, float(cut[3]), cut[2] == "<", missing)
    if cut := _DATE_CUT.fullmatch(split):
        with contextlib.suppress(ValueError):
            days = datetime.datetime.fromisoformat(f"{cut[3]} 00:00:00"[:19] + "Z").timestamp() / 86400
            return Line(rows, deviance, values, label, _label(cut[1]), None, days, cut[2] == "<", missing, True)
    raise _unreadable(f"the split of node {number} reads {shorten(split, 60)!r}")


@functools.lru_cache(maxsize=1024)
def _label(text: str) -> str:
    """A split's column as a formula spells it: a name, or a call such as log(x).

    What cannot be worked out from new rows alone, such as scale(x) or weight(kg), is a column's name.
    """
    with contextlib.suppress(OgiveError):
        node = parse(text)
        if isinstance(node, Name):
            return deparse(node)
        if isinstance(node, Call) and any(names_in(node)):
            column = Evaluator(Table.of({name: [1.0] for name in names_in(node)}), {}).column(node)
            if np.ndim(column.codes if isinstance(column, Factor) else column) == 1:
                return deparse(node)
    return quote(text)


def _lines(text: str) -> dict[int, Line]:
    if not isinstance(text, str) or any(len(line) > MOST_CHARACTERS_A_LINE for line in text.splitlines()):
        raise _unreadable(f"it must be text, in lines of at most {MOST_CHARACTERS_A_LINE:,} characters")
    starts = [found for line in text.splitlines() if (found := _START.fullmatch(" ".join(line.split())))]
    lines = {int(found[1]): _line(int(found[1]), found[2]) for found in starts}
    if 1 not in lines or 0 in lines or len(lines) < len(starts):
        raise _unreadable("it needs a root, numbered 1, and each other number once")
    for found in starts:
        number = int(found[1])
        if number > 1 and not {number // 2, number ^ 1} <= lines.keys():
            raise _unreadable(f"node {number} lacks its parent or its sibling")
        if "*" in text.partition("1)")[2] and found[2].endswith("*") == (2 * number in lines):
            raise _unreadable(f"node {number} must be either marked * or split")
        own, other = lines[number], lines.get(number ^ 1, lines[1])
        alike = (own.column, own.cut, own.levels is None, len(own.values)) == (
            other.column,
            other.cut,
            other.levels is None,
            len(lines[1].values),
        )
        opposed = own.below != other.below if own.levels is None else not set(own.levels) & set(other.levels or ())
        if not alike or not (opposed or number == 1):
            raise _unreadable(f"nodes {number} and {number ^ 1} are not the two sides of one split")
    return lines


def _design(lines: dict[int, Line]) -> Design:
    levels: dict[str, set[str] | None] = {}
    for line in lines.values():
        if line.column and (levels.setdefault(line.column, None if line.levels is None else set()) is None) != (
            line.levels is None
        ):
            raise _unreadable(f"{line.column} is split both as a number and by level")
    for label, own in levels.items():
        if own is not None:
            own.update(level for line in lines.values() if line.column == label for level in line.levels or ())
            if len(own) > POOLING.most_levels:
                raise _unreadable(f"{label} has over {POOLING.most_levels} levels")
    routed = {line.column for line in lines.values() if line.takes_missing}
    dates = {line.column for line in lines.values() if line.is_date}
    inputs: dict[str, Kind] = {}
    for label, own in levels.items():
        node = parse(label)
        for name in names_in(node):
            if own is not None and (isinstance(node, Name) or label.endswith(f"factor({quote(name)})")):
                inputs.setdefault(name, "category")
            else:
                inputs[name] = "date" if label in dates else "number"
    variables = [
        Variable(label=label, levels=None if own is None else tuple(sorted(own)), missing_rows=int(label in routed))
        for label, own in levels.items()
    ]
    terms = tuple((v,) for v in range(len(variables)))
    return Design(
        inputs=inputs, variables=tuple(variables), terms=terms, intercept=True, offsets=(), learnt={}, missing="route"
    )


def _nodes(lines: dict[int, Line], design: Design) -> tuple[Nodes, list[Line]]:
    """The arrays, and the line of each node in them."""
    position, words = {variable.label: v for v, variable in enumerate(design.variables)}, subset_words(design)
    order, links, cuts, subsets = [1], [], [], list[list[int]]()
    for number in order:
        if 2 * number not in lines:
            links.append((0, 0))
            cuts.append(0.0)
            continue
        pair = sorted((2 * number, 2 * number + 1), key=lambda child: not lines[child].below)
        left, right = lines[pair[0]], lines[pair[1]]
        larger, v = right.rows > left.rows, position[left.column]
        missing_right = right.takes_missing or (larger and not left.takes_missing)
        links.append((4 * v + MISSING_RIGHT * missing_right + ON_LEVELS * (left.levels is not None), len(order)))
        cuts.append(left.cut * (1 - math.copysign(LEEWAY, left.cut)) if left.levels is None else len(subsets))
        if left.levels is not None:
            known = design.variables[v].levels or ()
            goes = [
                sum(1 << k for k, level in enumerate(known) if level in (side.levels or ())) for side in (left, right)
            ]
            halves = (~goes[0] if larger else goes[1], goes[0] | goes[1])
            subsets.append([half >> 64 * word & (2**64 - 1) for half in halves for word in range(words)])
        order += pair
    arrays = (np.array(links, np.int32), np.array(cuts, float), np.array(subsets, np.uint64).reshape(-1, 2 * words))
    return Nodes(*arrays), [lines[number] for number in order]


def _classes(lines: Sequence[Line], given: Sequence[Label] | None) -> tuple[Label, ...]:
    """A print-out names a class only where it is some node's commonest."""
    size = len(lines[0].values) if lines[0].label else 0
    if given is not None:
        if not len(given) == len(set(given)) == size:
            raise ModelError(f"classes= must list the tree's {size} classes, in the order of its probabilities.")
        return tuple(np.array(given, object).tolist())
    clear = [line for line in lines if line.values.count(max(line.values)) == 1]
    named = {line.values.index(max(line.values)): line.label for line in clear}
    labels = tuple(named.get(k, f"class {k + 1}") for k in range(size))
    if size == 1 or len(set(labels)) < size:
        raise _unreadable("its classes do not agree with its probabilities")
    if labels == ("FALSE", "TRUE"):
        return False, True
    return tuple(map(int, labels)) if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", label) for label in labels) else labels


def read_tree(text: str, *, response: str = "y", classes: Sequence[Label] | None = None) -> Tree:
    """A model that predicts, from the print-out of R's `tree` or of `Tree.printout`.

    `classes` names the classes in the order of the printed probabilities. Without it, a class that is no
    node's commonest is called "class 2", and so on. Values are as exact as they were printed.
    """
    require_text("response", response, "price")
    lines = _lines(text)
    design = _design(lines)
    nodes, ordered = _nodes(lines, design)
    labels, values = (
        _classes(ordered, None if classes is None else labels_of(classes)),
        np.array([line.values for line in ordered]),
    )
    rows, nothing = np.array([line.rows for line in ordered], float), np.empty(0)
    state = Pruned(
        nodes=nodes,
        rows=rows,
        values=values / values.sum(axis=1, keepdims=True) if labels else values,
        deviances=np.array([line.deviance for line in ordered]),
        prices=np.where(nodes.links[:, 1] > 0, rows, -1.0),
        sizes=Sizes(np.empty(0, np.int64), nothing, nothing, nothing, nothing),
    )
    spec = Spec(design.formula(f"{quote(response)} ~ 1"), missing="route", pooling=POOLING)
    schema = Schema(spec=spec, design=design, response=Response(label=response, classes=labels), n=int(rows[0]))
    assumed = Check("Same population", "assumed", "New rows are like those that the printed tree was grown on.")
    return Tree(schema=schema, options=TreeOptions(), state=state, findings=Findings(checks=(assumed,)))
