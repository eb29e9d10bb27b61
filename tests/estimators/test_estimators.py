import inspect
import pydoc
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

from fitstudy import estimators
from fitstudy.models.registry import MODEL_KINDS, parse_hyperparameters

ESTIMATOR_CLASSES = [getattr(estimators, name) for name in estimators.__all__]
TERM_ESTIMATOR_CLASSES = [each for each in ESTIMATOR_CLASSES if hasattr(each, "degree")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_check_estimator_passes(estimator_class):
    results = check_estimator(estimator_class())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_every_kind_has_estimator():
    kinds = {estimator_class.kind for estimator_class in ESTIMATOR_CLASSES}
    assert kinds == set(MODEL_KINDS) - {"baseline", "ensemble", "sklearn", "provided"}


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_signature_has_options_and_defaults_of_kind(estimator_class):
    hyperparameters = parse_hyperparameters({"kind": estimator_class.kind})
    study_options = {"kind", "features", "by", "by_features", "exposure"}
    expected = {name: value for name, value in hyperparameters if name not in study_options}
    parameters = inspect.signature(estimator_class).parameters
    assert {name: parameter.default for name, parameter in parameters.items()} == expected
    assert estimator_class().get_params() == expected


def test_help_shows_parameters():
    assert "gap: float = 1e-06" in pydoc.plain(pydoc.render_doc(estimators.SVM))


def test_subclass_inherits_parameters():
    class CustomSVM(estimators.SVM):
        pass

    x, y = load_iris(return_X_y=True)
    assert CustomSVM(l2=3).fit(x, y).model_.hyperparameters.l2 == 3


def test_grid_search_over_pipeline_matches_ridge():
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    grid = [0.1, 10, 1000]
    result = make_pipeline(StandardScaler(), estimators.LinearRegression(standardize=False))
    reference = make_pipeline(StandardScaler(), linear_model.Ridge())
    actual = GridSearchCV(result, {"linearregression__l2": grid}).fit(x, y).cv_results_
    expected = GridSearchCV(reference, {"ridge__alpha": grid}).fit(x, y).cv_results_
    np.testing.assert_allclose(actual["mean_test_score"], expected["mean_test_score"])


def test_coefficient_shapes_and_order_match_scikit_learn():
    x, y = load_iris(return_X_y=True)
    result = estimators.LinearRegression(degree=2).fit(x, y)
    terms = PolynomialFeatures(2, include_bias=False).fit_transform(x)
    reference = linear_model.LinearRegression().fit(terms, y)
    np.testing.assert_allclose(
        [result.intercept_, *result.coef_], [reference.intercept_, *reference.coef_]
    )
    assert estimators.LDA().fit(x, y).coef_.shape == (3, 4)
    assert estimators.LDA().fit(x, y == 1).intercept_.shape == (1,)


def test_predict_returns_original_labels():
    x, y = load_iris(return_X_y=True)
    for labels in (np.array([7, 2, 40]), np.array([-1, 0, 1]), np.array(["c", "a", "b"])):
        assert (estimators.LDA().fit(x, labels[y]).predict(x) == labels[y]).sum() == 147


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("estimator_class", TERM_ESTIMATOR_CLASSES)
def test_fit_raises_on_nan(estimator_class, degree):
    x, y = load_iris(return_X_y=True)
    x[77, 1], y = np.nan, y + 1
    with pytest.raises(ValueError, match="NaN"):
        estimator_class(degree=degree).fit(x, y)


def test_fit_with_splines_raises_on_nan():
    x, y = load_iris(return_X_y=True)
    x[77, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        estimators.LinearRegression(splines=3).fit(x, y)


def test_class_whose_weights_are_zero_is_dropped():
    x, y = load_iris(return_X_y=True)
    estimator = estimators.LDA().fit(x, y, sample_weight=y != 1)
    assert estimator.classes_.tolist() == [0, 2]
    np.testing.assert_array_equal(estimator.predict(x)[y != 1], y[y != 1])


def test_fit_warns_on_separable_classes():
    x, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="separable"):
        estimators.LogisticRegression().fit(x, y)


@pytest.mark.parametrize("l2", [-1, [0.1, 1], "strong"])
def test_fit_raises_on_invalid_parameter(l2):
    with pytest.raises(ValueError, match="l2"):
        estimators.LinearRegression(l2=l2).fit(*load_iris(return_X_y=True))


def assert_not_fitted(estimator, x):
    assert [name for name in vars(estimator) if name.endswith("_")] == []
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    with pytest.raises(NotFittedError):
        estimator.predict(x)
    assert not hasattr(estimator, "coef_")


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("is_refit", [False, True])
@pytest.mark.parametrize(
    ("options", "corrupt_input", "message"),
    [
        ({}, lambda x, y: (x * np.nan, y), "NaN"),
        ({}, lambda x, y: (x, y[1:]), "inconsistent numbers of samples"),
        ({}, lambda x, y: (x, 0 * y), "only one class"),
        ({}, lambda x, y: ([["text"]], [0]), "could not convert"),
        ({"l2": -1}, lambda x, y: (x, y), "a number of at least 0"),
        ({"max_steps": 1}, lambda x, y: (x, y), "without converging"),
    ],
)
def test_failed_fit_leaves_estimator_unfitted(is_refit, options, corrupt_input, message):
    x, y = load_iris(return_X_y=True, as_frame=True)
    estimator = estimators.LogisticRegression(l2=1)
    if is_refit:
        estimator.fit(x, y)
    with pytest.raises((ValueError, ConvergenceWarning), match=message):
        estimator.set_params(**options).fit(*corrupt_input(x, y))
    assert_not_fitted(estimator, x)


@pytest.mark.parametrize("is_refit", [False, True])
def test_interrupted_fit_leaves_estimator_unfitted(monkeypatch, is_refit):
    x, y = load_iris(return_X_y=True)
    estimator = estimators.LDA()
    if is_refit:
        estimator.fit(x, y)
    monkeypatch.setattr("fitstudy.estimators.base.fit_model", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(x, y)
    assert_not_fitted(estimator, x)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_concurrent_fits_and_predictions_match_sequential_ones(estimator_class):
    x, y = load_iris(return_X_y=True)
    y += 1
    shared_estimator = estimator_class().fit(x, y)

    def predict_subset(offset):
        own_estimator = estimator_class().fit(x[offset::5], y[offset::5])
        return np.concatenate([own_estimator.predict(x), shared_estimator.predict(x[offset:])])

    offsets = list(range(5)) * 2
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(predict_subset, offsets))
    for offset, actual in zip(offsets, results, strict=True):
        np.testing.assert_array_equal(actual, predict_subset(offset))
