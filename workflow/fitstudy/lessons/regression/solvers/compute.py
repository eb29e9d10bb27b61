"""Five solvers on one least-squares problem: a cubic in CP with standardized powers."""

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.lessons.common.array_models import compute_linear_coefficients, fit_arrays
from fitstudy.lessons.common.loss_surface import LossSurface
from fitstudy.lessons.common.study_data import standardize_columns
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.quadratic_loss import load_cp_training_rows
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.optimize import solvers
from fitstudy_kernels.optimize.losses import SQUARED

_METHODS = {
    "Gradient descent": solvers.GRADIENT_DESCENT,
    "Conjugate gradient": solvers.CONJUGATE_GRADIENT,
    "BFGS": solvers.BFGS,
    "L-BFGS": solvers.LBFGS,
}
_MAX_STEPS = 100_000


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the trace of each iterative solver, and the optimum of the normal equation."""
    cp, evolved_cp = load_cp_training_rows(inputs)
    if (distinct_count := len(np.unique(cp))) < 4:
        raise StudyError(f"A cubic needs 4 distinct training values of cp, got {distinct_count}.")
    powers = standardize_columns(np.column_stack([cp, cp * cp, cp * cp * cp]))
    loss = LossSurface(powers, evolved_cp, SQUARED)
    model = fit_arrays(powers, evolved_cp, "linear", solver="normal_equation")
    optimum = compute_linear_coefficients(model)
    # The trace of the Hessian exceeds its largest eigenvalue, so this rate is stable.
    learning_rate = 2 / float(loss.compute_hessian().trace())
    return {
        "learning_rate": learning_rate,
        "optimum": optimum,
        "minimum_loss": loss.compute_loss(optimum),
        "runs": [
            {"name": name, **loss.run_solver(_MAX_STEPS, learning_rate, method)._asdict()}
            for name, method in _METHODS.items()
        ],
    }
