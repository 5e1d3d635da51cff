"""The report's account of how good the chosen model is on held-out rows, and where it errs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ogive.analysis.contenders import BASELINE
from ogive.assess.evaluation.binary import BinaryEvaluation
from ogive.assess.evaluation.cases import Cases
from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Block, Grid, Heading, Picture, Points, Prose
from ogive.core.wording import compact, number, percent, shorten, unit_suffix
from ogive.data.response import Response
from ogive.models.plots import estimates_against_truth

if TYPE_CHECKING:
    from ogive.analysis.result import Analysis

THRESHOLDS = (0.1, 0.25, 0.5, 0.75)


def how_good(analysis: Analysis) -> Iterator[Block]:
    contest, response = analysis.contest, analysis.best.response
    held_out = contest.standing.held_out.once()
    truth, estimates = contest.sample.y[held_out.rows], held_out.estimates
    yield Heading("How good it is")
    if analysis.chosen == BASELINE:
        yield Prose("The chosen model is the baseline, which gives every row the same answer.")
        return
    gain, loss = contest.gain.value, "Brier score" if response.classes else "squared error"
    effect = f"removes {percent(gain)} of" if gain > 0 else "does not lower"
    said = f"On held-out rows, the chosen model {effect} the baseline's {loss}."
    if response.is_binary:
        caption = "The ROC curve bows upward as ranking improves. With good calibration, points lie on the diagonal."
    elif response.classes:
        caption = "The confusion matrix: the rows on the diagonal were classified rightly."
        said += f" {_confidence(truth, estimates)}"
    else:
        caption = "Predictions against the truth. A perfect model would put every point on the line."
        said += f" {_coverage(analysis, estimates)}"
    yield Prose(said)
    yield Picture(lambda: estimates_against_truth(truth, estimates, response), f"Held-out rows. {caption}")
    if response.is_binary and np.ptp(truth):
        groups = contest.sample.groups
        clusters = None if groups is None else groups[held_out.rows]
        cases = Cases(response=response, truth=truth, estimates=estimates, clusters=clusters)
        yield from _calibration_and_threshold(analysis, BinaryEvaluation(cases=cases, costs=None, asked=None))


def _coverage(analysis: Analysis, estimates: Floats) -> str:
    covered, widening = analysis.contest.coverage.share, analysis.contest.coverage.widening
    if np.isnan(covered) or (intervals := analysis.best.findings.intervals) is None:
        return "Each prediction comes with a 95% prediction interval, sized from these errors."
    lower, upper = intervals.around(estimates, 0.95)
    mended = f", so they have been made {compact(widening, 3)} times as wide" * (widening > 1)
    return (
        f"Each prediction comes with a 95% prediction interval, typically {number(float(np.median(upper - lower)))}"
        f"{unit_suffix(analysis.request.units)} wide. Sized from the other folds' errors, such intervals held "
        f"{100 * covered:.1f}% of the rows{mended}."
    )


def _confidence(truth: Array, estimates: Floats) -> str:
    claimed, right = float(estimates.max(axis=1).mean()), float(np.mean(estimates.argmax(axis=1) == truth))
    return f"It gives its answer a chance of {percent(claimed)} on average, and is right {percent(right)} of the time."


def _calibration_and_threshold(analysis: Analysis, evaluation: BinaryEvaluation) -> Iterator[Block]:
    response, check = analysis.best.response, evaluation.calibration_check()
    verdict = {"ok": "The probabilities hold up. At their worst: ", "assumed": ""}.get(
        check.status, "Calibration is off. "
    )
    detail = check.detail[0].lower() + check.detail[1:] if check.status == "ok" else check.detail
    used = analysis.threshold or 0.5
    why = "follows from the costs" if analysis.request.costs else "makes the fewest mistakes; give costs to move it"
    yield Prose(
        f"{verdict}{detail} The model answers {response.quoted(response.event)} past a threshold of "
        f"{compact(used, 3)}, which {why}."
    )
    yield _thresholds(response, evaluation.cases.truth, evaluation.cases.estimates, used)


def _thresholds(response: Response, truth: Array, estimates: Floats, used: float) -> Grid:
    is_event, rows = truth == response.event, []
    for threshold in sorted({*THRESHOLDS, used, float(f"{is_event.mean():.2g}")}):
        called = estimates[:, response.event] >= threshold
        precision = percent(float(is_event[called].mean())) if called.any() else ""
        shares = (called.mean(), called[is_event].mean(), 1 - called[~is_event].mean())
        rows.append(
            [compact(threshold, 3) + " *" * (threshold == used), *(percent(float(s)) for s in shares), precision]
        )
    header = ["threshold", "flagged", "sensitivity", "specificity", "precision"]
    return Grid(header, rows, note="* In use. The shares are of held-out rows.")


def where_it_errs(analysis: Analysis) -> Iterator[Block]:
    if analysis.chosen == BASELINE:
        return
    yield Heading("Where it errs")
    spots, worst = analysis.weak_spots, analysis.worst_rows
    yield Points(spots) if spots else Prose("No one column marks out a kind of row that it predicts much worse.")
    is_classes = bool(analysis.best.classes)

    def shown(value: object) -> str:
        return shorten(str(value), 24) if is_classes else number(float(str(value)))

    rows = [
        [
            f"{row:,}",
            shown(own["actual"]),
            shown(own["predicted"]),
            *([percent(own["chance"])] if is_classes else []),
            percent(own["share"]),
        ]
        for row, own in worst.to_dict("index").items()
    ]
    header = ["row", "actual", "predicted", *["chance given to the actual"] * is_classes, "share of the loss"]
    note = "The rows that hurt most when held out, counted from 1 below the header. Check them for mistakes."
    yield Grid(header, rows, "lllrr" if is_classes else "", note)
