"""The fitted polynomials, and their errors by degree."""

from matplotlib.axes import Axes

from fitstudy.evaluation.results import RegressionCurves
from fitstudy.lessons.common.curve_plots import mark_minimum
from fitstudy.lessons.regression.plots import plot_error_curves
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.plots import plot_regression_curves


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "curves" and "overfitting"."""
    candidates, stored_curves = result["candidates"], result["curves"]
    fitted = {
        f"Degree {candidate['degree']}": stored_curves["fitted"][candidate["label"]]
        for candidate in candidates
        if candidate["label"] in stored_curves["fitted"]
    }
    curves = RegressionCurves.model_validate(
        stored_curves | {"feature": "CP before evolving", "fitted": fitted}
    )
    degrees = [candidate["degree"] for candidate in candidates]
    train, test = candidates[0]["train"], candidates[0]["test"]
    metric = "average_error" if train["row_count"] == test["row_count"] else "rmse"
    errors = plot_error_curves(degrees, candidates, metric, x_label="Degree", x_scale="integer")
    best = min(candidates, key=lambda candidate: candidate["test"][metric])
    mark_minimum(errors, best["degree"], best["test"][metric], "Least test error")
    return {
        "curves": plot_regression_curves(curves, "CP after evolving", height=240),
        "overfitting": errors,
    }
