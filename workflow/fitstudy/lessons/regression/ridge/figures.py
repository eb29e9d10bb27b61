"""The training, test and cross-validation RMSE by penalty strength."""

from matplotlib.axes import Axes

from fitstudy.lessons.common.curve_plots import mark_minimum
from fitstudy.lessons.regression.plots import plot_error_curves
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.formatting import format_compact


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figure "errors"."""
    candidates, selected = result["candidates"], result["selected"]
    strengths = [candidate["strength"] for candidate in candidates]
    x_label = "λ (log scale after 0)" + (", simulated rows" if result["is_simulated"] else "")
    splits = ("train", "test", "cv") if selected else ("train", "test")
    axes = plot_error_curves(strengths, candidates, "rmse", splits, x_label=x_label)
    # With linscale=0.9, zero is one decade to the left of the smallest positive strength.
    axes.set_xscale("symlog", linthresh=min(filter(None, strengths), default=1), linscale=0.9)
    axes.xaxis.set_major_formatter(lambda value, _: format_compact(float(value), digits=2))
    axes.minorticks_off()
    if selected:
        mark_minimum(axes, selected["strength"], selected["cv"]["rmse"], "Chosen λ")
    return {"errors": axes}
