"""The result of `analyze`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.analysis import words
from ogive.analysis.contenders import BASELINE
from ogive.analysis.contest import Contest
from ogive.analysis.drivers import Driver
from ogive.analysis.reported import Reported
from ogive.analysis.screening.screen import Screening
from ogive.core import working
from ogive.core.blocks import Block, Check, titled
from ogive.core.files import PathLike, Writer
from ogive.core.wording import compact, listing
from ogive.core.working import Step, call, step, symbol, value
from ogive.data.design import Unseen
from ogive.data.table import Data
from ogive.models.entry import Tier
from ogive.models.importance import Importance
from ogive.models.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRIVERS_PRINTED = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Analysis(Reported):
    """A comparison of models for one target. `best` is the chosen one, refitted on every row."""

    screening: Screening
    contest: Contest
    best: Model[Any, Any]
    shuffling: Importance
    drivers: tuple[Driver, ...]

    @property
    def method(self) -> str:
        return "Model comparison"

    @property
    def n(self) -> int:
        return self.screening.sample.n

    @property
    def dropped(self) -> int:
        return self.screening.sample.schema.dropped

    @property
    def target(self) -> str:
        return self.best.response.label

    @property
    def task(self) -> str:
        return self.best.task

    @property
    def event(self) -> object:
        return self.best.event

    @property
    def threshold(self) -> float | None:
        """With two classes, the chance of the event past which it is predicted: 0.5, unless `costs=` moves it."""
        return self.best.threshold

    @property
    def metric(self) -> str:
        return self.contest.metric

    @property
    def chosen(self) -> str:
        """The name of `best` on the leaderboard."""
        return self.contest.chosen

    @property
    def validation(self) -> str:
        """One of "random", "grouped" or "forward". Random folds also keep a row's copies together."""
        spec = self.screening.sample.spec
        return "forward" if spec.time is not None else "random" if spec.group is None else "grouped"

    @property
    def roles(self) -> pd.DataFrame:
        return words.roles_table(self.screening.roles)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Best first: the `score`, every metric, and the `difference` from the best with its interval."""
        return self.contest.leaderboard()

    @property
    def importance(self) -> pd.DataFrame:
        """The rise in `best`'s held-out squared error, or Brier score, when each column is shuffled."""
        return self.shuffling.table()

    @property
    def worst_rows(self) -> pd.DataFrame:
        """The rows that hurt most when held out, numbered from 1, each with its `share` of the total loss."""
        return self.contest.errors.worst_rows()

    @cached_property
    def weak_spots(self) -> list[str]:
        """The kinds of row that `best` predicts much worse than the rest, in sentences."""
        columns = list(dict.fromkeys([*self.importance.index, *self.screening.predictors]))
        return self.contest.errors.weak_spots(columns, self.screening.column)

    @property
    def readable_name(self) -> str:
        """The name of `readable` on the leaderboard."""
        regressions = self.contest.of_tiers(Tier.BASELINE, Tier.LINEAR)
        return self.chosen if self.chosen in regressions else regressions[0]

    @cached_property
    def readable(self) -> Model[Any, Any]:
        """`best` if it is a regression, or else the best regression, fitted to the rows compared."""
        if self.readable_name == self.chosen:
            return self.best
        return self.contest.standings[self.readable_name].contender.train(self.contest.sample)

    def table(self) -> pd.DataFrame:
        return self.leaderboard

    @property
    def conclusion(self) -> str:
        choice = words.choice(self.contest, self.target)
        if self.chosen == BASELINE:
            spending, response = self.best.performance.spending, self.best.response
            cheaper = (
                f" At these costs, the cheaper answer is {response.quoted(spending.cheapest)}." if spending else ""
            )
            return f"{choice} {self.best.conclusion}{cheaper}"
        return f"{choice} {self.best.performance.sentence(self.best.response, self.best.spec.units)}"

    def predict(
        self, new: Data = None, *, interval: str | None = None, level: float = 0.95, unseen: Unseen | None = None
    ) -> Any:
        return self.best.predict(new, interval=interval, level=level, unseen=unseen)

    def predict_proba(self, new: Data = None, *, unseen: Unseen | None = None) -> pd.DataFrame:
        return self.best.predict_proba(new, unseen=unseen)

    def predict_with_notes(self, new: Data, *, level: float = 0.95) -> pd.DataFrame:
        """What `ogive predict` writes: probabilities or intervals, and `notes` on rows unlike the training rows."""
        return self.best.predict_with_notes(new, level=level)

    def save(self, path: PathLike) -> None:
        """Write the chosen model, for `og.load` and `ogive predict`."""
        self.best.save(path)

    def saved(self) -> dict[str, Writer]:
        return {"model.ogive": self.best.write}

    def _title(self) -> str:
        return words.title(self)

    def _sections(self) -> list[Block]:
        from ogive.analysis.report import sections

        return sections(self)

    def plot(self) -> Figure:
        from ogive.analysis.plots import comparison

        return comparison(self.contest)

    def first_looks(self, for_command_line: bool) -> list[str]:
        said = super().first_looks(for_command_line)
        if failed := [check.name.lower() for check in self.checks if check.status == "failed"]:
            where = "The report" if for_command_line else "print(analysis.best)"
            checks = f"check{'s' * (len(failed) > 1)} of {listing(failed)}"
            said.append(f"The chosen model fails its {checks}, though its held-out scores stand. {where} says more.")
        return said

    def _body(self) -> Sequence[Block]:
        leading = [driver.sentence for driver in self.drivers[:MOST_DRIVERS_PRINTED]]
        return [words.leaderboard(self), *titled("What matters most", leading)]

    def _run_checks(self) -> Sequence[Check]:
        """The chosen model's checks, and whether the comparison found anything."""
        name = "Beats the baseline"
        if self.contest.standing.behind_baseline.upper < 0:
            found = Check(name, "ok", "The chosen model clearly scores better than ignoring the columns.")
        else:
            found = Check(name, "caution", "The chosen model is not clearly better than ignoring the columns.")
        return [found, *(check for check in self.best.checks if check.name != name)]

    def _steps(self) -> Sequence[Step]:
        contest, label = self.contest, self.contest.label
        splits, error = len(contest.folds.splits), symbol("se", r"\text{se}")
        inflation = call("sqrt", value(1) / splits + value(contest.overlap))
        general = working.words("sd of the folds' gaps") * call(
            "sqrt", value(1) / working.words("folds") + working.words("test rows") / working.words("training rows")
        )
        steps = [
            step(f"Each model's gap in {label} from the best, {contest.top}, has the standard error", error, general)
        ]
        best = contest.score(contest.top)
        for name, standing in contest.standings.items():
            behind, own = standing.behind, standing.scores[self.metric]
            if name != contest.top and math.isfinite(behind.std_error):
                spread = behind.std_error / math.sqrt(1 / splits + contest.overlap)
                steps.append(
                    step(name, working.words("gap"), value(max(own, best), 5) - value(min(own, best), 5), behind.value)
                )
                steps.append(step("", error, value(spread) * inflation, behind.std_error))
        rule = (
            f"The top score's own standard error is {compact(contest.top_error)}. The simplest model whose gap is "
            f"within both that and its own is {contest.chosen}."
        )
        return [*steps, step(rule)]

    def _figures(self) -> dict[str, Any]:
        names = ("target", "task", "event", "metric", "validation", "chosen", "roles", "leaderboard", "importance")
        return {
            **{name: getattr(self, name) for name in names},
            "costs": self.request.costs,
            "threshold": self.threshold,
            "classes": self.best.classes,
            "tied": self.contest.tied,
            "skipped": self.contest.skipped,
            "performance": self.best.performance,
            "look_at_first": self.first_looks(for_command_line=False),
            "rows_compared": self.contest.sample.n,
            "worst_rows": self.worst_rows,
            "weak_spots": self.weak_spots,
            "readable": self.readable_name,
            "what_matters": [driver.sentence for driver in self.drivers],
        }
