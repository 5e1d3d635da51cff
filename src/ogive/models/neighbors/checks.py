"""Whether nearness means anything in this table, and whether k was sought far enough."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.blocks import Check
from ogive.core.seeds import stream
from ogive.core.wording import count, percent
from ogive.models.neighbors.search import Index

if TYPE_CHECKING:
    from ogive.models.neighbors.knn import Neighbors

PROBES = 300
# Limits on the distance to the nearest row, as a share of that to a row picked at random.
CROWDED, MEANINGLESS = 0.5, 0.7
FEWEST_COLUMNS = 5


def dimensions(model: Neighbors, index: Index) -> Check:
    """With many independent columns, all rows are about equally far apart (Beyer and others, 1999)."""
    name, points = "Few enough dimensions", index.points
    columns = int((np.ptp(points, axis=0) > 0).sum())
    if not columns:
        return Check(name, "failed", "No predictor varies, so every row is as near as any other.")
    draw = stream(model.spec.seed, "probes")
    probes = draw.permutation(len(points))[:PROBES]
    nearest = np.concatenate(index.search(points[probes], 1, lambda found: found.distances[:, 1]))
    own = np.resize(probes, 4 * PROBES)
    others = (own + draw.integers(1, len(points), len(own))) % len(points)
    share = float(np.median(nearest) / np.median(index.distances(points[own], points[others])))
    detail = f"Over {count(columns, 'column')}, a row's nearest neighbour is {percent(share)} as far as a random row"
    if share <= CROWDED or columns < FEWEST_COLUMNS:
        return Check(name, "ok", f"{detail}.")
    remedy = model.call(None, "forest", **dict.fromkeys(field.name for field in fields(model.options)))
    advice = "so neighbours are not much alike. Use fewer columns, or a model that picks among them."
    return Check(name, "failed" if share > MEANINGLESS else "caution", f"{detail}, {advice}", remedy)


def range_of_k(model: Neighbors) -> list[Check]:
    name, ks = "Range of k", model.state.settings.ks
    if len(ks) == 1:
        return []
    if model.k < ks[-1] or 2 * model.k > model.n:
        return [Check(name, "ok", f"The best k is {model.k}, of those from {ks[0]} to {ks[-1]}.")]
    wider = tuple(sorted({min(model.k * half // 2, model.n - 1) for half in (2, 3, 4, 6, 8)}))
    detail = f"The best k, {model.k}, is the largest tried, so a larger one may do better."
    return [Check(name, "caution", detail, model.call(k=wider))]
