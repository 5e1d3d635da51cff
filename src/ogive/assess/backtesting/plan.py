"""Which rows each origin trains on and tests."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ogive.assess.backtesting.timeline import Timeline
from ogive.core.errors import DataError, require_count
from ogive.core.wording import count
from ogive.data.folds import Split

USUAL_ORIGINS = 100
MOST_CELLS = 500_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """An origin is the last step that its fit may see. Origins lie `step` apart."""

    timeline: Timeline
    horizon: int
    gap: int
    window: int | None
    step: int
    origins: list[int]
    splits: list[Split]

    @classmethod
    def of(
        cls, timeline: Timeline, *, horizon: int, gap: int, window: int | None, initial: int | None, step: int | None
    ) -> Plan:
        horizon, gap = require_count("horizon", horizon), require_count("gap", gap, least=0)
        window = None if window is None else require_count("window", window)
        steps = timeline.steps
        first, last = int(steps[steps >= 0].min(initial=len(timeline.moments))), int(steps.max())
        span = max(last - first + 1, 0)
        usual = max(min(span // 2, span - gap - horizon), window or 1)
        initial = usual if initial is None else require_count("initial", initial)
        if initial + gap + horizon > span:
            raise DataError(
                f"The rows span {count(span, 'time')}, too few to train on {initial:,}, skip {gap:,} and "
                f"forecast {horizon:,}. Lower horizon=, gap=, window= or initial=, or add rows."
            )
        spread = horizon * math.ceil((span - initial - gap) / horizon / USUAL_ORIGINS)
        step = spread if step is None else require_count("step", step)
        candidates = range(first + initial - 1, last - gap, step)
        if len(candidates) * len(steps) > MOST_CELLS:
            raise DataError(f"{len(candidates):,} origins on {len(steps):,} rows are too many. Raise step=.")
        origins, splits = [], []
        for origin in candidates:
            trains = (steps <= origin) & (steps >= max(origin + 1 - (window or span), 0))
            tests = (steps > origin + gap) & (steps <= origin + gap + horizon)
            if trains.any() and tests.any():
                origins.append(origin)
                splits.append(Split(np.where(trains, 0, 2 - tests).astype(np.int32), 1, forward=True))
        if not splits:
            raise DataError("No origin has both rows to train on and rows to test. Lower gap= or step=.")
        return cls(
            timeline=timeline, horizon=horizon, gap=gap, window=window, step=step, origins=origins, splits=splits
        )
