"""An analysis in sentences and tables, for the first screen and the report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.analysis.contest import BASELINE, Contest
from ogive.core.blocks import Grid
from ogive.core.wording import alike, count, listing, number, percent

if TYPE_CHECKING:
    from ogive.analysis.result import Analysis

_BESIDE = {True: ("log_loss", "auc", "accuracy"), False: ("rmse", "mae", "r_squared")}


def title(analysis: Analysis) -> str:
    sample = analysis.best.sample
    response, rows = sample.response, count(sample.n, "row")
    if response.is_binary:
        about = f"{response.quoted(response.event)} is {percent(float(np.mean(sample.y == response.event)))} of {rows}"
    else:
        about = f"{len(response.classes)} classes in {rows}" if response.classes else rows
    return f"Predicting {response.label} ({about}) from {count(len(analysis.screening.predictors), 'column')}"


def choice(contest: Contest, target: str) -> str:
    chosen, tied, tried = contest.chosen, contest.tied, len(contest.standings) - 1
    if not tried:
        return "No model but the baseline could be compared, so it is kept."
    if chosen == BASELINE:
        return (
            f"Nothing was found to predict {target}: no model clearly beats the baseline, which ignores every column."
        )
    if BASELINE in tied:
        return f"The {chosen} model is chosen, but its gain is not certain: the baseline ties with the best."
    if len(tied) == 1 and chosen in tied:
        others = f"the other {tried}" if tried > 1 else "the baseline"
        return f"The {chosen} model is chosen: it clearly beats {others}."
    return f"The {chosen} model is chosen: {len(tied)} models tie, and no simpler one comes as close to the best."


def validation(analysis: Analysis) -> str:
    folds, spec = analysis.contest.folds, analysis.best.spec
    if folds.scheme == "forward":
        stretches = count(len(folds.splits), "later stretch", "later stretches")
        return f"{stretches} of {spec.time}, each predicted from the rows before it"
    kind = f"folds that keep each {spec.group} together" if folds.scheme == "grouped" else "random folds"
    drawn = {1: "", 2: ", drawn twice"}.get(len(folds.repeats), f", drawn {len(folds.repeats)} times")
    return f"{folds.count} {kind}{drawn}"


def _score(metric: str, value: float) -> str:
    if metric == "accuracy":
        return f"{100 * value:.1f}%"
    return number(value) if metric in ("rmse", "mae", "cost") else "" if np.isnan(value) else f"{value:z.3f}"


def leaderboard(analysis: Analysis) -> Grid:
    contest = analysis.contest
    metrics = list(dict.fromkeys((contest.metric, *_BESIDE[bool(analysis.best.classes)])))[:3]
    rows = []
    for name in contest.ranking:
        scores, behind = contest.standings[name].scores, contest.standings[name].behind
        _, low, high = alike(0.0, behind.lower, behind.upper, digits=2)
        verdict = "best" if name == contest.top else f"{'tied' if behind.tied else 'worse'} ({low} to {high})"
        rows.append([name + " *" * (name == contest.chosen), *(_score(key, scores[key]) for key in metrics), verdict])
    note = f"* Chosen. Scores are on held-out rows: {validation(analysis)}."
    reasons = dict.fromkeys(contest.skipped.values())
    note += "".join(
        f" Skipped {listing(n for n, own in contest.skipped.items() if own == reason)}: {reason}." for reason in reasons
    )
    return Grid(["model", *(contest.metrics[key].label for key in metrics), "against the best"], rows, "lrrrl", note)
