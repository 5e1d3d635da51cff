"""From a typed table to the sample that models are compared on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ogive.analysis.notices import Notice
from ogive.analysis.request import Request
from ogive.analysis.screening import columns, copies, levels, times, values
from ogive.analysis.screening.censoring import find_censoring
from ogive.analysis.screening.identities import find_identities
from ogive.analysis.screening.leaks import find_leaks
from ogive.analysis.screening.ledger import MOST_OF_A_KIND, Ledger, Rank
from ogive.analysis.screening.target import (
    rows_with_target,
    target_notices,
    target_of,
    target_reason,
)
from ogive.core.errors import DataError, ModelError
from ogive.core.wording import listing
from ogive.data.columns import Column
from ogive.data.formula.evaluate import Evaluator
from ogive.data.formula.syntax import parse, quote
from ogive.data.roles import Assignment, natural_role
from ogive.data.table import Table
from ogive.models.sample import Sample, prepare


@dataclass(frozen=True, slots=True, kw_only=True)
class Screening:
    """`sample` has a main effect for each predictor. `suspects` are predictors that may leak, with the reason.

    `terms` has the predictors that enter other than by their bare name. `cycles` has the dates that are written as
    text or taken apart, each with the parts used.
    """

    sample: Sample
    roles: dict[str, Assignment]
    notices: tuple[Notice, ...]
    suspects: dict[str, str]
    terms: dict[str, tuple[str, ...]]
    cycles: dict[str, tuple[str, ...]]

    @property
    def predictors(self) -> list[str]:
        return [name for name in self.roles if name in self.sample.design.inputs]

    def column(self, table: Table, name: str) -> Column:
        """A column as the models see it: sentinels missing, codes as levels, and months written as text as dates."""
        return Evaluator(table).column(parse(self.terms[name][0])) if name in self.terms else table.column(name)


def screen(typed: pd.DataFrame, request: Request, threads: int | None) -> Screening:
    target, table = target_of(request), Table.of(typed)
    given = _given_roles(table, request)
    table, infinite = values.without_infinities(table, target)
    rows, coded = rows_with_target(table, request, threads)
    given[target] = Assignment("target", target_reason(rows))
    ledger, found = _open_ledger(rows, request, given)
    _decide(ledger, request)
    sample = _sample(ledger, rows, found, request)
    ledger.notices += [(Rank.TARGET, notice) for notice in (*coded, *target_notices(sample, request))]
    ledger.notices += [(Rank.VALUES, notice) for notice in infinite]
    if request.frequency is not None and sample.originals is not None:
        copies.note_counted_copies(ledger, request.frequency)
    elif request.frequency is None and found is not None:
        copies.note_copies(ledger, rows.table, found)
    columns.note_telling_gaps(ledger, sample)
    columns.note_one_sided_level(ledger)
    columns.note_set_aside(ledger)
    columns.note_rare_levels(ledger, sample)
    notices = tuple(notice for _, notice in sorted(ledger.notices, key=lambda ranked: ranked[0]))
    suspects = {name: why for name, why in ledger.suspects.items() if name in sample.design.inputs}
    return Screening(
        sample=sample, roles=ledger.roles, notices=notices, suspects=suspects, terms=ledger.terms, cycles=ledger.cycles
    )


def _open_ledger(rows: Sample, request: Request, given: dict[str, Assignment]) -> tuple[Ledger, copies.Copies | None]:
    """A ledger on rows that are each there once, since a repeat is no fresh evidence, and the copies found."""
    table, y = rows.table, rows.y
    if request.frequency is not None:
        once = np.unique(table.positions, return_index=True)[1]
        table, y = table.take(once), y[once]
    roles = columns.first_roles(table, given, request.keep)
    compared = [name for name, role in roles.items() if role.role not in ("id", "constant", "ignored")]
    found = copies.find_copies(rows.table, compared)
    if request.frequency is None and found is not None and found.are_many:
        once = np.unique(found.originals)
        table, y = table.take(once), y[once]
        again = columns.first_roles(table, given, request.keep)
        roles = {name: role if role.role == "id" else again[name] for name, role in roles.items()}
    keep, group, time = frozenset(request.keep), request.group, request.time
    return Ledger(table=table, y=y, response=rows.response, keep=keep, roles=roles, group=group, time=time), found


def _decide(ledger: Ledger, request: Request) -> None:
    """Structure comes before leaks: a unit may fix its target, and a total may always rise with time."""
    times.find_months(ledger)
    if request.frequency is None:
        copies.find_frequency(ledger)
    values.mask_sentinels(ledger)
    find_censoring(ledger)
    levels.find_units(ledger)
    times.find_series(ledger)
    levels.find_codes(ledger)
    _set_leaks_aside(ledger)
    columns.thin_out_empty(ledger)
    if not ledger.predictors:
        _spare_something(ledger)
    times.note_unnamed_order(ledger)
    levels.note_unnamed_units(ledger)
    times.add_date_parts(ledger)
    values.query_impossible(ledger)
    values.note_far_targets(ledger)


def _set_leaks_aside(ledger: Ledger) -> None:
    leaks = find_leaks(ledger)
    notices = [(f"{name} is set aside as a leak: it {reason}.", [name]) for name, reason in leaks.items()]
    if len(leaks) > MOST_OF_A_KIND:
        notices = [(f"{listing(leaks, most=5)} are set aside: each gives {ledger.response.label} away.", list(leaks))]
    for identity in find_identities(ledger, [name for name in ledger.predictors if name not in leaks]):
        if parts := [name for name in identity.parts if name not in ledger.keep and name != ledger.time]:
            leaks |= dict.fromkeys(parts, f"gives the target away: {identity.statement}")
            verdict = "is set aside as a leak" if len(parts) == 1 else "are set aside as leaks"
            notices.append((f"{listing(parts)} {verdict}: {identity.statement}.", parts))
    if set(ledger.predictors) <= set(leaks):
        # With nothing else to go on, the leak must be the question that was asked.
        for name, reason in leaks.items():
            _spare(ledger, name, reason, ledger.roles[name])
        return
    ledger.roles |= {name: Assignment("leak", reason) for name, reason in leaks.items()}
    for text, names in notices:
        ledger.say(Rank.LEAK, text, f"use {'it' if len(names) == 1 else 'them'} anyway", "keep", *names)


def _spare(ledger: Ledger, name: str, reason: str, role: Assignment) -> None:
    ledger.roles[name] = replace(role, reason=f"{reason}, but nothing else is left to predict from")
    if sum(rank == Rank.LEAK for rank, _ in ledger.notices) < MOST_OF_A_KIND:
        ledger.say(Rank.LEAK, f"{name} is kept: it {ledger.roles[name].reason}.")


def _spare_something(ledger: Ledger) -> None:
    for name in ledger.having("id"):
        if (natural := natural_role(ledger.table, name)).role == "numeric":
            _spare(ledger, name, ledger.roles[name].reason, natural)
    if not ledger.predictors:
        target = ledger.response.label
        causes = listing((f"{name} {role.reason}" for name, role in ledger.roles.items() if name != target), most=4)
        raise DataError(f"No column is left to predict {target} from{': ' * bool(causes)}{causes}. Add predictors.")


def _sample(ledger: Ledger, rows: Sample, found: copies.Copies | None, request: Request) -> Sample:
    terms = " + ".join(term for name in ledger.predictors for term in ledger.terms_of(name))
    spec = replace(rows.spec, formula=f"{quote(target_of(request))} ~ {terms}", group=ledger.group, time=ledger.time)
    whole = rows.whole
    if ledger.group is not None and request.group is None and ((units := whole.factor(ledger.group).codes) < 0).any():
        # A row whose unit is unknown is a unit of its own, rather than lost.
        whole = Table(whole.frame().assign(**{ledger.group: np.where(units < 0, -1 - np.arange(whole.n), units)}))
    return prepare(whole, replace(spec, copies=found.columns) if found is not None and found.are_many else spec)


def _given_roles(table: Table, request: Request) -> dict[str, Assignment]:
    table.require(target_of(request), " to predict")
    claims = [(target_of(request), "target", Assignment("target", ""))]
    claims += [(name, "ignore", Assignment("ignored", "was left out as asked")) for name in request.ignore]
    for option, name, given in (
        ("group", request.group, Assignment("group", "keeps each unit's rows in one fold")),
        ("time", request.time, Assignment("time", "orders the folds, so that models are tested on later rows")),
        ("frequency", request.frequency, Assignment("ignored", "counts how often each row occurs")),
    ):
        claims += [(name, option, given)] if name is not None else []
    claimed: dict[str, str] = {}
    kept = [(name, "keep") for name in request.keep if name not in (target_of(request), request.time)]
    for name, option in [*((name, option) for name, option, _ in claims), *kept]:
        table.require(name, f" for {option}")
        if claimed.setdefault(name, option) != option:
            raise ModelError(f"{name!r} is given both as {claimed[name]} and as {option}. Choose one.")
    return {name: given for name, _, given in claims}
