"""Calls on a few synthetic rows, with the argument types of a study. They compile its kernels."""

import numpy as np

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.features.expansion import build_stateless_expansion
from fitstudy.features.terms import TermSpec
from fitstudy.metrics.predictions import Predictions
from fitstudy.metrics.registry import list_metrics
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.predictors import LinearPredictor
from fitstudy.models.registry import get_model_spec, parse_hyperparameters
from fitstudy.models.training_set import TrainingSet
from fitstudy.statistics.random_streams import subsample_indices
from fitstudy_kernels.design_matrix import TILE_WIDTH
from fitstudy_kernels.linalg.normal_equation import factorize_gram, factorize_precise_gram
from fitstudy_kernels.metrics import compute_midranks
from fitstudy_kernels.models.prediction import SCORES
from fitstudy_kernels.optimize.layers import build_layers
from fitstudy_kernels.optimize.losses import SQUARED, Loss
from fitstudy_kernels.optimize.objective import Objective
from fitstudy_kernels.optimize.search_directions import NO_PRECONDITIONER
from fitstudy_kernels.optimize.solvers import (
    GRADIENT_DESCENT,
    NO_TRACE,
    SolverOptions,
    minimize_objective,
)
from fitstudy_kernels.randomness import draw_permutation, hash_keys

_ROW_COUNT = 12
_FEATURE_NAMES = ("x", "twice")


def _build_training_set(classes: tuple[str, ...] = ()) -> TrainingSet:
    x = np.arange(float(_ROW_COUNT))
    table = Table(tuple(map(Column, _FEATURE_NAMES)), np.column_stack([x, 2 * x]))
    target = x % 2 if classes else 1 + x % 2  # some regressions need a positive target
    return TrainingSet(Dataset(table, _FEATURE_NAMES, target, classes), np.arange(_ROW_COUNT))


def fit_kind(kind: str, has_path: bool) -> None:
    """Fit `kind`, with `auto` penalties if `has_path`, predict, and compute its coefficients."""
    is_regression = get_model_spec(kind).task == "regression"
    training_set = _build_training_set(() if is_regression else ("even", "odd"))
    options = {"l1": "auto", "l2": "auto"} if has_path else {}
    hyperparameters = parse_hyperparameters({"kind": kind, **options})
    model = fit_model(
        training_set, hyperparameters, fit_preprocessor(training_set, hyperparameters)
    )
    model.predict_response(training_set.dataset.table)
    compute_coefficients(model, training_set)


def compute_statistics() -> None:
    """Compute moments, a Gram matrix and linear predictions, which most kinds need."""
    training_set, expansion = (
        _build_training_set(),
        build_stateless_expansion(TermSpec(_FEATURE_NAMES)),
    )
    training_set.compute_moments(expansion)
    center, gram = training_set.compute_gram(expansion, True)
    factorize_gram(gram, center, expansion.term_metadata, 0.0, True, True)
    LinearPredictor(center, np.zeros((1, len(center)))).predict(
        training_set.get_design_matrix(expansion),
        training_set.row_indices,
        SCORES,
        np.empty((_ROW_COUNT, 1)),
    )


def factorize_precisely() -> None:
    """Compute and factorize a Gram matrix in double-double precision."""
    training_set, expansion = (
        _build_training_set(),
        build_stateless_expansion(TermSpec(_FEATURE_NAMES)),
    )
    center = np.zeros(len(expansion.terms) + 1)
    gram = training_set.compute_precise_gram(expansion, center, training_set.target_matrix)
    factorize_precise_gram(gram, center, expansion.term_metadata, 0.0, True, True)


def minimize_loss() -> None:
    """Run the solver that all iterative kinds share."""
    tiles, zeros = np.zeros((TILE_WIDTH, TILE_WIDTH)), np.zeros(1)
    objective = Objective(tiles, 1, build_layers(1, 1), Loss(SQUARED), zeros)
    options = SolverOptions(GRADIENT_DESCENT, 0.0, 0)
    minimize_objective(objective, NO_PRECONDITIONER, options, zeros, NO_TRACE)


def evaluate_predictions() -> None:
    """Draw folds and compute every metric with its interval for a few synthetic rows."""
    row_indices, target = np.arange(4), np.array([0.0, 1.0, 0.0, 1.0])
    StratifiedGroupSampler(row_indices).draw_partition(2, 0, 0)
    subsample_indices(2, 1)
    draw_permutation(2, 0, 0)
    hash_keys(row_indices, 0, 0)
    compute_midranks(target, target)
    probabilities = np.array([0.2, 0.4, 0.6, 0.9])
    responses = {
        "regression": probabilities.reshape(-1, 1),
        "classification": np.column_stack([1 - probabilities, probabilities]),
    }
    for task, response in responses.items():
        predictions = Predictions(response, target, row_indices, is_probabilistic=True)
        for metric in list_metrics(task):
            metric.compute_score(predictions)
            estimator = metric.build_estimator(predictions)
            metric.compute_interval(predictions, estimator, estimator)
