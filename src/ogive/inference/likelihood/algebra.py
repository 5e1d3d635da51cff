"""Differentiating and solving the likelihood equations with SymPy. Runs in the worker."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

import sympy

from ogive.core.errors import FormulaError
from ogive.data.formula.syntax import Node
from ogive.inference.likelihood.derivation import ROWS, Calculus, Kind, Solutions, Statistic
from ogive.probability.symbolic import Expression, RealSign, symbols_of, to_sympy, to_tree

ONE = sympy.S.One
MOST_OPERATIONS = 60


def _log(factor: Expression) -> Expression:
    """The log of a positive product, as a sum."""
    if factor.is_Mul:
        size, rest = factor.as_coeff_mul()
        if size < 0:
            flipped = next((part for part in rest if not isinstance(part, sympy.exp)), rest[0])
            return sympy.log(-flipped) + _log(-factor / flipped)
        return sympy.Add(*map(_log, factor.args))
    if isinstance(factor, sympy.exp):
        return factor.exp
    # The base of an even power may be negative.
    if factor.is_Pow and not (factor.exp.is_even and factor.base.is_Add and factor.exp > 0):
        return factor.exp * _log(factor.base)
    return sympy.log(factor)


class _Likelihood:
    def __init__(self, density: Node, names: Sequence[str], variable: str, parameters: Sequence[str]) -> None:
        self.symbols = symbols_of([*names, variable])
        self.y, self.n = self.symbols[variable], sympy.Symbol(ROWS)
        self.parameters = [self.symbols[name] for name in parameters]
        function = to_sympy(density, self.symbols).replace(
            lambda part: isinstance(part, sympy.factorial) and part.has(*self.parameters),
            lambda part: sympy.gamma(part.args[0] + 1),
        )
        self.loss = -_log(function)
        self.slopes = [self.loss.diff(parameter) for parameter in self.parameters]
        self._statistics: dict[Statistic, str] = {}

    @property
    def statistics(self) -> dict[str, Statistic]:
        return {name: statistic for statistic, name in self._statistics.items()}

    def statistic(self, kind: Kind, of: Expression) -> Expression:
        if of == ONE:
            return self.n
        return sympy.Symbol(self._statistics.setdefault(Statistic(kind, to_tree(of)), f"~{len(self._statistics)}"))

    def summed(self, expression: Expression) -> Expression:
        """The sum over the rows, with whatever does not vary taken outside."""
        terms = (sympy.factor_terms(term, sign=False) for term in sympy.Add.make_args(expression))
        parts = (term.as_independent(self.y, as_Add=False) for term in terms if term != 0)
        gathered: dict[Expression, Expression] = defaultdict(int)
        for outside, inside in parts:
            gathered[inside] += outside
        return sympy.Add(*(outside * self.statistic("sum", inside) for inside, outside in gathered.items()))

    def separated(self, expression: Expression, unknown: Sequence[Expression]) -> dict[Expression, Expression]:
        """The expression as a sum of factors of the data alone, each with its coefficient."""
        if not expression.has(self.y):
            return {ONE: expression}
        parts: dict[Expression, Expression] = defaultdict(int)
        if expression.is_Add:
            for term in expression.args:
                for data, coefficient in self.separated(term, unknown).items():
                    parts[data] += coefficient
            return parts
        if expression.is_Mul:
            for pairs in itertools.product(*(self.separated(part, unknown).items() for part in expression.args)):
                parts[sympy.Mul(*(data for data, _ in pairs))] += sympy.Mul(*(size for _, size in pairs))
            return parts
        if not expression.has(*unknown):
            return {expression: ONE}
        if (opened := sympy.expand(expression, force=True)) == expression:
            raise NotImplementedError("the data and the parameters do not separate")
        return self.separated(opened, unknown)

    def roots(self, slope: Expression, target: Expression, unknown: Sequence[Expression]) -> list[Expression]:
        """The values of `target` at which the slope, summed over the rows, is zero."""
        inside = slope.as_independent(self.y, as_Add=False)[1]
        if isinstance(inside, RealSign) and inside.args[0] in (self.y - target, target - self.y):
            return [self.statistic("median", self.y)]
        if any(part.has(target) for part in slope.atoms(sympy.polygamma)):
            return []
        with contextlib.suppress(NotImplementedError, FormulaError):
            parts = self.separated(slope, unknown).items()
            equation = sympy.Add(*(size * self.statistic("sum", data) for data, size in parts))
            found = sympy.solve(equation, target, cubics=False, quartics=False, quintics=False)
            return [root for root in found if _is_plain(root)]
        return []


def _is_plain(root: Expression) -> bool:
    with contextlib.suppress(FormulaError):
        to_tree(root)
        return bool(sympy.count_ops(root) <= MOST_OPERATIONS)
    return False


def differentiate(density: Node, names: Sequence[str], variable: str, parameters: Sequence[str]) -> Calculus:
    model = _Likelihood(density, names, variable, parameters)
    return Calculus(
        [to_tree(slope) for slope in model.slopes],
        [[to_tree(slope.diff(parameter)) for parameter in model.parameters] for slope in model.slopes],
        to_tree(model.summed(model.loss)),
        [to_tree(model.summed(slope)) for slope in model.slopes],
        model.statistics,
    )


def solve(
    density: Node, names: Sequence[str], variable: str, parameters: Sequence[str], ends: Mapping[str, Kind]
) -> Solutions:
    """One parameter at a time, so that a spread is measured from its centre and nothing large cancels.

    `ends` gives "min" or "max" for each parameter that is an end of the support.
    """
    model = _Likelihood(density, names, variable, parameters)
    roots = {name: [model.statistic(kind, model.y)] for name, kind in ends.items()}
    relations: dict[str, Node] = {}
    while unknown := [parameter for parameter in model.parameters if parameter.name not in roots]:
        relations.clear()
        for target in unknown:
            found = model.roots(model.slopes[model.parameters.index(target)], target, unknown)
            if found and not any(root.has(*unknown) for root in found):
                roots[target.name] = found
                break
            if len(found) == 1:
                relations[target.name] = to_tree(found[0])
        else:
            break
    trees = {name: [to_tree(root) for root in found] for name, found in roots.items()}
    return Solutions(trees, relations if unknown else {}, model.statistics)
