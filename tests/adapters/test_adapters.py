import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import special
from sklearn import decomposition, discriminant_analysis, linear_model, preprocessing
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import ogive as og
import ogive.sklearn as adapters

from support import dataset

EVERY = [getattr(adapters, name) for name in adapters.__all__]
MODELS = [kind for kind in EVERY if is_classifier(kind()) or is_regressor(kind())]
SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]
FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def birds():
    """Text columns, missing cells, and an index that repeats."""
    table = dataset("penguins").dropna(subset=["sex"]).iloc[::3][["species", *SIZES, "body_mass_g", "sex"]]
    table.iloc[::9, 1] = np.nan
    table.iloc[::13, 0] = None
    return table.set_axis(np.arange(len(table)) // 2)


@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
@pytest.mark.parametrize("kind", MODELS)
def test_an_adapter_gives_the_answers_of_its_function(kind, birds):
    target = "sex" if is_classifier(kind()) else "body_mass_g"
    X, y = birds.drop(columns=target), birds[target]
    direct = kind._function(f"{target} ~ .", birds, missing=kind._missing)

    fitted = pickle.loads(pickle.dumps(clone(kind()).fit(pl.from_pandas(X), pl.from_pandas(y))))

    np.testing.assert_array_equal(fitted.predict(X), direct.predict(X))
    assert fitted.result_.formula == direct.formula
    assert fitted.result_.n == len(birds)
    assert list(fitted.feature_names_in_) == list(X.columns)


@pytest.mark.parametrize("kind", EVERY)
def test_every_parameter_reaches_the_function_and_has_its_default(kind, birds, monkeypatch):
    known = inspect.signature(kind._function).parameters
    own = {"terms", "unseen", "family", "random_state", "n_jobs"}
    defaults = {name: value for name, value in kind().get_params().items() if name not in own}
    assert defaults == {name: known[name].default for name in defaults}

    class Called(Exception):
        pass

    def record(*arguments, **options):
        raise Called(options)

    monkeypatch.setattr(kind, "_function", record)
    marks = {name: object() for name in kind().get_params() if name not in ("terms", "random_state", "n_jobs")}
    marks |= {"family": "poisson"} if "family" in marks else {}
    seeded = {"random_state": 7, "n_jobs": 1} if "seed" in known else {}
    with pytest.raises(Called) as called:
        kind(**marks, **seeded).fit(birds[SIZES], birds["sex"] == "male")
    assert (marks | ({"seed": 7, "threads": 1} if seeded else {})).items() <= called.value.args[0].items()


def test_the_numbers_are_those_of_scikit_learns_own_estimators(birds):
    rows = birds.dropna()
    X, mass, species = rows[SIZES].to_numpy(), rows["body_mass_g"].to_numpy(), rows["species"].to_numpy(str)

    ours, theirs = adapters.LinearRegressor().fit(X, mass), linear_model.LinearRegression().fit(X, mass)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-10)
    ours, theirs = adapters.LDAClassifier(), discriminant_analysis.LinearDiscriminantAnalysis()
    np.testing.assert_array_equal(ours.fit(X, species).predict(X), theirs.fit(X, species).predict(X))
    ours, theirs = adapters.PCA(components=2, standardize=False), decomposition.PCA(2)
    np.testing.assert_allclose(abs(ours.fit_transform(X)), abs(theirs.fit_transform(X)), atol=1e-9)
    ours, theirs = adapters.ColumnScaler(method="minmax"), preprocessing.MinMaxScaler()
    np.testing.assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [adapters.LogisticClassifier, adapters.StepwiseClassifier, adapters.LassoClassifier])
def test_coefficients_give_the_probabilities(kind, classes):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(150, 4)), columns=["a b", "c", "d", "idle"])
    fitted = kind().fit(X, (X.to_numpy()[:, :classes] + rng.gumbel(size=(150, classes))).argmax(axis=1))

    links = X.to_numpy() @ fitted.coef_.T + fitted.intercept_

    links = np.column_stack([np.zeros(150), links]) if classes == 2 else links
    np.testing.assert_allclose(special.softmax(links, axis=1), fitted.predict_proba(X))


def test_columns_can_be_selected_by_a_model(birds):
    X = np.random.default_rng(1).normal(size=(120, 5))
    y = 3 * X[:, 1] - 3 * X[:, 4] + np.sin(np.arange(120))
    for model in (adapters.LassoRegressor(), adapters.StepwiseRegressor(), adapters.ForestRegressor(trees=50)):
        assert SelectFromModel(model, threshold="mean").fit(X, y).get_support(indices=True).tolist() == [1, 4]
    assert not hasattr(adapters.LinearRegressor().fit(birds[["species"]], birds["body_mass_g"]), "coef_")


def test_a_regressor_never_models_classes():
    X, y = np.random.default_rng(1).normal(size=(60, 2)), np.arange(60) % 2
    assert {kind().fit(X, y).result_.task for kind in MODELS if is_regressor(kind())} == {"regression"}
    with pytest.raises(ValueError, match="use a classifier"):
        adapters.GLMRegressor(family="binomial").fit(X, y)


def test_terms_and_weights_name_columns_of_x(birds):
    rows = birds.dropna().assign(w=lambda table: table["bill_depth_mm"] - 12)
    X, y = rows[["flipper_length_mm", "w"]], rows["body_mass_g"]
    logs = np.log(X[["flipper_length_mm"]])

    ours = adapters.LinearRegressor(terms="log(flipper_length_mm)", weights="w").fit(X, y)

    np.testing.assert_allclose(ours.predict(X), linear_model.LinearRegression().fit(logs, y, X["w"]).predict(logs))
    for option in ("weights", "group", "time"):
        assert "w" not in adapters.LinearRegressor(**{option: "w"}).fit(X, y).result_.coef


@pytest.mark.parametrize(
    "labels",
    [
        ["Yes", "yes", ""],
        [-1.0, 3.0, 7.0],
        [2**60, 2**60 + 1, 2**60 + 2],
        [False, True],
        ["10", "9", "09"],
    ],
)
def test_classes_come_back_as_they_were_given(labels):
    places = np.arange(60) % len(labels)
    X, y = 10.0 * places[:, None] + np.random.default_rng(0).normal(size=(60, 2)), np.array(labels)[places]

    fitted = adapters.LDAClassifier().fit(X, y)

    np.testing.assert_array_equal(fitted.predict(X), y, strict=True)
    np.testing.assert_array_equal(fitted.classes_[fitted.predict_proba(X).argmax(axis=1)], y)


def test_a_class_that_counts_for_nothing_keeps_its_column():
    y = np.arange(60) % 3
    X = pd.DataFrame({"x": y + np.random.default_rng(0).normal(size=60) / 9, "times": (y != 1) * 2})

    shares = adapters.LDAClassifier(frequency="times").fit(X, y).predict_proba(X)

    assert not shares[:, 1].any()
    np.testing.assert_array_equal(shares.argmax(axis=1)[y != 1], y[y != 1])


def test_a_regressor_takes_two_values_as_numbers_and_a_column_may_share_ys_name():
    X = pd.DataFrame({"y": np.arange(40.0)})
    fitted = adapters.TreeRegressor().fit(X, (X["y"] > 19) * 5)
    assert fitted.result_.task == "regression"
    np.testing.assert_array_equal(fitted.predict(X), (X["y"] > 19) * 5)


@pytest.mark.filterwarnings("ignore:Extrapolating:ogive.OgiveWarning")
@pytest.mark.parametrize("container", ["default", "pandas", "polars"])
def test_text_and_gaps_flow_through_a_pipeline_in_a_grid_search(container, birds):
    X, y = birds.drop(columns="body_mass_g"), birds["body_mass_g"]
    X.iloc[0, 0] = "seen once"
    steps = adapters.Imputer(method="mean"), adapters.ColumnScaler(method="zscore"), adapters.LassoRegressor()
    pipeline = make_pipeline(*steps).set_output(transform=container)
    grid = {"lassoregressor__penalty": [1e4, 5.0]}

    search = GridSearchCV(pipeline, grid, cv=FOLDS, error_score="raise").fit(X, y)

    assert search.best_params_ == {"lassoregressor__penalty": 5.0}
    assert search.best_score_ > 0.75
    assert "sexmale" in search.best_estimator_[-1].result_.coef


def test_scorers_find_probabilities_or_decision_values(birds):
    X, y = birds.drop(columns="sex"), birds["sex"]
    for model in (adapters.SVMClassifier(cost=1, gamma=0.2, probability=False), adapters.PerceptronClassifier()):
        assert not hasattr(model, "predict_proba")
        assert cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc", error_score="raise").min() > 0.75


@pytest.mark.parametrize("kind", [adapters.KMeans, adapters.Mixture])
def test_clusters_count_from_zero_and_no_row_is_left_out(kind, birds):
    fitted = kind(k=3).fit(birds[SIZES])
    np.testing.assert_array_equal(fitted.labels_, fitted.result_.labels - 1)
    np.testing.assert_array_equal(fitted.predict(pa.table(birds[SIZES].reset_index(drop=True))), fitted.labels_)
    assert set(fitted.labels_) == {0, 1, 2}


def test_scores_are_the_results_own_figures(birds):
    X = birds[SIZES].dropna()
    means, mixture = adapters.KMeans(k=3).fit(X), adapters.Mixture(k=2, covariance="full").fit(X)
    assert means.score(X) == pytest.approx(-means.result_.within_ss)
    assert mixture.score(X) == pytest.approx(mixture.result_.log_likelihood / len(X))
    np.testing.assert_allclose(means.cluster_centers_, X.groupby(means.labels_).mean())


def test_a_gap_is_filled_although_the_training_rows_had_none(birds):
    X = birds[SIZES].dropna()
    holed, filled = X.assign(bill_depth_mm=np.nan), X.assign(bill_depth_mm=X["bill_depth_mm"].mean())
    for fitted in (adapters.PCA().fit(X), adapters.KMeans(k=3).fit(X)):
        np.testing.assert_allclose(fitted.transform(holed), fitted.transform(filled))


def test_scaling_is_undone(birds):
    scaler = adapters.ColumnScaler(method="zscore").fit(birds[SIZES])
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(birds[SIZES])), birds[SIZES])


def test_no_column_of_an_array_is_taken_for_an_id():
    X = np.column_stack([np.arange(200), np.random.default_rng(0).normal(size=200)])
    assert adapters.PCA().fit_transform(X).shape == (200, 2)


def test_a_refusal_is_a_value_error_and_leaves_no_stale_fit(birds):
    X, y = birds[SIZES], birds["body_mass_g"]
    fitted = adapters.LinearRegressor().fit(X, y)
    with pytest.raises(ValueError, match="bill_depth_mm") as refusal:
        fitted.set_params(terms="bill_depth").fit(X, y)
    assert isinstance(refusal.value, og.OgiveError)
    with pytest.raises(NotFittedError):
        fitted.predict(X)


@pytest.mark.parametrize("dtype", ["str", "string", "category", object])
def test_a_missing_class_is_refused(dtype, birds):
    with pytest.raises(ValueError, match="y has missing values"):
        adapters.LDAClassifier().fit(birds[SIZES], birds["species"].astype(dtype))


def test_a_missing_extra_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import ogive.sklearn"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install "ogive[sklearn]"' in ended.stderr.splitlines()[-1]


@pytest.mark.parametrize("whole", [True, False])
def test_sample_weight_gives_scikit_learns_coefficients(whole):
    generator = np.random.default_rng(3)
    X, weights = generator.normal(size=(80, 2)), generator.uniform(0, 4, 80).round(0 if whole else 2)
    counts = generator.poisson(np.exp(X[:, 0] / 2))
    exact = {"tol": 1e-12, "solver": "newton-cholesky"}
    for ours, theirs, y in [
        (adapters.LinearRegressor(), linear_model.LinearRegression(), counts),
        (adapters.GLMRegressor(family="poisson"), linear_model.PoissonRegressor(alpha=0, **exact), counts),
        (adapters.LogisticClassifier(), linear_model.LogisticRegression(C=np.inf, **exact), counts > 0),
    ]:
        np.testing.assert_allclose(ours.fit(X, y, weights).coef_, theirs.fit(X, y, weights).coef_, rtol=1e-6)
        assert ours.result_.n == (weights.sum() if whole else np.count_nonzero(weights))
    with pytest.raises(ValueError, match="just one of them"):
        adapters.LinearRegressor(weights="x1").fit(X, counts, weights)


def test_sample_weight_may_be_a_population():
    generator = np.random.default_rng(4)
    X, y, people = generator.normal(size=(80, 2)), generator.normal(size=80), generator.integers(10**5, 10**8, 80)
    ours, theirs = adapters.LinearRegressor().fit(X, y, people), linear_model.LinearRegression().fit(X, y, people)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-9)
