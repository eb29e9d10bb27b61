"""The least-squares problem of the solver lessons: a line through the lecture's training rows."""

import math

import numpy as np

from fitstudy.errors import NumericOverflowError, StudyError
from fitstudy.lessons.common.array_models import compute_linear_coefficients, fit_arrays
from fitstudy.lessons.common.loss_surface import LossSurface
from fitstudy.lessons.common.study_data import extract_arrays
from fitstudy.lessons.inputs import LessonInputs
from fitstudy_kernels.optimize.losses import SQUARED

CP_SCALE = 100.0  # CP / CP_SCALE has a condition number near 37, so its contours can be plotted
_MAX_ABSOLUTE_CP = 1e30  # the sixth power of CP must be finite


def load_cp_training_rows(inputs: LessonInputs) -> tuple[np.ndarray, np.ndarray]:
    """Return CP before and after evolving for the training rows of the study cp."""
    x, y = extract_arrays(inputs.load_context("cp"), ["cp"], "cp_new").train
    if not (np.ptp(x) > 0 and np.ptp(y) > 0):
        raise StudyError("The columns cp and cp_new must both vary among the training rows.")
    if max(np.abs(x).max(), np.abs(y).max()) > _MAX_ABSOLUTE_CP:
        raise NumericOverflowError
    return x[:, 0], y


class QuadraticLoss(LossSurface):
    """Half the mean squared error of b + w·x, for `x` and `y` of shape (row_count,).

    Attributes
    ----------
    optimum : array of shape (2,)
        The least-squares (b, w).
    minimum_loss : float
        The loss at `optimum`.
    max_eigenvalue, min_eigenvalue : float
        The eigenvalues of the Hessian.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__(x, y, SQUARED)
        self.optimum = compute_linear_coefficients(fit_arrays(x, y, "linear"))
        self.minimum_loss = self.compute_loss(self.optimum)
        (a, b), (_, d) = self.compute_hessian().tolist()
        self.max_eigenvalue = (a + d + math.sqrt((a - d) * (a - d) + 4 * b * b)) / 2
        # The determinant a·d - b² equals the variance of x, which is free of cancellation.
        self.min_eigenvalue = float(x.var()) / self.max_eigenvalue

    @property
    def max_stable_rate(self) -> float:
        """The learning rate above which gradient descent diverges."""
        return 2 / self.max_eigenvalue
