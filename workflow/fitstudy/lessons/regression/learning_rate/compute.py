"""Gradient descent with three learning rates, each a multiple of the maximum stable rate."""

from fitstudy.lessons.common.loss_surface import TOLERANCE
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.quadratic_loss import (
    CP_SCALE,
    QuadraticLoss,
    load_cp_training_rows,
)
from fitstudy.lessons.serialization import LessonResult

_RATE_FRACTIONS = {"Small": 0.01, "Suitable": 0.8, "Large": 1.05}
_MAX_STEPS = 1_000
_DIVERGENT_STEP_COUNT = 4  # the iterates of the large rate that the loss grid must contain


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the solver trace of each learning rate, and one loss surface for all of them."""
    cp, evolved_cp = load_cp_training_rows(inputs)
    loss = QuadraticLoss(cp / CP_SCALE, evolved_cp)
    rates = {name: fraction * loss.max_stable_rate for name, fraction in _RATE_FRACTIONS.items()}
    traces = {name: loss.run_solver(_MAX_STEPS, rate) for name, rate in rates.items()}
    grid_points = [*traces["Large"].path[:_DIVERGENT_STEP_COUNT], loss.optimum]
    return {
        "max_stable_rate": loss.max_stable_rate,
        "tolerance": TOLERANCE,
        "runs": [
            {"name": name, "learning_rate": rates[name], **trace._asdict()}
            for name, trace in traces.items()
        ],
        "optimum": loss.optimum,
        "minimum_loss": loss.minimum_loss,
        "surface": loss.compute_grid(grid_points, margin=0.1),
    }
