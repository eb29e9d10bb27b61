"""The error on each split as a function of one hyperparameter."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.formatting import SPLIT_TITLES
from fitstudy.report.plotting.plots import plot_validation_curve

_METRIC_TITLES = {"average_error": "Average error", "rmse": "RMSE"}


def plot_error_curves(
    x: Sequence[float],
    candidates: list[LessonResult],
    metric: str,
    splits: Sequence[str] = ("train", "test"),
    **options: Any,
) -> Axes:
    """Plot one curve per split, on a logarithmic axis unless an error is zero.

    Parameters
    ----------
    x : sequence of float
        The position of each candidate.
    candidates : list of dict
        The result of `list_candidates`.
    metric : {"average_error", "rmse"}
        Average errors are comparable only between splits with equal row counts.
    splits : sequence of {"train", "test", "cv"}
    **options
        Passed to `create_axes`.
    """
    curves = {
        SPLIT_TITLES[split]: [
            item[split][metric] if item[split] else math.nan for item in candidates
        ]
        for split in splits
    }
    y_scale = "linear" if any(0 in errors for errors in curves.values()) else "log"
    y_label = _METRIC_TITLES[metric] + (" (log scale)" if y_scale == "log" else "")
    return plot_validation_curve(x, curves, y_label=y_label, y_scale=y_scale, height=240, **options)
