import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.data.reading.batches import read_batches
from ogive.data.reading.options import ReadOptions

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


@pytest.mark.parametrize("formula", ["y ~ d", "y ~ d + e"])
def test_an_order_that_another_column_shows_prevails_over_the_models(tmp_path, formula):
    others = DAYS[np.random.default_rng(1).permutation(90)].strftime("%d/%m/%Y")
    training("%d/%m/%Y").assign(e=others).to_csv(old := tmp_path / "old.csv", index=False)
    model, rows = og.lm(formula, old), pd.DataFrame({"d": ["01/02/2024"] * 400, "e": "01/03/2024"})
    rows.loc[399, "e"] = "01/25/2024"
    rows.to_csv(file := tmp_path / "new.csv", index=False)
    for given in (rows, file):
        assert model.predict(given).tolist() == pytest.approx([1] * 400, abs=0.1)
    batches = list(read_batches(file, ReadOptions(), model.design.wanted, batch_bytes=2000))
    assert len(batches) > 1
    assert set(pd.concat(batch.frame["d"] for batch in batches)) == {pd.Timestamp("2024-01-02")}


def test_a_partition_does_not_take_the_models_order_against_the_others(tmp_path):
    training("%d/%m/%Y").to_csv(file := tmp_path / "old.csv", index=False)
    rows = dd.from_pandas(pd.DataFrame({"d": ["01/02/2024", "01/25/2024"]}), 2)
    with pytest.raises(og.DataError, match="whether the day or the month comes first"):
        og.lm("y ~ d", file).predict(rows).compute()
