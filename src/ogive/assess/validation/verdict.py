"""Training against held-out error: does a model learn too little, or learn its rows by heart?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ogive.assess.validation.trials import Record
from ogive.core.blocks import Check
from ogive.core.wording import percent

Verdict = Literal["underfit", "overfit", "balanced"]

# Both are shares of the baseline's squared error, which for classes is the Brier score.
NOTABLE_GAP = 0.1
LITTLE_LEARNT = 0.1


@dataclass(frozen=True, slots=True)
class Fit:
    """The share of the baseline's error that a model removes, on its training rows and on held-out ones."""

    training: float
    held_out: float
    std_error: float

    @classmethod
    def of(cls, record: Record, baseline: Record) -> Fit:
        key, power = ("brier", 1) if record.estimates[0].ndim > 1 else ("rmse", 2)
        own, plain = record.score(key), baseline.score(key)
        error = record.behind(baseline, key).std_error / plain * (1 if power == 1 else 1 + own / plain)
        training = record.training(key) / (baseline.training(key) or plain)
        return cls(1 - training**power, 1 - min(own / plain, 1e100) ** power, error)

    def verdict(self, outdone_by: Fit | None = None) -> Verdict:
        """`outdone_by` is a model that is clearly better on held-out rows."""
        gap = self.training - self.held_out
        if gap > NOTABLE_GAP and (gap > self.std_error or self.held_out < 0) and self.training >= LITTLE_LEARNT:
            return "overfit"
        outdone = outdone_by is not None and outdone_by.held_out > self.training
        return "underfit" if self.training < LITTLE_LEARNT or outdone else "balanced"

    def check(self) -> Check:
        held = percent(self.held_out) if self.held_out > 0 else "none"
        facts = (
            f"It removes {percent(max(self.training, 0))} of the baseline's squared error on its training "
            f"rows, and {held} on held-out rows."
        )
        if (verdict := self.verdict()) == "overfit":
            advice = "Trust only the held-out scores. A simpler model or more rows may do better."
            return Check("Fit", "caution" if self.held_out > 0 else "failed", f"Overfit. {facts} {advice}")
        if verdict == "underfit":
            advice = "Either it is too rigid, or these columns say little about the response."
            return Check("Fit", "caution", f"Underfit. {facts} {advice}")
        return Check("Fit", "ok", facts)
