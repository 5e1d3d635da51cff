"""What a support vector machine says about itself."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ogive.core.blocks import Block, Facts, Grid
from ogive.core.wording import compact, count, listing, number, percent, unit_suffix
from ogive.models.svm.kernels import TITLES

if TYPE_CHECKING:
    from ogive.models.svm.model import SupportVectorMachine

MOST_WEIGHTS_SHOWN, MOST_MACHINES_SHOWN = 8, 3

# What each range of slack means, for classes and for a number.
_MEANINGS = {"on or outside the margin": "0", "inside the margin": "0 to 1", "misclassified": "above 1"}
_TUBE_MEANINGS = {"within the tube": "0", "above the tube": "above 0", "below the tube": "above 0"}


def conclusion(model: SupportVectorMachine) -> str:
    said = model.performance.sentence(model.response, model.spec.modelled_units)
    if failed := [check.name.lower() for check in model.checks if check.status == "failed"]:
        return f"{said} Do not rely on it until the failed check ({listing(failed)}) is dealt with."
    return said


def slack_table(model: SupportVectorMachine) -> pd.DataFrame:
    machines = model.state.machines
    worse = machines.slack > 1 if model.classes else machines.weights[:, 0] < 0
    meaning = (machines.slack > 0) * (1 + worse)
    vectors = np.bincount(meaning, minlength=3)
    columns = {
        "rows": vectors + np.array([model.n - vectors.sum(), 0, 0]),
        "support_vectors": vectors,
        "total_slack": np.bincount(meaning, machines.slack, minlength=3) * model.state.spread,
    }
    return pd.DataFrame(columns, pd.Index(list(_MEANINGS if model.classes else _TUBE_MEANINGS), name="place"))


def body(model: SupportVectorMachine) -> list[Block]:
    ranges = _MEANINGS if model.classes else _TUBE_MEANINGS
    rows = [
        [place, ranges[place], f"{rows:,}", f"{vectors:,}"]
        for place, rows, vectors, _ in slack_table(model).itertuples()
    ]
    places = Grid(["training rows", "slack", "rows", "support vectors"], rows, "llrr")
    return [Facts(_facts(model)), places, *_weights(model)]


def _facts(model: SupportVectorMachine) -> list[tuple[str, str]]:
    settings = (f"{option} {compact(value, 3)}" for option, value in model.settings.items() if value < math.inf)
    facts = [("Kernel", ", ".join([TITLES[model.kernel], *settings]))]
    if (search := model.state.search) is not None and search.errors.size > 1:
        least = search.errors[search.best]
        error = f"error rate {percent(least)}" if model.classes else f"RMSE {number(math.sqrt(least))}"
        facts.append(("Tuning", f"best of {search.errors.size} settings by cross-validation ({error})"))
    vectors, margins = len(model.support), model.state.machines.margins
    facts.append(("Support", f"{count(vectors, 'vector')}, {percent(vectors / model.n)} of the rows"))
    if not model.classes:
        return [
            *facts,
            ("Tube", f"errors within {number(model.margin)}{unit_suffix(model.spec.modelled_units)} cost nothing"),
        ]
    scale = "standard deviations" if model.kernel == "linear" else "in the kernel's space"
    if len(margins) > 1:
        span = f"{number(margins.min())} to {number(margins.max())}"
        return [*facts, ("Margin", f"{span} {scale}, over {len(margins):,} pairs of classes")]
    if math.isinf(margins[0]):
        return [*facts, ("Margin", "none: no boundary was found")]
    return [*facts, ("Margin", f"{number(margins[0])} {scale}, on each side of the boundary")]


def _weights(model: SupportVectorMachine) -> list[Block]:
    if model.kernel != "linear" or len(model.planes) > MOST_MACHINES_SHOWN:
        return []
    planes, names = model.planes, model.design.column_names
    shown = np.argsort(-np.abs(planes).max(axis=0), kind="stable")[:MOST_WEIGHTS_SHOWN]
    rows = [[names[k], *(f"{weight:z.3f}" for weight in planes[:, k])] for k in shown]
    rest = f" The other {len(names) - len(shown):,} are smaller." if len(names) > len(shown) else ""
    header = ["", *(model.machine_names if len(planes) > 1 else ["w"])]
    return [Grid(header, rows, note=f"Weights are for one standard deviation of each column.{rest}")]
