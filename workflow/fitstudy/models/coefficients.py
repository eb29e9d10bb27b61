"""The coefficients of a model with linear scores, in the units of the raw columns."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fitstudy.errors import NumericOverflowError
from fitstudy.features.back_transform import compute_uncentering_map
from fitstudy.features.expansion import Expansion
from fitstudy.features.term_columns import build_term_columns, center_term_columns, find_term_layout
from fitstudy.models.fitting import prepare_training_set
from fitstudy.models.hyperparameters import TermHyperparameters
from fitstudy.models.model import Model
from fitstudy.models.predictors import MIN_LARGE_LEVEL_COUNT, LinearPredictor
from fitstudy.models.registry import get_model_spec
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.elementary import exp
lazy from fitstudy.models.standard_errors import compute_standard_errors
lazy from fitstudy.statistics.estimate import Estimate

MAX_STANDARD_ERROR_COUNT = 2_000  # the time to compute them is cubic in their number


class Coefficient(NamedTuple):
    """The coefficient of one term in the score of one class."""

    class_name: str  # empty for regression; with two classes, the positive one
    term: str
    value: float
    std_error: float | None = None
    low: float | None = None  # of the 95% confidence interval
    high: float | None = None
    standardized_value: float | None = None  # `value` times the term's standard deviation
    odds_ratio: Estimate | None = None


class CoefficientSummary(NamedTuple):
    """The coefficients of a model, with what a reader needs to interpret them."""

    coefficients: list[Coefficient]
    reference_levels: dict[str, str]  # by categorical column
    standard_error_method: str | None  # completes the sentence "Standard errors are …"


def compute_coefficients(
    model: Model, training_set: TrainingSet | None = None, positive_class: str | None = None
) -> list[Coefficient]:
    """Return the `coefficients` of `summarize_coefficients`."""
    return summarize_coefficients(model, training_set, positive_class).coefficients


def compute_coefficient_matrix(model: Model) -> np.ndarray:
    """Return the values of `compute_coefficients`, by class and term, with the intercept first."""
    predictor, expansion = model.predictor, model.preprocessor
    assert isinstance(predictor, LinearPredictor)
    assert isinstance(expansion, Expansion)
    return _compute_raw_values(model.classes, expansion, predictor, None)[1]


def summarize_coefficients(
    model: Model, training_set: TrainingSet | None = None, positive_class: str | None = None
) -> CoefficientSummary:
    """Return the coefficients of `model`, ordered by class and then by term.

    Parameters
    ----------
    model : Model
        The result is empty unless its scores are linear in its terms.
    training_set : TrainingSet, optional
        The rows that `model` was fitted to. If given, the coefficients get standardized values.
        Those of an unpenalized fit also get standard errors, provided that its kind defines them.
    positive_class : str, optional
        With two classes, the result describes the score of this class minus that of the other.
        By default, it is the second class.
    """
    predictor, expansion = model.predictor, model.preprocessor
    if not (isinstance(predictor, LinearPredictor) and isinstance(expansion, Expansion)):
        return CoefficientSummary([], {}, None)
    assert isinstance(model.hyperparameters, TermHyperparameters)
    class_names, values = _compute_raw_values(model.classes, expansion, predictor, positive_class)
    std_errors = half_widths = standard_deviations = np.full(values.shape, np.nan)
    method = None
    if training_set is not None:
        training_set = prepare_training_set(training_set, model.hyperparameters)
        raw_expansion = replace(expansion, centering={}) if expansion.centering else expansion
        standard_deviations = np.sqrt(_compute_variances(training_set, raw_expansion))
        if predictor.coefficients.size <= MAX_STANDARD_ERROR_COUNT and (
            standard_errors := compute_standard_errors(model, training_set)
        ):
            std_errors, half_widths, method = standard_errors
    with np.errstate(over="ignore", invalid="ignore"):
        bounds = [values - half_widths, values + half_widths]
        standardized_values = values * standard_deviations
    standardized_values[:, 0] = np.nan
    statistics = np.stack([values, std_errors, *bounds, standardized_values], axis=-1)
    fields = statistics.astype(object)
    fields[~np.isfinite(statistics)] = None
    odds_ratios: list[Estimate | None] = [None] * len(expansion.terms)
    if len(model.classes) == 2 and get_model_spec(model.hyperparameters.kind).has_odds_ratios:
        odds_ratios = [
            Estimate.from_interval(ratio, (low, high)) if 0 < ratio < math.inf else None
            for ratio, low, high in exp(np.concatenate([values, *bounds])).T.tolist()
        ]
    coefficients = [
        Coefficient._make((class_name, term, *fields[score_index, index], odds_ratios[index]))
        for score_index, class_name in enumerate(class_names)
        for index, term in enumerate(expansion.term_names)
        if index or model.hyperparameters.has_intercept
    ]
    has_standard_errors = np.isfinite(std_errors).any()
    return CoefficientSummary(
        coefficients, expansion.reference_levels, method if has_standard_errors else None
    )


def _compute_raw_values(
    classes: tuple[str, ...],
    expansion: Expansion,
    predictor: LinearPredictor,
    positive_class: str | None,
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the class name of each reported score, and its correctly rounded coefficients."""
    is_binary, index = len(classes) == 2, int(positive_class not in classes[:1])
    class_names = (classes[index],) if is_binary else classes or ("",)
    if not expansion.centering and predictor.low_parts is None:  # only the intercepts change
        coefficients = predictor.coefficients
        if is_binary:
            coefficients = np.stack([coefficients[index], -coefficients[1 - index]])
        summands = coefficients[None] if is_binary else coefficients[:, None]
        values = summands.sum(axis=1) + 0.0  # without negative zeros
        values[:, 0] = [_compute_raw_intercept(rows, predictor.center) for rows in summands]
        return class_names, values
    uncentering_map = compute_uncentering_map(expansion, predictor.center)
    rows = [_convert_exactly(row, uncentering_map) for row in _to_fractions(predictor)]
    if is_binary:
        rows = [[own - other for own, other in zip(rows[index], rows[1 - index], strict=True)]]
    return class_names, np.array([list(map(_round_to_float, row)) for row in rows])


def _compute_raw_intercept(coefficients: np.ndarray, center: np.ndarray) -> float:
    """Return the correctly rounded sum of the scores that the rows `coefficients` give at 0."""
    is_nonzero = coefficients != 0
    factors = coefficients[is_nonzero], -np.broadcast_to(center, coefficients.shape)[is_nonzero]
    with np.errstate(over="ignore"):
        products = factors[0] * factors[1]
        if not np.isfinite(np.abs(products).sum()):
            raise NumericOverflowError
    operands = (values.tolist() for values in (*factors, -products))
    rounding_errors = map(math.fma, *operands, strict=True)
    return math.fsum([*coefficients[:, 0].tolist(), *products.tolist(), *rounding_errors]) + 0.0


def _compute_variances(training_set: TrainingSet, expansion: Expansion) -> np.ndarray:
    """Return the variance of each term, without computing the indicators of large categories."""
    design = training_set.get_design_matrix(expansion)
    layout = find_term_layout(design, MIN_LARGE_LEVEL_COUNT)
    if not layout.categories:
        return training_set.compute_moments(expansion)[1]
    columns = build_term_columns(design, layout, training_set.row_indices)
    fractions = training_set.get_row_weights() / training_set.total_weight
    return center_term_columns(columns, fractions)[1][np.argsort(layout.order)]


def _round_to_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        raise NumericOverflowError from None


def _to_fractions(predictor: LinearPredictor) -> list[list[Fraction]]:
    """Return the exact sums of the coefficients and their low parts."""
    high_parts, low_parts = predictor.coefficients, predictor.low_parts
    if low_parts is None:
        low_parts = np.zeros_like(high_parts)
    return [
        [Fraction(high) + Fraction(low) for high, low in zip(high_row, low_row, strict=True)]
        for high_row, low_row in zip(high_parts.tolist(), low_parts.tolist(), strict=True)
    ]


def _convert_exactly(
    coefficients: list[Fraction], uncentering_map: list[dict[int, Fraction]]
) -> list[Fraction]:
    raw_coefficients = [Fraction(0)] * len(coefficients)
    for coefficient, multipliers in zip(coefficients, uncentering_map, strict=True):
        for term_index, multiplier in multipliers.items():
            raw_coefficients[term_index] += coefficient * multiplier
    return raw_coefficients
