"""The constant model: the training mean, or the class frequencies."""

lazy import numpy as np

from fitstudy.models.hyperparameters import TermHyperparameters
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.elementary import log


class BaselineHyperparameters(TermHyperparameters):
    """The baseline reads no columns."""

    features: tuple[str, ...] | None = ()


def fit_baseline(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: BaselineHyperparameters
) -> FitResult:
    """Fit only the intercept: the mean of the target, or the log frequency of each class."""
    term_count = len(expansion.terms)
    coefficients = np.zeros((len(training_set.class_counts), term_count))
    if training_set.classes:
        coefficients[:, 0] = log(training_set.class_totals / training_set.total_weight)
    else:
        target = training_set.target_matrix[training_set.row_indices, 0]
        coefficients[0, 0] = training_set.compute_mean(target)
    return FitResult(LinearPredictor(np.zeros(term_count), coefficients))


BASELINE = ModelSpec(
    title="training mean or class shares",
    task=None,
    hyperparameter_class=BaselineHyperparameters,
    fit=fit_baseline,
    predictor_class=LinearPredictor,
    is_probabilistic=True,
    supports_single_class=True,
    supports_sample_weights=True,
)
