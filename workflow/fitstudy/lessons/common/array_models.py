"""Fitting and scoring of the studies' model kinds on plain arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.evaluation.results import DecisionBoundary, ScatterPoints
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.model import Model
from fitstudy.models.registry import get_model_spec, parse_hyperparameters
from fitstudy.models.training_set import TrainingSet
from fitstudy.statistics.confidence_intervals import compute_wilson_interval
from fitstudy_kernels.elementary import log
from fitstudy_kernels.metrics import PROBABILITY_CLIP

_GRID_SIZE = 100
_GRID_MARGIN = 0.12  # as a fraction of the range of the data


def build_table(x: ArrayLike) -> Table:
    """Return `x`, of shape (row_count,) or (row_count, feature_count), as columns x1, x2, …."""
    values = np.array(x, np.float64, order="C")
    values = values.reshape(len(values), -1)
    return Table(tuple(Column(f"x{index + 1}") for index in range(values.shape[1])), values)


def build_training_set(x: ArrayLike, y: ArrayLike, class_count: int = 0) -> TrainingSet:
    """Return all rows of `x`. `y` holds numbers, or class codes from 0 if `class_count` > 0."""
    table = build_table(x)
    classes = [str(code) for code in range(class_count)]
    dataset = Dataset(table, list(table.column_indices), np.array(y, np.float64), classes)
    return TrainingSet(dataset, np.arange(len(table)))


def fit_arrays(x: ArrayLike, y: ArrayLike, kind: str, **options: Any) -> Model:
    """Fit a model of `kind` with the `options` of a study file to the features `x` and target `y`.

    For a classifier, `y` holds class codes from 0.
    """
    is_regression = get_model_spec(kind).task == "regression"
    training_set = build_training_set(x, y, 0 if is_regression else int(np.asarray(y).max()) + 1)
    hyperparameters = parse_hyperparameters({"kind": kind, **options})
    return fit_model(training_set, hyperparameters, fit_preprocessor(training_set, hyperparameters))


def predict_arrays(model: Model, x: ArrayLike) -> np.ndarray:
    """Return the response of a model from `fit_arrays`, of shape (row_count, output_count)."""
    return model.predict_response(build_table(x))


def predict_class_codes(model: Model, x: ArrayLike) -> np.ndarray:
    """Return the predicted codes of `y`, also if a class was absent from the training rows."""
    codes = np.array([int(name) for name in model.classes])
    return codes[model.predict_class_indices(build_table(x))]


def compute_linear_coefficients(model: Model) -> np.ndarray:
    """Return the intercept and the slopes of a model with one linear score, in original units."""
    return np.array([coefficient.value for coefficient in compute_coefficients(model)])


def compute_log_loss(model: Model, x: ArrayLike, y: np.ndarray) -> float:
    """Return the mean cross-entropy of `model` on the features `x` and the class codes `y`."""
    probabilities = predict_arrays(model, x)[np.arange(len(y)), y]
    return float(-log(probabilities.clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)).mean())


def estimate_accuracy(is_correct: np.ndarray) -> dict[str, float]:
    """Return the mean of the mask `is_correct`, with its counts and its 95% Wilson interval."""
    correct_count, row_count = int(is_correct.sum()), len(is_correct)
    low, high = compute_wilson_interval(correct_count / row_count, row_count)
    return {
        "correct_count": correct_count,
        "row_count": row_count,
        "value": correct_count / row_count,
        "low": low,
        "high": high,
    }


def compute_boundary_grid(model: Model, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Return the serialized `DecisionBoundary` of a binary classifier, on a square around `x`.

    `x` has shape (row_count, 2), and `y` holds the codes 0 and 1.
    """
    first_feature, second_feature = x.T.tolist()
    margin = _GRID_MARGIN * np.ptp(x)
    axis = np.linspace(x.min() - margin, x.max() + margin, _GRID_SIZE)
    grid = np.stack(np.meshgrid(axis, axis), axis=2).reshape(-1, 2)
    probabilities = predict_arrays(model, grid).reshape(_GRID_SIZE, _GRID_SIZE, 2)
    return DecisionBoundary(
        features=("x₁", "x₂"),
        x=axis.tolist(),
        y=axis.tolist(),
        predicted=probabilities.argmax(axis=2).tolist(),
        probability=probabilities[..., 1].round(4).tolist(),
        points=ScatterPoints(
            x=first_feature, y=second_feature, is_test=[False] * len(x), classes=y.tolist()
        ),
    ).model_dump()
