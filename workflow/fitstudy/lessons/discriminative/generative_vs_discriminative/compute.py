"""LDA and naive Bayes against logistic regression, by training-set size and by label noise.

Every setting uses the same random splits, so the differences between models are paired.
"""

import math

import numpy as np

from fitstudy.dataset import Dataset, Table
from fitstudy.errors import StudyError
from fitstudy.lessons.common.array_models import build_table
from fitstudy.lessons.discriminative.datasets import load_water_arrays
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet
from fitstudy.statistics.confidence_intervals import compute_t_critical_value
from fitstudy_kernels.randomness import draw_permutation, draw_uniform

SPLIT_COUNT = 400
_TRAIN_FRACTIONS = (0.1, 0.15, 0.25, 0.5, 1.0)  # of the rows that are not test rows
_FLIP_RATES = (0.0, 0.1, 0.2, 0.3, 0.4)
_MIN_ROW_COUNT = 30
_SPLIT_SEED, _FLIP_SEED = 0, 1
_HYPERPARAMETERS = {
    kind: parse_hyperparameters({"kind": kind}) for kind in ("lda", "gaussian_nb", "logistic")
}


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the mean test accuracies and their differences, "by_size" and "by_noise"."""
    arrays = load_water_arrays(inputs)
    table, y, row_count = build_table(arrays.x), arrays.y, len(arrays.y)
    if row_count < _MIN_ROW_COUNT:
        raise StudyError(
            f"The study water must have at least {_MIN_ROW_COUNT} complete rows, got {row_count}."
        )
    test_row_count = row_count // 3
    max_train_count = row_count - test_row_count
    return {
        "classes": arrays.classes,
        "split_count": SPLIT_COUNT,
        "row_count": row_count,
        "test_row_count": test_row_count,
        "by_size": [
            _evaluate_setting(table, y, round(fraction * max_train_count), test_row_count, 0.0)
            for fraction in _TRAIN_FRACTIONS
        ],
        "by_noise": [
            _evaluate_setting(table, y, max_train_count, test_row_count, flip_rate)
            for flip_rate in _FLIP_RATES
        ],
    }


def _evaluate_setting(
    table: Table, y: np.ndarray, train_row_count: int, test_row_count: int, flip_rate: float
) -> LessonResult:
    """Score the models on every split, with training labels flipped at the rate `flip_rate`."""
    accuracies_by_split = []
    for split_index in range(SPLIT_COUNT):
        order = draw_permutation(len(y), _SPLIT_SEED, split_index)
        is_flipped = draw_uniform(len(y), _FLIP_SEED, split_index) < flip_rate
        noisy_y = np.where(is_flipped, 1 - y, y)
        dataset = Dataset(table, list(table.column_indices), noisy_y, ("0", "1"))
        training_set = TrainingSet(dataset, np.sort(order[:train_row_count]))
        accuracies_by_split.append(_score_models(training_set, y, order[-test_row_count:]))
    accuracies = dict(zip(_HYPERPARAMETERS, np.array(accuracies_by_split).T, strict=True))
    return {
        "train_row_count": train_row_count,
        "flip_rate": flip_rate,
        "accuracy": {kind: _estimate_mean(values) for kind, values in accuracies.items()},
        "difference": {
            kind: _estimate_mean(accuracies[kind] - accuracies["logistic"])
            for kind in ("lda", "gaussian_nb")
        },
    }


def _score_models(
    training_set: TrainingSet, y_true: np.ndarray, test_indices: np.ndarray
) -> list[float]:
    """Return the accuracy of each model on the rows `test_indices` of the unflipped `y_true`."""
    dataset, y_test = training_set.dataset, y_true[test_indices]
    if len(training_set.classes) == 1:  # every model would predict the only training class
        only_class = dataset.target[training_set.row_indices[0]]
        return [(y_test == only_class).mean()] * len(_HYPERPARAMETERS)
    models = (fit_model(training_set, options) for options in _HYPERPARAMETERS.values())
    return [
        (model.predict_class_indices(dataset.table, test_indices) == y_test).mean()
        for model in models
    ]


def _estimate_mean(values: np.ndarray) -> dict[str, float]:
    """Return the mean of `values`, with a 95% t interval for the mean over all possible splits."""
    mean, standard_deviation = float(values.mean()), float(values.std(ddof=1))
    critical_value = compute_t_critical_value(len(values) - 1)
    half_width = critical_value * standard_deviation / math.sqrt(len(values))
    return {
        "value": mean,
        "low": mean - half_width,
        "high": mean + half_width,
        "standard_deviation": standard_deviation,
    }
