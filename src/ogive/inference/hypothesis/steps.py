"""Lines of working that several tests share."""

import math
from collections.abc import Callable

from ogive.core.wording import compact
from ogive.core.working import Math, Step, plus_minus, span, step, symbol, total, value
from ogive.inference.hypothesis.result import Interval, Question

P = symbol("p")
MOST_TERMS = 12


def long_sum(size: int, term: Callable[[int], Math]) -> Math:
    """The sum of so many terms, with its middle left out if it is too long to follow."""
    if size <= MOST_TERMS:
        return total(map(term, range(size)))
    return total([*map(term, range(3)), symbol("...", r"\cdots"), term(size - 1)])


def digits_for(size: float, precision: float) -> int:
    """The digits that a number of this size needs, so that a difference of `precision` can be checked."""
    return 4 + (min(max(int(math.log10(abs(size)) - math.log10(precision)), 0), 11) if size else 0)


def interval_step(question: Question, estimate: float, critical: float, std_error: float) -> Step:
    margin = critical * std_error
    digits = digits_for(estimate, abs(critical * std_error) or 1)
    ends = [value(end, digits) for end in question.bounds(estimate - margin, estimate + margin)]
    centre = value(estimate, digits_for(estimate, std_error or 1))
    product = value(critical) * std_error
    worked = question.pick(plus_minus(centre, product), centre + product, centre - product)
    note = question.pick("The", "The upper end of the", "The lower end of the")
    return step(f"{note} {question.interval_name}", worked, question.pick(span(*ends), ends[1], ends[0]))


def chance(variable: str, relation: str, bound: float, digits: int = 4) -> Math:
    """As in P(T >= 1.915)."""
    limit = value(bound, digits)
    typeset = {"<=": r"\le", ">=": r"\ge", "=": "="}[relation]
    return Math(f"P({variable} {relation} {limit.plain})", f"P({variable} {typeset} {limit.latex})")


def tail_step(note: str, variable: str, seen: float, tails: Interval, question: Question, digits: int = 4) -> Step:
    """How the p-value follows from the two tails at the statistic `seen`."""
    lower = question.pick(tails[0] < tails[1], True, False)
    tail = chance(variable, "<=" if lower else ">=", seen, digits)
    p = question.p_from(*tails)
    if question.alternative != "two-sided":
        return step(note, P, tail, p)
    if min(tails) > 0.5:
        return step(f"{note}: each tail holds over a half", P, p)
    return step(note, P, value(2) * tail, value(2) * min(tails), p)


def ends_step(note: str, interval: Interval, question: Question) -> Step:
    """An interval that has no short formula, with a note on how it was found."""
    return step(f"The {question.interval_name}: {note}", span(*map(value, interval)))


def positions(mean: float, sd: float, *figures: float) -> list[str]:
    """A sample's quartiles and the like, with the digits that tell them apart at its spread."""
    digits = digits_for(mean, 3 * sd) - 1 if sd > 0 else 6
    return [compact(figure, digits) for figure in figures]
