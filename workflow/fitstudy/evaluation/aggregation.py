"""Summarize the scores of many splits as means, learning curves and histograms."""

from itertools import combinations
from math import ceil

import numpy as np

from fitstudy.evaluation.results import (
    DistributionSummary,
    Histogram,
    LearningCurvePoint,
    PairedDistribution,
    ResamplingSummary,
)
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.statistics.confidence_intervals import compute_fold_interval
from fitstudy.statistics.estimate import Estimate
from fitstudy.statistics.numeric import RELATIVE_TOLERANCE, compute_standard_deviation, drop_nan

MAX_HISTOGRAM_BINS = 30


def describe_failures(table: ScoreTable, label_index: int, split_noun: str) -> str | None:
    """Return a message if the fit failed in any split of `table`. `split_noun` is a plural."""
    messages = list(filter(None, table.failures[:, label_index]))
    if not messages:
        return None
    return f"Failed in {len(messages):,} of {len(table.failures):,} {split_noun}. {messages[0]}"


def get_split_scores(context: StudyContext, table: ScoreTable, label: str) -> np.ndarray:
    """Return the study's metric for `label` in each split of `table`."""
    return table.scores[:, context.label_indices[label], context.metrics.index(context.metric)]


def summarize_folds(plan: ResamplingPlan, table: ScoreTable, label: str) -> dict[str, Estimate]:
    """Return the mean of each metric over the folds in `table`, with its corrected interval."""
    scores = map(drop_nan, table.scores[:, plan.context.label_indices[label]].T)
    return {
        metric.name: metric.build_estimate(
            float(values.mean()), compute_fold_interval(values, plan.fold_count)
        )
        for metric, values in zip(plan.context.metrics, scores, strict=True)
        if len(values)
    }


def summarize_resamples(
    context: StudyContext, table: ScoreTable, label: str
) -> dict[str, Estimate]:
    """Return the mean of each metric over the random splits in `table`, with the central 95%."""
    estimates = {}
    scores = map(drop_nan, table.scores[:, context.label_indices[label]].T)
    for metric, values in zip(context.metrics, scores, strict=True):
        if len(values):
            low, high = np.quantile(values, [0.025, 0.975])
            estimates[metric.name] = Estimate(value=values.mean(), low=low, high=high)
    return estimates


def compute_learning_curve(
    plan: ResamplingPlan, table: ScoreTable, label: str
) -> list[LearningCurvePoint]:
    """Return the points of the learning curve of `label` at which no fit failed."""
    context, points = plan.context, []
    for row_count, *split_indices in zip(
        plan.list_curve_row_counts(),
        plan.curve_train_indices,
        plan.curve_validation_indices,
        strict=True,
    ):
        sides = [table[indices] for indices in split_indices]
        if any(side.failures[:, context.label_indices[label]].any() for side in sides):
            continue
        train, validation = (drop_nan(get_split_scores(context, side, label)) for side in sides)
        if len(train) and len(validation):
            points.append(
                LearningCurvePoint(
                    row_count=row_count, train=train.mean(), validation=validation.mean()
                )
            )
    return points


def summarize_distributions(
    context: StudyContext, table: ScoreTable, names: list[str]
) -> ResamplingSummary | None:
    """Describe the study's metric over the random splits in `table`. `names` are best first."""
    if not names:
        return None
    scores = {name: get_split_scores(context, table, name) for name in names}
    edges = _compute_bin_edges(drop_nan(np.concatenate(list(scores.values()))))
    return ResamplingSummary(
        split_count=len(table.scores),
        scores={name: _summarize_values(drop_nan(scores[name]), edges) for name in names},
        differences=[
            _summarize_pair(*pair, scores, context.metric.sign) for pair in combinations(names, 2)
        ],
    )


def _summarize_pair(
    first: str, second: str, scores: dict[str, np.ndarray], sign: int
) -> PairedDistribution:
    differences = scores[first] - scores[second]
    is_tie = np.abs(differences) <= RELATIVE_TOLERANCE * np.abs(scores[first])
    differences = drop_nan(np.where(is_tie, 0, differences))
    outcomes = np.sign(sign * differences).astype(int) + 1
    loss_count, tie_count, win_count = np.bincount(outcomes, minlength=3).tolist()
    return PairedDistribution(
        first=first,
        second=second,
        difference=_summarize_values(differences, _compute_bin_edges(differences)),
        win_count=win_count,
        tie_count=tie_count,
        loss_count=loss_count,
    )


def _summarize_values(values: np.ndarray, edges: np.ndarray) -> DistributionSummary:
    low, high = np.quantile(values, [0.025, 0.975])
    return DistributionSummary(
        mean=values.mean(),
        standard_deviation=compute_standard_deviation(values),
        low=low,
        high=high,
        histogram=Histogram(edges=edges.tolist(), counts=np.histogram(values, edges)[0].tolist()),
    )


def _compute_bin_edges(values: np.ndarray) -> np.ndarray:
    """Make the bin width a multiple of the spacing of `values`, to avoid aliasing of accuracies."""
    ordered = np.sort(values)
    spacings, scale = np.diff(ordered), np.abs(ordered).max() or 1.0
    step = spacings[spacings > RELATIVE_TOLERANCE * scale].min(initial=np.inf)
    if step == np.inf:
        step = scale / 100
    step_count = round((ordered[-1] - ordered[0]) / step) + 1
    bin_steps = ceil(step_count / MAX_HISTOGRAM_BINS)
    return ordered[0] + (np.arange(ceil(step_count / bin_steps) + 1) * bin_steps - 0.5) * step
