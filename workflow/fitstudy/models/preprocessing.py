"""How a model kind's input is prepared from a table."""

from collections.abc import Sequence
from typing import Any, Protocol

from fitstudy.models.hyperparameters import TermHyperparameters
lazy from fitstudy.dataset import Column, Dataset, Table
lazy from fitstudy.features.expansion import (
    Expansion,
    build_stateless_expansion,
    fit_expansion,
    needs_fitting,
)
lazy from fitstudy.features.terms import MAX_GRAM_TERM_COUNT, TermSpec, check_term_count
lazy from fitstudy.models.training_set import TrainingSet

_PENALTY_REMEDY = "With l1 or l2, the kinds linear, logistic, poisson and gamma take more."


class Preprocessor(Protocol):
    """A transformation of tables that was fitted on training rows."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that it reads, with the levels that occur in the training rows."""

    @property
    def term_names(self) -> tuple[str, ...]:
        """The names of the variables that it produces."""

    def transform(self, table: Table) -> Any:
        """Return all rows of `table` in the form that the kind's predictor takes."""

    def to_json(self) -> dict[str, Any]:
        """Return the form that `InputForm.deserialize_preprocessor` reads."""


class InputForm(Protocol):
    """The factory of one type of preprocessor."""

    def fit_preprocessor(
        self, training_set: TrainingSet, hyperparameters: Any, supports_new_tables: bool
    ) -> Preprocessor:
        """Fit a preprocessor on the rows of `training_set`.

        Unless `supports_new_tables` is true, the result need only transform the dataset's table.
        """

    def deserialize_preprocessor(self, stored: dict[str, Any]) -> Preprocessor:
        """Invert `Preprocessor.to_json`."""


class DesignMatrixInput:
    """The input form of kinds with `TermHyperparameters`. Its preprocessor is an `Expansion`."""

    def fit_preprocessor(
        self,
        training_set: TrainingSet,
        hyperparameters: TermHyperparameters,
        supports_new_tables: bool,
    ) -> Expansion:
        dataset = training_set.dataset
        # Hashing `hyperparameters` takes as long as a small fit, so the key is its id. In a copied
        # or unpickled dataset that id may belong to another object, so the entry holds the object.
        key = id(hyperparameters)
        entry = dataset.cache.get(key)
        if entry is None or entry[0] is not hyperparameters:
            entry = (hyperparameters, *_prepare_terms(dataset, hyperparameters))
            dataset.cache[key] = entry
        _, term_spec, expansion = entry
        if expansion is None or supports_new_tables:
            expansion = training_set.compute_once(
                term_spec,
                fit_expansion,
                term_spec,
                dataset.table,
                training_set.row_indices,
                training_set.sample_weights,
            )
        if not hyperparameters.supports_many_terms:
            term_count, row_count = len(expansion.terms) - 1, training_set.row_count
            check_term_count(term_spec, term_count, row_count, MAX_GRAM_TERM_COUNT, _PENALTY_REMEDY)
        return expansion

    def deserialize_preprocessor(self, stored: dict[str, Any]) -> Expansion:
        return Expansion.from_json(stored)


DESIGN_MATRIX_INPUT = DesignMatrixInput()


def build_term_spec(
    hyperparameters: TermHyperparameters, default_features: Sequence[str]
) -> TermSpec:
    """Return the terms that `hyperparameters` specify, given the dataset's `default_features`."""
    # The powers of a feature with a large mean are nearly collinear. Centering the feature first
    # preserves precision, and does not change a shift-invariant model.
    has_products = hyperparameters.degree > 1 or hyperparameters.by is not None
    return TermSpec(
        hyperparameters.get_feature_names(default_features),
        hyperparameters.degree,
        hyperparameters.interactions,
        hyperparameters.by,
        hyperparameters.by_features,
        hyperparameters.has_intercept,
        hyperparameters.binarization_threshold,
        is_centered=has_products and hyperparameters.is_shift_invariant,
        splines=hyperparameters.spline_degrees_of_freedom,
    )


def _prepare_terms(
    dataset: Dataset, hyperparameters: TermHyperparameters
) -> tuple[TermSpec, Expansion | None]:
    """Return the term spec, and its expansion if that is the same for all training rows."""
    term_spec = build_term_spec(hyperparameters, dataset.feature_names)
    if needs_fitting(term_spec, dataset.table):
        return term_spec, None
    return term_spec, build_stateless_expansion(term_spec, len(dataset.table))
