"""Select the best candidate of a sweep from its cross-validated scores."""

from collections.abc import Iterable

import numpy as np

from fitstudy.metrics.base import MetricSpec
from fitstudy.metrics.registry import TIE_BREAKER
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.statistics.numeric import drop_nan, round_to_significant_digits
from fitstudy.study.schema import Candidate


def list_selection_metrics(context: StudyContext) -> tuple[MetricSpec, ...]:
    """Return the metrics that `select_best_label` reads."""
    required = (context.metric, context.metrics[0], TIE_BREAKER)
    return tuple(metric for metric in context.metrics if metric in required)


def select_best_label(
    context: StudyContext, labels: list[str], fold_scores: ScoreTable
) -> tuple[int | None, MetricSpec]:
    """Find the one of `labels` with the best mean score, among those that failed in no fold.

    Ties are broken by `TIE_BREAKER`, then by the order of `labels`.

    Returns
    -------
    index : int or None
        The index in `labels`; None if none has a score.
    metric : MetricSpec
        The study's metric or, if that is undefined for every label, the first of its task.
    """
    label_indices = [context.label_indices[label] for label in labels]
    means = {
        index: _compute_mean_scores(context, fold_scores.scores[:, label_index])
        for index, label_index in enumerate(label_indices)
        if not fold_scores.failures[:, label_index].any()
    }
    for metric in (context.metric, context.metrics[0]):
        if sort_keys := [
            (-metric.sign * scores[metric], scores.get(TIE_BREAKER, np.inf), index)
            for index, scores in means.items()
            if metric in scores
        ]:
            return min(sort_keys)[-1], metric
    return None, context.metric


def select_best_candidate(
    context: StudyContext, name: str, fold_scores: ScoreTable
) -> tuple[Candidate | None, MetricSpec]:
    """Apply `select_best_label` to the candidates of the swept model `name`."""
    candidates = context.sweeps[name]
    index, metric = select_best_label(context, [each.label for each in candidates], fold_scores)
    return None if index is None else candidates[index], metric


def _compute_mean_scores(context: StudyContext, scores: np.ndarray) -> dict[MetricSpec, float]:
    return {
        metric: round_to_significant_digits(values.sum() / len(values))
        for metric, values in zip(context.metrics, map(drop_nan, scores.T), strict=True)
        if len(values)
    }


def describe_selection_failure(context: StudyContext, name: str, fold_scores: ScoreTable) -> str:
    """Return the reason why no candidate of the model `name` could be selected."""
    failures = fold_scores.failures[:, context.label_indices[context.sweeps[name][0].label]]
    if message := next(filter(None, failures), None):
        return f"Every candidate failed in some fold, so none could be chosen. {message}"
    return "The training rows are too few to choose a candidate by cross-validation."


def assign_nested_scores(
    context: StudyContext,
    names: Iterable[str],
    inner_scores: ScoreTable,
    outer_scores: ScoreTable,
    split_index: int,
) -> None:
    """Give the sweeps `names` the outer scores of the candidates that `inner_scores` selects."""
    scores, failures = outer_scores.scores[split_index], outer_scores.failures[split_index]
    for name in names:
        model_index = context.label_indices[name]
        candidate, _ = select_best_candidate(context, name, inner_scores)
        if candidate is None:
            failures[model_index] = describe_selection_failure(context, name, inner_scores)
        else:
            candidate_index = context.label_indices[candidate.label]
            scores[model_index] = scores[candidate_index]
            failures[model_index] = failures[candidate_index]


def find_boundary_options(selected: Candidate, candidates: tuple[Candidate, ...]) -> list[str]:
    """Return the numeric options whose optimum may lie outside the range of `candidates`."""
    options = []
    for option, value in selected.swept_options.items():
        if isinstance(value, bool | str) or option in ("seed", "random_state"):
            continue
        values = {float(candidate.swept_options[option]) for candidate in candidates}
        field = type(selected.hyperparameters).model_fields.get(option)  # None under `params`
        constraints = field.metadata if field else []
        is_at_limit = any(
            value == getattr(constraint, bound, None)
            for constraint in constraints
            for bound in ("ge", "le")
        )
        if len(values) > 1 and value in (min(values), max(values)) and not is_at_limit:
            options.append(option)
    return options
