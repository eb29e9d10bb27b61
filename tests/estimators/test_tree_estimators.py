import numpy as np
import pytest

from fitstudy import estimators

REGRESSORS = [estimators.GradientBoostingRegressor, estimators.RandomForestRegressor]
CLASSIFIERS = [estimators.GradientBoostingClassifier, estimators.RandomForestClassifier]


@pytest.mark.parametrize("estimator_class", REGRESSORS + CLASSIFIERS)
def test_missingness_is_learned(estimator_class):
    x = np.random.default_rng(0).normal(size=(300, 2))
    y = np.arange(300) % 2
    x[y == 1, 0] = np.nan
    predictions = estimator_class().fit(x, y).predict([[np.nan, 0], [0, 0]])
    np.testing.assert_allclose(predictions, [1, 0], atol=0.05)


@pytest.mark.parametrize("estimator_class", REGRESSORS + CLASSIFIERS)
def test_fit_raises_on_infinity(estimator_class):
    with pytest.raises(ValueError, match="infinity"):
        estimator_class().fit([[0.0], [np.inf]], [0, 1])


@pytest.mark.parametrize("estimator_class", REGRESSORS)
def test_log_target_predicts_mean(estimator_class):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 4))
    means = np.exp(0.5 * x[:, 0])
    y = means * rng.lognormal(-0.32, 0.8, size=6000)
    predictions = estimator_class(target_transform="log").fit(x[:3000], y[:3000]).predict(x[3000:])
    assert predictions.mean() == pytest.approx(means[3000:].mean(), rel=0.06)


@pytest.mark.parametrize("estimator_class", CLASSIFIERS)
def test_balanced_class_weight_equalizes_priors(estimator_class):
    x, y = np.zeros((500, 1)), np.arange(500) < 50
    probabilities = estimator_class(class_weight="balanced").fit(x, y).predict_proba(x[:1])
    np.testing.assert_allclose(probabilities, 0.5, atol=0.03)
