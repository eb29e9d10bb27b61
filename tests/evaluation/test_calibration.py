import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from fitstudy.evaluation.calibration import fit_recalibration, smooth_outcomes


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    logits = 3 * rng.normal(size=300) - 1
    return logits, rng.random(300) < special.expit(0.5 * logits + 0.3)


def test_slope_and_intercept_match_statsmodels(sample):
    logits, outcomes = sample
    binomial = sm.families.Binomial()
    references = {
        True: sm.GLM(outcomes, sm.add_constant(logits), binomial).fit(tol=1e-12),
        False: sm.GLM(outcomes, np.ones(300), binomial, offset=logits).fit(tol=1e-12),
    }
    for fit_slope, reference in references.items():
        actual = fit_recalibration(logits, outcomes, np.ones(len(outcomes)), [None], fit_slope)
        expected = [reference.params[-1], *reference.conf_int()[-1]]
        assert [actual.value, actual.low, actual.high] == pytest.approx(expected, rel=1e-5)


def test_clustered_slope_interval_matches_statsmodels(sample):
    logits, outcomes = sample
    clusters = np.arange(300) // 10
    reference = sm.Logit(outcomes, sm.add_constant(logits)).fit(
        disp=False, cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    actual = fit_recalibration(logits, outcomes, np.ones(300), [clusters], fit_slope=True)
    assert [actual.low, actual.high] == pytest.approx(reference.conf_int()[-1], rel=1e-3)


def test_separated_or_constant_logits_have_no_slope():
    outcomes = np.arange(20) >= 10
    assert (
        fit_recalibration(np.arange(20.0), outcomes, np.ones(len(outcomes)), [None], fit_slope=True)
        is None
    )
    assert (
        fit_recalibration(np.zeros(20), outcomes, np.ones(len(outcomes)), [None], fit_slope=True)
        is None
    )


def test_smooth_curve_matches_statsmodels_lowess(sample):
    probabilities, outcomes = special.expit(sample[0]), sample[1]
    grid, smoothed = smooth_outcomes(probabilities, outcomes, np.ones(300))
    expected = sm.nonparametric.lowess(outcomes, probabilities, frac=0.75, it=0, xvals=grid)
    np.testing.assert_allclose(smoothed, expected.clip(0, 1), atol=1e-9)
