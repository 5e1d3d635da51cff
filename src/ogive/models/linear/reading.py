"""A coefficient in words: in the data's units, and rightly for indicators, logs, interactions and odds."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ogive.core.wording import alike, compact, listing, number, unit_suffix
from ogive.data.design import Design, Source
from ogive.data.formula.syntax import Call, Name, Node, deparse, names_in
from ogive.data.formula.terms import sides
from ogive.models.linear.families import FamilyName
from ogive.models.sample import Schema

_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}
Interval = tuple[float, float] | None


def _logged(node: Node) -> tuple[str, float] | None:
    """What `node` is the log of, and the natural log of its base."""
    if isinstance(node, Call) and node.function in _LOG_BASES and len(node.arguments) == 1:
        return _plain(node.arguments[0][1]), math.log(_LOG_BASES[node.function])
    return None


def _plain(node: Node) -> str:
    if isinstance(node, Call) and node.function in ("I", "factor", "as.factor", "relevel") and node.arguments:
        return _plain(node.arguments[0][1])
    return node.name if isinstance(node, Name) else deparse(node)


def _exp(power: float) -> float:
    return math.exp(power) if power < 700 else math.inf


@dataclass(frozen=True)
class Reader:
    """Words for the coefficients of one link. Past two classes, `odds_of` names what that link compares."""

    schema: Schema
    family: FamilyName
    odds_of: str = ""

    @property
    def _design(self) -> Design:
        return self.schema.design

    @cached_property
    def _outcome(self) -> tuple[str, float | None]:
        """What the model is a model of, and how to turn a coefficient into a log ratio if it multiplies."""
        response = self.schema.response
        if response.classes:
            return f"odds that {self.odds_of or response.event_phrase}", 1.0
        if self.family != "gaussian":
            return f"{'rate of' if self._design.offsets else 'mean'} {response.label}", 1.0
        if logged := _logged(sides(self.schema.spec.formula)[0]):
            return f"geometric mean {logged[0]}", logged[1]
        return f"mean {response.label}", None

    @cached_property
    def _curved(self) -> set[int]:
        """The variables that cannot change alone: a basis, or one that shares a column with another."""
        columns = [set(names_in(node)) for node in self._design.nodes]
        uses = Counter(name for names in columns for name in names)
        shared = {v for v, names in enumerate(columns) if any(uses[name] > 1 for name in names)}
        return shared | {v for v, variable in enumerate(self._design.variables) if variable.width > 1}

    def stands_alone(self, source: Source) -> bool:
        return source.term is not None and not any(v in self._curved for v, _ in source.parts)

    def intercept(self, estimate: float, interval: Interval) -> str:
        at = [self._at_baseline(v) for v in range(len(self._design.variables))]
        if any(variable.width > 1 for variable in self._design.variables) or len(at) > 4:
            at = ["every other column of the model is 0"]
        return self._level(at, estimate, interval)

    def slope(self, source: Source, estimate: float, interval: Interval) -> str:
        design, first = self._design, source.parts[0][0]
        if source.term is None:
            change = f"{_plain(design.nodes[first])} being missing"
            return _sentence([], f"{change} goes with {self._effect(estimate, interval, 1.0)}")
        if not self.stands_alone(source):
            columns = listing(design.inputs_of(v for v, _ in source.parts))
            return f"This is one part of how the model bends with {columns}, and has no meaning alone."
        coding = dict(design.coding[source.term])
        where = [f"{_plain(design.nodes[v])} is {level}" for v, level in source.parts if coding[v]]
        changes = [self._change(v, level, estimate) for v, level in source.parts if not coding[v]]
        own = set(coding)
        partners = dict.fromkeys(v for term in design.terms if own < set(term) for v in term if v not in own)
        others = [v for v in range(len(design.variables)) if v not in own and v not in partners]
        where += [self._at_baseline(v) for v in partners]
        if not changes:
            return self._level(where + [self._at_baseline(v) for v in others], estimate, interval)
        held = design.inputs_of(others)
        clauses = [f"holding {listing(held) if len(held) < 4 else 'the other predictors'} fixed"] if held else []
        clauses += [f"where {listing(where)}"] if where else []
        size = math.prod(amount for _, amount in changes)
        if len(changes) == 1:
            return _sentence(clauses, f"{changes[0][0]} goes with {self._effect(estimate, interval, size)}")
        kind = "difference" if self._outcome[1] is None else "ratio"
        verb = "changes by" if self._outcome[1] is None else "is multiplied by"
        middle, span = self._figures(estimate * size, _scaled(interval, size))
        across = " and with ".join(phrase for phrase, _ in changes[1:])
        subject = f"the {kind} in {self._outcome[0]} that goes with {changes[0][0]}"
        return _sentence(clauses, f"{subject} {verb} {middle}{span} with {across}")

    def _at_baseline(self, v: int) -> str:
        variable, node = self._design.variables[v], self._design.nodes[v]
        if variable.levels:
            return f"{_plain(node)} is {variable.levels[0]}"
        if logged := _logged(node):
            return f"{logged[0]} is 1"
        return f"{_plain(node)} is 0"

    def _change(self, v: int, level: str, estimate: float) -> tuple[str, float]:
        """A change in one variable, and how far it moves the variable's column."""
        variable, node = self._design.variables[v], self._design.nodes[v]
        if variable.levels:
            return f"{_plain(node)} being {level} rather than {variable.levels[0]}", 1.0
        if logged := _logged(node):
            return f"each doubling of {logged[0]}", math.log(2) / logged[1]
        if isinstance(node, Call) and node.function == "scale" and len(node.arguments) == 1:
            return f"each extra standard deviation of {_plain(node.arguments[0][1])}", 1.0
        if (variable.low, variable.high) == (0, 1):
            return f"{_plain(node)} being 1 rather than 0", 1.0
        unit = "day" if isinstance(node, Name) and self._design.inputs.get(node.name) == "date" else "unit"
        # One unit may be more than the whole range, or too little to show in a ratio.
        extent = variable.high - variable.low
        faint = self._outcome[1] is not None and abs(estimate) < 0.01 and extent >= 100
        if 0 < extent < math.inf and (extent < 1 or faint):
            stride = 10.0 ** math.floor(math.log10(extent / 4))
            return f"each extra {compact(stride)} {unit}s of {_plain(node)}", stride
        return f"each extra {unit} of {_plain(node)}", 1.0

    def _figures(self, estimate: float, interval: Interval) -> tuple[str, str]:
        """An estimate on the outcome's own scale, and its interval in brackets."""
        values, power = [estimate, *(interval or ())], self._outcome[1]
        values = values if power is None else [_exp(amount * power) for amount in values]
        units = unit_suffix(self.schema.spec.units) if power is None else ""
        if interval is None:
            return number(values[0]) + units, ""
        wide = power is not None and values[2] > 10 * values[1]
        middle, low, high = map(number, values) if wide else alike(*values)
        return middle + units, f" (95% interval {low} to {high})"

    def _level(self, where: list[str], estimate: float, interval: Interval) -> str:
        middle, span = self._figures(estimate, interval)
        verb = "are" if self.schema.response.classes else "is"
        clauses = [f"where {listing(where)}"] if where else []
        return _sentence(clauses, f"the {self._outcome[0]} {verb} estimated to be {middle}{span}")

    def _effect(self, estimate: float, interval: Interval, size: float) -> str:
        outcome, power = self._outcome
        if power is not None:
            middle, span = self._figures(estimate * size, _scaled(interval, size))
            return f"{middle} times the {outcome}{span}"
        sign = math.copysign(size, estimate)
        way, other = ("higher", "lower") if sign > 0 else ("lower", "higher")
        ends = _scaled(interval, sign)
        middle, span = self._figures(estimate * sign, ends)
        if ends is not None and ends[0] < 0:
            _, low, high = alike(estimate * sign, *ends)
            span = f" (95% interval {low.lstrip('-')} {other} to {high} {way})"
        return f"{middle} {way} {outcome}{span}"


def _scaled(interval: Interval, size: float) -> Interval:
    if interval is None:
        return None
    low, high = sorted((interval[0] * size, interval[1] * size))
    return low, high


def _sentence(clauses: list[str], main: str) -> str:
    """Only ogive's own words take a capital: a column's name keeps its spelling."""
    text = ", ".join([*clauses, main]) + "."
    return text[0].upper() + text[1:] if text.startswith(("holding ", "where ", "each ", "the ")) else text
