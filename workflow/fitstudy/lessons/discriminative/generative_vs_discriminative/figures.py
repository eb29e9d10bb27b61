"""The mean test accuracy by training-set size and by label noise."""

from matplotlib.axes import Axes

from fitstudy.lessons.serialization import LessonResult
from fitstudy.report.plotting.figure import add_band, add_line, create_axes

_MODEL_TITLES = {"logistic": "Logistic", "lda": "Shared covariance", "gaussian_nb": "Naive Bayes"}
_Y_LABEL = "Mean test accuracy"


def draw_figures(result: LessonResult) -> dict[str, Axes]:
    """Return the figures "size" and "noise"."""
    size = create_axes("Training rows (log scale)", _Y_LABEL, x_scale="log", y_scale="percent")
    noise = create_axes("Labels flipped", _Y_LABEL, x_scale="percent", y_scale="percent")
    _add_curves(size, result["by_size"], "train_row_count")
    _add_curves(noise, result["by_noise"], "flip_rate")
    return {"size": size, "noise": noise}


def _add_curves(axes: Axes, settings: list[LessonResult], x_key: str) -> None:
    x = [setting[x_key] for setting in settings]
    for series, (kind, title) in enumerate(_MODEL_TITLES.items()):
        value, low, high = (
            [setting["accuracy"][kind][key] for setting in settings]
            for key in ("value", "low", "high")
        )
        add_band(axes, x, low, high, series)
        add_line(axes, x, value, series, title, has_markers=True)
