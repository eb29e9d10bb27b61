"""Standard errors of coefficients: model-based, sandwich and jackknife.

An inverse Hessian is factorized as H⁻¹ = Uᵀ·D⁻¹·U, which is Σ v·vᵀ over the rows v of its root
D^-½·U. Each v converts to raw units like a vector of coefficients. A variance is then a sum of
squares, which has no cancellation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitstudy.dataset import Table
from fitstudy.errors import FitError
from fitstudy.features.back_transform import convert_to_raw_units
from fitstudy.features.expansion import Expansion, build_stateless_expansion
from fitstudy.features.terms import TermSpec
from fitstudy.models.model import Model
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import get_model_spec
from fitstudy.models.training_set import TrainingSet
from fitstudy.statistics.clustering import list_clusterings
from fitstudy.statistics.confidence_intervals import Z_CRITICAL, compute_t_critical_value
from fitstudy_kernels.linalg.gram import compute_gram_matrices
from fitstudy_kernels.linalg.normal_equation import GramFactorization
from fitstudy_kernels.models.prediction import SCORES

# A term is part of a collinear relation if its standardized multiplier in it exceeds this.
_COLLINEARITY_TOLERANCE = 1e-6
# A coefficient diverges if a further Newton step changes it by more than this multiple of its
# least-squares standard error at unit variance. The ratio is about 1 if so, and else almost 0.
_DIVERGENCE_TOLERANCE = 1e-3
_CHUNK_SIZE = 2**20  # rows × coefficients whose influences are in memory at a time


class Linearization(NamedTuple):
    """The derivatives of an unpenalized objective at its minimum.

    A fit has one, or one for each of its one-vs-rest problems.

    Parameters
    ----------
    center : array of shape (term_count,)
        The center of the terms that the other fields refer to.
    factorization : GramFactorization
        Of the terms' Gram matrix. It shows which terms are constant or collinear.
    inverse_hessian_root : array of shape (root_row_count, score_count, term_count)
    compute_score_gradients : callable
        Maps row indices to the unweighted ∂loss/∂score, of shape (row_count, score_count).
    dispersion : float, optional
        The estimated factor from H⁻¹ to the covariance, or None if the model fixes it at 1.
    gradient : array of shape (score_count, term_count), optional
        The gradient of the objective, if the minimum is at infinity for some coefficients.
    information_root : array of the shape of `inverse_hessian_root`, optional
        The root of the inverse expected Hessian, if that differs, for model-based errors.
    is_misspecified : bool
        Whether the residuals contradict the model's variance, so that a sandwich is needed.
    """

    center: np.ndarray
    factorization: GramFactorization
    inverse_hessian_root: np.ndarray
    compute_score_gradients: Callable[[np.ndarray], np.ndarray]
    dispersion: float | None = None
    gradient: np.ndarray | None = None
    information_root: np.ndarray | None = None
    is_misspecified: bool = False

    @property
    def rank(self) -> int:
        """The number of coefficients that the rows determine."""
        return int(self.inverse_hessian_root.any(axis=(1, 2)).sum())


class StandardErrors(NamedTuple):
    """Arrays of shape (score_count, term_count) in raw units, with NaN where they are undefined."""

    values: np.ndarray
    half_widths: np.ndarray  # of the 95% confidence intervals
    method: str  # completes the sentence "Standard errors are …"


def extract_unit_triangle(factor: np.ndarray) -> np.ndarray:
    """Return U from a `factor` that holds U below its diagonal and D on it."""
    return np.tril(factor, -1) + np.eye(len(factor))


def compute_inverse_root(factor: np.ndarray) -> np.ndarray:
    """Return D^-½·U from `factor`, with a row of zeros for each zero pivot."""
    pivots = factor.diagonal()
    return extract_unit_triangle(factor) / np.sqrt(np.where(pivots > 0, pivots, np.inf))[:, None]


def compute_standard_errors(model: Model, training_set: TrainingSet) -> StandardErrors | None:
    """Return the standard errors that suit the dataset's design, or None if `model` has none.

    `model` has a `LinearPredictor`, and its kind's fit function was given `training_set`. For
    rows that are both grouped and ordered, each coefficient gets the wider interval.
    """
    linearize = get_model_spec(model.hyperparameters.kind).linearize_fit
    if linearize is None or model.hyperparameters.penalty.is_penalized:
        return None
    linearizations = linearize(training_set, model)
    row_indices, dataset = training_set.row_indices, training_set.dataset
    if not linearizations or linearizations[0].rank >= len(row_indices):
        return None
    expansion = model.preprocessor
    assert isinstance(expansion, Expansion)
    estimates = []
    if dataset.time_order is not None:
        for blocks in list_clusterings(None, dataset.time_order, row_indices):
            if blocks is not None:
                estimates.append(_estimate_by_jackknife(model, training_set, blocks))
    if dataset.groups is not None:
        for groups in list_clusterings(dataset.groups, None, row_indices):
            estimates.append(_estimate_by_sandwich(expansion, training_set, linearizations, groups))
    elif not estimates and (
        dataset.sample_weights is not None or linearizations[0].is_misspecified
    ):
        estimates.append(_estimate_by_sandwich(expansion, training_set, linearizations, None))
    elif not estimates:
        estimates.append(_estimate_from_model(expansion, training_set, linearizations))
    if not estimates:  # a single group
        return None
    values = np.array([estimate.values for estimate in estimates])
    half_widths = np.array([estimate.half_widths for estimate in estimates])
    widest = np.nan_to_num(half_widths, nan=-1.0).argmax(axis=0)
    is_undefined = np.concatenate([_find_undefined(expansion, each) for each in linearizations])
    return StandardErrors(
        np.where(is_undefined, np.nan, widest.choose(values)),
        np.where(is_undefined, np.nan, widest.choose(half_widths)),
        " or ".join(estimate.method for estimate in estimates)
        + (", whichever gives the wider interval" if len(estimates) > 1 else ""),
    )


def _estimate_from_model(
    expansion: Expansion, training_set: TrainingSet, linearizations: list[Linearization]
) -> StandardErrors:
    """Return the standard errors from the covariance dispersion · H⁻¹."""
    norms = []
    for each in linearizations:
        root = each.inverse_hessian_root if each.information_root is None else each.information_root
        norms.append(_compute_raw_norms(expansion, each.center, root))
    values = np.concatenate(norms)
    if (dispersion := linearizations[0].dispersion) is None:
        return StandardErrors(values, Z_CRITICAL * values, "model-based (inverse information)")
    values *= np.sqrt(dispersion)
    critical_value = compute_t_critical_value(training_set.row_count - linearizations[0].rank)
    method = "model-based (independent rows, constant dispersion)"
    return StandardErrors(values, critical_value * values, method)


def _estimate_by_sandwich(
    expansion: Expansion,
    training_set: TrainingSet,
    linearizations: list[Linearization],
    cluster_indices: np.ndarray | None,
) -> StandardErrors:
    """Return the standard errors from H⁻¹·Σ s·sᵀ·H⁻¹ over the gradients s of the clusters.

    If `cluster_indices` is None, each row is a cluster.
    """
    is_clustered = cluster_indices is not None
    if cluster_indices is None:
        cluster_indices = np.arange(training_set.row_count)
    row_count, cluster_count = training_set.row_count, int(cluster_indices.max()) + 1
    residual_degrees_of_freedom = row_count - linearizations[0].rank
    correction = cluster_count / (cluster_count - 1) * (row_count - 1) / residual_degrees_of_freedom
    variances = [
        _sum_squared_influences(expansion, training_set, each, cluster_indices)
        for each in linearizations
    ]
    values = np.sqrt(correction * np.concatenate(variances))
    if is_clustered:
        critical_value = compute_t_critical_value(cluster_count - 1)
        method = f"cluster-robust (CR1 sandwich over {cluster_count:,} groups)"
    else:
        critical_value = compute_t_critical_value(residual_degrees_of_freedom)
        method = "heteroscedasticity-robust (HC1 sandwich)"
    return StandardErrors(values, critical_value * values, method)


def _sum_squared_influences(
    expansion: Expansion,
    training_set: TrainingSet,
    linearization: Linearization,
    cluster_indices: np.ndarray,
) -> np.ndarray:
    """Return Σ (H⁻¹·s)² in raw units, over the gradients s of the clusters."""
    root, center = linearization.inverse_hessian_root, linearization.center
    _, score_count, term_count = root.shape
    size = score_count * term_count
    inverse_hessian = _multiply_by_transpose(root.reshape(-1, size))
    raw_inverse = convert_to_raw_units(
        expansion, center, inverse_hessian.reshape(size, score_count, term_count)
    )
    # For each score, the map from a row's terms to its influences per unit of ∂loss/∂score.
    influence_maps = [
        LinearPredictor(center, np.ascontiguousarray(block.T))
        for block in raw_inverse.reshape(score_count, term_count, size)
    ]
    design_matrix, order = (
        training_set.get_design_matrix(expansion),
        cluster_indices.argsort(stable=True),
    )
    weights = training_set.get_row_weights()
    # The last cluster of a chunk may continue in the next, so its sum is carried over.
    total, carried_sum, carried_cluster = np.zeros(size), np.zeros(size), 0
    for chunk in np.array_split(order, 1 + len(order) * size // _CHUNK_SIZE):
        row_indices = training_set.row_indices[chunk]
        influences, buffer = np.zeros((len(chunk) + 1, size)), np.empty((len(chunk), size))
        influences[0] = carried_sum
        score_gradients = linearization.compute_score_gradients(row_indices) * weights[chunk, None]
        for influence_map, gradients in zip(influence_maps, score_gradients.T, strict=True):
            influence_map.predict(design_matrix, row_indices, SCORES, buffer)
            influences[1:] += buffer * gradients[:, None]
        clusters = np.append(carried_cluster, cluster_indices[chunk])
        sums = np.add.reduceat(influences, np.flatnonzero(np.diff(clusters, prepend=-1)))
        total += np.square(sums[:-1]).sum(axis=0)
        carried_sum, carried_cluster = sums[-1], clusters[-1]
    return (total + np.square(carried_sum)).reshape(score_count, term_count)


def _multiply_by_transpose(matrix: np.ndarray) -> np.ndarray:
    """Return matrixᵀ·matrix. Unlike BLAS, the Gram kernel rounds alike on every processor."""
    row_count = len(matrix)
    constant = build_stateless_expansion(TermSpec(())).transform(Table((), matrix[:, :0]))
    _, [gram] = compute_gram_matrices(
        constant, np.ascontiguousarray(matrix), np.arange(row_count), np.array([row_count]), False
    )
    return gram[1:, 1:]


def _estimate_by_jackknife(
    model: Model, training_set: TrainingSet, block_indices: np.ndarray
) -> StandardErrors:
    """Return the standard errors from refitting `model` without each time block (CR3).

    Blocks are few, and a trend gives the outer ones high leverage, so the sandwich is too small.
    """
    expansion, hyperparameters = model.preprocessor, model.hyperparameters
    assert isinstance(expansion, Expansion)

    def get_raw_coefficients(predictor: object) -> np.ndarray:
        assert isinstance(predictor, LinearPredictor)
        coefficients = predictor.coefficients
        contrasts = coefficients[1:] - coefficients[0] if len(coefficients) == 2 else coefficients
        return convert_to_raw_units(expansion, predictor.center, contrasts)

    fit, block_count = get_model_spec(hyperparameters.kind).fit, int(block_indices.max()) + 1
    coefficients = get_raw_coefficients(model.predictor)
    sum_of_squares = np.zeros_like(coefficients)
    try:
        for block in range(block_count):
            subset = training_set.select_rows(block_indices != block)
            if subset.classes != training_set.classes:
                raise FitError("A class occurs in only one time block.")
            predictor = fit(subset, expansion, hyperparameters).predictor
            sum_of_squares += np.square(get_raw_coefficients(predictor) - coefficients)
    except FitError:
        sum_of_squares[:] = np.nan
    values = np.sqrt((block_count - 1) / block_count * sum_of_squares)
    method = f"robust to autocorrelation (jackknife over {block_count:,} consecutive time blocks)"
    return StandardErrors(values, compute_t_critical_value(block_count - 1) * values, method)


def _compute_raw_norms(expansion: Expansion, center: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Return the norm over the first axis of `root`, after converting it to raw units."""
    return np.sqrt(np.square(convert_to_raw_units(expansion, center, root)).sum(axis=0))


def _find_undefined(expansion: Expansion, linearization: Linearization) -> np.ndarray:
    """Return a mask of the raw coefficients that are unidentifiable or infinite."""
    center, factorization, root = linearization[:3]
    marks = np.zeros(root.shape[1:])
    marks[:, _find_unidentifiable_terms(factorization)] = np.nan
    is_undefined = np.isnan(convert_to_raw_units(expansion, center, marks))
    if linearization.gradient is not None:
        whitened_gradient = (root * linearization.gradient).sum(axis=(1, 2), keepdims=True)
        step = convert_to_raw_units(expansion, center, (root * whitened_gradient).sum(axis=0))
        gram_root = compute_inverse_root(factorization.factor[: len(center), : len(center)])
        is_undefined |= np.abs(step) > _DIVERGENCE_TOLERANCE * _compute_raw_norms(
            expansion, center, gram_root
        )
    return is_undefined


def _find_unidentifiable_terms(factorization: GramFactorization) -> np.ndarray:
    """Return a mask of the terms that are constant or part of a collinear relation."""
    standard_deviations = factorization.standard_deviations
    term_count = len(standard_deviations)
    factor = factorization.factor[:term_count, :term_count]
    is_dropped = factor.diagonal() == 0
    relations = np.abs(extract_unit_triangle(factor)[is_dropped]) * standard_deviations
    tolerances = _COLLINEARITY_TOLERANCE * standard_deviations[is_dropped, None]
    return is_dropped | (relations > tolerances).any(axis=0)
