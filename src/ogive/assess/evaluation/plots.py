"""The curves of an evaluation of two classes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from ogive.core import figures
from ogive.core.arrays import spaced
from ogive.core.wording import compact
from ogive.models import plots
from ogive.models.performance import shares_alike

if TYPE_CHECKING:
    from ogive.assess.evaluation.binary import BinaryEvaluation


def curves(result: BinaryEvaluation, calibrated: bool) -> Figure:
    """The ROC and precision-recall curves, with a dot at the threshold, then calibration."""
    figure, panels = figures.panels(1, 2 + calibrated, width=3.1 * (2 + calibrated), height=3.2)
    curve = result.curve
    curve = curve.iloc[spaced(len(curve), figures.MOST_POINTS)]
    roc, recall = panels[:2]
    plots.roc(roc, 1 - curve["specificity"], curve["sensitivity"], f"ROC curve: AUC {shares_alike(result.auc)[0]}")
    dot = roc.scatter(1 - result.specificity, result.sensitivity, color=figures.ORANGE, zorder=3)
    figures.legend(roc, [dot], [f"threshold {compact(result.threshold, 3)}"])
    recall.axhline((result.cells["tp"] + result.cells["fn"]) / result.n, color=figures.GREY, lw=1, ls=":")
    recall.step(curve["sensitivity"], curve["precision"].ffill(), where="post", color=figures.BLUE, lw=2)
    recall.scatter(result.sensitivity, result.precision, color=figures.ORANGE, zorder=3)
    figures.name_axes(recall, "sensitivity (recall)", "precision", "Precision and recall")
    if calibrated:
        bands = result.calibration
        plots.calibration(panels[2], bands["predicted"], bands["actual"], result.cases.response)
    for axes in panels:
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return figure
