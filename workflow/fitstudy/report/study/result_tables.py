"""The results of a study as tables of unformatted values: the content of its CSV files."""

from collections.abc import Iterable, Iterator, Sequence

from fitstudy.evaluation.results import CoefficientEstimate
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.statistics.estimate import Estimate

type Value = str | float | None
type ResultTable = dict[str, Sequence[Value]]  # columns by name, as `pandas.DataFrame` takes them


def build_metrics_table(view_model: StudyViewModel) -> ResultTable:
    """Return one row per label, split and metric. A failed split has one row without values."""
    header = ("model", "split", "metric", "value", "low", "high")
    return _transpose_rows(header, _generate_metric_rows(view_model))


def build_comparisons_table(view_model: StudyViewModel) -> ResultTable:
    """Return one row per split and pair of models, with the metric of `first` minus `second`."""
    header = ("first", "second", "split", "difference", "low", "high")
    rows = (
        (
            test.first,
            test.second,
            test.split,
            *_unpack_estimate(test.difference),
            test.p_value,
            test.adjusted_p_value,
        )
        for test in view_model.evaluation.comparisons
    )
    return _transpose_rows((*header, "p_value", "adjusted_p_value"), rows)


def build_importance_table(view_model: StudyViewModel) -> ResultTable:
    """Return one row per leading model and feature, the most important feature first."""
    rows = (
        (name, importance.feature, *_unpack_estimate(importance.estimate))
        for name, importances in view_model.evaluation.importance.items()
        for importance in importances
    )
    return _transpose_rows(("model", "feature", "value", "low", "high"), rows)


def build_coefficients_table(view_model: StudyViewModel) -> ResultTable:
    """Return one row per label, class and term."""
    header = ("model", "class", "term", "value", "std_error", "low", "high", "standardized_value")
    rows = (
        (label, *_unpack_coefficient(coefficient))
        for label in view_model.study.labels
        for coefficient in view_model.fit_summaries.fits[label].coefficients
    )
    return _transpose_rows((*header, "odds_ratio", "odds_ratio_low", "odds_ratio_high"), rows)


def _generate_metric_rows(view_model: StudyViewModel) -> Iterator[tuple[Value, ...]]:
    evaluation = view_model.evaluation
    for label in view_model.study.labels:
        for split in reversed(view_model.splits):
            if view_model.has_failed(label, split):
                yield label, split, evaluation.metric, None, None, None
            for metric, score in view_model.get_scores(label, split).items():
                yield label, split, metric, *_unpack_estimate(score)


def _unpack_coefficient(coefficient: CoefficientEstimate) -> tuple[Value, ...]:
    return (
        coefficient.class_name,
        coefficient.term,
        coefficient.value,
        coefficient.std_error,
        coefficient.low,
        coefficient.high,
        coefficient.standardized_value,
        *_unpack_estimate(coefficient.odds_ratio),
    )


def _unpack_estimate(estimate: Estimate | None) -> tuple[Value, ...]:
    return (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)


def _transpose_rows(header: Sequence[str], rows: Iterable[tuple[Value, ...]]) -> ResultTable:
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    return dict(zip(header, columns, strict=True))
