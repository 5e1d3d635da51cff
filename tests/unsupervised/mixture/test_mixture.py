import dataclasses
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, special, stats

import ogive as og
from ogive.core.figures import as_svg
from ogive.unsupervised.mixture import em

from support import cases, dataset, matrix, reference

STRUCTURES = {"VII": "spherical", "VVI": "diagonal", "VVV": "full"}
FAITHFUL, PENGUINS = dataset("faithful"), dataset("penguins").drop(columns="year")
RATINGS = pd.DataFrame({"rating": np.repeat([1, 2, 3, 4, 5], [3, 8, 14, 8, 3])})


def case_of(name):
    table, structure, k = name.split("_")
    return dataset(table).select_dtypes("number"), STRUCTURES[structure], int(k), reference("mclust", name)


def checks_of(model):
    return {check.name: check for check in model.checks}


def two_groups(n, seed=0, gap=4.0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(n, 2)) + gap * (random.random((n, 1)) < 0.3), columns=["a", "b"])


@pytest.mark.parametrize("name", cases("mclust"))
def test_the_likelihood_is_as_high_as_mclusts(name):
    data, structure, k, expected = case_of(name)
    model = og.mixture(data, k=k, covariance=structure)
    assert model.log_likelihood > expected["loglik"] - 1e-6
    assert model.bic == pytest.approx(-2 * model.log_likelihood + expected["df"] * np.log(len(data)))


@pytest.mark.parametrize("name", [name for name in cases("mclust") if name[-1] in "23"])
def test_em_from_mclusts_start_reaches_its_answer(name):
    data, structure, k, expected = case_of(name)
    scale = em.learn_scale(data.to_numpy())
    rows = em.Rows(em.standardized(data.to_numpy(), scale))
    start = np.eye(k)[np.array(expected["start"]) - 1]
    fit = rows.climb(rows.blank(em.Shape.of(structure, scale.sds), k), 5000, 1e-14, start)
    assert fit.objective - len(data) * np.log(scale.sds).sum() == pytest.approx(expected["loglik"], abs=1e-7)
    # Parameters are known to about the square root of the likelihood's tolerance.
    np.testing.assert_allclose(fit.weights, expected["weights"], rtol=1e-4)
    np.testing.assert_allclose(scale.restore(fit.means), matrix(expected["means"]), rtol=1e-4)
    variances = [np.diag(matrix(each)) for each in expected["covariances"]]
    np.testing.assert_allclose(fit.variances * scale.sds**2, variances, rtol=1e-3)


def test_faithful_has_two_components_with_mclusts_covariances():
    model, expected = og.mixture(FAITHFUL), reference("mclust", "faithful_VVV_2")
    assert (model.k, model.covariance) == (2, "full")
    assert model.bic == pytest.approx(-expected["bic"])
    np.testing.assert_allclose(model.covariances, [matrix(each) for each in expected["covariances"]], rtol=1e-5)
    assert og.mixture(FAITHFUL, k=range(1, 5), covariance="full", criterion="aic").k > 2


def by_hand(model, data):
    """Each row's log of weight times density, from SciPy."""
    numbers, logs = data[list(model.means)].to_numpy(), np.tile(np.log(model.weights.to_numpy()), (len(data), 1))
    for c, (mean, covariance) in enumerate(zip(model.means.to_numpy(), model.covariances, strict=True)):
        for seen in filter(np.any, np.unique(~np.isnan(numbers), axis=0)):
            rows = (~np.isnan(numbers) == seen).all(axis=1)
            logs[rows, c] += stats.multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(
                numbers[rows][:, seen]
            )
        for name, chances in model.probabilities.items():
            logs[:, c] += np.log(data[name].map(chances.iloc[c]).fillna(1.0).clip(1e-12))
    return logs


@pytest.mark.parametrize("structure", STRUCTURES.values())
def test_missing_cells_and_categories_match_scipy(structure):
    data = PENGUINS.mask(np.random.default_rng(1).random(PENGUINS.shape) < 0.15)
    model = og.mixture(data, k=3, covariance=structure, starts=4)
    logs = by_hand(model, data)
    np.testing.assert_allclose(model.log_density(data), special.logsumexp(logs, axis=1), atol=1e-8)
    np.testing.assert_allclose(model.responsibilities, special.softmax(logs, axis=1), atol=1e-9)
    assert model.log_likelihood == pytest.approx(special.logsumexp(logs, axis=1).sum())
    assert model.labels.equals(model.predict(data))
    known = pd.get_dummies(data["island"], dtype=float).T @ model.responsibilities
    np.testing.assert_allclose(model.probabilities["island"], (known / known.sum()).T, atol=1e-5)


@pytest.mark.parametrize("structure", STRUCTURES.values())
def test_no_nudge_improves_a_fit_with_missing_cells(structure):
    data = two_groups(300).mask(np.random.default_rng(2).random((300, 2)) < 0.2)
    model = og.mixture(data, k=2, covariance=structure)
    assert model.dropped == data.isna().all(axis=1).sum() > 0
    nudges = [[1], [2], *{"spherical": [[3, 4]], "diagonal": [[3], [4]], "full": [[3], [4, 5], [6]]}[structure]]
    for places in nudges:
        for factor in (0.999, 1.001):
            theta = model.state.theta.copy()
            theta[0, places] *= factor
            nudged = dataclasses.replace(model, state=dataclasses.replace(model.state, theta=theta))
            assert nudged.log_density().sum() < model.log_likelihood


def test_the_weights_error_matches_the_curvature_of_the_likelihood():
    x = two_groups(400, gap=3.0)["a"].to_numpy()
    model = og.mixture(x, k=2)
    top = np.array([model.weights[1], *model.means["x1"], *model.sds["x1"]])

    def loss(p):
        return -np.log(p[0] * stats.norm.pdf(x, p[1], p[3]) + (1 - p[0]) * stats.norm.pdf(x, p[2], p[4])).sum()

    hessian = optimize.approx_fprime(top, lambda p: optimize.approx_fprime(p, loss, 1e-5), 1e-5)
    assert model.weight_error == pytest.approx(np.linalg.inv(hessian)[0, 0] ** 0.5, rel=0.02)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_tied_ratings_are_one_component(unit, origin):
    model = og.mixture(RATINGS * unit + origin)
    assert model.k == 1
    assert model.bic - 2 * 36 * np.log(unit) == pytest.approx(113.1236, abs=1e-4)


def test_no_component_wins_by_collapsing():
    normal = np.random.default_rng(3).normal(size=(300, 2))
    assert og.mixture(np.round(1.5 * normal), k=range(1, 6)).k == 1
    assert og.mixture(np.vstack([normal[:100], normal[[0, 0, 0]]]), k=range(1, 6)).k == 1
    spiked = pd.DataFrame({"debt": np.where(normal[:, 0] > 0, 0, normal[:, 1] + 6)})
    model = og.mixture(spiked, k=(1, 2))
    assert "ties in debt" in model.conclusion
    assert checks_of(model)["Tied values"].status == "caution"
    with pytest.raises(og.ModelError, match="tied values of rating"):
        og.mixture(RATINGS, k=5)


def test_tight_and_rare_groups_are_found():
    random = np.random.default_rng(4)
    tight = np.append(random.normal(0, 1e-6, 60), random.normal(5, 1, 140))
    assert og.mixture(tight, k=(1, 2, 3)).sds["x1"].tolist() == pytest.approx([1, 1e-6], rel=0.2)
    rare = random.normal(size=(20_000, 2)) + 12 * (np.arange(20_000) < 20)[:, None]
    assert og.mixture(rare, k=(1, 2, 3), covariance="full").labels.value_counts().tolist() == [19_980, 20]


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_units_and_origin_change_only_what_they_should(unit, origin):
    options = {"k": (1, 2, 3), "covariance": ("diagonal", "full")}
    plain, moved = (
        og.mixture(FAITHFUL.assign(waiting=FAITHFUL["waiting"] * u + o), **options) for u, o in ((1, 0), (unit, origin))
    )
    assert moved.labels.equals(plain.labels)
    assert moved.log_likelihood + 272 * np.log(unit) == pytest.approx(plain.log_likelihood)
    np.testing.assert_allclose((moved.means["waiting"] - origin) / unit, plain.means["waiting"])


def test_threads_polars_and_a_saved_file_give_the_same_numbers(tmp_path):
    model = og.mixture(PENGUINS, k=(2, 3), starts=4, threads=1)
    model.save(tmp_path / "m.ogive")
    loaded = og.load(tmp_path / "m.ogive")
    for other in (loaded, og.mixture(pl.from_pandas(PENGUINS), k=(2, 3), starts=4, threads=3)):
        assert other.predict_proba(PENGUINS.iloc[:, ::-1]).equals(model.responsibilities)
        assert str(other) == str(model)
    assert as_svg(loaded.plot())
    assert "BIC" in loaded.working()
    assert model.predict(PENGUINS.head(0)).empty
    unseen, blank = PENGUINS.assign(island="Elsewhere"), PENGUINS.assign(island=None)
    assert model.predict_proba(unseen).equals(model.predict_proba(blank))


def test_a_damaged_file_is_refused(tmp_path):
    model = og.mixture(FAITHFUL, k=2, covariance="full")
    for theta in (model.state.theta[:, :-1], model.state.theta * [1, 1, 1, 1, 50, 50, 1]):
        state = dataclasses.replace(model.state, theta=theta, weight_error=0.1)
        dataclasses.replace(model, state=state, saved_checks=()).save(tmp_path / "m.ogive")
        with pytest.raises(og.ModelError, match="damaged"):
            og.load(tmp_path / "m.ogive")


def test_categories_alone_give_latent_classes():
    random = np.random.default_rng(5)
    hidden = random.random((1500, 1)) < 0.3
    model = og.mixture(pd.DataFrame(random.random((1500, 5)) < np.where(hidden, 0.85, 0.2)), k=(1, 2, 3))
    assert (model.method, model.k) == ("Latent class model", 2)
    assert model.probabilities["0"]["TRUE"].tolist() == pytest.approx([0.2, 0.85], abs=0.05)
    assert as_svg(model.plot())


SKEWED = np.exp(two_groups(400, gap=0.0))


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("Number of components", dataset("iris").iloc[:, :4], {"k": (1, 2), "covariance": "diagonal"}),
        ("Normal shape", SKEWED, {"k": 1}),
        ("Outliers", SKEWED, {"k": 1}),
        ("Separation", two_groups(3000, gap=1.0), {"k": 2, "covariance": "spherical"}),
        ("Unrelated columns", FAITHFUL, {"k": 1, "covariance": "diagonal"}),
        ("Common units", FAITHFUL, {"k": 2, "covariance": "spherical"}),
        ("Enough rows", dataset("swiss"), {"k": 2, "covariance": "full"}),
        ("Tied values", dataset("mtcars"), {"k": 2}),
    ],
)
def test_checks_can_fail_and_their_remedies_run(name, data, options):
    check = checks_of(og.mixture(data, **options))[name]
    assert check.status in ("caution", "failed")
    assert not check.remedy or eval(check.remedy, {"og": og, "data": data}).n == len(data)


def test_a_true_mixture_passes_its_checks_and_shows_itself():
    model = og.mixture(two_groups(500), k=(1, 2, 3))
    assert {check.status for check in model.checks} == {"ok", "assumed"}
    assert "2 components" in model.conclusion
    assert "95% interval" in model.conclusion
    assert json.loads(json.dumps(model.to_dict(), allow_nan=False))["k"] == 2
    assert model.working(latex=True).startswith(r"\begin")
    assert as_svg(model.plot())
    assert as_svg(og.mixture(RATINGS, k=1).plot())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FAITHFUL.head(0), {}, "no rows"),
        (FAITHFUL.head(1), {}, "No column"),
        (FAITHFUL.head(5), {"k": 3}, "at least 9 rows"),
        (FAITHFUL.assign(twice=2 * FAITHFUL["waiting"]), {"k": 2, "covariance": "full"}, "exact combinations"),
        (FAITHFUL.replace(79, np.inf), {}, "infinite"),
        (FAITHFUL, {"k": 0}, "whole number"),
        (FAITHFUL, {"covariance": "tied"}, "spherical"),
        (FAITHFUL, {"columns": "wait"}, "waiting"),
    ],
)
def test_bad_input_names_the_cause(data, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.mixture(data, **options)


def debtors(n=400):
    random, owes = np.random.default_rng(5), np.arange(n) < n / 4
    debt = np.where(owes, np.round(random.lognormal(7, 1, n)), 0)
    return pd.DataFrame({"age": random.normal(50 - 20 * owes, 4), "debt": debt, "rent": random.normal(5, 1, n)}), owes


@pytest.mark.parametrize("options", [{"k": (1, 2, 3)}, {"k": 2, "covariance": "full"}])
def test_a_heap_of_zeros_is_cut_into_categories_and_hides_no_groups(options, tmp_path):
    data, owes = debtors()
    model = og.mixture(data, **options)
    assert model.labels.tolist() == (1 + owes).tolist()
    assert model.probabilities["debt"].iloc[:, 0].to_dict() == pytest.approx({1: 1, 2: 0}, abs=0.01)
    assert model.probabilities["debt"].loc[2].tolist()[1:] == pytest.approx([0.25] * 4, abs=0.02)
    assert "tied values: debt (often 0)" in " ".join(str(model).split())
    assert model.cv.equals(model.candidates)
    assert og.mixture(data * 1e-9, **options).labels.equals(model.labels)
    model.save(tmp_path / "m.ogive")
    new = pd.DataFrame({"rent": 5.0, "debt": [0, 1e7, 0.5, None], "age": [40, 40, 40, 50]})
    assert og.load(tmp_path / "m.ogive").predict(new).tolist() == [1, 2, 2, 1]


def test_a_heap_that_spoils_no_fit_stays_a_number():
    data, _ = debtors()
    assert og.mixture(data, k=1).means["debt"][1] == pytest.approx(data["debt"].mean())


def test_coded_categories_hide_no_groups_and_invent_none():
    data, owes = debtors()
    region = np.where(owes, 1, 2 + np.arange(400) % 2)
    model = og.mixture(data[["age"]].assign(region=region), k=(1, 2), covariance="diagonal")
    expected = pd.crosstab(1 + owes, region.astype(str), normalize="index")
    np.testing.assert_allclose(model.probabilities["region"][["1", "2", "3"]], expected, atol=0.01)
    unrelated = og.mixture(data[["rent"]].assign(region=region), k=(1, 2), covariance="diagonal")
    assert (unrelated.k, list(unrelated.means)) == (1, ["rent", "region"])


def test_the_conclusion_says_when_ties_capped_the_number_of_components():
    spend = np.repeat([0, 1, 2, 20, 21, 22], [90, 30, 10, 60, 20, 10])
    assert "with one more collapsed onto ties in x1" in og.mixture(spend, k=(1, 2, 3)).conclusion


@pytest.mark.parametrize("missing", [0, 0.4])
def test_one_sphere_pools_the_observed_cells_whatever_the_columns_units(missing):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(200, 3)) * [1, 10, 500]).mask(random.random((200, 3)) < missing)
    gaps = (data - data.mean()).stack().dropna()
    expected = stats.norm.logpdf(gaps, scale=np.sqrt((gaps**2).mean())).sum()
    assert og.mixture(data, k=1, covariance="spherical").log_likelihood == pytest.approx(expected, rel=1e-10)
