"""Decision thresholds of binary classifiers: choosing one, and its consequences."""

from collections.abc import Sequence

import numpy as np

from fitstudy.evaluation.results import DecisionAnalysis, DecisionCurve
from fitstudy.metrics.predictions import Predictions
from fitstudy.models.model import Model
from fitstudy.statistics.confidence_intervals import estimate_proportion
from fitstudy.study.schema import ThresholdGoal

CURVE_THRESHOLDS = np.arange(1, 100) / 100


def choose_threshold(predictions: Predictions, goal: ThresholdGoal) -> float | None:
    """Return the threshold that meets `goal` with the fewest errors of the other type.

    A row is predicted positive if its probability is at least the threshold. The result is None
    if no threshold meets the goal.
    """
    *_, scores, positives, negatives = predictions.get_binary_problem(predictions.positive_index)
    thresholds = np.unique(scores)
    rates = _list_rates(
        positives.sum_at_least(thresholds),
        negatives.sum_at_least(thresholds),
        positives.sum_below(thresholds),
        negatives.sum_below(thresholds),
    )
    success_counts, totals = rates[goal.rate]
    feasible = thresholds[(totals > 0) & (success_counts >= (goal.minimum - 1e-12) * totals)]
    if not len(feasible):
        return None
    return float(feasible[-1] if goal.rate in ("sensitivity", "npv") else feasible[0])


def apply_threshold(model: Model, predictions: Predictions) -> np.ndarray:
    """Return the predicted numbers, or the class indices at the model's decision threshold."""
    if model.decision_threshold is None:
        return predictions.y_predicted
    return model.decision_threshold.classify_rows(predictions.response)


def analyze_decisions(
    model: Model, predictions: Predictions, clusterings: Sequence[np.ndarray | None]
) -> DecisionAnalysis:
    """Return the error rates of a binary classifier at its decision threshold."""
    is_positive = predictions.y_true == predictions.positive_index
    is_flagged = apply_threshold(model, predictions) == predictions.positive_index
    outcomes = [
        (is_flagged == flagged) & (is_positive == positive)
        for flagged, positive in ((True, True), (True, False), (False, True), (False, False))
    ]
    counts = [int(outcome.sum()) for outcome in outcomes]
    rates = _list_rates(*(outcome.astype(np.float64) for outcome in outcomes))
    return DecisionAnalysis(
        threshold=model.decision_threshold.probability if model.decision_threshold else None,
        true_positive_count=counts[0],
        false_positive_count=counts[1],
        false_negative_count=counts[2],
        true_negative_count=counts[3],
        rates={
            name: estimate_proportion(successes, trials * predictions.weights, clusterings)
            for name, (successes, trials) in rates.items()
            if trials.any()
        },
        curve=compute_decision_curve(predictions) if predictions.is_probabilistic else None,
    )


def compute_decision_curve(predictions: Predictions) -> DecisionCurve:
    """Return Vickers and Elkin's net benefit, (TP - FP * t / (1 - t)) / n, at each threshold t."""
    *_, positives, negatives = predictions.get_binary_problem(predictions.positive_index)
    true_positives, false_positives = (
        side.sum_at_least(CURVE_THRESHOLDS) for side in (positives, negatives)
    )
    odds, total = CURVE_THRESHOLDS / (1 - CURVE_THRESHOLDS), positives.total + negatives.total
    return DecisionCurve(
        thresholds=CURVE_THRESHOLDS.tolist(),
        net_benefit=((true_positives - odds * false_positives) / total).tolist(),
        treat_all=((positives.total - odds * negatives.total) / total).tolist(),
    )


def _list_rates(
    true_positives: np.ndarray,
    false_positives: np.ndarray,
    false_negatives: np.ndarray,
    true_negatives: np.ndarray,
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the numerator and the denominator of each rate."""
    return {
        "sensitivity": (true_positives, true_positives + false_negatives),
        "specificity": (true_negatives, true_negatives + false_positives),
        "ppv": (true_positives, true_positives + false_positives),
        "npv": (true_negatives, true_negatives + false_negatives),
    }
