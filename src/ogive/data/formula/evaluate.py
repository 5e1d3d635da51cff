"""The value of an expression on a table. Only the operators and functions listed here can run."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.errors import DataError, FormulaError, OgiveError, suggest, warn
from ogive.core.parts import Held
from ogive.core.wording import count, shorten
from ogive.data.columns import Column, Factor, Label, as_factor, is_missing, level_name, logical, match_levels
from ogive.data.formula import dates, transforms
from ogive.data.formula.syntax import Brackets, Call, Chain, Constant, Name, Node, Prefix, deparse
from ogive.data.table import Table

Value = Column | Label | tuple[Label, ...]
Learnt = Mapping[str, tuple[float, ...]]

CONSTANTS: dict[str, Label] = {"pi": math.pi, "Inf": math.inf, "T": True, "F": False}
_ARITHMETIC: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_ARITHMETIC |= {"^": np.power, "%%": np.mod, "%/%": np.floor_divide}
_COMPARISONS: dict[str, np.ufunc] = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def numbers(value: Value) -> Any:
    """`value` as floats, with TRUE as 1."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Factor) and all(not isinstance(level, str) for level in value.levels):
        return value.lookup(value.levels, np.nan, float)
    if isinstance(value, Factor | str):
        shown = value if isinstance(value, str) else next(v for v in value.levels if isinstance(v, str))
        raise DataError(f"it needs numbers, but was given text such as {shorten(shown)!r}")
    if isinstance(value, tuple):
        raise FormulaError("a list made with c() cannot be used there")
    return float(value)


def _truth(result: Any, missing: Any) -> Value:
    return logical(result, missing) if np.ndim(result) else bool(result)


def _is_among(value: Value, listed: Sequence[Label]) -> Factor:
    if not isinstance(value, Factor | np.ndarray):
        raise FormulaError("the comparison needs a column on one side")
    factor = as_factor(value)
    wanted = np.isin(np.arange(len(factor.levels)), _positions(factor, listed))
    return logical(factor.lookup(wanted, False, bool), factor.codes < 0)


def _positions(factor: Factor, listed: Sequence[Label]) -> list[int]:
    positions: list[int] = match_levels(listed, [level_name(level) for level in factor.levels]).tolist()
    return positions


def _equal(left: Value, right: Value) -> Value:
    if isinstance(left, str) or isinstance(right, str):
        text, other = (left, right) if isinstance(left, str) else (right, left)
        return _is_among(other, [str(text)])
    if isinstance(left, Factor) and isinstance(right, Factor):
        same = right.lookup(_positions(left, right.levels), -1, np.int32) == left.codes
        return logical(same, is_missing(left) | is_missing(right))
    a, b = numbers(left), numbers(right)
    return _truth(a == b, np.isnan(a) | np.isnan(b))


def _negate(value: Value) -> Value:
    return _truth(numbers(value) == 0, np.isnan(numbers(value)))


def _operate(operator: str, left: Value, right: Value) -> Value:
    if operator in ("==", "!="):
        return _equal(left, right) if operator == "==" else _negate(_equal(left, right))
    if operator == "%in%":
        return _is_among(left, _listed(right))
    a, b = numbers(left), numbers(right)
    if operator == ":" and isinstance(a, float) and isinstance(b, float) and abs(b - a) < transforms.MOST_PIECES:
        return tuple(np.arange(a, b + math.copysign(0.5, b - a), math.copysign(1, b - a)).tolist())
    if np.ndim(a) > 1 or np.ndim(b) > 1 or operator in (":", "~"):
        raise FormulaError(f"{operator} cannot be used there")
    missing = np.isnan(a) | np.isnan(b)
    if operator in _ARITHMETIC:
        return np.where(missing, np.nan, _ARITHMETIC[operator](a, b))[()]
    if operator in _COMPARISONS:
        return _truth(_COMPARISONS[operator](a, b), missing)
    # One known side settles "or" if it is true, and "and" if it is false.
    settled = (np.abs(a) > 0) | (np.abs(b) > 0) if operator == "|" else np.equal(a, 0) | np.equal(b, 0)
    return _truth(settled if operator == "|" else ~settled, missing & ~settled)


def _listed(value: Value) -> tuple[Label, ...]:
    if isinstance(value, Factor | np.ndarray):
        raise FormulaError("a fixed value is needed there, not a column")
    return value if isinstance(value, tuple) else (value,)


def _factor(x: Value, levels: Value | None = None, labels: Value | None = None) -> Factor:
    if not isinstance(x, Factor | np.ndarray) or (isinstance(x, np.ndarray) and x.ndim > 1):
        raise FormulaError("it needs one column")
    factor = as_factor(x)
    if levels is not None:
        names = [level_name(level) for level in _listed(levels)]
        factor = Factor(factor.lookup(match_levels(factor.levels, names), -1, np.int32), tuple(names))
    elif labels is not None and not factor.is_logical:
        # New data may lack a level, and the labels would then slide onto the wrong ones.
        raise FormulaError("labels need levels beside them, as in levels = c(1, 2), labels = c('a', 'b')")
    if labels is not None and not len(_listed(labels)) == len(set(_listed(labels))) == len(factor.levels):
        raise FormulaError(f"it needs {len(factor.levels)} different labels, one for each level")
    return factor if labels is None else Factor(factor.codes, _listed(labels))


def _relevel(x: Value, ref: Label) -> Factor:
    factor = _factor(x)
    (first,) = _positions(factor, [ref])
    order = np.argsort(np.arange(len(factor.levels)) != first, kind="stable")
    return Factor(factor.lookup(np.argsort(order), -1, np.int32), tuple(factor.levels[k] for k in order))


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    condition = numbers(test)
    if isinstance(yes, str) and isinstance(no, str):
        levels = tuple(sorted({yes, no}))
        codes = np.where(condition != 0, levels.index(yes), levels.index(no))
        return Factor(np.where(np.isnan(condition), -1, codes).astype(np.int32), levels)
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, numbers(yes), numbers(no)))[()]


def _na_if(x: Value, values: Value) -> Value:
    return np.where(np.isin(numbers(x), [numbers(value) for value in _listed(values)]), np.nan, numbers(x))[()]


def _elementwise(function: Callable[[Any], Any]) -> Callable[[Value], Value]:
    return lambda x: function(numbers(x))


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "I": lambda x: x,
    "c": lambda *values: tuple(item for value in values for item in _listed(value)),
    "factor": _factor,
    "relevel": _relevel,
    "as.factor": lambda x: _factor(x),
    "as.numeric": lambda x: numbers(x),
    "is.na": lambda x: logical(is_missing(x)),
    "ifelse": _ifelse,
    "na_if": _na_if,
    "as.Date": lambda x: dates.from_text(x) if isinstance(x, Factor | str) else numbers(x),
    **{name: _elementwise(part) for name, part in dates.PARTS.items()},
    "log": lambda x, base=math.e: np.log(numbers(x)) / np.log(numbers(base)),
    "clip": lambda x, lower=-math.inf, upper=math.inf: np.clip(numbers(x), numbers(lower), numbers(upper)),
    "pmin": lambda x, y: np.minimum(numbers(x), numbers(y)),
    "pmax": lambda x, y: np.maximum(numbers(x), numbers(y)),
    "round": lambda x, digits=0: np.round(numbers(x), int(digits)),
    "ceiling": _elementwise(np.ceil),
    **{
        name: _elementwise(getattr(np, name))
        for name in ("exp", "sqrt", "log2", "log10", "log1p", "expm1", "abs", "sign", "floor", "sin", "cos")
    },
}
TRANSFORMS: dict[str, Callable[..., Value]] = {
    name: getattr(transforms, name) for name in ("poly", "ns", "scale", "minmax", "cut", "qcut")
}
TRANSFORMS |= {name: transforms.summary(statistic) for name, statistic in transforms.SUMMARIES.items()}
_PARTIAL = {"log", "sqrt", "log2", "log10", "log1p"}
_signature = functools.cache(inspect.signature)


class Evaluator:
    """Evaluates expressions on one table. Without `learnt`, transforms learn from that table."""

    def __init__(self, table: Table, learnt: Learnt | None = None) -> None:
        self._table, self._learning = table, learnt is None
        self.learnt = dict(learnt or {})
        self.columns_used: dict[str, None] = {}

    def column(self, node: Node) -> Column:
        if isinstance(node, Name) and node.name in self._table.names:
            self.columns_used[node.name] = None
            return self._table.column(node.name)
        try:
            with np.errstate(all="ignore"):
                value = self._value(node)
        except OgiveError as error:
            raise type(error)(f"Cannot compute {shorten(deparse(node), 80)}: {error}.".replace("?.", "?")) from None
        except (TypeError, ValueError, OverflowError, IndexError) as error:
            raise FormulaError(f"Cannot compute {shorten(deparse(node), 80)}: check its arguments.") from error
        if not isinstance(value, Factor | np.ndarray) or not (value.codes if isinstance(value, Factor) else value).ndim:
            raise FormulaError(f"{shorten(deparse(node), 80)} is the same for every row. Use a column in it.")
        return value[:, 0] if isinstance(value, np.ndarray) and value.shape[1:] == (1,) else value

    def _value(self, node: Node) -> Value:
        match node:
            case Name(name) if name in self._table.names:
                return self.column(node)
            case Name(name) if name in CONSTANTS:
                return CONSTANTS[name]
            case Name(name):
                raise FormulaError(f"the data have no column {name!r}. {suggest(name, self._table.names)}".rstrip("."))
            case Constant(value):
                return value
            case Brackets(inner) | Prefix("+", inner):
                return self._value(inner)
            case Prefix(operator, inner):
                return _negate(self._value(inner)) if operator == "!" else -numbers(self._value(inner))
            case Chain(first, rest):
                result = self._value(first)
                for operator, operand in rest:
                    result = _operate(operator, result, self._value(operand))
                return result
            case Call():
                return self._call(node)
            case _:
                raise FormulaError("`.` stands for the other columns only as a term of its own")

    def _call(self, node: Call) -> Value:
        function = _FUNCTIONS.get(node.function) or TRANSFORMS.get(node.function)
        if function is None:
            known = suggest(node.function, [*TRANSFORMS, *_FUNCTIONS]).rstrip(".")
            raise FormulaError(f"a formula has no function {node.function}(). {known}")
        positional: list[Any] = [self._value(item) for key, item in node.arguments if not key]
        named = {key.replace(".", "_"): self._value(item) for key, item in node.arguments if key}
        if node.function in TRANSFORMS and positional:
            values = numbers(positional[0])
            positional[:1] = [functools.partial(self._remember, node, values), values]
        try:
            given = _signature(function).bind(*positional, **named).arguments
        except TypeError as error:
            raise FormulaError(f"{node.function}() {error}") from None
        result = function(*positional, **named)
        if self._learning:
            self._vet(node, given, result)
        return result

    def _vet(self, node: Call, given: Mapping[str, Any], result: Value) -> None:
        """Speak up about what is a likely mistake in training rows, though ordinary in new ones."""
        if node.function == "relevel" and self._has_every_level(node):
            if _positions(_factor(result), [given["ref"]]) != [0]:
                raise DataError(f"there is no level {given['ref']!r}")
        elif node.function in _PARTIAL:
            self._report(deparse(node), int(np.sum(np.isnan(numbers(result)) & ~np.isnan(numbers(given["x"])))))

    def _has_every_level(self, node: Call) -> bool:
        return True

    def _report(self, label: str, undefined: int) -> None:
        if undefined:
            warn(f"{label} is undefined in {count(undefined, 'row')}, where it counts as missing.")

    def _training(self, node: Call, values: Floats) -> Held[Floats]:
        """What a transform learns from, given its first argument's `values` on this table."""
        return values

    def _remember(
        self, node: Call, values: Floats, learn: Callable[[Held[Floats]], Sequence[float] | Floats]
    ) -> Floats:
        key = deparse(node)
        if self._learning and key not in self.learnt:
            self.learnt[key] = tuple(map(float, learn(self._training(node, values))))
        return np.array(self.learnt.get(key, ()))
