"""Gradient descent on the intercept and slope of a line, compared with the normal equation."""

from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.quadratic_loss import (
    CP_SCALE,
    QuadraticLoss,
    load_cp_training_rows,
)
from fitstudy.lessons.serialization import LessonResult

_RATE_FRACTION = 0.2  # of the maximum stable rate; small, so that the plot shows many steps
_MAX_STEPS = 100_000


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the solver trace, the exact optimum and the loss surface around them."""
    cp, evolved_cp = load_cp_training_rows(inputs)
    loss = QuadraticLoss(cp / CP_SCALE, evolved_cp)
    learning_rate = _RATE_FRACTION * loss.max_stable_rate
    trace = loss.run_solver(_MAX_STEPS, learning_rate)
    return {
        "x": cp / CP_SCALE,
        "y": evolved_cp,
        "learning_rate": learning_rate,
        "trace": trace._asdict(),
        "optimum": loss.optimum,
        "minimum_loss": loss.minimum_loss,
        "surface": loss.compute_grid([*trace.path, loss.optimum]),
    }
