"""Two failure modes of least squares as a classifier, on synthetic points."""

import numpy as np

from fitstudy.lessons.common.array_models import (
    compute_linear_coefficients,
    fit_arrays,
    predict_arrays,
    predict_class_codes,
)
from fitstudy.lessons.discriminative.datasets import make_blobs
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult

_BINARY_CENTERS = ((-1, 1), (1, -1), (8, -3))  # the last two blobs have the same class
_THREE_CLASS_CENTERS = ((-3, 0), (0, 1), (3, 0))
_CLASS_ENCODINGS = ((1, 2, 3), (2, 1, 3), (1, 3, 2))  # the other permutations are reflections
_OPTIONS_BY_KIND = {"least_squares": {}, "logistic": {"l2": 0.1, "standardize": False}}


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the fits without and with a distant blob, and to three classes. `inputs` is unused."""
    x, blob_indices = make_blobs(_BINARY_CENTERS, rows_per_blob=30, standard_deviation=0.65)
    y, is_near = np.minimum(blob_indices, 1), blob_indices < 2
    return {
        "near": _fit_classifiers(x[is_near], y[is_near]),
        "all": _fit_classifiers(x, y),
        "three_classes": _compare_encodings(),
    }


def _fit_classifiers(x: np.ndarray, y: np.ndarray) -> LessonResult:
    result: LessonResult = {"x": x, "y": y}
    for kind, options in _OPTIONS_BY_KIND.items():
        model = fit_arrays(x, y, kind, **options)
        result[kind] = {
            "coefficients": compute_linear_coefficients(model),
            "error_count": (predict_class_codes(model, x) != y).sum(),
        }
    return result


def _compare_encodings() -> LessonResult:
    """Count the errors of regression on each numeric encoding of the classes, and of softmax."""
    x, y = make_blobs(_THREE_CLASS_CENTERS, rows_per_blob=30, standard_deviation=0.65)
    encodings = []
    for codes in _CLASS_ENCODINGS:
        target = np.array(codes)[y]
        predicted = predict_arrays(fit_arrays(x, target, "linear"), x)[:, 0].round().clip(1, 3)
        encodings.append({"codes": codes, "error_count": (predicted != target).sum()})
    softmax = fit_arrays(x, y, "logistic", **_OPTIONS_BY_KIND["logistic"])
    error_count = (predict_class_codes(softmax, x) != y).sum()
    return {"x": x, "y": y, "encodings": encodings, "softmax_error_count": error_count}
