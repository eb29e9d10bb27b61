"""Histogram gradient boosting, for regression and any number of classes."""

from typing import Annotated

from pydantic import Field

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
lazy from fitstudy.models.trees.boosting import fit_boosted_trees


class GradientBoostingHyperparameters(TreeHyperparameters):
    """The options of gradient boosting. docs/trees.md explains them."""

    trees: TreeCount | Auto = "auto"
    leaves: Annotated[int, Field(ge=2, le=4096)] | Auto = "auto"
    learning_rate: Fraction | Auto = "auto"
    min_leaf_rows: RowCount = 3
    row_fraction: Fraction = 0.8
    feature_fraction: Fraction | Auto = "auto"
    split_feature_fraction: Fraction = 0.5
    l2: NonNegative = 1.0
    path_smoothing: NonNegative = 3.0


def fit_gradient_boosting(
    training_set: TrainingSet, binning: Binning, hyperparameters: GradientBoostingHyperparameters
) -> FitResult:
    """Call `fit_boosted_trees`, whose module imports NumPy and the kernels."""
    return fit_boosted_trees(training_set, binning, hyperparameters)


GRADIENT_BOOSTING = ModelSpec(
    title="gradient-boosted trees",
    task=None,
    hyperparameter_class=GradientBoostingHyperparameters,
    fit=fit_gradient_boosting,
    predictor_class=TreePredictor,
    input_form=BINNED_INPUT,
    is_probabilistic=True,
    supports_sample_weights=True,
    compilation_group="trees",
    relative_cost=300.0,
)
