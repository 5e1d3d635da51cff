"""`og.shap`: exact Shapley values where the model has them, and sampled ones otherwise."""

from ogive.core import pool
from ogive.core.errors import ModelError, require_count
from ogive.data.columns import Label
from ogive.data.design import Unseen
from ogive.data.table import Data
from ogive.explain.dependence import some_rows
from ogive.explain.rows import holding, predictable_rows, read_rows
from ogive.explain.shap.result import Shapley
from ogive.explain.shap.sampling import sampled
from ogive.explain.target import named_output, target_of
from ogive.models.fitted import Row
from ogive.models.other_rows import GivenModel, rows_held

MOST_OWN_ROWS, MOST_DRAWS = 5000, 1_000_000


def shap(
    model: GivenModel,
    new: Data | Row = None,
    background: Data = None,
    *,
    data: Data = None,
    of: Label | None = None,
    draws: int = 400,
    unseen: Unseen | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Shapley:
    """Share out each prediction among the columns: `.base` plus a row of `.values` is that row's prediction.

    `new` is a table, one row, or a position in the model's own table; by default, all its own rows. What is
    shared out is the mean, the probability of the event or of the class `of`, or a linear model's link.

    A column's value is measured against the rows of `background`. Without one, trees and forests follow
    their paths as the training rows did, and other models use their own rows. A loaded model needs those
    rows as `data`. Values are exact for linear models, trees and forests. For the rest they come from
    `draws` random orders of the columns, and have `.std_errors`.
    """
    if data is not None and background is not None:
        raise ModelError("background= takes the place of the rows in data=. Give only one of them.")
    draws = require_count("draws", draws, least=20, most=MOST_DRAWS)
    seed = require_count("seed", seed, least=0)
    with pool.using(threads):
        model = holding(model, data, unseen)
        named_output(model, of)
        table, kept = read_rows(model, new, unseen)
        rows = table if len(kept) == table.n else table.take(kept)
        against = None if background is None else predictable_rows(model, background, unseen)
        found = model.exact_shapley(rows, against)
        if found is None:
            against = against or some_rows(rows_held(model).table, MOST_OWN_ROWS, seed)
            found = sampled(model, rows, against, draws, seed)
    return Shapley(
        design=model.design,
        target=target_of(model, of, found.predictions.mean(axis=0), found.scale),
        found=found,
        rows=rows,
        kept=kept,
        index=table.index,
        reference=against or (model.own_rows.table if model.own_rows else None),
    )
