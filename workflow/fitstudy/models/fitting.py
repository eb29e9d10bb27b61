"""Fitting a model of any kind, and its preprocessor."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from fitstudy.errors import FitError, NumericOverflowError, StudyError, format_suggestion
from fitstudy.features.expansion import Expansion
from fitstudy.models.hyperparameters import ElasticNetHyperparameters, Hyperparameters
from fitstudy.models.model import Model, Retransformation
from fitstudy.models.preprocessing import DESIGN_MATRIX_INPUT, Preprocessor
from fitstudy.models.registry import ModelSpec, get_model_spec, resolve_model_spec
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.elementary import exp, log
lazy from fitstudy.models.penalized.fitting import (
    fit_penalized,
    needs_penalized_solver,
    solve_l1_path,
)

# With a log target, one outlying feature value can raise a prediction by many orders of magnitude.
# So predictions are limited to this multiple of the largest training target.
MAX_PREDICTION_RATIO = 2.0


def fit_model(
    training_set: TrainingSet,
    hyperparameters: Hyperparameters,
    preprocessor: Preprocessor | None = None,
) -> Model:
    """Fit the model that `hyperparameters` specify to `training_set`.

    Parameters
    ----------
    training_set : TrainingSet
    hyperparameters : Hyperparameters
    preprocessor : Preprocessor, optional
        The result of `fit_preprocessor`, for a model that will predict other tables. The default
        gives the same fit, but skips the statistics that the dataset's own table does not need.

    Raises
    ------
    FitError
        If the model cannot be fitted to these rows.
    StudyError
        If `hyperparameters` are invalid for the dataset's columns.
    """
    spec = get_model_spec(hyperparameters.kind)
    training_set = prepare_training_set(training_set, hyperparameters)
    _check_class_count(training_set, spec)
    if preprocessor is None:
        preprocessor = spec.input_form.fit_preprocessor(
            training_set, hyperparameters, supports_new_tables=False
        )
    if (
        isinstance(hyperparameters, ElasticNetHyperparameters)
        and isinstance(preprocessor, Expansion)
        and hyperparameters.supports_many_terms
        and needs_penalized_solver(training_set, preprocessor, hyperparameters.penalty)
    ):
        fit_result = fit_penalized(training_set, preprocessor, hyperparameters)
    else:
        fit_result = spec.fit(training_set, preprocessor, hyperparameters)
    classes = training_set.dataset.classes if spec.predicts_all_classes else training_set.classes
    model = Model(hyperparameters, preprocessor, classes, fit_result)
    if hyperparameters.has_log_target:
        model.retransformation = _fit_retransformation(model, training_set)
    return model


def compute_l1_path(
    training_set: TrainingSet, hyperparameters: ElasticNetHyperparameters, l1_values: list[float]
) -> tuple[np.ndarray, bool]:
    """Fit each of `l1_values` in place of the option `l1`, starting from the next larger value.

    That takes less time than `fit_model`, but the last digits depend on the other values.

    Returns
    -------
    coefficients : ndarray of shape (len(l1_values), score_count, term_count)
        In the units of the raw columns. Two classes have one score.
    converged : bool
        Whether all fits converged.

    Raises
    ------
    ValueError
        Unless `l1_values` are positive and finite, and `l2` is a number.
    """
    if not (l1_values and all(0 < value < np.inf for value in l1_values)):
        raise ValueError(f"l1_values must be positive and finite, got {l1_values!r}.")
    if hyperparameters.l2 == "auto":
        raise ValueError("l2 must be a number for a path over l1_values, got 'auto'.")
    validated = hyperparameters.model_validate({**vars(hyperparameters), "l1": l1_values[0]})
    training_set = prepare_training_set(training_set, validated)
    _check_class_count(training_set, get_model_spec(validated.kind))
    expansion = DESIGN_MATRIX_INPUT.fit_preprocessor(training_set, validated, False)
    return solve_l1_path(training_set, expansion, validated, l1_values)


def _check_class_count(training_set: TrainingSet, spec: ModelSpec) -> None:
    if len(training_set.classes) == 1 and not spec.supports_single_class:
        raise FitError(f"The training rows have only one class, '{training_set.classes[0]}'.")


def prepare_training_set(
    training_set: TrainingSet, hyperparameters: Hyperparameters
) -> TrainingSet:
    """Return what the kind's fit function is given, with class weights and the log target applied.

    Raise StudyError if the kind or `hyperparameters` do not suit the dataset.
    """
    spec = resolve_model_spec(hyperparameters)
    if training_set.sample_weights is not None and not spec.supports_sample_weights:
        raise StudyError(
            f"{hyperparameters.kind} does not support sample weights. Remove it, or the weights."
        )
    if spec.validate_dataset is not None:
        spec.validate_dataset(training_set.dataset, hyperparameters)
    if (weighting := hyperparameters.class_weighting) != "none":
        training_set = training_set.compute_once(
            ("class weights", weighting), _apply_class_weights, training_set, weighting
        )
    if hyperparameters.has_log_target:
        return training_set.compute_once("log target", _take_log_of_target, training_set)
    return training_set


def _apply_class_weights(
    training_set: TrainingSet, weighting: Literal["balanced"] | Mapping[str, float]
) -> TrainingSet:
    dataset, classes = training_set.dataset, training_set.classes
    if not classes:
        raise StudyError("class_weight applies only to classification. Remove it.")
    if weighting == "balanced":
        factors = training_set.total_weight / (len(classes) * training_set.class_totals)
    else:
        for label in weighting:
            if label not in dataset.classes:
                suggestion = format_suggestion(label, dataset.classes)
                raise StudyError(f"class_weight: there is no class '{label}'. {suggestion}")
        factors = np.array([weighting.get(label, 1.0) for label in classes])
    row_indices, weights = training_set.row_indices, np.zeros(len(dataset.table))
    class_indices = training_set.target_matrix[row_indices, 0].astype(np.int64)
    weights[row_indices] = factors[class_indices] * training_set.get_row_weights()
    return training_set.replace_weights(weights)


def _take_log_of_target(training_set: TrainingSet) -> TrainingSet:
    dataset = training_set.dataset
    if training_set.classes:
        raise StudyError("target_transform applies only to regression. Remove it.")
    requirement = "target_transform: log needs a target above 0"
    dataset.check_rows(dataset.target <= 0, requirement, "the option")
    return training_set.replace_target(log(dataset.target))


def _fit_retransformation(model: Model, training_set: TrainingSet) -> Retransformation:
    """Estimate Duan's smearing factor, the mean of exp(residual), and limit extrapolation."""
    dataset, row_indices = training_set.dataset, training_set.row_indices
    log_target, margin = dataset.target[row_indices], log(MAX_PREDICTION_RATIO)
    if held_out := model.fit_result.held_out_scores:  # trees fit their training rows too closely
        training_set, scores = TrainingSet(dataset, held_out[0]), held_out[1]
    else:
        scores = model.decision_function(dataset.table, row_indices)[:, 0]
    # A single score far below every target would otherwise dominate the mean.
    scores = np.maximum(scores, log_target.min() - margin)
    factor = training_set.compute_mean(exp(dataset.target[training_set.row_indices] - scores))
    if not np.isfinite(factor):
        raise NumericOverflowError
    if dataset.time_order is not None:  # a forecast of exponential growth may exceed any limit
        return Retransformation(factor)
    return Retransformation(factor, float(exp(log_target.max() + margin)))


def fit_preprocessor(training_set: TrainingSet, hyperparameters: Hyperparameters) -> Preprocessor:
    """Fit the preprocessor of `hyperparameters` on `training_set`. It can transform any table."""
    input_form = get_model_spec(hyperparameters.kind).input_form
    training_set = prepare_training_set(training_set, hyperparameters)
    return input_form.fit_preprocessor(training_set, hyperparameters, supports_new_tables=True)


def serialize_preprocessor(preprocessor: Preprocessor) -> dict[str, Any]:
    """Return `preprocessor` as JSON values."""
    return preprocessor.to_json()


def deserialize_preprocessor(
    hyperparameters: Hyperparameters, stored: dict[str, Any]
) -> Preprocessor:
    """Invert `serialize_preprocessor`, for a preprocessor fitted with `hyperparameters`."""
    return get_model_spec(hyperparameters.kind).input_form.deserialize_preprocessor(stored)
