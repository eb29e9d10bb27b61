"""The perceptron and the linear SVM, on separable synthetic points and on the Water study."""

import numpy as np

from fitstudy.lessons.common.array_models import (
    compute_linear_coefficients,
    estimate_accuracy,
    fit_arrays,
    predict_class_codes,
)
from fitstudy.lessons.common.loss_surface import LossSurface
from fitstudy.lessons.common.study_data import StudyArrays
from fitstudy.lessons.discriminative.datasets import load_water_arrays, make_blobs
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy.models.model import Model
from fitstudy_kernels.optimize.losses import HINGE, LOGISTIC

_SEED_COUNT = 3
_HARD_MARGIN_L2 = 0.001  # small enough that no point violates the margin


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the surrogate losses, the separating lines and the accuracies on the Water study."""
    x, y = make_blobs(((-1.5, -1), (1.5, 1)), rows_per_blob=20, standard_deviation=0.7)
    perceptrons = [fit_arrays(x, y, "perceptron", seed=seed) for seed in range(_SEED_COUNT)]
    svm = fit_arrays(x, y, "svm", l2=_HARD_MARGIN_L2, standardize=False)
    return {
        "losses": _compute_surrogate_losses(),
        "x": x,
        "y": y,
        "perceptrons": [_describe_boundary(model, x, y) for model in perceptrons],
        "svm": _describe_boundary(svm, x, y),
        "water": _score_classifiers(load_water_arrays(inputs)),
    }


def _compute_surrogate_losses() -> LessonResult:
    """Evaluate each loss on one positive row at x = 0, whose margin equals the intercept."""
    margins = np.linspace(-2, 3, 51)
    result = {"margins": margins.tolist()}
    for name, loss_kind in (("hinge", HINGE), ("cross_entropy", LOGISTIC)):
        loss = LossSurface([0.0], [1.0], loss_kind)
        result[name] = [loss.compute_loss((margin, 0)) for margin in margins]
    return result


def _describe_boundary(model: Model, x: np.ndarray, y: np.ndarray) -> LessonResult:
    """Return the coefficients, and the minimum signed distance of a point from the boundary."""
    coefficients = compute_linear_coefficients(model)
    intercept, slopes = coefficients[0], coefficients[1:]
    margins = (2 * y - 1) * (intercept + (slopes * x).sum(axis=1))
    geometric_margin = margins.min() / np.sqrt(np.square(slopes).sum())
    return {"coefficients": coefficients, "geometric_margin": geometric_margin}


def _score_classifiers(arrays: StudyArrays) -> LessonResult:
    result: LessonResult = {"classes": arrays.classes}
    for kind in ("perceptron", "svm", "logistic"):
        model = fit_arrays(*arrays.train, kind)
        train, test = (
            estimate_accuracy(predict_class_codes(model, x) == y)
            for x, y in (arrays.train, arrays.test)
        )
        result[kind] = {"train": train, "test": test, "converged": model.converged}
    return result
