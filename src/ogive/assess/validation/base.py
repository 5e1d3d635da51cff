"""What results made from folds share: their rows, their checks on the folds, and their wording."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.assess.paired import Difference
from ogive.assess.scoring import against_baseline, smoothing_remark
from ogive.assess.validation.entrants import Field
from ogive.assess.validation.trials import Record
from ogive.core.blocks import Check
from ogive.core.metrics import METRICS
from ogive.core.result import Result
from ogive.core.wording import alike, count, listing, shorten, unit_suffix
from ogive.core.working import Step, call, plus_minus, step, symbol, value

FEWEST_FOLDS = 4
# What a lone entrant is called.
NAME = "The model"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Validated(Result):
    """`metric` names the score that the conclusion is about."""

    field: Field
    metric: str

    @property
    def n(self) -> int:
        return self.field.sample.n

    @property
    def dropped(self) -> int:
        return self.field.sample.schema.dropped

    @property
    def _label(self) -> str:
        return METRICS[self.metric].label

    @property
    def _units(self) -> str:
        return unit_suffix(self.field.sample.spec.modelled_units) if self.metric in ("rmse", "mae") else ""

    @property
    def _new_rows(self) -> str:
        if self.field.time:
            return "later rows"
        return f"rows from a new {self.field.group}" if self.field.group else "new rows"

    def _subject(self) -> str:
        model = self.field.entrants[NAME].model
        return f"{model.method}, {shorten(model.formula, 100)}"

    def _beats(self, who: str, behind: Difference) -> Check:
        return against_baseline(who, "ignoring the predictors", -behind.upper, -behind.lower)

    def _with_interval(self, estimate: float, lower: float, upper: float) -> str:
        middle, low, high = alike(estimate, lower, upper)
        interval = f"95% interval {low} to {high}" if math.isfinite(upper - lower) else "too few folds for an interval"
        return f"{middle}{self._units} ({interval})"

    def _fold_remarks(self, records: dict[str, Record]) -> list[str]:
        field = self.field
        said = [f"Scores are from {field.description}, with everything learnt afresh in each."]
        said += [field.sample.schema.why_dropped]
        if field.imputed:
            said.append(f"So that all use the same rows, missing values are filled in for {listing(field.imputed)}.")
        if fixed := [name for name, entrant in field.entrants.items() if entrant.fixed is not None]:
            said.append(f"Nothing is refitted for {listing(fixed)}, whose coefficients were given.")
        if smooth := {name: own.smoothing for name, own in records.items() if own.smoothing}:
            said.append(smoothing_remark(listing(smooth), max(smooth.values())))
        return said

    def _fold_checks(self) -> list[Check]:
        field, sample = self.field, self.field.sample
        folds, name = len(field.folds.splits) // len(field.folds.repeats), "Enough rows"
        rarest = int(np.bincount(sample.y).min()) if sample.response.classes else sample.n
        if folds < FEWEST_FOLDS:
            enough = Check("Enough folds", "caution", f"With {count(folds, 'fold')}, the intervals are rough.")
        elif rarest < min(folds, 10) or sample.n < 20:
            few = f"{count(rarest, 'row')}{' in the rarest class' * bool(sample.response.classes)}"
            enough = Check(name, "caution", f"With {few}, the scores rest on very few cases.")
        else:
            enough = Check(name, "ok", f"{sample.n:,} rows in {folds} folds.")
        detail = f"{listing(field.chosen)} won a contest that is not rerun in the folds. If that was on these rows, "
        chosen = Check("Chosen beforehand", "caution", f"{detail}the scores flatter it a little.")
        return [enough, *[chosen] * bool(field.chosen), field.independence()]

    def _difference_steps(self, what: str, gap: Difference, overlap: float) -> list[Step]:
        if not math.isfinite(gap.std_error):
            return [step(f"{what}; too few folds can be scored for an interval", gap.value)]
        if not gap.std_error:
            return [step(f"{what}, the same in every fold", gap.value)]
        splits = len(self.field.folds.splits)
        spread = gap.std_error / math.sqrt(1 / splits + overlap)
        reach = (gap.upper - gap.value) / gap.std_error
        formula = symbol("s") * call("sqrt", value(1) / symbol("k") + symbol("tested") / symbol("trained"))
        return [
            step(what, gap.value),
            step(
                "Its standard error, from the spread s of the k folds' gaps, widened since training sets overlap",
                formula,
                value(spread) * call("sqrt", value(1) / splits + overlap),
                gap.std_error,
            ),
            step("95% interval, by Student's t", plus_minus(gap.value, value(reach) * gap.std_error)),
        ]
