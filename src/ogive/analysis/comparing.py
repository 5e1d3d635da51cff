"""From a screened table to an analysis: compare the models, refit the chosen one, and explain it."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from ogive.analysis.arena import Arena, folds_for
from ogive.analysis.cautions import cautions
from ogive.analysis.contenders import BASELINE, contenders, rows_compared
from ogive.analysis.contest import Contest, hold_contest, metrics_for
from ogive.analysis.drivers import find_drivers, mainstays, shuffle_columns
from ogive.analysis.notices import Notice
from ogive.analysis.request import Request, Source
from ogive.analysis.result import Analysis
from ogive.analysis.screening.screen import Screening
from ogive.core import memory, pool
from ogive.core.errors import require_choice
from ogive.models.envelope import Envelope
from ogive.models.findings import Findings
from ogive.models.intervals import Intervals
from ogive.models.model import Model
from ogive.models.performance import judge


def compare(
    screening: Screening, request: Request, source: Source | None, notes: Sequence[Notice], executor: Executor | None
) -> Analysis:
    suited = list(metrics_for(screening.sample))
    metric = suited[0] if request.metric is None else request.metric
    require_choice("metric", metric, suited)
    compared = rows_compared(screening.sample)
    arena = Arena(compared, folds_for(compared), time.time() + (request.budget or math.inf))
    contest = hold_contest(arena, contenders(compared, request.models), metric, executor)
    chosen = contest.standing.contender
    arena.forget(chosen)
    (best,) = pool.in_turn(chosen.refit, [screening.sample], "Refitting the chosen model")
    best = _with_findings(best, contest)
    memory.release()
    importance = shuffle_columns(best, arena, chosen)
    arena.forget()
    drivers = find_drivers(best, screening, importance)
    return Analysis(
        request=request,
        source=source,
        screening=screening,
        notices=(*cautions(contest, screening, mainstays(importance, drivers), request, executor), *notes),
        contest=contest,
        best=best,
        shuffling=importance,
        drivers=tuple(drivers),
    )


def _with_findings(best: Model[Any, Any], contest: Contest) -> Model[Any, Any]:
    """The chosen model, carrying the accuracy and the errors that it showed on the folds."""
    standing, sample, intervals = contest.standing, contest.sample, None
    # The sentences quote the leaderboard's own figures.
    performance = judge(sample, standing.held_out, auc=standing.scores.get("auc"))
    if not sample.response.classes:
        performance = replace(performance, baseline=contest.standings[BASELINE].scores["rmse"], gain=contest.gain)
        once = standing.held_out.once()
        intervals = Intervals.from_held_out(sample.y[once.rows], once.estimates)
        intervals = replace(intervals, sizes=intervals.sizes * contest.coverage.widening)
    envelope = Envelope.learn(best.design, best.sample.features)
    return replace(best, findings=Findings(performance=performance, intervals=intervals, envelope=envelope))
