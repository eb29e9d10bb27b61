"""The excess loss of each solver by step."""

import numpy as np
from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, create_axes

_EARLY_STEPS = slice(21)
_MIN_RELATIVE_EXCESS = 1e-12  # relative to the initial loss; a smaller excess is rounding error
_Y_LABEL = "Loss above the minimum (log scale)"


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "early" (the first steps) and "whole" (all steps)."""
    early_axes = create_axes("Step", _Y_LABEL, x_scale="integer", y_scale="log", height=240)
    full_axes = create_axes("Step (log scale)", _Y_LABEL, x_scale="log", y_scale="log", height=240)
    for series, run in enumerate(result["runs"]):
        steps, losses = np.array(run["step_indices"]), np.array(run["losses"])
        excess = np.maximum(losses - result["minimum_loss"], _MIN_RELATIVE_EXCESS * losses[0])
        x, y = steps[_EARLY_STEPS], excess[_EARLY_STEPS]
        add_line(early_axes, x, y, series, run["name"], has_markers=True, markersize=4)
        add_line(full_axes, steps[1:], excess[1:], series, run["name"])
    return {"early": early_axes, "whole": full_axes}
