from dataclasses import dataclass

import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.model import Model
from fitstudy.models.registry import get_model_spec, parse_hyperparameters
from fitstudy.models.training_set import TrainingSet


def build_table(x):
    x = np.asarray(x, float).reshape(len(x), -1)
    return Table(tuple(Column(f"x{index}") for index in range(x.shape[1])), x)


@dataclass
class ArrayFit:
    """A model with its training data. `coefficients` and `std_errors` are scores × terms."""

    model: Model
    dataset: Dataset
    coefficients: np.ndarray
    std_errors: np.ndarray

    def predict_response(self, x=None):
        """Predict `x`, by default the training rows."""
        return self.model.predict_response(self.dataset.table if x is None else build_table(x))

    def count_correct(self, x=None, class_indices=None):
        """Count the rows of `x`, by default the training rows, that are classified correctly."""
        if x is None:
            x, class_indices = self.dataset.table.values, self.dataset.target
        return (self.model.predict_class_indices(build_table(x)) == class_indices).sum()


@pytest.fixture
def fit_arrays():
    """A function that fits a kind to the arrays `x` and `y`, and returns an ArrayFit."""

    def fit(kind, x, y, sample_weights=None, **options):
        table, classes = build_table(x), ()
        if get_model_spec(kind).task != "regression":
            labels, y = np.unique(y, return_inverse=True)
            classes = tuple(map(str, labels))
        dataset = Dataset(
            table, list(table.column_indices), y, classes, sample_weights=sample_weights
        )
        training_set = TrainingSet(dataset, np.arange(len(y)))
        model = fit_model(training_set, parse_hyperparameters({"kind": kind, **options}))
        rows = compute_coefficients(model, training_set)
        shape = (len({row.class_name for row in rows}), -1) if rows else (0,)
        return ArrayFit(
            model,
            dataset,
            coefficients=np.array([row.value for row in rows]).reshape(shape),
            std_errors=np.array([row.std_error for row in rows], float).reshape(shape),
        )

    return fit


@pytest.fixture
def make_blobs():
    """A function that returns `x` and `y`: overlapping classes, and correlated unscaled columns."""

    def make_arrays(row_count, column_count, class_count, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(row_count) % class_count
        x = rng.normal(size=(row_count, column_count)) + rng.normal(size=(row_count, 1))
        x += rng.normal(size=(class_count, column_count))[y] / np.sqrt(column_count)
        return (x + rng.normal(size=column_count)) * np.exp(rng.normal(size=column_count)), y

    return make_arrays
