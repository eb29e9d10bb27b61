"""Gradient descent on the same line with CP in three units."""

import numpy as np

from fitstudy.lessons.common.study_data import standardize_columns
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.quadratic_loss import (
    CP_SCALE,
    QuadraticLoss,
    load_cp_training_rows,
)
from fitstudy.lessons.serialization import LessonResult

_MAX_STEPS = 3_000_000


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the solver trace, condition number and loss surface for each unit."""
    cp, evolved_cp = load_cp_training_rows(inputs)
    features = {
        "As recorded": cp,
        "In hundreds": cp / CP_SCALE,
        "Standardised": standardize_columns(cp),
    }
    return {"runs": [{"name": name, **_run_descent(x, evolved_cp)} for name, x in features.items()]}


def _run_descent(x: np.ndarray, y: np.ndarray) -> LessonResult:
    loss = QuadraticLoss(x, y)
    # This rate minimizes the worst-case contraction factor over all initial coefficients.
    learning_rate = 2 / (loss.max_eigenvalue + loss.min_eigenvalue)
    trace = loss.run_solver(_MAX_STEPS, learning_rate)
    return {
        **trace._asdict(),
        "learning_rate": learning_rate,
        "condition_number": loss.max_eigenvalue / loss.min_eigenvalue,
        "optimum": loss.optimum,
        "surface": loss.compute_grid([*trace.path, loss.optimum]),
    }
