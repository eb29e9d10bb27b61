"""The figures of a study's page. To add one, list its generator in `list_figure_groups`."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitstudy.evaluation.results import (
    Diagnostics,
    OptionValue,
    PartialDependence,
    RegressionCurves,
)
from fitstudy.metrics.registry import METRICS
from fitstudy.report.formatting import SPLIT_TITLES, format_metric_title, format_option_value
from fitstudy.report.plotting.figure import (
    AxisScale,
    add_line,
    add_points,
    add_reference_line,
    create_axes,
    finalize_figure,
    set_category_ticks,
    use_style,
)
from fitstudy.report.plotting.plots import (
    IntervalRow,
    plot_decision_boundary,
    plot_intervals,
    plot_regression_curves,
    plot_validation_curve,
)
from fitstudy.report.plotting.style import BORDER_COLOR, COLOR_COUNT, GRAY_SERIES
from fitstudy.report.study.coefficients import sort_coefficients, standardize_estimate
from fitstudy.report.study.validation_curves import ValidationCurve, list_validation_curves
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.study.parameter_grid import BASELINE

MAX_VALIDATION_CURVES = 24
MAX_DECISION_CURVES = 3
MAX_INTERVAL_ROWS = 12
_MIN_CONTINUOUS_POINTS = 10  # a curve with fewer has a marker at each
_MAX_LOG_SCALE_VALUE = 1e200  # above it, the margin of a log axis overflows

type NamedAxes = Iterator[tuple[str, Axes]]


def draw_figures(view_model: StudyViewModel) -> dict[str, Figure]:
    """Return the figures that apply to the study, by file name without suffix."""
    groups = list_figure_groups(view_model)
    return {name: figure for draw_group in groups for name, figure in draw_group().items()}


def list_figure_groups(view_model: StudyViewModel) -> list[Callable[[], dict[str, Figure]]]:
    """Return independent calls, each of which returns some of `draw_figures`."""
    generators: tuple[Callable[[StudyViewModel], NamedAxes], ...] = (
        _plot_rankings,
        _plot_validation_curves,
        _plot_random_splits,
        _plot_learning_curves,
        _plot_roc_curves,
        _plot_calibration_curves,
        _plot_decision_curves,
        _plot_importance,
        _plot_partial_dependence,
        _plot_coefficients,
        *(partial(_plot_model_diagnostics, *model) for model in _enumerate_models(view_model)),
    )
    return [partial(_draw_group, plot, view_model) for plot in generators]


@use_style()
def _draw_group(
    plot: Callable[[StudyViewModel], NamedAxes], view_model: StudyViewModel
) -> dict[str, Figure]:
    return {name: finalize_figure(axes) for name, axes in plot(view_model)}


def get_metric_axis_options(
    axis: Literal["x", "y"], metric: str, values: Iterable[float]
) -> dict[str, Any]:
    """Return the label and scale of `axis` for `values` of `metric`, as `create_axes` takes them.

    Errors that differ by orders of magnitude get a log scale.
    """
    spec = METRICS[metric]
    scale: AxisScale = "percent" if spec.is_percentage else "linear"
    hint = "higher is better" if spec.higher_is_better else "lower is better"
    if not spec.higher_is_better and _needs_log_scale(values):
        scale, hint = "log", "log scale"
    return {f"{axis}_label": f"{format_metric_title(metric)} ({hint})", f"{axis}_scale": scale}


def clip_training_errors(axes: Axes, held_out_scores: Iterable[float]) -> None:
    """On a log y axis, exclude training errors far below `held_out_scores`, such as 10⁻¹³."""
    if axes.get_yscale() == "log":
        lower_limit = min(filter(math.isfinite, held_out_scores)) / 30
        if axes.dataLim.y0 < lower_limit:
            axes.set_ylim(lower_limit, 1.5 * axes.dataLim.y1)


def _needs_log_scale(values: Iterable[float]) -> bool:
    finite = [value for value in values if math.isfinite(value)]
    return bool(finite) and 0 < 20 * min(finite) < max(finite) < _MAX_LOG_SCALE_VALUE


def _plot_rankings(view_model: StudyViewModel) -> NamedAxes:
    """Plot the scores on each held-out split, or the training scores if there is none."""
    metric = view_model.evaluation.metric
    for split in view_model.splits[:-1] or view_model.splits:
        rows = [
            IntervalRow(name, score.value, score.low, score.high)
            for name in view_model.listed_models
            if (score := view_model.get_score(name, split, metric))
        ]
        if rows:
            yield f"ranking-{split}", _plot_score_intervals(rows, metric)


def _plot_random_splits(view_model: StudyViewModel) -> NamedAxes:
    if (resampled := view_model.evaluation.resampled) and resampled.scores:
        rows = [
            IntervalRow(name, summary.mean, summary.low, summary.high)
            for name in view_model.listed_models
            if (summary := resampled.scores.get(name))
        ]
        yield "resamples", _plot_score_intervals(rows, view_model.evaluation.metric)


def _plot_score_intervals(rows: list[IntervalRow], metric: str) -> Axes:
    rows = [row._replace(series=GRAY_SERIES) if row.label == BASELINE else row for row in rows]
    values = [
        value for row in rows for value in (row.value, row.low, row.high) if value is not None
    ]
    return plot_intervals(rows, **get_metric_axis_options("x", metric, values))


def _plot_validation_curves(view_model: StudyViewModel) -> NamedAxes:
    sweeps = view_model.evaluation.sweeps
    curves = [
        (name, curve)
        for name in view_model.listed_models
        if name in sweeps
        for curve in list_validation_curves(sweeps[name])
    ]
    for name, curve in curves[:MAX_VALIDATION_CURVES]:
        metric = sweeps[name].tuning_result.metric
        yield f"sweep-{name}-{curve.option}", _plot_option_scores(view_model, curve, metric)


def _plot_option_scores(view_model: StudyViewModel, curve: ValidationCurve, metric: str) -> Axes:
    scores_by_split = {
        SPLIT_TITLES[split]: [
            score.value if (score := view_model.get_score(label, split, metric)) else math.nan
            for label in curve.values
        ]
        for split in reversed(view_model.splits)
    }
    _, *held_out_curves = scores_by_split.values()
    held_out_scores = [score for scores in held_out_curves for score in scores]
    options = get_metric_axis_options("y", metric, held_out_scores) | {"x_label": curve.option}
    values = list(curve.values.values())
    selected_index = list(curve.values).index(curve.selected_label)
    if numbers := _convert_to_numbers(values):
        if _needs_log_scale(numbers):
            options |= {"x_scale": "log", "x_label": f"{curve.option} (log scale)"}
        elif isinstance(values[0], int):
            options["x_scale"] = "integer"
        axes = plot_validation_curve(numbers, scores_by_split, **options)
    else:
        names = [format_option_value(value, digits=2) for value in values]
        axes = plot_validation_curve(names, scores_by_split, **options)
    clip_training_errors(axes, held_out_scores)
    add_reference_line(
        axes, x=numbers[selected_index] if numbers else selected_index, label="Chosen"
    )
    return axes


def _convert_to_numbers(values: list[OptionValue]) -> list[float]:
    """Return `values` as floats, or [] if they are categorical or a log scale cannot show a 0."""
    numbers = [float(value) for value in values if not isinstance(value, bool | str)]
    return [] if 0 in numbers and _needs_log_scale(filter(None, numbers)) else numbers


def _plot_learning_curves(view_model: StudyViewModel) -> NamedAxes:
    """Plot validation and training scores in two figures with the same limits."""
    curves = [
        (series, name, diagnostics.learning_curve)
        for series, name, diagnostics in _enumerate_models(view_model)
        if diagnostics.learning_curve
    ]
    points = [point for *_, curve in curves for point in curve]
    if not points:
        return
    validation_scores = [point.validation for point in points]
    all_scores = validation_scores + [point.train for point in points]
    options = get_metric_axis_options("y", view_model.evaluation.metric, validation_scores)
    if _needs_log_scale(point.row_count for point in points):
        options |= {"x_label": "Rows fitted (log scale)", "x_scale": "log"}
    else:
        options |= {"x_label": "Rows fitted", "x_scale": "integer"}
    for split in ("validation", "train"):
        axes = create_axes(**options)
        axes.update_datalim([(points[0].row_count, score) for score in all_scores])
        for series, name, curve in curves:
            row_counts = [point.row_count for point in curve]
            scores = [getattr(point, split) for point in curve]
            add_line(axes, row_counts, scores, series, name, has_markers=True)
        clip_training_errors(axes, validation_scores)
        yield f"learning-{split}", axes


def _plot_roc_curves(view_model: StudyViewModel) -> NamedAxes:
    """Plot each model for two classes; for more, the best model's classes with the lowest area."""
    models = [model for model in _enumerate_models(view_model) if model[2].roc]
    if not models:
        return
    if len(view_model.evaluation.classes) > 2:
        curves = sorted(models[0][2].roc, key=lambda curve: curve.auc)[:COLOR_COUNT]
        lines = [(series, curve.class_name, curve) for series, curve in enumerate(curves)]
    else:
        lines = [(series, name, diagnostics.roc[0]) for series, name, diagnostics in models]
    axes = _create_unit_axes("False positive rate", "True positive rate")
    for series, name, curve in lines:
        label = f"{name} ({curve.auc:.3f})"
        add_line(axes, curve.false_positive_rate, curve.true_positive_rate, series, label)
    yield "roc", axes


def _plot_calibration_curves(view_model: StudyViewModel) -> NamedAxes:
    """Plot the leading model's bins and smooth curve, and all other models in a second figure."""
    rival_axes = None
    for series, name, diagnostics in _enumerate_models(view_model):
        if (curve := diagnostics.calibration) is None:
            continue
        create_panel = partial(_create_unit_axes, "Predicted probability", "Observed proportion")
        smooth, bins = (
            (curve.smooth_predicted, curve.smooth_observed),
            (curve.predicted, curve.observed),
        )
        if series == 0:
            axes = create_panel()
            if curve.smooth_predicted:
                add_line(axes, *smooth, series, "Smoothed")
            for x, y, row_count in zip(*bins, curve.row_counts, strict=True):
                size = 3 + 8 * math.sqrt(row_count / max(curve.row_counts))
                add_points(axes, [x], [y], series, is_hollow=True, markersize=size)
            add_points(axes, [], [], series, "Bins, sized by row count", is_hollow=True)
            yield "calibration", axes
        else:
            rival_axes = rival_axes or create_panel()
            x_values, y_values = smooth if curve.smooth_predicted else bins
            add_line(
                rival_axes, x_values, y_values, series, name, has_markers=not curve.smooth_predicted
            )
    if rival_axes:
        yield "calibration-rivals", rival_axes


def _plot_decision_curves(view_model: StudyViewModel) -> NamedAxes:
    curves = [
        (series, name, diagnostics.decisions.curve)
        for series, name, diagnostics in _enumerate_models(view_model)
        if diagnostics.decisions and diagnostics.decisions.curve
    ][:MAX_DECISION_CURVES]
    if not curves:
        return
    axes = create_axes("Threshold probability", "Net benefit", height=240)
    for series, name, curve in curves:
        add_line(axes, curve.thresholds, curve.net_benefit, series, name)
    add_line(
        axes,
        curve.thresholds,
        curve.treat_all,
        GRAY_SERIES,
        "Act on all",
        linestyle="-",
        linewidth=1,
    )
    add_reference_line(axes, y=0, label="Act on none")
    # Net benefit is at most the prevalence, but has no lower bound.
    max_benefit = max(0.01, *curve.treat_all, *(max(each.net_benefit) for *_, each in curves))
    axes.set(xlim=(0, 1), ylim=(-0.2 * max_benefit, 1.1 * max_benefit))
    yield "decision-curve", axes


def _plot_importance(view_model: StudyViewModel) -> NamedAxes:
    """Plot the most important features of the first model that has any."""
    evaluation = view_model.evaluation
    if importances := next(iter(evaluation.importance.values()), None):
        rows = [
            IntervalRow(each.feature, each.estimate.value, each.estimate.low, each.estimate.high)
            for each in importances[:MAX_INTERVAL_ROWS]
        ]
        spec = METRICS[evaluation.metric]
        label = f"{'Decrease' if spec.higher_is_better else 'Increase'} in {spec.title}"
        axes = plot_intervals(rows, label, x_scale="percent" if spec.is_percentage else "linear")
        add_reference_line(axes, x=0)
        yield "importance", axes


def _plot_partial_dependence(view_model: StudyViewModel) -> NamedAxes:
    """Plot one figure per feature. All have the same range of predictions."""
    dependences = view_model.evaluation.partial_dependence
    values = [value for each in dependences for curve in each.curves.values() for value in curve]
    for rank, dependence in enumerate(dependences, start=1):
        label = _describe_prediction(view_model, dependence)
        x = range(len(dependence.levels)) if dependence.levels else dependence.values
        x_scale: AxisScale = "linear" if any(value % 1 for value in x) else "integer"
        axes = create_axes(dependence.feature, label, height=160, x_scale=x_scale)
        style: dict[str, Any] = {"linestyle": "none"} if dependence.levels else {}
        has_markers = bool(dependence.levels) or len(x) < _MIN_CONTINUOUS_POINTS
        for series, (name, curve) in enumerate(dependence.curves.items()):
            legend_label = name if len(dependence.curves) > 1 else ""
            add_line(axes, x, curve, series, legend_label, has_markers=has_markers, **style)
        axes.update_datalim([(x[0], min(values)), (x[0], max(values))])
        if dependence.levels:
            set_category_ticks(axes, dependence.levels)
        yield f"dependence-{rank}", axes


def _describe_prediction(view_model: StudyViewModel, dependence: PartialDependence) -> str:
    target, evaluation = view_model.study.target, view_model.evaluation
    if not evaluation.classes:
        return f"Predicted {target}"
    quantity = "Probability" if dependence.is_probability else "Score"
    positive_class = evaluation.positive_class
    return quantity if positive_class is None else f"{quantity} of {target} = {positive_class}"


def _plot_coefficients(view_model: StudyViewModel) -> NamedAxes:
    """Plot the largest standardized coefficients as forest plots."""
    is_multiclass = len(view_model.evaluation.classes) > 2
    for name in view_model.featured_coefficient_models:
        rows = [
            IntervalRow(
                f"{each.term} ({each.class_name})" if is_multiclass else each.term,
                *(estimate.value, estimate.low, estimate.high),
            )
            for each in sort_coefficients(view_model.fit_summaries.fits[name])[:MAX_INTERVAL_ROWS]
            if (estimate := standardize_estimate(each))
        ]
        if rows:
            axes = plot_intervals(rows, "Standardized coefficient")
            add_reference_line(axes, x=0)
            yield f"coefficients-{name}", axes


def _plot_model_diagnostics(
    series: int, name: str, diagnostics: Diagnostics, view_model: StudyViewModel
) -> NamedAxes:
    """Plot the figures that show the model `name` alone."""
    target, classes = view_model.study.target, view_model.evaluation.classes
    if diagnostics.curves and diagnostics.curves.fitted:
        curves = _subsample_curves(diagnostics.curves, name, view_model.get_selected_label(name))
        yield f"curves-{name}", plot_regression_curves(curves, target)
    if diagnostics.boundary:
        yield f"boundary-{name}", plot_decision_boundary(diagnostics.boundary, classes)
    if residuals := diagnostics.residuals:
        axes = create_axes(f"Predicted {target}", "Observed − predicted")
        marker_size = float(np.clip(50 / np.sqrt(len(residuals.x)), 3, 6))
        add_points(axes, residuals.x, residuals.y, series, markersize=marker_size)
        add_reference_line(axes, y=0)
        yield f"residuals-{name}", axes


def _subsample_curves(
    curves: RegressionCurves, name: str, selected_label: str | None
) -> RegressionCurves:
    """Keep the selected candidate and evenly spaced others, labeled by their options only."""
    count = len(curves.fitted)
    stride = 1 if count <= COLOR_COUNT else count // (COLOR_COUNT - 1) + 1
    fitted = {}
    for index, (label, values) in enumerate(curves.fitted.items()):
        options = label.removeprefix(name).strip("[]") or name
        if label == selected_label:
            fitted[f"{options} (chosen)"] = values
        elif index % stride == 0:
            fitted[options] = values
    return curves.model_copy(update={"fitted": fitted})


def _enumerate_models(view_model: StudyViewModel) -> list[tuple[int, str, Diagnostics]]:
    """Return (series, name, diagnostics), so that a model has one color in all figures."""
    return [(series, *item) for series, item in enumerate(view_model.diagnostics.items())]


def _create_unit_axes(x_label: str, y_label: str) -> Axes:
    """Create axes from 0 to 1 with the diagonal drawn."""
    axes = create_axes(x_label, y_label, height=240)
    add_line(axes, [0, 1], [0, 1], color=BORDER_COLOR, linewidth=1)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return axes
