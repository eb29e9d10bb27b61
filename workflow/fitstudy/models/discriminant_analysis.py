"""A Gaussian for each class, with a pooled covariance (LDA) or one per class (QDA)."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from fitstudy.errors import FitError, NumericOverflowError
from fitstudy.models.hyperparameters import ClassWeightMixin, TermHyperparameters
from fitstudy.models.predictors import Array, LinearPredictor, Predictor, parse_array
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.model import FitResult, find_redundant_terms, format_names
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.design_matrix import DesignMatrixSpec
lazy from fitstudy_kernels.models.discriminant_analysis import fit_discriminants
lazy from fitstudy_kernels.models.prediction import predict_gaussian

MAX_COVARIANCE_ENTRIES = 250_000_000  # classes × terms²


class LDAHyperparameters(ClassWeightMixin, TermHyperparameters):
    """The options of linear discriminant analysis."""

    @property
    def is_shift_invariant(self) -> bool:
        return True


class QDAHyperparameters(LDAHyperparameters):
    """The options of quadratic discriminant analysis."""


@dataclass(eq=False, slots=True)
class GaussianPredictor:
    """Computes the scores `offsets[k]` - ½‖`whitening[k]` · (terms - `center`)‖².

    Parameters
    ----------
    center : array of shape (term_count,)
    whitening : array of shape (class_count, term_count, term_count)
        The column of the intercept subtracts the class mean.
    offsets : array of shape (class_count,)
    """

    stored_form: ClassVar[str] = "gaussian"

    center: Array
    whitening: Array
    offsets: Array

    def predict(
        self, inputs: DesignMatrixSpec, row_indices: Array, output_transform: int, out: Array
    ) -> bool:
        return predict_gaussian(
            inputs, row_indices, output_transform, out, self.center, self.whitening, self.offsets
        )

    def to_json(self) -> dict[str, Any]:
        return {"centre": self.center, "whitening": self.whitening, "offsets": self.offsets}

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        return cls(
            parse_array(stored["centre"], term_count),
            parse_array(stored["whitening"], score_count, term_count, term_count),
            parse_array(stored["offsets"], score_count),
        )


def fit_lda(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: LDAHyperparameters
) -> FitResult:
    """Fit the class means and the pooled covariance by maximum likelihood."""
    return _fit_gaussians(training_set, expansion, is_pooled=True)


def fit_qda(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: QDAHyperparameters
) -> FitResult:
    """Fit the mean and covariance of each class by maximum likelihood."""
    return _fit_gaussians(training_set, expansion, is_pooled=False)


def _fit_gaussians(training_set: TrainingSet, expansion: Expansion, is_pooled: bool) -> FitResult:
    class_count, dimension = len(training_set.classes), len(expansion.terms) - 1
    if class_count * dimension * dimension > MAX_COVARIANCE_ENTRIES:
        raise FitError(
            f"{class_count} covariance matrices of {dimension:,} terms exceed the limit of "
            f"{MAX_COVARIANCE_ENTRIES:,} entries. Lower the degree or name fewer features."
        )
    centers, gram_matrices = training_set.compute_class_grams(expansion)
    if training_set.mean_weight < 1:  # the kernel takes a total weight for a number of rows
        gram_matrices = gram_matrices / training_set.mean_weight
    center, coefficients, offsets, is_retained, is_shrunk, is_finite = fit_discriminants(
        centers,
        gram_matrices,
        expansion.term_metadata.relative_precision,
        is_pooled,
    )
    if not is_finite:
        raise NumericOverflowError
    predictor: Predictor = (
        LinearPredictor(center, coefficients[:, 0])
        if is_pooled
        else GaussianPredictor(center, coefficients, offsets)
    )
    warnings = _describe_shrinkage(training_set.classes, is_shrunk.tolist())
    return FitResult(predictor, True, 0, warnings, find_redundant_terms(is_retained))


def _describe_shrinkage(classes: tuple[str, ...], is_shrunk: list[bool]) -> tuple[str, ...]:
    """Return the warnings for `is_shrunk`: a flag per class, then one for the pooled covariance."""
    warnings: tuple[str, ...] = ()
    if is_shrunk[-1]:
        warnings += (
            "The pooled covariance is singular: there are too few rows, or a feature is constant "
            "within every class. It is shrunk toward the marginal variances.",
        )
    if any(is_shrunk[:-1]):
        names = [name for name, flag in zip(classes, is_shrunk, strict=False) if flag]
        warnings += (
            f"The covariance of {format_names(names)} is singular: there are too few rows, or a "
            "feature is constant within the class. It is shrunk toward the pooled covariance.",
        )
    return warnings


LDA = ModelSpec(
    title="linear discriminant analysis",
    task="classification",
    hyperparameter_class=LDAHyperparameters,
    fit=fit_lda,
    predictor_class=LinearPredictor,
    is_probabilistic=True,
    supports_sample_weights=True,
)
QDA = ModelSpec(
    title="quadratic discriminant analysis",
    task="classification",
    hyperparameter_class=QDAHyperparameters,
    fit=fit_qda,
    predictor_class=GaussianPredictor,
    is_probabilistic=True,
    supports_sample_weights=True,
)
