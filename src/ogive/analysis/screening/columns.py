"""The look at a table before any model: what each column is, and what a reader should know of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ogive.analysis.notices import Notice
from ogive.analysis.screening.leaks import why_it_leaks
from ogive.core.errors import DataError
from ogive.core.metrics import mean_and_error
from ogive.core.wording import count, listing, number, percent
from ogive.data.design import FEWEST_FLAGGED
from ogive.data.formula.syntax import quote
from ogive.data.roles import PREDICTING, Assignment, natural_role, unusable_role
from ogive.models.sample import Sample

_SET_ASIDE = {"leak": "a leak", "id": "an ID", "text": "free text", "constant": "constant"}
MOST_OF_A_KIND = 3


def without_infinities(frame: pd.DataFrame, target: str) -> tuple[pd.DataFrame, list[Notice]]:
    """Infinite predictors become missing, as they will when the model predicts."""
    floats = frame.loc[:, [dtype.kind == "f" for dtype in frame.dtypes]].drop(columns=target, errors="ignore")
    counts = np.isinf(floats.to_numpy(float, na_value=np.nan)).sum(axis=0)
    names = floats.columns[counts > 0].tolist()
    if not names:
        return frame, []
    mended = frame.copy(deep=False)
    mended[names] = floats[names].replace([np.inf, -np.inf], np.nan)
    return mended, [Notice(f"{listing(names)}: {count(int(counts.sum()), 'infinite value')} counted as missing.")]


@dataclass(frozen=True, slots=True)
class Columns:
    target: str
    roles: dict[str, Assignment]

    @property
    def predictors(self) -> list[str]:
        return [name for name, given in self.roles.items() if given.role in PREDICTING]

    @property
    def formula(self) -> str:
        terms = [f"is.na({quote(name)})" if self.roles[name].by_presence else quote(name) for name in self.predictors]
        return f"{quote(self.target)} ~ {' + '.join(terms)}"

    def notices(self) -> Iterator[Notice]:
        for name in [name for name, given in self.roles.items() if given.spared][:MOST_OF_A_KIND]:
            yield Notice(f"{name} is kept: it {self.roles[name].reason}.")
        for role, what in _SET_ASIDE.items():
            names = [name for name, given in self.roles.items() if given.role == role]
            undo = ("use it anyway", "keep") if role != "constant" else ("", "")
            for name in names if len(names) <= MOST_OF_A_KIND else ():
                label = "" if role in ("constant", "text") else f" as {what}"
                yield Notice(f"{name} is set aside{label}: it {self.roles[name].reason}.", *undo, (name,))
            if len(names) > MOST_OF_A_KIND:
                text = f"{listing(names, most=5)} are set aside, each as {what}."
                yield Notice(text, undo[0].replace("it", "one"), undo[1], (names[0],))


def assign_roles(rows: Sample, target: str, given: Mapping[str, Assignment], keep: Sequence[str]) -> Columns:
    """Roles for the columns of the rows that have a target. `given` has those that the user settled."""
    table, roles, natural = rows.table, {}, {}
    for name in table.names:
        if name in given:
            roles[name] = given[name]
            continue
        roles[name] = natural[name] = natural_role(table, name)
        if name not in keep and natural[name].role != "constant":
            leak = why_it_leaks(table.column(name), rows.y, rows.response, len(table.names))
            roles[name] = unusable_role(table, name) or (Assignment("leak", leak) if leak else natural[name])
    if not Columns(target, roles).predictors:
        # With nothing else to go on, a leak or a run of numbers must be the question that was asked.
        spare = [n for n in natural if roles[n].role == "leak"] or [n for n in natural if natural[n].role == "numeric"]
        for name in spare:
            reason = f"{roles[name].reason}, but nothing else is left to predict from"
            roles[name] = Assignment(natural[name].role, reason, natural[name].by_presence, spared=True)
    screening = Columns(target, roles)
    if not screening.predictors:
        causes = listing((f"{name} {roles[name].reason}" for name in roles if name != target), most=4)
        raise DataError(f"No column is left to predict {target} from{': ' * bool(causes)}{causes}. Add predictors.")
    return screening


def telling_gaps(sample: Sample) -> Iterator[Notice]:
    """The columns whose being missing says most about the target."""
    response, found = sample.response, []
    for v, gap in sample.features.gaps.items():
        if FEWEST_FLAGGED <= gap.sum() <= sample.n - FEWEST_FLAGGED:
            classes = [response.event] if response.is_binary else range(len(response.classes))
            for k in classes or [0]:
                outcome = (sample.y == k) * 1.0 if classes else sample.y
                inside, outside = float(outcome[gap].mean()), float(outcome[~gap].mean())
                error = mean_and_error(outcome)[1] / np.sqrt(gap.mean() * (1 - gap.mean()))
                found.append((abs(inside - outside) / error, v, k, inside, outside))
    bar, said = -special.ndtri(0.0005 / max(len(found), 1)), set[int]()
    for z, v, k, inside, outside in sorted(found, key=lambda item: -item[0]):
        if z > bar and v not in said and len(said) < 2:
            said.add(v)
            start = (
                f"{sample.design.inputs_of([v])[0]} is missing in {count(int(sample.features.gaps[v].sum()), 'row')}"
            )
            if not response.classes:
                gap_said = f"where mean {response.label} is {number(inside)}, against {number(outside)} in the rest"
            else:
                gap_said = (
                    f"and {percent(inside)} of those are {response.quoted(k)}, against {percent(outside)} of the rest"
                )
            yield Notice(f"{start}, {gap_said}. The models use that.")
