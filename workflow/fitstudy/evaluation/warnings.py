"""Warnings about the data and the design of a study."""

from collections.abc import Iterator

import numpy as np

from fitstudy.errors import StudyWarning
from fitstudy.evaluation.leakage import find_determining_features, find_leaking_features
from fitstudy.evaluation.results import Sweep
from fitstudy.metrics.registry import METRICS
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.models.model import Model

MAX_LISTED_NAMES = 8
MAX_MAJORITY_FRACTION = 0.85


def collect_warnings(
    plan: ResamplingPlan, sweeps: dict[str, Sweep], model_warnings: list[StudyWarning]
) -> list[StudyWarning]:
    """Return the warnings of the study and `model_warnings`, the most serious first."""
    context = plan.context
    warnings = [*check_features(context), *_check_classes(plan), *_check_design(plan)]
    warnings += [*model_warnings, *_check_outside_models(context)]
    for name, sweep in sweeps.items():
        warnings += _check_sweep(context, name, sweep)
    return warnings


def count_excluded_rows(context: StudyContext) -> int:
    """Return the number of test rows that were dropped as copies of training rows."""
    return len(context.table) - len(context.train_indices) - len(context.test_indices)


def check_predictions(
    context: StudyContext, name: str, model: Model, y_predicted: np.ndarray
) -> Iterator[StudyWarning]:
    """Yield the warnings about the model `name`, given its predictions for all rows."""
    if not context.classes and context.target.min() > 0 and (count := int((y_predicted < 0).sum())):
        yield StudyWarning(
            "negative_predictions",
            f"'{name}' predicts a negative '{context.study.target}' for {count:,} of "
            f"{len(y_predicted):,} rows, although every observed value is positive. Add "
            "target_transform: log to this model.",
        )
    if context.study.decision_threshold is not None and model.decision_threshold is None:
        cause = (
            "meets the goal at no threshold" if model.is_probabilistic else "gives no probabilities"
        )
        if model.columns:
            yield StudyWarning(
                "threshold_not_applied",
                f"'{name}' {cause}, so it predicts the more likely class and ignores "
                "decision_threshold.",
            )
    if not model.converged:
        yield StudyWarning("not_converged", f"'{name}': {model.warnings[0]}")


def _format_names(names: list[str]) -> str:
    quoted = [f"'{name}'" for name in names[:MAX_LISTED_NAMES]]
    if len(names) > MAX_LISTED_NAMES:
        quoted.append(f"{len(names) - MAX_LISTED_NAMES:,} more")
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))


def check_features(context: StudyContext) -> Iterator[StudyWarning]:
    """Yield a warning for the features that determine the target, alone or together."""
    leaking_names, determining_names = (
        find_leaking_features(context),
        find_determining_features(context),
    )
    if determining_names and not (
        len(determining_names) == 1 and determining_names[0] in leaking_names
    ):
        yield StudyWarning(
            "target_determined",
            f"'{context.study.target}' can be computed exactly from "
            f"{_format_names(determining_names)}, "
            "so the scores show that formula and not how well it can be predicted. Remove from "
            "features those that are not known at prediction time.",
        )
    for name in leaking_names[:MAX_LISTED_NAMES]:
        yield StudyWarning(
            "target_leakage",
            f"'{name}' alone predicts '{context.study.target}' almost perfectly, so it may leak "
            "the target. Remove it from features unless it is known at prediction time.",
        )


def _check_classes(plan: ResamplingPlan) -> Iterator[StudyWarning]:
    context = plan.context
    train_counts = np.array(context.count_classes(context.train_indices))
    test_counts = np.array(context.count_classes(context.test_indices))
    if context.metric.is_percentage and context.metric is context.metrics[0]:
        majority_fraction = train_counts.max() / train_counts.sum()
        if majority_fraction > MAX_MAJORITY_FRACTION:
            yield StudyWarning(
                "imbalanced_accuracy",
                f"One class has {majority_fraction:.0%} of the training rows, so "
                f"{context.metric.title} can hardly tell a useful model from the baseline. Remove "
                "the key metric to compare the models by their probabilities.",
            )
    checks = [
        (
            "class_not_in_training",
            (train_counts == 0) & (test_counts > 0),
            "Only the test rows have {}. No model can predict a class that it never saw, so those "
            "rows count as errors, with probability 0.",
        ),
        (
            "single_row_class",
            train_counts == 1,
            "There is just one training row of {}. Little can be learned from one row, and it "
            "counts as an error in the fold that holds it out.",
        ),
        (
            "class_smaller_than_folds",
            (train_counts > 1) & (train_counts < plan.fold_count),
            "There are fewer training rows of {} than folds. Each fold is scored on the classes "
            "that it has.",
        ),
        (
            "class_not_in_test",
            (train_counts > 0) & (test_counts == 0) & test_counts.any(),
            "No test row has {}, so the test scores cover only the other classes.",
        ),
    ]
    for code, is_affected, template in checks:
        if names := [context.classes[index] for index in np.flatnonzero(is_affected)]:
            subject = f"the class{'es' * (len(names) > 1)} {_format_names(names)}"
            yield StudyWarning(code, template.format(subject))


def _check_design(plan: ResamplingPlan) -> Iterator[StudyWarning]:
    context, fold_count = plan.context, plan.fold_count
    groups, requested_count = context.dataset.groups, context.study.cv.folds
    units = "rows" if groups is None else "groups"
    if fold_count == 0:
        yield StudyWarning("no_folds", f"The training {units} are too few for cross-validation.")
    elif fold_count < requested_count:
        message = f"The training {units} allow only {fold_count} folds, not {requested_count}."
        yield StudyWarning("fewer_folds", message)
    if context.copied_row_count:
        yield StudyWarning(
            "copied_rows",
            f"{context.copied_row_count:,} of the {len(context.table):,} rows are copies of other "
            "rows, far more than chance explains. Each stays with its original in every split. "
            "Remove the copies if they are not separate observations.",
        )
    if excluded_count := count_excluded_rows(context):
        yield StudyWarning(
            "test_rows_excluded",
            f"{excluded_count:,} test rows are copies of training rows, and were not scored.",
        )
    if context.dataset.time_order is not None and context.study.resamples:
        yield StudyWarning(
            "resamples_ignore_order",
            "The random splits of resamples train on later rows too, so their scores are too good "
            "for forecasting. Remove resamples, or set split.ordered to false.",
        )
    # With ordered rows, the same groups are expected in the past and in the future.
    if groups is not None and context.dataset.time_order is None:
        shared = np.intersect1d(groups[context.train_indices], groups[context.test_indices])
        if len(shared):
            yield StudyWarning(
                "groups_divided",
                f"The split divides {len(shared):,} of the groups in "
                f"'{context.study.split.group or context.study.data.id}', "
                "so test scores may be too good for new groups.",
            )


def _check_outside_models(context: StudyContext) -> Iterator[StudyWarning]:
    if names := context.study.outside_models:
        yield StudyWarning(
            "outside_model",
            f"Other libraries fit {_format_names(names)}. fitstudy's promise of the same bytes on "
            "every machine does not cover their results, or the comparisons and ensembles that "
            "use them: these may differ with the processor, the thread count and library versions.",
        )


def _check_sweep(context: StudyContext, name: str, sweep: Sweep) -> Iterator[StudyWarning]:
    result = sweep.tuning_result
    if result.label is None:
        return
    for option in result.boundary_options:
        yield StudyWarning(
            "sweep_boundary",
            f"For '{name}', the best {option} ({sweep.candidates[result.label][option]:g}) is at "
            "the edge of the sweep. A value beyond it may do better.",
        )
    if result.metric != context.metric.name:
        yield StudyWarning(
            "fallback_metric",
            f"'{name}' has no {context.metric.title} on the folds, so its candidate was chosen by "
            f"{METRICS[result.metric].title}.",
        )
