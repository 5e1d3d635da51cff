"""`analyze` without a target: the columns, their associations, their components and any clusters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from ogive.analysis import words
from ogive.analysis.notices import Notice
from ogive.analysis.reported import Reported
from ogive.analysis.request import Request, Source
from ogive.analysis.screening.columns import first_roles
from ogive.analysis.screening.values import without_infinities, without_sentinels
from ogive.core import pool
from ogive.core.blocks import Block, Check, Checks, Facts, Heading, Picture, Prose
from ogive.core.calls import changed
from ogive.core.errors import DataError, ModelError, OgiveError
from ogive.core.files import Writer
from ogive.core.result import Result
from ogive.core.wording import count, listing
from ogive.core.working import Step, step
from ogive.data.roles import PREDICTING, Assignment
from ogive.data.table import Table
from ogive.inference.description.associate import associate
from ogive.inference.description.describe import describe
from ogive.unsupervised.components.pca import pca
from ogive.unsupervised.kmeans.call import kmeans
from ogive.unsupervised.structure import Structure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ogive.inference.description.associate import Association
    from ogive.inference.description.describe import Description
    from ogive.inference.description.every_pair import Associations
    from ogive.unsupervised.components.pca import PrincipalComponents
    from ogive.unsupervised.kmeans.result import KMeans

MOST_COLUMNS_PAIRED, MOST_COMPONENTS, MOST_MISSING = 200, 20, 0.3
_SET_ASIDE = {"id": "an ID", "text": "free text", "constant": "constant"}
# Each part's heading, and what its picture shows.
_PARTS = {
    "description": ("The columns", "The distribution of the first columns."),
    "associations": ("How they go together", "The strength of each pair's association: darker is stronger."),
    "pca": ("Principal components", "Each component's share of the variance, and the rows on the first two."),
    "clusters": ("Clusters", "The rows, coloured by the cluster that k-means gives them."),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Overview(Reported):
    """A table without a target. Any of its four `parts` that could not be had is in `skipped`, with the reason."""

    rows: int
    assignments: dict[str, Assignment]
    parts: dict[str, Result]
    skipped: dict[str, str]

    @property
    def method(self) -> str:
        return "Overview"

    @property
    def n(self) -> int:
        return self.rows

    @property
    def roles(self) -> pd.DataFrame:
        return words.roles_table(self.assignments)

    @property
    def description(self) -> Description:
        return cast("Description", self.parts["description"])

    @property
    def associations(self) -> Association | Associations | None:
        return cast("Association | Associations | None", self.parts.get("associations"))

    @property
    def pca(self) -> PrincipalComponents | None:
        return cast("PrincipalComponents | None", self.parts.get("pca"))

    @property
    def clusters(self) -> KMeans | None:
        return cast("KMeans | None", self.parts.get("clusters"))

    def table(self) -> pd.DataFrame:
        """The description of each column."""
        return self.parts["description"].table()

    def plot(self) -> Figure:
        return self.parts.get("associations", self.parts["description"]).plot()

    @property
    def conclusion(self) -> str:
        later = [part for name, part in self.parts.items() if name != "description"]
        return " ".join(words.first_and_rest(part.conclusion)[0] for part in later) or self.description.conclusion

    def saved(self) -> dict[str, Writer]:
        return {f"{name}.ogive": part.write for name, part in self.parts.items() if isinstance(part, Structure)}

    def _title(self) -> str:
        return f"An overview of {count(self.n, 'row')} and {count(len(self.assignments), 'column')}"

    def _body(self) -> Sequence[Block]:
        more = {name: words.first_and_rest(part.conclusion)[1] for name, part in self.parts.items()}
        more |= {name: f"Skipped. {why}" for name, why in self.skipped.items()}
        said = [(_PARTS[name][0], text) for name, text in more.items() if text and name != "description"]
        return [*self.description.details(), Facts(said)]

    def _sections(self) -> list[Block]:
        blocks: list[Block] = []
        for name, (heading, caption) in _PARTS.items():
            blocks.append(Heading(heading))
            if (part := self.parts.get(name)) is None:
                blocks.append(Prose(f"Skipped. {self.skipped[name]}"))
            else:
                blocks += [Prose(part.conclusion), *part.details(), Picture(part.plot, caption), Checks(part.checks)]
        return [*blocks, Heading("The data"), words.roles_grid(self.assignments)]

    def _run_checks(self) -> Sequence[Check]:
        named = ((_PARTS[name][0], check) for name, part in self.parts.items() for check in part.checks)
        return [replace(check, name=f"{heading}: {check.name.lower()}") for heading, check in named]

    def _steps(self) -> Sequence[Step]:
        return [line for name, part in self.parts.items() for line in (step(f"{_PARTS[name][0]}."), *part._steps())]

    def _figures(self) -> dict[str, Any]:
        parts = {name: part.to_dict() for name, part in self.parts.items()}
        return {"roles": self.roles, "look_at_first": self.first_looks(False), "skipped": self.skipped, **parts}


def overview(typed: pd.DataFrame, request: Request, source: Source | None, notes: Sequence[Notice]) -> Overview:
    if idle := [f"{name}=" for name in changed(request) if name not in ("target", "ignore", "keep", "seed")]:
        raise ModelError(f"{listing(idle)} can only be used with a target. Name the column to predict.")
    table, infinite = without_infinities(Table.of(typed), None)
    if table.n < 2:
        raise DataError(f"Too few rows: there is little to say of {count(table.n, 'row')}. Add rows.")
    for name in (*request.ignore, *request.keep):
        table.require(name, " to ignore or keep")
    roles = first_roles(
        table, dict.fromkeys(request.ignore, Assignment("ignored", "was left out as asked")), request.keep
    )
    used = [name for name, own in roles.items() if own.role in PREDICTING]
    if not used:
        causes = listing((f"{name} {own.reason}" for name, own in roles.items()), most=4)
        raise DataError(f"No column is left to analyse: {causes}. Add columns, or name some to keep.")
    table, coded = without_sentinels(table, [name for name in used if name not in request.keep])
    frame = table.frame()
    numbers, gappy = _full_enough(frame, [name for name in used if roles[name].role == "numeric"], request.keep)
    parts, skipped = _parts(frame[used], numbers, request.seed)
    notices = [*coded, *gappy, *_set_aside(roles), *infinite, *notes]
    if len(used) > MOST_COLUMNS_PAIRED:
        notices.append(Notice(f"Only the first {MOST_COLUMNS_PAIRED} columns are paired. The rest uses them all."))
    return Overview(
        request=request,
        source=source,
        notices=tuple(notices),
        rows=table.n,
        assignments=roles,
        parts=parts,
        skipped=skipped,
    )


def _set_aside(roles: dict[str, Assignment]) -> list[Notice]:
    notices = []
    for role, what in _SET_ASIDE.items():
        if names := [name for name, own in roles.items() if own.role == role]:
            text = f"{listing(names, most=5)} {'is set aside' if len(names) == 1 else 'are set aside, each'} as {what}."
            effect = f"use {'one' if names[1:] else 'it'} anyway"
            notices.append(Notice(text) if role == "constant" else Notice(text, effect, "keep", (names[-1],)))
    return notices


def _full_enough(frame: pd.DataFrame, numbers: list[str], keep: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """PCA and k-means take complete rows, so a column with many gaps would cost them most of the table."""
    missing = frame[numbers].isna().mean()
    gappy = [name for name in numbers if missing[name] > MOST_MISSING and name not in keep]
    if not gappy or len(numbers) - len(gappy) < 2:
        return numbers, []
    text = (
        f"The components and clusters leave out {listing(gappy, most=4)}, missing in over {MOST_MISSING:.0%} of rows."
    )
    notice = Notice(text, f"use {'one' if gappy[1:] else 'it'} anyway", "keep", (gappy[0],))
    return [name for name in numbers if name not in gappy], [notice]


def _parts(frame: pd.DataFrame, numbers: list[str], seed: int) -> tuple[dict[str, Result], dict[str, str]]:
    """One part's failure leaves the others standing."""
    kept = MOST_COMPONENTS if min(len(numbers), len(frame) // 2) > MOST_COMPONENTS else None
    makers: dict[str, Callable[[], Result]] = {
        "associations": lambda: associate(frame.iloc[:, :MOST_COLUMNS_PAIRED]),
        "pca": lambda: pca(frame, kept, columns=numbers, seed=seed),
        "clusters": lambda: kmeans(frame, columns=numbers, seed=seed),
    }
    parts: dict[str, Result] = {"description": describe(frame)}
    skipped = {"pca": "It takes two numeric columns."} if len(numbers) < 2 else {}
    skipped |= {} if numbers else {"clusters": "k-means takes numeric columns. og.mixture can cluster categories."}

    def attempt(name: str) -> None:
        try:
            parts[name] = makers[name]()
        except OgiveError as error:
            skipped[name] = str(error)

    pool.in_turn(attempt, [name for name in makers if name not in skipped], "Looking for structure")
    return parts, skipped
