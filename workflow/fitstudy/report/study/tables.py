"""The main tables of a study as formatted text, and the rows of its other long tables."""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched
from typing import NamedTuple

from fitstudy.evaluation.results import Comparison, Diagnostics, SplitName, Sweep
from fitstudy.metrics.registry import METRICS
from fitstudy.report.formatting import (
    MISSING_TEXT,
    SPLIT_TITLES,
    format_count,
    format_fixed,
    format_metric_title,
    format_number,
    format_p_statement,
    format_p_value,
    format_percent,
    format_score,
    get_decimal_exponent,
    join_bounds,
)
from fitstudy.report.study.coefficients import build_coefficient_tables
from fitstudy.report.study.conclusions import is_ahead
from fitstudy.report.study.methods import describe_fitted_model
from fitstudy.report.study.view_model import MAX_DETAILED_MODELS, StudyViewModel
from fitstudy.report.text_table import Cell, TextTable
from fitstudy.statistics.estimate import Estimate

MAX_CANDIDATES = 30
MAX_FEATURES = 30
MAX_MISCLASSIFICATIONS = 12
MAX_PAIRS = 45
MAX_MESSAGES = 40
_MODELS_PER_TABLE = 4  # more columns of intervals do not fit a printed page
# The title and format of each diagnostic score.
_DIAGNOSTIC_FORMATS: dict[str, tuple[str, Callable[[float], str]]] = {
    "calibration_intercept": ("Calibration intercept", format_fixed),
    "calibration_slope": ("Calibration slope", format_fixed),
    "sensitivity": ("Sensitivity", format_percent),
    "specificity": ("Specificity", format_percent),
    "ppv": ("Positive predictive value", format_percent),
    "npv": ("Negative predictive value", format_percent),
}


class Misclassification(NamedTuple):
    """One off-diagonal cell of a confusion matrix."""

    true_index: int
    predicted_index: int
    row_count: int


def build_main_tables(view_model: StudyViewModel) -> dict[str, list[TextTable]]:
    """Return the tables that are also written as LaTeX and Markdown, by file name.

    A name is omitted if the study has no such table.
    """
    tables = {
        "ranking": [build_ranking_table(view_model)],
        "comparisons": [
            build_comparison_table(view_model, split)
            for split in view_model.splits
            if view_model.list_comparisons(split)
        ],
        "performance": [
            build_performance_table(view_model, list(names))
            for names in batched(view_model.diagnostics, _MODELS_PER_TABLE, strict=False)
        ],
        "importance": [build_importance_table(view_model)]
        if view_model.evaluation.importance
        else [],
    }
    leading_names = view_model.models_with_coefficients[:MAX_DETAILED_MODELS]
    for name in dict.fromkeys(leading_names + view_model.featured_coefficient_models):
        tables[f"coefficients-{name}"] = build_coefficient_tables(view_model, name)
    return {name: each for name, each in tables.items() if each}


def build_ranking_table(view_model: StudyViewModel) -> TextTable:
    """Return the study's metric for each model, in the order of cross-validation."""
    evaluation, metric = view_model.evaluation, view_model.evaluation.metric
    order: tuple[SplitName, ...] = ("cv", "test", "train")
    splits = [split for split in order if split in view_model.splits]
    tests = view_model.get_comparisons_with_selected(view_model.comparison_split)
    is_ranked, rows = evaluation.ranked_on == "cv", []
    for name in view_model.listed_models:
        rank = f"{view_model.ranks[name]}. " if is_ranked and name in view_model.ranks else ""
        row = [Cell(rank + name, describe_fitted_model(view_model, name))]
        row += [format_score_cell(view_model, name, split, metric) for split in splits]
        if name in tests:
            row.append(_format_rival_cell(tests[name], metric))
        elif tests:
            row.append(
                Cell("selected", tone="good") if name == evaluation.selected_model else Cell("")
            )
        rows.append(row)
    direction = "Higher" if METRICS[metric].higher_is_better else "Lower"
    note = f"{direction} is better."
    if is_ranked:
        note += (
            " Models are ranked by cross-validation, and intervals are 95% confidence intervals."
        )
    if tests:
        scope = "test rows" if view_model.comparison_split == "test" else "folds"
        note += (
            f" The last column compares each model with the selected one on the {scope}, with "
            "p-values adjusted for all pairs (Holm). A nonsignificant difference does not show "
            "that two models are equally good."
        )
    if len(rows) < len(evaluation.ranking):
        note += f" These are {len(rows)} of {len(evaluation.ranking):,} models."
    headings = [
        "Model",
        *map(SPLIT_TITLES.__getitem__, splits),
        *["Against selected"] * bool(tests),
    ]
    title = f"{format_metric_title(metric)} in predicting {view_model.study.target}"
    return TextTable(title, note, headings, rows)


def build_comparison_table(view_model: StudyViewModel, split: SplitName) -> TextTable:
    """Return the tests of the first `MAX_PAIRS` pairs of models on `split`."""
    metric, tests = view_model.evaluation.metric, view_model.list_comparisons(split)
    note = (
        f"{format_metric_title(metric)} of the first model minus that of the second, with an "
        f"unadjusted 95% confidence interval. The p-values are from {tests[0].method}, and are "
        "adjusted by Holm's method."
    )
    if len(tests) > MAX_PAIRS:
        note += f" These are the first {MAX_PAIRS} of {len(tests):,} pairs."
    rows = [
        [
            Cell(f"{test.first} − {test.second}", _describe_discordant_rows(test)),
            _format_estimate_cell(test.difference, partial(format_score, metric=metric)),
            Cell(format_p_value(test.p_value)),
            Cell(format_p_value(test.adjusted_p_value)),
            Cell("significant", tone="good")
            if test.is_significant
            else Cell("not significant", tone="plain"),
        ]
        for test in tests[:MAX_PAIRS]
    ]
    title = f"{SPLIT_TITLES[split]}: pairs of models"
    return TextTable(title, note, ["Pair", "Difference", "p", "Adjusted p", "Result"], rows)


def build_performance_table(view_model: StudyViewModel, names: list[str]) -> TextTable:
    """Return every score and diagnostic of the models `names`, with one column per model."""
    evaluation = view_model.evaluation
    columns = [dict(_generate_performance_cells(view_model, name)) for name in names]
    # The longest column is first, so that a row that some model lacks keeps its position.
    titles = dict.fromkeys(
        title for each in sorted(columns, key=len, reverse=True) for title in each
    )
    rows = [
        [Cell(title), *(column.get(title, Cell(MISSING_TEXT)) for column in columns)]
        for title in titles
    ]
    note = "With 95% confidence intervals."
    if evaluation.positive_class is not None:
        note += (
            f" The positive class is {view_model.study.target} = {evaluation.positive_class}. "
            "Sensitivity, specificity and predictive values are at the decision threshold, and "
            "accuracy is that of the most probable class."
        )
    title = f"Performance on {view_model.diagnosed_rows}"
    return TextTable(title, note, ["Measure", *names], rows)


def build_importance_table(view_model: StudyViewModel) -> TextTable:
    """Return features × models, in the order of importance for the first model."""
    evaluation = view_model.evaluation
    columns = [
        {each.feature: each.estimate for each in importances}
        for importances in evaluation.importance.values()
    ]
    features = list(dict.fromkeys(feature for column in columns for feature in column))
    format_value = _choose_importance_format(evaluation.metric, columns)
    rows = [
        [
            Cell(feature),
            *(_format_estimate_cell(each.get(feature), format_value) for each in columns),
        ]
        for feature in features[:MAX_FEATURES]
    ]
    note = (
        f"How much the {METRICS[evaluation.metric].title} on {view_model.diagnosed_rows} worsens "
        "when a feature is permuted, with 95% confidence intervals."
    )
    if len(features) > MAX_FEATURES:
        note += f" These are the first {MAX_FEATURES} of {len(features):,} features."
    return TextTable("Permutation importance", note, ["Feature", *evaluation.importance], rows)


def format_score_cell(
    view_model: StudyViewModel, label: str, split: SplitName, metric: str
) -> Cell:
    """Return one score: "failed" if the fit failed, and a dash if `metric` is undefined."""
    score = view_model.get_score(label, split, metric)
    if score is None and view_model.has_failed(label, split):
        return Cell("failed", tone="bad")
    return _format_estimate_cell(score, partial(format_score, metric=metric))


def list_top_candidates(view_model: StudyViewModel, sweep: Sweep) -> list[str]:
    """Return the labels of the selected and the best cross-validated candidates, in study order."""
    metric = METRICS[sweep.tuning_result.metric]

    def get_sort_key(label: str) -> tuple[bool, float]:
        score = view_model.get_score(label, "cv", metric.name)
        return label != sweep.tuning_result.label, -metric.sign * score.value if score else math.inf

    top_labels = set(heapq.nsmallest(MAX_CANDIDATES, sweep.candidates, key=get_sort_key))
    return [label for label in sweep.candidates if label in top_labels]


def list_top_misclassifications(confusion: list[list[int]]) -> list[Misclassification]:
    """Return the largest off-diagonal cells of `confusion`[true][predicted], largest first."""
    cells = (
        Misclassification(true_index, predicted_index, row_count)
        for true_index, row_counts in enumerate(confusion)
        for predicted_index, row_count in enumerate(row_counts)
        if row_count and true_index != predicted_index
    )
    return heapq.nlargest(MAX_MISCLASSIFICATIONS, cells, key=lambda cell: cell.row_count)


def _generate_performance_cells(
    view_model: StudyViewModel, name: str
) -> Iterator[tuple[str, Cell]]:
    diagnostics = view_model.diagnostics[name]
    for key, score in view_model.get_scores(name, view_model.evaluation.diagnosed_on).items():
        title, format_value = _DIAGNOSTIC_FORMATS.get(key) or (
            format_metric_title(key),
            partial(format_score, metric=key),
        )
        yield title, _format_estimate_cell(score, format_value)
    if diagnostics.decisions:
        threshold = diagnostics.decisions.threshold
        default = "0.5" if diagnostics.calibration else "larger score"
        yield "Decision threshold", Cell(default if threshold is None else f"{threshold:.3g}")
    yield from _generate_interval_cells(diagnostics)


def _generate_interval_cells(diagnostics: Diagnostics) -> Iterator[tuple[str, Cell]]:
    if interval := diagnostics.prediction_interval:
        title = f"{interval.level:.0%} prediction interval"
        yield title, Cell(f"± {format_number(interval.half_width)}")
        if interval.test_coverage:
            yield (
                "Test rows inside it",
                _format_estimate_cell(interval.test_coverage, format_percent),
            )


def _choose_importance_format(
    metric: str, columns: list[dict[str, Estimate]]
) -> Callable[[float], str]:
    """Give all values the decimals that show three digits of the largest."""
    if METRICS[metric].is_percentage:
        return format_percent
    largest = max(abs(estimate.value) for column in columns for estimate in column.values())
    exponent = get_decimal_exponent(largest)
    return (
        partial(format_fixed, decimals=max(0, 2 - exponent)) if -5 < exponent < 9 else format_number
    )


def _format_estimate_cell(estimate: Estimate | None, format_value: Callable[[float], str]) -> Cell:
    if estimate is None:
        return Cell(MISSING_TEXT)
    return Cell(format_value(estimate.value), join_bounds(estimate, format_value))


def _format_rival_cell(test: Comparison, metric: str) -> Cell:
    """Describe `test.second` relative to the selected model, which is `test.first`."""
    p_value = format_p_statement(test.adjusted_p_value)
    if not test.is_significant:
        return Cell("not significant", p_value, "plain")
    return (
        Cell("worse", p_value, "plain")
        if is_ahead(test, metric)
        else Cell("better", p_value, "bad")
    )


def _describe_discordant_rows(test: Comparison) -> str:
    if test.first_only_count is None or test.second_only_count is None:
        return ""
    second_only = format_count(test.second_only_count, "row")
    return f"the only one correct on {test.first_only_count:,} against {second_only}"
