import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import FitError
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet

LDA = parse_hyperparameters({"kind": "lda"})


@pytest.fixture
def dataset():
    table = Table((Column("x"),), np.array([[0.0], [1], [10], [11], [20], [21]]))
    return Dataset(table, ["x"], [0, 0, 1, 1, 2, 2], ("a", "b", "c"))


def test_absent_class_is_dropped(dataset):
    model = fit_model(TrainingSet(dataset, [0, 1, 4, 5]), LDA)
    assert model.classes == ("a", "c")
    assert model.predict_class_indices(dataset.table, [5, 0]).tolist() == [1, 0]


def test_empty_training_set_raises(dataset):
    with pytest.raises(FitError, match="no training rows"):
        TrainingSet(dataset, [])


def test_baseline_supports_single_class(dataset):
    model = fit_model(TrainingSet(dataset, [2, 3]), parse_hyperparameters({"kind": "baseline"}))
    assert model.predict_response(dataset.table, [0]).tolist() == [[1.0]]


def test_explicit_preprocessor_imputes_in_new_tables(dataset):
    training_set = TrainingSet(dataset, np.arange(6))
    model = fit_model(training_set, LDA, fit_preprocessor(training_set, LDA))
    imputed, at_mean = model.decision_function(Table((Column("x"),), np.array([[np.nan], [10.5]])))
    np.testing.assert_array_equal(imputed, at_mean)
