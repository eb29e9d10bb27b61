"""Logistic regression on polynomial features, for synthetic classes with a circular boundary."""

import numpy as np

from fitstudy.lessons.common.array_models import (
    compute_boundary_grid,
    compute_log_loss,
    fit_arrays,
    predict_class_codes,
)
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.randomness import draw_normal, draw_uniform

type LabeledPoints = tuple[np.ndarray, np.ndarray]

_TRAIN_ROW_COUNT, _TEST_ROW_COUNT = 100, 2_000
_RADIUS, _NOISE_SCALE = 0.75, 0.15
_HIGH_DEGREE = 6
_L2_VALUES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3)


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the scores of an l2 sweep, and five models with boundaries. `inputs` is not used."""
    train, test = make_circle(_TRAIN_ROW_COUNT, stream=0), make_circle(_TEST_ROW_COUNT, stream=1)
    sweep = [_evaluate_model(train, test, _HIGH_DEGREE, l2) for l2 in _L2_VALUES]
    best_l2 = min(sweep, key=lambda candidate: candidate["test"]["log_loss"])["l2"]
    plotted_models = {
        "line": (1, 0.0),
        "circle": (2, 0.0),
        "weak": (_HIGH_DEGREE, _L2_VALUES[0]),
        "best": (_HIGH_DEGREE, best_l2),
        "strong": (_HIGH_DEGREE, _L2_VALUES[-1]),
    }
    return {
        "radius": _RADIUS,
        "train_row_count": _TRAIN_ROW_COUNT,
        "test_row_count": _TEST_ROW_COUNT,
        "sweep": sweep,
        "models": {
            name: _evaluate_model(train, test, degree, l2, with_boundary=True)
            for name, (degree, l2) in plotted_models.items()
        },
    }


def make_circle(row_count: int, stream: int) -> LabeledPoints:
    """Return uniform points in [-1, 1]² and their class: 1 if norm + noise < `_RADIUS`, else 0."""
    x = 2 * draw_uniform(2 * row_count, 0, stream).reshape(-1, 2) - 1
    distances = np.sqrt(np.square(x).sum(axis=1)) + _NOISE_SCALE * draw_normal(row_count, 1, stream)
    return x, (distances < _RADIUS).astype(np.int64)


def _evaluate_model(
    train: LabeledPoints, test: LabeledPoints, degree: int, l2: float, with_boundary: bool = False
) -> LessonResult:
    model = fit_arrays(*train, "logistic", degree=degree, l2=l2)
    result: LessonResult = {"degree": degree, "l2": l2, "term_count": model.term_count}
    for split, (x, y) in (("train", train), ("test", test)):
        result[split] = {
            "accuracy": (predict_class_codes(model, x) == y).mean(),
            "log_loss": compute_log_loss(model, x, y),
        }
    if with_boundary:
        result["boundary"] = compute_boundary_grid(model, *train)
    return result
