"""The evaluation of predicted classes, however many there are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ogive.assess.evaluation.base import Evaluation, Score
from ogive.assess.evaluation.ranking import Ranking
from ogive.assess.scoring import smoothed, smoothing_needed, smoothing_remark
from ogive.core import metrics
from ogive.core.arrays import Array, Floats, Mask
from ogive.core.blocks import Block, Check, Grid
from ogive.core.wording import count, listing, percent, shorten
from ogive.core.working import Step, step, total, value

MOST_CLASSES_SHOWN = 8
FEWEST_IN_A_CLASS = 10
RATES = ("sensitivity", "specificity", "precision", "f1")


class ClassEvaluation(Evaluation):
    """Past two classes, a rate or the AUC is the mean over the classes, each against the rest."""

    @cached_property
    def _predicted(self) -> Array:
        return np.asarray(self.cases.estimates.argmax(axis=1))

    @cached_property
    def _probabilities(self) -> Floats | None:
        return None if self.cases.only_labels else self.cases.estimates

    @cached_property
    def _counts(self) -> Array:
        size = self.cases.response.outputs
        return np.bincount(self.cases.truth * size + self._predicted, minlength=size**2).reshape(size, size)

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts of rows, with the actual classes down the side and the predicted ones across the top."""
        classes = self.cases.response.classes
        return pd.DataFrame(self._counts, pd.Index(classes, name="actual"), pd.Index(classes, name="predicted"))

    @cached_property
    def _rates(self) -> dict[str, Floats]:
        right = np.diag(self._counts)
        actual = self._counts.sum(axis=1)
        called = self._counts.sum(axis=0)
        with np.errstate(invalid="ignore"):
            return {
                "sensitivity": right / actual,
                "specificity": (self.n - actual - called + right) / (self.n - actual),
                "precision": right / called,
                "f1": 2 * right / (actual + called),
            }

    @property
    def by_class(self) -> pd.DataFrame:
        """Each class against the rest. A class that is never predicted has no precision."""
        index = pd.Index(self.cases.response.classes, name="class")
        return pd.DataFrame({"rows": self._counts.sum(axis=1), **self._rates}, index)

    def _rate(self, name: str) -> float:
        return float(np.nan_to_num(self._rates[name][self._shares > 0]).mean())

    @property
    def _shares(self) -> Floats:
        return np.asarray(self._counts.sum(axis=1) / self.n)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self._counts) / self.n)

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(self._shares.max())

    @property
    def sensitivity(self) -> float:
        return self._rate("sensitivity")

    @property
    def specificity(self) -> float:
        return self._rate("specificity")

    @property
    def precision(self) -> float:
        return self._rate("precision")

    @property
    def f1(self) -> float:
        return self._rate("f1")

    @cached_property
    def auc(self) -> float | None:
        """None where only labels were given."""
        if self._probabilities is None:
            return None
        truth, present = self.cases.truth, np.flatnonzero(self._shares)
        return float(np.mean([Ranking.of(truth == k, self._probabilities[:, k]).auc() for k in present]))

    @cached_property
    def _smoothing(self) -> float:
        chances, rows = self._probabilities, self.cases.learnt_from or self.n
        return 0.0 if chances is None else smoothing_needed(self.cases.truth, chances, rows)

    @cached_property
    def _log_losses(self) -> Floats | None:
        chances = self._probabilities
        return None if chances is None else metrics.log_losses(self.cases.truth, smoothed(chances, self._smoothing))

    @property
    def log_loss(self) -> float | None:
        """None where the predictions are not probabilities."""
        return None if self._log_losses is None else float(self._log_losses.mean())

    def _share(self, hits: Mask, among: Mask | None = None, baseline: float = math.nan) -> Score:
        """Wilson's interval, on as many independent rows as the groups are worth."""
        rows = float(self.n if among is None else np.count_nonzero(among))
        if not rows:
            return Score(math.nan)
        share = np.count_nonzero(hits if among is None else hits & among) / rows
        if (clusters := self.cases.clusters) is not None:
            kept = slice(None) if among is None else among
            _, error = metrics.mean_and_error(hits[kept].astype(float), clusters[kept])
            rows = min(share * (1 - share) / error**2, rows) if error > 0 else len(np.unique(clusters[kept]))
        return Score(float(share), *metrics.wilson_interval(float(share), rows), baseline)

    @cached_property
    def _hits(self) -> Mask:
        return np.asarray(self._predicted == self.cases.truth)

    def _class_scores(self) -> dict[str, Score]:
        rates = {name: Score(self._rate(name)) for name in RATES}
        return rates | ({} if self.auc is None else {"auc": Score(self.auc, baseline=0.5)})

    def _scores(self) -> dict[str, Score]:
        scores = {"accuracy": self._share(self._hits, baseline=self.baseline), **self._class_scores()}
        if self._log_losses is not None:
            shares = self._shares[self._shares > 0]
            scores["log_loss"] = self._mean_loss(self._log_losses, float(-shares @ np.log(shares)))
        return scores

    @property
    def _always(self) -> str:
        return f"always answering {self.cases.response.quoted(int(self._shares.argmax()))}"

    def _accuracy_phrase(self) -> str:
        accuracy, low, high, baseline = map(percent, self._table["accuracy"])
        return f"{accuracy} (95% interval {low} to {high}); {self._always} gives {baseline}."

    def _finding(self) -> str:
        return f"the accuracy is {self._accuracy_phrase()}"

    def _own_checks(self) -> list[Check]:
        gains = self._hits.astype(float) - (self.cases.truth == self._shares.argmax())
        return [self._against_baseline(gains, f"the accuracy of {self._always}"), self._paradox(), self._enough()]

    def _paradox(self) -> Check:
        name, recalls = "Rare classes found", self._rates["sensitivity"]
        worst = int(np.nanargmin(recalls))
        found = f"{percent(recalls[worst])} of the cases of {self.cases.response.quoted(worst)}"
        if recalls[worst] < 0.1 and self.accuracy < 0.7:
            return Check(name, "caution", f"It finds only {found}, its weakest class.")
        if recalls[worst] >= 0.5 or self.accuracy < 0.7 or self._shares[worst] > self.baseline / 2:
            return Check(name, "ok", f"It finds {found}, its weakest class.")
        detail = (
            f"The accuracy paradox: {percent(self.accuracy)} sounds good, but it finds {found}, which are "
            f"{percent(self._shares[worst])} of the rows. Judge it by its sensitivity and precision."
        )
        return Check(name, "failed" if recalls[worst] < 0.1 else "caution", detail)

    def _enough(self) -> Check:
        rows, response = self._counts.sum(axis=1), self.cases.response
        few = [
            f"{count(int(rows[k]), 'row')} of {response.quoted(int(k))}"
            for k in np.flatnonzero(rows < FEWEST_IN_A_CLASS)
        ]
        if not few:
            return Check("Enough of each class", "ok", f"The rarest class has {rows.min():,} rows.")
        return Check("Enough of each class", "caution", f"With {listing(few, most=3)}, the rates are rough.")

    def _confusion_grid(self) -> Grid:
        shown = np.sort(np.argsort(-self._shares, kind="stable")[:MOST_CLASSES_SHOWN])
        names = [shorten(str(self.cases.response.classes[k]), 12) for k in shown]
        rows = [[name, *(f"{cell:,}" for cell in self._counts[k, shown])] for k, name in zip(shown, names, strict=True)]
        cut = " These are the commonest classes; .confusion has all." * (len(shown) < len(self._shares))
        note = f"Rates below are means over the classes; .by_class has each.{cut}"
        return Grid(["actual \\ predicted", *names], rows, note=note)

    def _body(self) -> Sequence[Block]:
        return [self._confusion_grid(), *super()._body()]

    def _remarks(self) -> list[str]:
        return [*super()._remarks(), smoothing_remark("The predictions", self._smoothing)]

    def _rate_steps(self) -> list[Step]:
        rows, steps = self._counts.sum(axis=1), []
        for k in np.flatnonzero(rows)[:MOST_CLASSES_SHOWN].tolist():
            note = f"Sensitivity for {self.cases.response.quoted(k)}"
            steps.append(step(note, value(self._counts[k, k]) / rows[k], self._rates["sensitivity"][k]))
        return steps

    def _steps(self) -> Sequence[Step]:
        right = total(np.diag(self._counts))
        steps = [
            step("Accuracy: the rows predicted rightly, over all rows", right / self.n, self.accuracy),
            step(f"Baseline: {self._always}", value(self._counts.sum(axis=1).max()) / self.n, self.baseline),
            *self._rate_steps(),
        ]
        if self.log_loss is not None:
            note = "Log loss: minus the log of the chance given to what happened, summed, over all rows"
            steps.append(step(note, value(self.log_loss * self.n) / self.n, self.log_loss))
        return steps

    def _figures(self) -> dict[str, Any]:
        classes = self.cases.response.classes
        return {**super()._figures(), "baseline": self.baseline, "classes": classes, "confusion": self._counts}
