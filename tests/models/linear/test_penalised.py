import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive as og


@pytest.mark.parametrize("fit", [og.lasso, og.ridge])
@pytest.mark.parametrize(("labels", "shares"), [("aab", [2 / 3, 1 / 3]), ("aaabbc", [1 / 2, 1 / 3, 1 / 6])])
def test_with_no_column_left_it_fits_the_intercept(fit, labels, shares):
    data = pd.DataFrame({"y": list(labels) * 12, "site": "north"})
    model = fit("y ~ site", data, points=5, folds=3)

    assert_allclose(model.predict_proba(data).iloc[0], shares)
    assert model.conclusion.startswith("No column earns a place")


def test_a_factor_that_is_dropped_has_no_reference_level():
    generator = np.random.default_rng(0)
    data = pd.DataFrame({"kept": generator.choice(list("ab"), 200), "idle": generator.choice(list("pq"), 200)})
    model = og.lasso("y ~ .", data.assign(y=5.0 * (data["kept"] == "b") + generator.normal(size=200)), penalty=1)

    assert model.selected_terms() == ["kept"]
    assert "The reference level is a for kept." in str(model)


@pytest.mark.parametrize("formula", ["y ~ c + x", "y ~ c * x", "y ~ c:x", "big ~ c + x"])
@pytest.mark.parametrize("gaps", [1, 40])
def test_a_gap_in_a_category_does_not_inflate_the_levels_that_a_fold_lacks(monkeypatch, formula, gaps):
    """Each fold learning its own design is the reference. A large table's folds share one."""
    random = np.random.default_rng(4)
    group, x = np.arange(3000) // 10, random.normal(size=3000)
    y = x + random.normal(size=3000)
    levels = np.where(group < 12, "rare" + group.astype(str), np.where(group % 2, "odd", "even")).astype(object)
    levels[random.choice(np.arange(200, 3000), gaps, replace=False)] = None
    data = pd.DataFrame({"y": y, "big": y > 0, "x": x, "c": levels, "g": group})
    options = {"group": "g", "penalty": [1.0, 0.1, 0.01], "folds": 5}
    shared = og.ridge(formula, data, **options).cv["error"]
    monkeypatch.setattr("ogive.models.linear.penalised.path.MOST_ROWS_REFILLED", 3000)
    # The shared design keeps its fills, which moves the error by well under 1%.
    assert shared.tolist() == pytest.approx(og.ridge(formula, data, **options).cv["error"].tolist(), rel=0.01)
