"""Random forests and extremely randomized trees, for regression and any number of classes."""

from fitstudy.models.registry import ModelSpec
from fitstudy.models.trees.hyperparameters import (
    BINNED_INPUT,
    Auto,
    Fraction,
    NonNegative,
    RowCount,
    TreeCount,
    TreeHyperparameters,
)
from fitstudy.models.trees.predictor import TreePredictor
lazy from fitstudy.features.binning import Binning
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy.models.trees.forest import fit_forest


class RandomForestHyperparameters(TreeHyperparameters):
    """The options of a random forest. docs/trees.md explains them."""

    trees: TreeCount = 200
    min_leaf_rows: RowCount | Auto = "auto"
    row_fraction: Fraction = 0.7
    feature_fraction: Fraction | Auto = "auto"
    path_smoothing: NonNegative | Auto = "auto"
    calibrate: bool = True


def fit_random_forest(
    training_set: TrainingSet, binning: Binning, hyperparameters: RandomForestHyperparameters
) -> FitResult:
    """Call `fit_forest`, whose module imports NumPy and the kernels."""
    return fit_forest(training_set, binning, hyperparameters)


RANDOM_FOREST = ModelSpec(
    title="random forest",
    task=None,
    hyperparameter_class=RandomForestHyperparameters,
    fit=fit_random_forest,
    predictor_class=TreePredictor,
    input_form=BINNED_INPUT,
    is_probabilistic=True,
    supports_sample_weights=True,
    compilation_group="trees",
    relative_cost=300.0,
)
