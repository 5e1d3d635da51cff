"""From a typed table to the sample that models are compared on."""

from dataclasses import dataclass, replace

import pandas as pd

from ogive.analysis.notices import Notice
from ogive.analysis.request import Request
from ogive.analysis.screening.columns import assign_roles, telling_gaps, without_infinities
from ogive.analysis.screening.target import rows_with_target, target_notices, target_reason
from ogive.core.errors import ModelError
from ogive.data.roles import PREDICTING, Assignment
from ogive.data.table import Table, as_frame
from ogive.models.sample import Sample, prepare


@dataclass(frozen=True, slots=True, kw_only=True)
class Screening:
    """`sample` has a main effect for each predictor. `suspects` are predictors that may leak, with the reason."""

    sample: Sample
    roles: dict[str, Assignment]
    notices: tuple[Notice, ...]
    suspects: dict[str, str]

    @property
    def predictors(self) -> list[str]:
        return [name for name, given in self.roles.items() if given.role in PREDICTING]

    def table(self) -> pd.DataFrame:
        rows = [(given.role, given.reason) for given in self.roles.values()]
        return pd.DataFrame(rows, pd.Index(list(self.roles), name="column"), ["role", "reason"])


def screen(typed: pd.DataFrame, request: Request, threads: int | None) -> Screening:
    given = _given_roles(Table.of(typed), request)
    frame, infinite = without_infinities(as_frame(typed), request.target)
    table = Table(frame)
    rows = rows_with_target(table, request, threads)
    given[request.target] = Assignment("target", target_reason(rows))
    columns = assign_roles(rows, request.target, given, request.keep)
    sample = prepare(table, replace(rows.spec, formula=columns.formula))
    notices = (*columns.notices(), *target_notices(sample, request), *telling_gaps(sample), *infinite)
    return Screening(sample=sample, roles=columns.roles, notices=notices, suspects={})


def _given_roles(table: Table, request: Request) -> dict[str, Assignment]:
    table.require(request.target, " to predict")
    claims = [(request.target, "target", Assignment("target", ""))]
    claims += [(name, "ignore", Assignment("ignored", "was left out as asked")) for name in request.ignore]
    for option, name, given in (
        ("group", request.group, Assignment("group", "keeps each unit's rows in one fold")),
        ("time", request.time, Assignment("time", "orders the folds, so that models are tested on later rows")),
        ("frequency", request.frequency, Assignment("ignored", "counts how often each row occurs")),
    ):
        claims += [(name, option, given)] if name is not None else []
    claimed: dict[str, str] = {}
    for name, option in [*((name, option) for name, option, _ in claims), *((name, "keep") for name in request.keep)]:
        table.require(name, f" for {option}")
        if claimed.setdefault(name, option) != option:
            raise ModelError(f"{name!r} is given both as {claimed[name]} and as {option}. Choose one.")
    return {name: given for name, _, given in claims}
