"""The likelihood profile, the fitted Gaussians and samples from them."""

from matplotlib.axes import Axes

from fitstudy.lessons.generative.plots import add_class_scatter, add_ellipse, create_stat_axes
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, add_reference_line, create_axes
from fitstudy.report.plotting.style import TEXT_COLOR


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "likelihood", "ellipses" and "invented" (the samples)."""
    fitted, samples = _plot_ellipses(result, "points"), _plot_ellipses(result, "samples")
    x, y = result["tirtouga"]["stats"]
    add_points(fitted, [x], [y], label="Tirtouga", marker="*", markersize=13, color=TEXT_COLOR)
    return {"likelihood": _plot_likelihood(result), "ellipses": fitted, "invented": samples}


def _plot_ellipses(result: LessonResult, points_key: str) -> Axes:
    axes = create_stat_axes()
    for code, gaussian in enumerate(result["classes"]):
        add_class_scatter(axes, gaussian[points_key], code)
        for ellipse in gaussian["ellipses"]:
            add_ellipse(axes, ellipse, code)
    return axes


def _plot_likelihood(result: LessonResult) -> Axes:
    axes = create_axes("Defense at the centre of the Gaussian", "Log-likelihood", height=250)
    profile, (_, water) = result["profile"], result["classes"]
    add_line(axes, profile["means"], profile["log_likelihoods"], 1, linestyle="solid")
    add_reference_line(axes, x=water["mean"][0], label="Mean Defense of the Water rows")
    return axes
