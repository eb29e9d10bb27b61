"""Formatting benchmark results as a Markdown table and as a chart."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.datasets import SHAPES
from benchmarks.timing import BenchmarkResult
from fitstudy.report.plotting.style import get_color, get_marker

TABLE_HEADER = """\
| Task | Shape | fitstudy | Reference | Its value | Ratio | Target | Plain read |
|---|---|--:|---|--:|--:|--:|--:|"""
_SIZES = [str(shape.replace_class_count(1)) for shape in SHAPES.values()]


def format_quantity(value: float, unit: str) -> str:
    """Format `value` with three significant digits, using ms or µs below one second."""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{float(f'{value:.3g}'):g} {unit}"


def format_ratio(result: BenchmarkResult) -> str:
    """Format the ratio, bold if it misses. A `target_ratio` below 1 is an upper limit's inverse."""
    ratio = 1 / result.ratio if result.target_ratio < 1 else result.ratio
    if result.ratio >= result.target_ratio:
        return f"{ratio:.1f}×"
    return f"{ratio:.2f}× (memory)" if result.is_memory_bound else f"**{ratio:.2f}×**"


def format_table_row(result: BenchmarkResult) -> str:
    """Format one row below TABLE_HEADER."""
    target_ratio = result.target_ratio
    cells = [
        result.task,
        result.shape,
        format_quantity(result.value, result.unit),
        result.reference_name,
        format_quantity(result.reference_value, result.unit),
        format_ratio(result),
        f"≤ {1 / target_ratio:.3g}×" if target_ratio < 1 else f"{target_ratio:g}×",
        format_quantity(result.read_seconds, "s") if result.read_seconds else "",
    ]
    return f"| {' | '.join(cells)} |"


def format_summary(results: list[BenchmarkResult]) -> str:
    """Return the ratios on `SHAPES` as one table, with a row for each task."""
    cells: dict[str, dict[str, str]] = {}
    for result in results:
        if (size := _get_size(result)) in _SIZES:
            cells.setdefault(result.task, {})[size] = format_ratio(result)
    rows = [[task, *(row.get(size, "–") for size in _SIZES)] for task, row in cells.items()]
    header = [["Task", *_SIZES], ["---", *["--:"] * len(_SIZES)]]
    return "\n".join(f"| {' | '.join(row)} |" for row in header + rows)


def _get_size(result: BenchmarkResult) -> str:
    return result.shape.split(", ")[0]


def draw_chart(results: list[BenchmarkResult], path: Path) -> None:
    """Plot each speedup by task and dataset shape, and save the figure to `path`."""
    speedups = [result for result in results if result.target_ratio >= 1]
    tasks = list(dict.fromkeys(result.task for result in speedups))
    figure = Figure(figsize=(8, 1.5 + 0.24 * len(tasks)), layout="constrained")
    axes = figure.subplots()
    groups: dict[str, list[BenchmarkResult]] = {size: [] for size in (*_SIZES, "other")}
    for result in speedups:
        groups.get(_get_size(result), groups["other"]).append(result)
    for series, (label, group) in enumerate(groups.items()):
        ratios = [result.ratio for result in group]
        task_indices = [tasks.index(result.task) for result in group]
        color, marker = get_color(series), get_marker(series)
        axes.scatter(ratios, task_indices, 24, color, marker=marker, label=label, zorder=2)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="black", linewidth=1, linestyle=":")
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1×", "2×", "5×", "10×", "20×", "50×", "100×"])
    axes.set_yticks(range(len(tasks)), tasks)
    axes.set(xlabel="fastest peer's time ÷ fitstudy's", ylim=(len(tasks) - 0.5, -0.5))
    axes.grid(axis="y", color="0.9")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fitstudy"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
