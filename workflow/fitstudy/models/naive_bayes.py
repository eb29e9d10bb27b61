"""Naive Bayes, which assumes that the terms are independent within each class."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import Field
lazy import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy.models.hyperparameters import ClassWeightMixin, TermHyperparameters
from fitstudy.models.predictors import Array, LinearPredictor, parse_array
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.model import FitResult, find_redundant_terms, format_names
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.design_matrix import DesignMatrixSpec
lazy from fitstudy_kernels.elementary import log
lazy from fitstudy_kernels.models.discriminant_analysis import fit_diagonal_discriminants
lazy from fitstudy_kernels.models.prediction import predict_diagonal_gaussian

_MIN_PROBABILITY = 1e-300  # replaces 0, whose logarithm is not finite


class GaussianNBHyperparameters(ClassWeightMixin, TermHyperparameters):
    """The options of Gaussian naive Bayes."""

    @property
    def supports_many_terms(self) -> bool:
        return True


class BernoulliNBHyperparameters(ClassWeightMixin, TermHyperparameters):
    """The options of Bernoulli naive Bayes.

    Parameters
    ----------
    smoothing : float
        The pseudocount that is added to both outcomes of each term in each class.
    threshold : float
        A numeric feature is 1 above this value, and 0 otherwise.
    """

    smoothing: float = Field(1.0, ge=0)
    threshold: float = 0.0

    @property
    def binarization_threshold(self) -> float:
        return self.threshold

    @property
    def supports_many_terms(self) -> bool:
        return True


@dataclass(eq=False, slots=True)
class DiagonalGaussianPredictor:
    """Computes the scores `offsets[k]` - ½‖(terms - `center` - `means[k]`) · `scales[k]`‖².

    Parameters
    ----------
    center : array of shape (term_count,)
    means : array of shape (class_count, term_count)
    scales : array of shape (class_count, term_count)
        The inverse standard deviations, or 0 for a constant term.
    offsets : array of shape (class_count,)
    """

    stored_form: ClassVar[str] = "independent_gaussian"

    center: Array
    means: Array
    scales: Array
    offsets: Array

    def predict(
        self, inputs: DesignMatrixSpec, row_indices: Array, output_transform: int, out: Array
    ) -> bool:
        parameters = (self.center, self.means, self.scales, self.offsets)
        return predict_diagonal_gaussian(inputs, row_indices, output_transform, out, *parameters)

    def to_json(self) -> dict[str, Any]:
        return {
            "centre": self.center,
            "means": self.means,
            "inverse_spreads": self.scales,
            "offsets": self.offsets,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        return cls(
            parse_array(stored["centre"], term_count),
            parse_array(stored["means"], score_count, term_count),
            parse_array(stored["inverse_spreads"], score_count, term_count),
            parse_array(stored["offsets"], score_count),
        )


def fit_gaussian_nb(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: GaussianNBHyperparameters
) -> FitResult:
    """Fit the mean and variance of each term in each class by maximum likelihood."""
    means, variances = training_set.compute_class_moments(expansion)
    scales, offsets, is_shrunk, is_finite = fit_diagonal_discriminants(
        training_set.class_totals, means, variances, expansion.term_metadata.relative_precision
    )
    if not is_finite:
        raise NumericOverflowError
    warnings: tuple[str, ...] = ()
    flags = zip(expansion.term_names, is_shrunk.tolist(), strict=True)
    if names := [name for name, flag in flags if flag]:
        warnings = (
            f"Constant within a class: {format_names(names)}. Its variance in that class is "
            "estimated with one added pseudo-observation that has the marginal variance.",
        )
    predictor = DiagonalGaussianPredictor(np.zeros(len(expansion.terms)), means, scales, offsets)
    return FitResult(predictor, True, 0, warnings, find_redundant_terms(scales[0]))


def fit_bernoulli_nb(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: BernoulliNBHyperparameters
) -> FitResult:
    """Fit ln P(x | class) = Σ x·ln p + (1 - x)·ln(1 - p), which is linear in the terms x."""
    frequencies, _ = training_set.compute_class_moments(expansion)
    if not np.isfinite(frequencies).all():
        raise NumericOverflowError
    class_totals, smoothing = training_set.class_totals[:, None], hyperparameters.smoothing
    outcome_counts = np.array([frequencies, 1 - frequencies]) * class_totals
    probabilities = (outcome_counts + smoothing) / (class_totals + 2 * smoothing)
    log_p_one, log_p_zero = log(np.maximum(probabilities, _MIN_PROBABILITY))
    log_priors = log(training_set.class_totals / training_set.total_weight)
    coefficients = log_p_one - log_p_zero
    coefficients[:, 0] = log_priors + log_p_zero[:, 1:].sum(axis=1)
    return FitResult(LinearPredictor(np.zeros(len(expansion.terms)), coefficients))


GAUSSIAN_NB = ModelSpec(
    title="Gaussian naive Bayes",
    task="classification",
    hyperparameter_class=GaussianNBHyperparameters,
    fit=fit_gaussian_nb,
    predictor_class=DiagonalGaussianPredictor,
    is_probabilistic=True,
    supports_sample_weights=True,
)
BERNOULLI_NB = ModelSpec(
    title="Bernoulli naive Bayes",
    task="classification",
    hyperparameter_class=BernoulliNBHyperparameters,
    fit=fit_bernoulli_nb,
    predictor_class=LinearPredictor,
    is_probabilistic=True,
    supports_sample_weights=True,
)
