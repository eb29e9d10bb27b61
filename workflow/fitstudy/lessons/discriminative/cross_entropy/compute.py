"""Gradient descent on a sigmoid under two losses, with the same initial point and learning rate."""

from fitstudy.lessons.common.loss_surface import LossSurface
from fitstudy.lessons.discriminative.datasets import SINGLE_STAT, load_single_stat
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.optimize.losses import LOGISTIC, SIGMOID_SQUARED

_INITIAL_COEFFICIENTS = (9.0, -1.0)  # the sigmoid is saturated at 1 for every row
_GRID_CORNERS = ((-10, -10), (10, 10))
_LEARNING_RATE = 2.0  # stable: with a standardized feature, both curvatures are at most 1/4
_MAX_STEPS = 100_000


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the solver trace and the loss surface under "cross_entropy" and "squared_error"."""
    x, y, classes = load_single_stat(inputs)
    result: LessonResult = {
        "stat": SINGLE_STAT,
        "classes": classes,
        "initial_coefficients": _INITIAL_COEFFICIENTS,
        "learning_rate": _LEARNING_RATE,
    }
    for name, loss_kind in (("cross_entropy", LOGISTIC), ("squared_error", SIGMOID_SQUARED)):
        loss = LossSurface(x, y, loss_kind)
        trace = loss.run_solver(
            _MAX_STEPS, _LEARNING_RATE, initial_coefficients=_INITIAL_COEFFICIENTS
        )
        result[name] = {
            **trace._asdict(),
            "initial_gradient_norm": loss.compute_gradient_norm(_INITIAL_COEFFICIENTS),
            "surface": loss.compute_grid(_GRID_CORNERS, margin=0),
        }
    return result
