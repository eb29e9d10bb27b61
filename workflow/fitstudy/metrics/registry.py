"""The metrics by name. Importing this module imports no numerical library."""

from functools import cache

from fitstudy.metrics import classification, regression
from fitstudy.metrics.base import MetricSpec

# In the order of reports. The first metric of each task is defined for every model and row set.
METRICS: dict[str, MetricSpec] = {
    metric.name: metric
    for metric in (
        classification.Accuracy(),
        classification.BalancedAccuracy(),
        classification.LogLoss(),
        classification.Auc(),
        classification.BrierScore(),
        classification.AveragePrecision(),
        regression.RootMeanSquaredError(),
        regression.MeanAbsoluteError(),
        regression.RSquared(),
    )
}
# Decides between candidates whose scores are equal, as accuracies often are.
TIE_BREAKER = METRICS["log_loss"]


@cache
def list_metrics(task: str) -> tuple[MetricSpec, ...]:
    """Return the metrics of `task`, "classification" or "regression"."""
    return tuple(metric for metric in METRICS.values() if metric.task == task)


def get_default_metric(task: str, has_probabilities: bool = True) -> MetricSpec:
    """Return the metric of a study that states none: a proper score wherever one is defined."""
    if task == "regression":
        return METRICS["rmse"]
    return METRICS["log_loss" if has_probabilities else "auc"]
