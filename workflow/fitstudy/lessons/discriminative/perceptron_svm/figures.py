"""The 0-1 loss with its surrogates, and the boundaries of the perceptron and the SVM."""

from matplotlib.axes import Axes

from fitstudy.lessons.common.scatter_plots import add_linear_boundary, plot_classes
from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, create_axes
from fitstudy.report.plotting.style import TEXT_COLOR

_CLASS_LABELS = ("Class −1", "Class +1")


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "losses", "perceptrons" and "svm"."""
    perceptrons, svm = (plot_classes(result["x"], result["y"], _CLASS_LABELS) for _ in range(2))
    for index, boundary in enumerate(result["perceptrons"]):
        label = "" if index else "Boundaries"
        add_linear_boundary(perceptrons, boundary["coefficients"], label, linewidth=1)
    intercept, *slopes = result["svm"]["coefficients"]
    add_linear_boundary(svm, (intercept, *slopes), "Boundary")
    for offset, label in ((-1, "Margin of 1"), (1, "")):
        add_linear_boundary(
            svm, (intercept + offset, *slopes), label, linestyle="--", linewidth=0.8
        )
    return {"losses": _plot_losses(result["losses"]), "perceptrons": perceptrons, "svm": svm}


def _plot_losses(losses: LessonResult) -> Axes:
    axes, margins = create_axes("Margin m", "Loss of one row"), losses["margins"]
    add_line(axes, [margins[0], 0, 0, margins[-1]], [1, 1, 0, 0], label="Mistake", color=TEXT_COLOR)
    add_line(axes, margins, losses["hinge"], 1, "Hinge")
    add_line(axes, margins, losses["cross_entropy"], 2, "Cross-entropy")
    return axes
