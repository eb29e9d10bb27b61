"""Colors, markers, line styles and the matplotlib settings of all figures.

A series is an integer that selects a color, a marker and a line style, so that series can be told
apart without color.
"""

from typing import Any

TEXT_COLOR = "#1f2933"
MUTED_COLOR = "#5f6b76"
BORDER_COLOR = "#c5ccd3"
GRID_COLOR = "#eceff2"

# Okabe and Ito's colorblind-safe palette, without the yellow, which has low contrast on white.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
COLOR_COUNT = len(_COLORS)
GRAY_SERIES = 6
# Both lengths are coprime to COLOR_COUNT: markers repeat after 70 series, and lines after 28.
_MARKERS = "o^sDvPX<>*"
_LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")

FONT_SIZE = 11
LINE_HEIGHT = 14

RC_PARAMS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": BORDER_COLOR,
    "axes.formatter.limits": (-4, 6),
    "axes.grid": True,
    "axes.labelcolor": TEXT_COLOR,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,  # if unset, every draw measures the axes to position the empty title
    # Layout uses DejaVu Sans, which matplotlib bundles. A browser without it falls back to
    # Verdana, which has nearly the same glyph widths.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": FONT_SIZE,
    "grid.color": GRID_COLOR,
    "legend.borderaxespad": 0.2,
    "legend.borderpad": 0.1,
    "legend.columnspacing": 1.0,
    "legend.frameon": False,
    "legend.handlelength": 2.0,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.35,
    "lines.linewidth": 1.6,
    "lines.markeredgewidth": 0.8,
    "lines.markersize": 5,
    "path.simplify": False,  # which vertices it drops can depend on the last bit of a coordinate
    "svg.fonttype": "none",  # the browser renders the text, so every script has glyphs
    "svg.hashsalt": "fitstudy",
    "text.color": TEXT_COLOR,
    "text.parse_math": False,  # a "$" in a column name is literal
    **{f"{axis}tick.color": MUTED_COLOR for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 5 for axis in "xy"},
}


def get_color(series: int) -> str:
    """Return the color of `series` as "#rrggbb"."""
    return _COLORS[series % COLOR_COUNT]


def get_marker(series: int) -> str:
    """Return the matplotlib marker of `series`."""
    return _MARKERS[series % len(_MARKERS)]


def get_line_style(series: int) -> str:
    """Return the matplotlib line style of `series`."""
    return _LINE_STYLES[series % len(_LINE_STYLES)]


def get_tint(series: int, strength: float) -> str:
    """Return the color of `series` mixed with white; `strength` is 0 for white, 1 for the color."""
    channels = bytes.fromhex(get_color(series)[1:])
    return "#" + bytes(round(255 - strength * (255 - channel)) for channel in channels).hex()
