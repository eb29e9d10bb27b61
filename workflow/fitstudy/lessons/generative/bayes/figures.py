"""The joint probabilities of box and color as a mosaic plot."""

from fractions import Fraction

from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import create_axes
from fitstudy.report.plotting.style import get_tint

_COLORS = [get_tint(0, 0.45), get_tint(2, 0.15)]  # blue, green


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figure "areas"."""
    axes = create_axes("Width: the chance of picking the box", "Height: its share of the balls")
    left, centers = 0.0, []
    for box in result["boxes"]:
        width, blue = float(Fraction(box["prior"])), float(Fraction(box["likelihood"]))
        centers.append(center := left + width / 2)
        heights, bottoms = [blue, 1 - blue], [0, blue]
        axes.bar(center, heights, width, bottoms, color=_COLORS, edgecolor="white", linewidth=2)
        axes.text(center, blue / 2, f"Blue: {box['joint']}", ha="center", va="center")
        axes.text(center, (1 + blue) / 2, "Green", ha="center", va="center")
        left += width
    labels = [f"Box {index + 1}: {box['prior']}" for index, box in enumerate(result["boxes"])]
    axes.set_xticks(centers, labels)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.grid(False)
    return {"areas": axes}
