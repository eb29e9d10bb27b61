"""The options that all tree models have, and their input form."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from fitstudy.models.hyperparameters import ClassWeightMixin, Seed, TargetTransformMixin
lazy from fitstudy.features.binning import Binning
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy.models.trees.training_rows import fit_shared_binning

MAX_TREE_COUNT = 100_000

Auto = Literal["auto"]
Fraction = Annotated[float, Field(gt=0, le=1)]
NonNegative = Annotated[float, Field(ge=0, le=1e12)]
RowCount = Annotated[int, Field(ge=1, le=10**12)]
TreeCount = Annotated[int, Field(ge=1, le=MAX_TREE_COUNT)]


class TreeHyperparameters(ClassWeightMixin, TargetTransformMixin):
    """The options of the tree grower. docs/trees.md explains them.

    Parameters
    ----------
    random_thresholds : bool
        Whether each feature offers one random threshold, as in extremely randomized trees.
    split_noise : float
        The standard deviation of the random factor on the gain of each candidate split.
    category_penalty : float
        The strength of the regularization of categorical splits.
    bins : int or "auto"
        The approximate number of bins of a numeric feature.
    seed : int
    """

    random_thresholds: bool = False
    split_noise: Annotated[float, Field(ge=0, le=1)] = 0.15
    category_penalty: NonNegative = 1.0
    bins: Annotated[int, Field(ge=2, le=4096)] | Auto = "auto"
    seed: Seed = 0

    def select_auto_options(self, **values: float) -> Mapping[str, float]:
        """Return the items of `values` whose option is "auto"."""
        return frozendict({name: values[name] for name in values if getattr(self, name) == "auto"})


class BinnedInput:
    """The input form of kinds with `TreeHyperparameters`. Its preprocessor is a `Binning`."""

    def fit_preprocessor(
        self,
        training_set: TrainingSet,
        hyperparameters: TreeHyperparameters,
        supports_new_tables: bool,
    ) -> Binning:
        feature_names = hyperparameters.get_feature_names(training_set.dataset.feature_names)
        bin_count = None if hyperparameters.bins == "auto" else hyperparameters.bins
        return fit_shared_binning(training_set, feature_names, bin_count)

    def deserialize_preprocessor(self, stored: dict[str, Any]) -> Binning:
        return Binning.from_json(stored)


BINNED_INPUT = BinnedInput()
