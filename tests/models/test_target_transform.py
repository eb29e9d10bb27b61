import numpy as np
import pytest
import statsmodels.api as sm

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import NumericOverflowError, StudyError
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.serialization import load_models, save_models
from fitstudy.models.training_set import TrainingSet


@pytest.fixture
def lognormal_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 2))
    return x, np.exp(1 + 0.5 * x[:, 0] + rng.normal(size=5000))


def test_log_target_is_fitted_on_the_log_scale(fit_arrays, lognormal_rows):
    x, y = lognormal_rows
    result = fit_arrays("linear", x, y, target_transform="log")
    expected = sm.OLS(np.log(y), sm.add_constant(x)).fit()
    np.testing.assert_allclose(result.coefficients[0], expected.params)
    np.testing.assert_allclose(result.std_errors[0], expected.bse)
    smeared = np.exp(expected.fittedvalues) * np.exp(expected.resid).mean()
    np.testing.assert_allclose(result.predict_response()[:, 0], smeared)
    assert result.predict_response([[0, 0]]) == pytest.approx(np.exp(1.5), rel=0.05)


def test_stored_model_predicts_on_the_original_scale(fit_arrays, lognormal_rows, tmp_path):
    result = fit_arrays("linear", *lognormal_rows, target_transform="log")
    save_models(tmp_path / "models.json", {"m": result.model})
    actual = load_models(tmp_path / "models.json")["m"].predict_response(result.dataset.table)
    np.testing.assert_array_equal(actual, result.predict_response())


def test_fit_raises_on_non_positive_target(fit_arrays):
    with pytest.raises(StudyError, match="above 0, which fails in 2 of 4 rows"):
        fit_arrays("linear", [1, 2, 3, 4], [1, 0, -1, 2], target_transform="log")


def test_outlying_feature_value_gives_a_bounded_prediction(fit_arrays, lognormal_rows):
    x, y = lognormal_rows
    predictions = fit_arrays("linear", x, y, target_transform="log").predict_response([[1e4, 0]])
    assert predictions == pytest.approx(2 * y.max())


def test_forecast_of_ordered_rows_is_not_bounded():
    time = np.arange(21.0)
    table = Table((Column("time"),), time[:, None])
    training_set = TrainingSet(Dataset(table, ["time"], 2**time, time_order=time), np.arange(10))
    hyperparameters = parse_hyperparameters({"kind": "linear", "target_transform": "log"})
    model = fit_model(training_set, hyperparameters)
    np.testing.assert_allclose(model.predict_response(table)[:, 0], 2**time)
    with pytest.raises(NumericOverflowError):
        model.predict_response(Table(table.columns, np.array([[1e4]])))


def test_outlying_training_row_does_not_inflate_all_predictions(fit_arrays, lognormal_rows):
    x, y = lognormal_rows
    x[0, 0] = -25
    predictions = fit_arrays("linear", x, y, target_transform="log").predict_response()
    assert predictions.mean() == pytest.approx(y.mean(), rel=0.1)
