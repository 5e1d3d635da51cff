"""scikit-learn's own checks, in full, on every adapter with its default arguments."""

import pytest
from sklearn.utils import estimator_checks as checks

import ogive.sklearn as adapters

# The checks' tables are tiny or perfectly separated, which ogive rightly remarks on.
pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")


@pytest.mark.parametrize("name", adapters.__all__)
def test_check_estimator(name):
    outcomes = checks.check_estimator(getattr(adapters, name)(), on_skip=None)

    # scikit-learn skips its array API check for any estimator, unless SciPy was started in that mode.
    assert {each["check_name"] for each in outcomes if each["status"] != "passed"} <= {"check_array_api_input"}
    assert len(outcomes) > 40


@pytest.mark.parametrize("name", ["LinearRegressor", "LDAClassifier", "ColumnScaler", "Imputer", "PCA", "KMeans"])
def test_column_names_are_held_to_the_fit(name):
    checks.check_dataframe_column_names_consistency(name, getattr(adapters, name)())


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("name", ["ColumnScaler", "Imputer", "PCA", "KMeans"])
@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
    ],
)
def test_output_names_and_containers(name, check):
    check(name, getattr(adapters, name)())
