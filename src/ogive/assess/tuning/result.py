"""The outcome of a search: its winner, scored on rows that had no say in choosing it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.assess.scoring import scorable
from ogive.assess.tuning.ledger import Trial
from ogive.assess.tuning.space import Range, Space
from ogive.core.blocks import Block, Check, Grid
from ogive.core.metrics import Metric
from ogive.core.result import Result
from ogive.core.wording import compact, count, listing, number, shorten
from ogive.core.working import Step, step, words
from ogive.models.model import Model
from ogive.models.performance import HeldOut, Performance, judge

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = {"bayes": "Bayesian search", "random": "Random search", "grid": "Grid search"}
_SHOWN, _FEW_RESERVED, _EDGE = 5, 30, 0.03


def _worded(setting: object) -> str:
    return compact(setting, 3) if isinstance(setting, float) else shorten(str(setting), 30)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tuning(Result):
    """`best` is the winner, refitted on every row."""

    best: Model[Any, Any]
    search: str
    space: Space
    history: tuple[Trial, ...]
    winner: int
    metric: Metric
    reserved: HeldOut

    @property
    def settings(self) -> dict[str, Any]:
        """The winner's value of each option searched."""
        return self.space.settings(self.history[self.winner].point)

    @property
    def score(self) -> float:
        """The winner's score on the rows kept from the search."""
        truth = self.best.sample.y[self.reserved.rows]
        return self.metric.score(truth, *scorable(self.metric, truth, [self.reserved.estimates], self.n - len(truth)))

    @property
    def search_score(self) -> float:
        """The cross-validated score that chose the winner, which flatters it."""
        return self._score_of(self.history[self.winner])

    @cached_property
    def performance(self) -> Performance:
        """The winner's accuracy or RMSE on the rows kept from the search, with intervals."""
        return judge(self.best.sample, self.reserved)

    def _score_of(self, trial: Trial) -> float:
        if trial.loss is None:
            return math.nan
        return -trial.loss if self.metric.higher_is_better else trial.loss

    @property
    def trials(self) -> pd.DataFrame:
        """Each trial in order: its settings, its cross-validated `score`, and the `error` if it failed."""
        rows = [
            {**self.space.settings(trial.point), "score": self._score_of(trial), "error": trial.error}
            for trial in self.history
        ]
        return pd.DataFrame(rows).rename_axis("trial")

    def table(self) -> pd.DataFrame:
        """The trials, best first."""
        return self.trials.sort_values("score", ascending=not self.metric.higher_is_better, kind="stable")

    @property
    def method(self) -> str:
        return METHODS[self.search]

    @property
    def n(self) -> int:
        return self.best.n

    @property
    def dropped(self) -> int:
        return self.best.dropped

    @property
    def conclusion(self) -> str:
        chosen = listing(f"{name} = {_worded(setting)}" for name, setting in self.settings.items())
        held_out = self.performance.sentence(self.best.response, self.best.spec.modelled_units)
        return f"The best of {count(len(self.history), 'trial')} has {chosen}. {held_out}"

    def plot(self) -> Figure:
        """The search's progress, then the score against each option."""
        from ogive.core import figures

        scored, names = self.trials.dropna(subset="score"), list(self.space.axes)[:5]
        across, scores = 2 + (len(names) not in (1, 3)), scored["score"].to_numpy()
        down = len(names) // across + 1
        figure, (progress, *others) = figures.panels(down, across, width=3.2 * across, height=3 * down)
        figures.scatter(progress, scored.index.to_numpy(), scores)
        leading = (np.maximum if self.metric.higher_is_better else np.minimum).accumulate(scores)
        progress.step(scored.index, leading, where="post", color=figures.ORANGE)
        progress.locator_params("x", integer=True)
        figures.name_axes(progress, "trial", f"{self.metric.label} in the search", "Best so far")
        for axes, name in zip(others, names, strict=False):
            axis = self.space.axes[name]
            places = [self.history[k].point[name] for k in scored.index]
            figures.scatter(axes, np.array(places), scores)
            axes.scatter(self.history[self.winner].point[name], self.search_score, color=figures.ORANGE)
            if isinstance(axis, tuple):
                axes.set_xticks(range(len(axis)), [figures.label(_worded(choice), 12) for choice in axis])
            elif axis.log:
                axes.set_xscale("log")
            figures.name_axes(axes, name)
        for spare in others[len(names) :]:
            spare.remove()
        return figure

    def _subject(self) -> str:
        return f"{self.best.method}, {shorten(self.best.formula, 80)}"

    def _body(self) -> Sequence[Block]:
        leaders = [(k, self.history[k]) for k in self.table().dropna(subset="score").index[:_SHOWN]]
        rows = [
            [str(k), *map(_worded, self.space.settings(t.point).values()), number(self._score_of(t), 4)]
            for k, t in leaders
        ]
        return [Grid(["trial", *self.space.axes, f"{self.metric.label} in the search"], rows)]

    def _remarks(self) -> list[str]:
        kept = count(len(self.reserved.rows), "row")
        honest = f"On {kept} kept from the search, the winner's {self.metric.label} is {number(self.score)}."
        return [honest, "It is then refitted on every row, as .best.", *self.best._remarks()]

    def _run_checks(self) -> Sequence[Check]:
        kept = len(self.reserved.rows)
        few = Check("Rows kept back", "caution", f"The winner's score rests on {count(kept, 'row')}, so is rough.")
        checks = [self.performance.check(), self._edges(), self._failures(), self.best.independence()]
        return checks + [few] * (kept < _FEW_RESERVED)

    def _edges(self) -> Check:
        at_edge = [
            name
            for name, axis in self.space.axes.items()
            if isinstance(axis, Range) and not _EDGE < axis.share(self.settings[name]) < 1 - _EDGE
        ]
        if not at_edge:
            return Check("Wide enough", "ok", "The winner is not at the end of a range.")
        detail = f"The winner is at the end of the range of {listing(at_edge)}. Widen it if it can go further."
        return Check("Wide enough", "caution", detail)

    def _failures(self) -> Check:
        if not (errors := [trial.error for trial in self.history if trial.loss is None]):
            return Check("Trials ran", "ok", "No trial failed.")
        detail = f"{len(errors):,} of {len(self.history):,} failed. The first said: {shorten(errors[0], 200)}"
        return Check("Trials ran", "caution", detail)

    def _steps(self) -> Sequence[Step]:
        kept, label = len(self.reserved.rows), words(self.metric.label)
        return [
            step("Keep some rows back", words("rows to search on"), words(f"{self.n} - {kept}"), self.n - kept),
            step(f"Cross-validate each trial on those. Trial {self.winner} is best", label, self.search_score),
            step("Fit it to all of those, and score it on the rows kept back", label, self.score),
        ]

    def _figures(self) -> dict[str, Any]:
        scores = {"metric": self.metric.label, "score": self.score, "search_score": self.search_score}
        return {"settings": self.settings, **scores, "performance": self.performance}
