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
