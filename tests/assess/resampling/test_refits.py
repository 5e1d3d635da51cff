from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import ogive as og

from support import dataset

CARS = dataset("mtcars")


def noisy(n, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "z"])
    return data.assign(y=2 * data.x + np.abs(data.x) * rng.normal(size=n))


def test_the_quick_route_equals_refitting_and_least_squares():
    def by_numpy(d):
        return np.linalg.lstsq(np.c_[np.ones(len(d)), d.wt, d.hp], d.mpg)[0]

    model = og.lm("mpg ~ wt + hp", CARS)
    quick = og.bootstrap(model, resamples=60)
    for other in (og.bootstrap(model, lambda fit: fit.coef, resamples=60), og.bootstrap(CARS, by_numpy, resamples=60)):
        np.testing.assert_allclose(quick.replicates, other.replicates, rtol=1e-8)
        np.testing.assert_allclose(quick.table(), other.table(), rtol=1e-6)
    assert "coefficient of wt" in quick.conclusion
    assert len(quick.plot().axes) == 3


def test_standard_errors_approach_the_sandwich_and_obey_the_models_groups():
    data = noisy(400)
    x = np.c_[np.ones(400), data.x]
    bread = np.linalg.pinv(x)
    sandwich = np.sqrt(np.square(bread * (data.y - x @ bread @ data.y).to_numpy()).sum(axis=1))
    copies = pd.concat([data.assign(who=np.arange(400))] * 4)
    for model in (og.lm("y ~ x", data), og.lm("y ~ x", copies, group="who")):
        np.testing.assert_allclose(og.bootstrap(model, resamples=2000).std_error, sandwich, rtol=0.06)


def test_rows_in_time_are_drawn_in_blocks():
    data = noisy(512).assign(day=np.arange(512))
    data["y"] = data.z.rolling(8, min_periods=1).mean()
    rows, blocks = (og.bootstrap(og.lm("y ~ 1", data, time=time), resamples=300) for time in (None, "day"))
    assert blocks.std_error > 1.8 * rows.std_error


def test_selection_is_repeated_in_each_resample():
    result = og.bootstrap(og.stepwise("y ~ x + z", noisy(80), criterion="bic"), resamples=60)
    assert result.selection["x"] == 1
    assert result.selection["z"] < 0.5
    assert "x is chosen in at least 90%" in result.conclusion


def test_learnt_transforms_are_pointed_out():
    assert "afresh" in str(og.bootstrap(og.lm("mpg ~ poly(wt, 2)", CARS), resamples=20, method="basic"))


def test_a_resample_without_the_baseline_level_is_not_used():
    data = pd.DataFrame({"g": ["a"] + ["b", "c"] * 20, "x": np.arange(41.0) % 7})
    data["y"] = np.where(data.g == "a", 100, 2) + np.arange(41) % 3
    for model in (og.lm("y ~ g + x", data), og.glm("y ~ g + x", data, family="poisson")):
        found = og.bootstrap(model, resamples=40, method="percentile").replicates["gc"]
        assert found.isna().any()
        assert found.max() < model.coef["gc"] / 2


def test_predictions_and_a_loaded_model(tmp_path):
    model, new = og.lm("mpg ~ wt", CARS), pd.DataFrame({"wt": [2.0, 4.0]})
    coefficients = og.bootstrap(model, resamples=30)
    predicted = og.bootstrap(model, new=new, resamples=30, method="percentile")
    np.testing.assert_allclose(predicted.replicates, coefficients.replicates.to_numpy() @ [[1, 1], [2, 4]])
    model.save(tmp_path / "m.ogive")
    with pytest.raises(og.ModelError, match="data="):
        og.bootstrap(og.load(tmp_path / "m.ogive"))
    again = og.bootstrap(og.load(tmp_path / "m.ogive"), data=CARS, resamples=30)
    pd.testing.assert_frame_equal(again.table(), coefficients.table())


def test_a_model_without_coefficients_is_scored_out_of_bag():
    data = noisy(120).assign(label=np.random.default_rng(1).choice(["a", "b"], 120))
    result = og.bootstrap(og.knn("label ~ x + z", data, k=1, kernel="rectangular", distance="euclidean"), resamples=30)
    assert 0.35 < result.estimate["accuracy"] < 0.65  # On its own rows, one neighbour is always right.
    assert "accuracy on new rows" in result.conclusion


def test_standard_errors_on_many_rows_are_hc0s_within_monte_carlo_error():
    data, resamples = noisy(10_000), 2000
    bread = np.linalg.pinv(np.c_[np.ones(len(data)), data.x, data.z])
    model = og.lm("y ~ x + z", data)
    hc0 = np.linalg.norm(bread * np.asarray(model.residuals), axis=1)
    errors = [og.bootstrap(model, resamples=resamples, seed=seed).std_error for seed in range(4)]
    z = (np.array(errors) / hc0 - 1) * np.sqrt(2 * resamples)
    assert np.abs(z).max() < 3.5
    assert abs(z.mean()) < 3 / np.sqrt(z.size)


def test_a_tree_is_pruned_afresh_with_a_rows_copies_in_one_fold():
    data = noisy(100).assign(y=np.random.default_rng(1).normal(size=100))
    tree = og.tree("y ~ x + z", data, min_leaf=2)
    leaves = og.bootstrap(tree, lambda fit: fit.leaves, resamples=20, method="percentile")
    assert np.median(leaves.replicates) <= 2  # Copies in different folds would reward a leaf for each row.
    assert "the statistic is estimated" in leaves.conclusion
    scored = og.bootstrap(tree, resamples=20)
    assert 0.9 < scored.estimate["RMSE"] / data.y.std() < 1.3
    assert not scored.bias.any()


def test_an_executor_gives_the_same_answer():
    model = og.glm("carb ~ wt", CARS, family="poisson")
    alone = og.bootstrap(model, resamples=40)
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, get_context("spawn"))):
        with executor:
            pd.testing.assert_frame_equal(og.bootstrap(model, resamples=40, executor=executor).table(), alone.table())
    with pytest.raises(og.ModelError, match="executor="):
        og.bootstrap(model, executor=2)
