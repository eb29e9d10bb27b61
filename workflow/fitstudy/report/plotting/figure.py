"""Create, fill and lay out a single-panel matplotlib figure.

    with use_style():
        axes = create_axes("Step", "Loss", y_scale="log")
        add_line(axes, steps, losses, series=0, label="Newton")
        axes.contour(...)
        figure = finalize_figure(axes)

All lengths are in points. A point is about one CSS pixel on a phone.
"""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, cast

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike

from fitstudy.report.formatting import format_compact
from fitstudy.report.plotting.style import (
    FONT_SIZE,
    LINE_HEIGHT,
    MUTED_COLOR,
    RC_PARAMS,
    get_color,
    get_line_style,
    get_marker,
)

type AxisScale = Literal["linear", "log", "percent", "integer"]

FIGURE_WIDTH = 360
_POINTS_PER_INCH = 72
_TEXT_WIDTH = 0.75 * FIGURE_WIDTH  # available to the x label, or to all category names together
_LEGEND_HANDLE_WIDTH = 3.5 * FONT_SIZE  # the handle, its padding and the column spacing
_MAX_LEGEND_COLUMNS = 4
_MIN_CATEGORY_TICKS = 4
_MAX_CATEGORY_TICKS = 8
_MIN_TICK_LABEL_GAP = 4
_TICK_STEPS = (1, 2, 5, 10)


@contextmanager
def use_style() -> Iterator[None]:
    """Apply the report style within a block or a decorated function, and then restore rcParams.

    Artists read rcParams when they are created, so the block must enclose all calls from
    `create_axes` to `finalize_figure`. Settings from a user's matplotlibrc do not apply inside it.
    """
    defaults = matplotlib.rcParamsDefault
    settings = {key: defaults[key] for key in defaults if key != "backend"} | RC_PARAMS
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # Such glyphs are measured in matplotlib's last-resort font, and rendered by the browser.
        warnings.filterwarnings("ignore", r"(?s)Glyph \d+ .* missing from font", UserWarning)
        yield


def create_axes(
    x_label: str,
    y_label: str = "",
    *,
    height: float = 200,
    x_scale: AxisScale = "linear",
    y_scale: AxisScale = "linear",
) -> Axes:
    """Create a figure with one panel, without pyplot.

    Parameters
    ----------
    x_label, y_label : str
        Axis labels. Long labels are wrapped.
    height : float
        Height of the panel. `finalize_figure` adds the space for labels and legend.
    x_scale, y_scale : {"linear", "log", "percent", "integer"}
        "percent" labels fractions as percentages; "integer" puts ticks at integers only.
    """
    size = (FIGURE_WIDTH / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
    figure = Figure(size, dpi=_POINTS_PER_INCH)
    FigureCanvasSVG(figure)  # measures text without hinting, as vector formats render it
    axes = figure.add_subplot()
    axes.set_xlabel(wrap_text(x_label, _TEXT_WIDTH))
    axes.set_ylabel(wrap_text(y_label, height))
    for axis, scale, set_scale in (
        (axes.xaxis, x_scale, axes.set_xscale),
        (axes.yaxis, y_scale, axes.set_yscale),
    ):
        if scale == "log":
            set_scale("log")
            axis.set_major_formatter(lambda value, _: format_compact(float(value), digits=6))
            axis.set_minor_locator(ticker.NullLocator())
        else:
            is_integer = scale == "integer"
            axis.set_major_locator(ticker.MaxNLocator(6, steps=_TICK_STEPS, integer=is_integer))
        if scale == "percent":
            axis.set_major_formatter(ticker.PercentFormatter(xmax=1))
    return axes


def add_line(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    series: int = 0,
    label: str = "",
    *,
    has_markers: bool = False,
    **style: Any,
) -> None:
    """Draw a line in the style of `series`, with a legend entry unless `label` is empty.

    `style` holds Line2D properties, which override those of the series.
    """
    defaults: dict[str, Any] = {"color": get_color(series), "linestyle": get_line_style(series)}
    if has_markers:
        defaults["marker"] = get_marker(series)
    axes.plot(x, y, label=_escape_label(label), **(defaults | style))


def add_points(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    series: int = 0,
    label: str = "",
    *,
    is_hollow: bool = False,
    **style: Any,
) -> None:
    """Draw markers without a line. The parameters are those of `add_line`."""
    defaults = {"markerfacecolor": "white"} if is_hollow else {"markeredgewidth": 0.3}
    add_line(axes, x, y, series, label, has_markers=True, linestyle="none", **(defaults | style))


def add_band(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, series: int = 0) -> None:
    """Shade the area between `low` and `high` in the color of `series`."""
    axes.fill_between(x, low, high, color=get_color(series), alpha=0.15, linewidth=0)


def add_reference_line(
    axes: Axes, *, x: float | None = None, y: float | None = None, label: str = ""
) -> None:
    """Draw a thin dashed line across the panel at `x`, at `y`, or at both."""
    style: dict[str, Any] = {"color": MUTED_COLOR, "linewidth": 1, "linestyle": (0, (3, 3))}
    if x is not None:
        axes.axvline(x, zorder=1.5, **style)
    if y is not None:
        axes.axhline(y, zorder=1.5, **style)
    add_legend_entry(axes, label, **style)


def add_legend_entry(axes: Axes, label: str, **style: Any) -> None:
    """Add a legend entry with the Line2D properties `style`, unless `label` is empty."""
    if label:
        axes.add_artist(Line2D([], [], label=_escape_label(label), **style))


def set_category_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Label x = 0, 1, 2, … with `names`, or with every n-th name if they do not all fit."""
    fitting_count = int(_TEXT_WIDTH / (max(map(measure_text_width, names)) + 1))
    tick_count = min(max(fitting_count, _MIN_CATEGORY_TICKS), _MAX_CATEGORY_TICKS)
    indices = range(0, len(names), math.ceil(len(names) / tick_count))
    max_width = _TEXT_WIDTH / len(indices)
    axes.set_xticks(indices, [wrap_text(names[index], max_width) for index in indices])
    axes.set_xlim(-0.5, len(names) - 0.5)


def finalize_figure(axes: Axes) -> Figure:
    """Add the legend, run constrained layout once and return the figure. Call it once, last.

    The panel keeps the height given to `create_axes`. Its position is rounded to whole points and
    fixed, so that it depends neither on the processor nor on the output format.
    """
    figure = cast(Figure, axes.figure)
    panel_height = round(figure.bbox.height)
    for axis in (axes.xaxis, axes.yaxis):
        _adjust_ticks(axis)
    # Any height that holds all decorations gives the same margins.
    layout_height = panel_height + _add_legend(axes) + 10 * LINE_HEIGHT
    figure.set_figheight(layout_height / _POINTS_PER_INCH)
    ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.05).execute(figure)

    # Rounding to 6 decimals first keeps noise in the last bits from deciding a tie.
    left, bottom, right, top = (round(round(float(edge), 6)) for edge in axes.bbox.extents)
    height = bottom + panel_height + layout_height - top
    figure.set_figheight(height / _POINTS_PER_INCH)
    width = right - left
    axes.set_position(
        (left / FIGURE_WIDTH, bottom / height, width / FIGURE_WIDTH, panel_height / height)
    )
    _hide_overlapping_tick_labels(axes)
    return figure


def measure_text_width(text: str) -> float:
    """Return the width of the longest line of `text` in the current font."""
    font = FontProperties()
    return max(
        text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        for line in text.split("\n")
    )


def wrap_text(text: str, max_width: float, max_lines: int = 3) -> str:
    """Return `text` in at most `max_lines` lines of `max_width`, with "…" where it is truncated."""
    # No visible glyph is narrower than 2 points, which bounds the work on a very long text.
    text = " ".join(text.split())[: int(max_width * max_lines / 2)]
    character_count, wrapped = len(text), text
    while character_count > 1 and (width := measure_text_width(wrapped)) > max_width:
        character_count = max(1, int(character_count * max_width / width))
        lines = textwrap.wrap(text, character_count)
        if len(lines) > max_lines:
            remainder = " ".join(lines[max_lines - 1 :])
            lines[max_lines - 1 :] = [remainder[: character_count - 1].rstrip() + "…"]
        wrapped = "\n".join(lines)
    return wrapped


def _escape_label(label: str) -> str:
    """Prefix a space, which `wrap_text` removes: legends skip labels that start with "_"."""
    return label and f" {label}"


def _adjust_ticks(axis: Axis) -> None:
    """Adapt the locator and the formatter of `axis` to its final limits."""
    low, high = sorted(axis.get_view_interval())
    formatter = axis.get_major_formatter()
    if isinstance(axis.get_major_locator(), ticker.LogLocator):
        multiples = (1, 2, 5) if high < 60 * low else (1, 3) if high < 600 * low else (1,)
        axis.set_major_locator(
            ticker.LogLocator(subs=multiples, numticks=7)
            if high > 8 * low
            else ticker.MaxNLocator(5, steps=_TICK_STEPS)
        )
    elif isinstance(formatter, ticker.PercentFormatter):
        if axis.get_data_interval()[1] <= 1:
            high = min(high, 1)  # no tick at 102% in the margin
        ticks = [tick for tick in axis.get_majorticklocs().round(12) if low <= tick <= high]
        axis.set_ticks(ticks)
        if all(round(tick, 2) == tick for tick in ticks):
            formatter.decimals = 0


def _hide_overlapping_tick_labels(axes: Axes) -> None:
    """Hide each numeric x tick label that would touch the previous one in a narrow panel."""
    axis = axes.xaxis
    is_percent = isinstance(axis.get_major_formatter(), ticker.PercentFormatter)
    if isinstance(axis.get_major_locator(), ticker.FixedLocator) and not is_percent:
        return
    low, high = axes.get_xlim()
    previous_right = -math.inf
    for label in axis.get_majorticklabels():
        if low <= label.get_position()[0] <= high:
            box = label.get_window_extent()
            if box.x0 < previous_right + _MIN_TICK_LABEL_GAP:
                label.set_visible(False)
            else:
                previous_right = box.x1


def _add_legend(axes: Axes) -> int:
    """Add a legend above the panel in as many columns as fit. Return a bound on its height."""
    handles, labels = axes.get_legend_handles_labels()
    if not handles:
        return 0
    labels = [wrap_text(label, FIGURE_WIDTH - _LEGEND_HANDLE_WIDTH) for label in labels]
    widths = [measure_text_width(label) + _LEGEND_HANDLE_WIDTH for label in labels]
    column_count = max(
        count
        for count in range(1, min(len(labels), _MAX_LEGEND_COLUMNS) + 1)
        if count == 1 or sum(map(max, np.array_split(widths, count))) <= FIGURE_WIDTH
    )
    axes.figure.legend(handles, labels, loc="outside upper left", ncols=column_count)
    return 2 * LINE_HEIGHT * sum(label.count("\n") + 1 for label in labels)
