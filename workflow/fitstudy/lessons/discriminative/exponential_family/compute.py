"""Linear and logistic regression on the same 0/1 target, with one gradient formula for both."""

import numpy as np

from fitstudy.lessons.common.array_models import fit_arrays, predict_arrays
from fitstudy.lessons.common.loss_surface import LossSurface
from fitstudy.lessons.discriminative.datasets import SINGLE_STAT, load_single_stat
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.elementary import sigmoid
from fitstudy_kernels.optimize.losses import LOGISTIC, SQUARED

_TEST_COEFFICIENTS = (-1.0, 0.5)  # arbitrary, but not the optimum, where the gradient is zero


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return each model's fitted curve, and its gradient from the kernel and from the formula."""
    x, y, classes = load_single_stat(inputs)
    grid = np.linspace(x.min(), x.max(), 100)
    scores = _TEST_COEFFICIENTS[0] + _TEST_COEFFICIENTS[1] * x
    result: LessonResult = {
        "stat": SINGLE_STAT,
        "classes": classes,
        "x": x,
        "y": y,
        "grid": grid,
        "test_coefficients": _TEST_COEFFICIENTS,
        "positive_fraction": y.mean(),
    }
    families = {"linear": (SQUARED, scores), "logistic": (LOGISTIC, sigmoid(scores))}
    for kind, (loss_kind, means) in families.items():
        model = fit_arrays(x, y, kind)
        fitted = predict_arrays(model, x)[:, -1]
        result[kind] = {
            "curve": predict_arrays(model, grid)[:, -1],
            "out_of_range_count": ((fitted < 0) | (fitted > 1)).sum(),
            "mean_prediction": fitted.mean(),
            "gradient": LossSurface(x, y, loss_kind).compute_gradient(_TEST_COEFFICIENTS),
            "formula_gradient": [(means - y).mean(), ((means - y) * x).mean()],
        }
    return result
