import numpy as np
import pandas as pd
import pytest

import ogive as og

DAYS = pd.date_range("2024-01-01", periods=90)
ORDERS = [("%d/%m/%Y", 31), ("%m/%d/%Y", 1)]  # With the days from New Year to 01/02/2024.


def training(form):
    return pd.DataFrame({"d": DAYS.strftime(form), "y": np.arange(90) + np.random.default_rng(0).normal(0, 0.01, 90)})


@pytest.fixture
def new(tmp_path):
    (path := tmp_path / "new.csv").write_text("id,d\na,01/02/2024\n")
    return path


@pytest.mark.parametrize(("form", "days"), ORDERS)
def test_a_model_reads_new_dates_in_the_order_of_its_own(tmp_path, new, form, days):
    training(form).to_csv(file := tmp_path / "old.csv", index=False)
    og.lm("y ~ d", og.read(file).iloc[5:]).save(saved := tmp_path / "m.ogive")
    for model in (og.lm("y ~ d", file), og.load(saved)):
        with pytest.warns(og.OgiveWarning, match="first, as the model's own dates were"):
            assert model.predict(new).tolist() == pytest.approx([days], abs=0.1)
        assert model.predict({"d": ["01/02/2024"]}).tolist() == pytest.approx([days], abs=0.1)
        # What the new rows show of themselves prevails.
        assert model.predict({"d": ["01/02/2024", "13/02/2024"]}).iloc[0] == pytest.approx(31, abs=0.1)


def test_a_model_that_saw_no_order_still_asks(tmp_path, new):
    training("%Y-%m-%d").to_csv(file := tmp_path / "old.csv", index=False)
    with pytest.raises(og.DataError, match="whether the day or the month comes first"):
        og.lm("y ~ d", file).predict(new)
