"""The perceptron, one-vs-rest."""

from fitstudy.models.hyperparameters import InterceptHyperparameters, Seed, StepLimit
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.design_matrix import pack_tiles
lazy from fitstudy_kernels.models.perceptron import train_perceptron
lazy from fitstudy_kernels.randomness import draw_permutation

# By default, the number of epochs is _ROW_VISIT_COUNT / row_count, clipped to these limits.
_ROW_VISIT_COUNT = 1_000_000
_MIN_EPOCHS, _MAX_EPOCHS = 5, 1_000


class PerceptronHyperparameters(InterceptHyperparameters):
    """The options of the perceptron.

    Parameters
    ----------
    standardize : bool
        Whether it is trained on standardized terms.
    max_steps : int, optional
        The maximum number of epochs. The default depends on the number of rows.
    seed : int
        The seed of the row order.
    shuffle : bool
        Whether to permute the rows once, since tables are often sorted by class.
    """

    standardize: bool = True
    max_steps: StepLimit = None
    seed: Seed = 0
    shuffle: bool = True


def fit_perceptron(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: PerceptronHyperparameters
) -> FitResult:
    """Apply Rosenblatt's update until no row is misclassified, or else average the iterates."""
    row_indices, row_count = training_set.row_indices, training_set.row_count
    has_intercept = hyperparameters.intercept
    if hyperparameters.shuffle:
        row_indices = row_indices[draw_permutation(row_count, hyperparameters.seed, 0)]
    center, scale = training_set.compute_standardization(
        expansion, hyperparameters.standardize, has_intercept
    )
    design_matrix = training_set.get_design_matrix(expansion)
    tiles = pack_tiles(design_matrix, training_set.target_matrix, row_indices, center, scale)
    default_max_epochs = min(max(_ROW_VISIT_COUNT // row_count, _MIN_EPOCHS), _MAX_EPOCHS)
    coefficients, epoch_count, converged = train_perceptron(
        tiles,
        row_count,
        len(expansion.terms),
        training_set.list_positive_classes(),
        hyperparameters.max_steps or default_max_epochs,
        has_intercept,
    )
    warning = (
        f"Some training rows were still misclassified after {epoch_count:,} epochs, so the "
        "coefficients are averaged over all steps."
    )
    class_count = len(training_set.classes)
    predictor = LinearPredictor.from_one_vs_rest(center, coefficients * scale, class_count)
    return FitResult(predictor, converged, epoch_count, () if converged else (warning,))


PERCEPTRON = ModelSpec(
    title="perceptron",
    task="classification",
    hyperparameter_class=PerceptronHyperparameters,
    fit=fit_perceptron,
    predictor_class=LinearPredictor,
)
