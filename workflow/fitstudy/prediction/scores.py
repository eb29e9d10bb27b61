"""The scores of predictions for a table that has the target, and their text."""

import numpy as np
from tabulate import tabulate

from fitstudy.evaluation.decisions import analyze_decisions
from fitstudy.metrics.predictions import Predictions
from fitstudy.metrics.registry import METRICS, list_metrics
from fitstudy.models.model import Model
from fitstudy.models.registry import resolve_model_spec
from fitstudy.prediction.outcomes import Outcomes
from fitstudy.report.formatting import format_interval, format_number, format_score
from fitstudy.statistics.estimate import Estimate
from fitstudy.study.schema import Study

RATE_TITLES = {"ppv": "PPV", "npv": "NPV"}


def estimate_scores(
    study: Study, model: Model, responses: np.ndarray, outcomes: Outcomes, positive_index: int
) -> dict[str, Estimate]:
    """Return each defined metric by name, with the same intervals as for a study's test rows.

    The study's metric is first. A model with a decision threshold also gets its sensitivity,
    specificity, ppv and npv.

    Parameters
    ----------
    responses : ndarray of shape (len(outcomes.row_indices), class_count or 1)
        The result of `model.predict_response` for the scored rows.
    positive_index : int
        Of two classes, the index of the positive one in `model.classes`; otherwise 1.

    Raises
    ------
    FitError
        If a score overflows.
    """
    predictions = Predictions(
        responses,
        outcomes.target,
        outcomes.row_indices,
        model.is_probabilistic,
        positive_index=positive_index,
        sample_weights=outcomes.weights,
    )
    if not resolve_model_spec(model.hyperparameters).predicts_labels:
        predictions.discard_label_scores()
    estimates = {}
    for metric in sorted(list_metrics(study.task), key=lambda each: each.name != study.metric):
        if np.isnan(value := metric.compute_score(predictions)):
            continue
        estimates[metric.name] = Estimate(value=value)
        if outcomes.clusterings:
            by_row = metric.build_estimator(predictions)
            interval = metric.compute_widest_interval(predictions, by_row, outcomes.clusterings)
            estimates[metric.name] = metric.build_estimate(value, interval)
    if model.decision_threshold is not None:
        estimates |= analyze_decisions(model, predictions, outcomes.clusterings).rates
    return estimates


def format_scores(estimates: dict[str, Estimate], study: Study, model: Model) -> str:
    """Return the result of `estimate_scores` as a plain-text table."""
    rows = []
    for name, estimate in estimates.items():
        title = METRICS[name].title if name in METRICS else RATE_TITLES.get(name, name)
        title += " (the study's metric)" if name == study.metric else ""
        style = name if name in METRICS else "accuracy"
        rows.append((title, format_score(estimate.value, style), format_interval(estimate, style)))
    lines = [tabulate(rows, ["metric", "value", "95% interval"], disable_numparse=True)]
    if study.metric not in estimates:
        lines.append(f"The study's metric, {METRICS[study.metric].title}, is undefined here.")
    if threshold := model.decision_threshold:
        lines.append(
            "As in the report, accuracy uses the more probable class. Sensitivity, specificity, "
            f"PPV and NPV use the decision threshold, {format_number(threshold.probability)}."
        )
    return "\n".join(lines)
