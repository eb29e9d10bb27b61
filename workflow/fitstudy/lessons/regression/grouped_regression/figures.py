"""The fitted line and the residuals of each species."""

from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_line, add_points, add_reference_line, create_axes


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "lines" and "misses" (the residuals)."""
    x_label = "CP before evolving" + (" (simulated)" if result["is_simulated"] else "")
    lines = create_axes(x_label, "CP after evolving", height=240)
    residuals = create_axes(x_label, "Actual less predicted CP", height=240)
    for series, species in enumerate(result["species"]):
        cp, name = species["cp"], species["name"]
        add_line(lines, cp, species["fitted"], series, linestyle="-", linewidth=1)
        add_points(lines, cp, species["evolved_cp"], series, name, markersize=4.5)
        add_points(residuals, cp, species["residuals"], series, name, markersize=4.5)
    add_reference_line(residuals, y=0)
    return {"lines": lines, "misses": residuals}
