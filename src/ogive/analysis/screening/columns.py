"""What each column is by itself, and what a reader should know of its gaps and rare levels."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from ogive.analysis.screening.ledger import MOST_OF_A_KIND, Ledger, Rank
from ogive.core.metrics import mean_and_error
from ogive.core.wording import count, listing, number, percent, shorten
from ogive.data.columns import is_missing, level_name
from ogive.data.design import FEWEST_FLAGGED
from ogive.data.roles import Assignment, natural_role, unusable_role
from ogive.data.table import Table
from ogive.models.sample import Sample

NEARLY_EMPTY = 0.95
# A nearly empty column with fewer values than this can show only whether it is filled in.
FEWEST_VALUES = 20
_SET_ASIDE = {"id": (" as an ID", "IDs"), "text": ("", "free text"), "constant": ("", "constant")}


def first_roles(table: Table, given: Mapping[str, Assignment], keep: Collection[str]) -> dict[str, Assignment]:
    """Each column's role before the target is looked at. `given` has those that the user settled."""
    roles = {}
    for name in table.names:
        roles[name] = role = given.get(name) or natural_role(table, name)
        if name not in given and name not in keep and role.role != "constant":
            roles[name] = unusable_role(table, name) or role
    return roles


def thin_out_empty(ledger: Ledger) -> None:
    found = {}
    for name in ledger.predictors:
        known = ledger.n - int(np.count_nonzero(is_missing(ledger.table.column(name))))
        if known > (1 - NEARLY_EMPTY) * ledger.n or name in ledger.keep or ledger.roles[name].by_presence:
            continue
        found[name], reason = known, f"is filled in for only {count(known, 'row')}"
        if known < FEWEST_FLAGGED:
            ledger.roles[name] = Assignment("ignored", f"{reason}, too few to learn from")
        elif known < FEWEST_VALUES:
            ledger.roles[name] = Assignment("category", f"{reason}, so only that is used", by_presence=True)
    if found:
        sizes = [f"{name} ({count(known, 'value')})" for name, known in found.items()]
        text = f"Nearly empty: {listing(sizes, most=4)}."
        if thin := [name for name, known in found.items() if known < FEWEST_VALUES]:
            text += f" The values of {listing(thin, most=3)} are too few to use."
            ledger.say(Rank.DETAIL, text, "use them anyway", "keep", *thin[:MOST_OF_A_KIND])
        else:
            ledger.say(Rank.DETAIL, text)


def note_set_aside(ledger: Ledger) -> None:
    for role, (label, plural) in _SET_ASIDE.items():
        names, rank = ledger.having(role), Rank.DETAIL if role == "constant" else Rank.ASIDE
        if len(names) == 1:
            text, effect = f"{names[0]} is set aside{label}: it {ledger.roles[names[0]].reason}.", "use it anyway"
        else:
            text, effect = f"{listing(names, most=5)} are set aside as {plural}.", "use one anyway"
        if names:
            ledger.say(rank, text, *(() if role == "constant" else (effect, "keep", names[-1])))


def note_rare_levels(ledger: Ledger, sample: Sample) -> None:
    fewest, rare, crowded = sample.spec.pooling.fewest_rows, {}, []
    for name in ledger.having("category"):
        if not ledger.roles[name].by_presence and (labels := ledger.labels(name)) is not None:
            counts = (labels if sample.n == ledger.n else sample.table.factor(name).used()).counts()
            if few := int((counts < fewest).sum()):
                rare[name] = few
                ledger.roles[name] = replace(ledger.roles[name], reason=f"{ledger.roles[name].reason}; {few:,} rare")
            crowded += [name] * (len(counts) - few >= sample.spec.pooling.most_levels)
    is_moot = any(notice.option == "frequency" for _, notice in ledger.notices)
    if max(rare.values(), default=0) > 1 and not is_moot:
        where = listing(sorted(rare, key=lambda name: -rare[name]), most=4)
        text = f"{sum(rare.values()):,} levels of {where} have under {fewest} rows each."
        ledger.say(Rank.ENCODING, f"{text} In each fold, a column's rare levels are pooled into one.")
    if crowded:
        most = sample.spec.pooling.most_levels - 1
        ledger.say(Rank.DETAIL, f"Only the {most} commonest levels of {listing(crowded, most=4)} are told apart.")


def note_one_sided_level(ledger: Ledger) -> None:
    """The level, if any, that most surely never occurs with one of two classes."""
    if not ledger.response.is_binary:
        return
    event, found = ledger.response.event, []
    happens = ledger.y == event
    for name in ledger.predictors[:500]:
        labels = None if name in ledger.suspects or ledger.roles[name].by_presence else ledger.labels(name)
        if labels is not None and (len(labels.levels) == 2 or ledger.roles[name].role == "category"):
            without = np.where(labels[happens].counts() == 0, labels.counts(), 0)
            found.append((int(without.max()), name, labels.levels[int(without.argmax())]))
    rows, name, level = max(found, key=lambda item: item[0], default=(0, "", ""))
    if -rows * np.log1p(-happens.mean()) > ledger.bar:
        text = f"{ledger.response.label} is never {ledger.response.quoted(event)} in the {rows:,} rows where {name} is"
        text += f" {shorten(level_name(level))}. That is separation: check that {name} is known beforehand."
        ledger.say(Rank.GAPS, text, "leave it out", "ignore", name)


def note_telling_gaps(ledger: Ledger, sample: Sample) -> None:
    """The columns whose being missing says most about the target. Those missing together are named once."""
    response, found = sample.response, []
    classes = [response.event] if response.is_binary else range(len(response.classes))
    gaps = {
        v: gap for v, gap in sample.features.gaps.items() if FEWEST_FLAGGED <= gap.sum() <= len(gap) - FEWEST_FLAGGED
    }
    for k in (classes or [0]) if gaps else ():
        outcome = (sample.y == k) * 1.0 if classes else sample.y
        error = mean_and_error(outcome)[1]
        for v, gap in gaps.items():
            inside, outside = float(outcome[gap].mean()), float(outcome[~gap].mean())
            z = abs(inside - outside) / error * np.sqrt(gap.mean() * (1 - gap.mean()))
            # On many rows, a difference can be sure and still too small to mention.
            found.append((z * (abs(inside - outside) > 0.1 * error * np.sqrt(sample.n)), v, k, inside, outside))
    bar, said = -special.ndtri(0.0005 / max(len(found), 1)), list[int]()
    for z, v, k, inside, outside in sorted(found, key=lambda item: -item[0]):
        if z <= bar or len(said) == 2:
            break
        if any((gaps[v] != gaps[other]).sum() < gaps[v].sum() / 5 for other in said):
            continue
        said.append(v)
        start = f"{sample.design.inputs_of([v])[0]} is missing in {count(int(gaps[v].sum()), 'row')}"
        if response.classes:
            rest = f"and {percent(inside)} of those are {response.quoted(k)}, against {percent(outside)} of the rest"
        else:
            rest = f"where mean {response.label} is {number(inside)}, against {number(outside)} in the rest"
        ledger.say(Rank.GAPS, f"{start}, {rest}. The models use that.")
