import numpy as np
import pytest
from scipy import stats

from ogive.core import metrics


def test_the_aucs_error_with_clusters_matches_its_spread_over_samples():
    generator, unit = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    found = []
    for _ in range(400):
        # Units shift both classes together, which cancels within a unit and so narrows the spread.
        is_event = generator.random(400) < 0.4
        scores = 2 * generator.normal(size=40)[unit] + 2 * is_event + generator.normal(size=400)
        found.append(metrics.auc_and_error(is_event, scores, unit))
    areas, errors = np.transpose(found)
    assert errors.mean() == pytest.approx(areas.std(), rel=0.1)


@pytest.mark.parametrize("successes", [0, 3, 20])
def test_wilson_matches_scipy(successes):
    expected = stats.binomtest(successes, 20).proportion_ci(method="wilson")
    assert metrics.wilson_interval(successes / 20, 20) == pytest.approx(expected, abs=1e-14)
