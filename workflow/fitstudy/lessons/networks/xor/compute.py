"""XOR by one logistic unit, by engineered features, by fixed hidden units and by a network."""

import numpy as np

from fitstudy.lessons.common.array_models import (
    compute_boundary_grid,
    compute_linear_coefficients,
    compute_log_loss,
    fit_arrays,
    predict_arrays,
    predict_class_codes,
)
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy.models.model import Model
from fitstudy.models.neural_network import NetworkPredictor
from fitstudy_kernels.elementary import sigmoid

_CORNERS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
_XOR = np.array([0, 1, 1, 0])
_FIXED_UNITS = np.array([[-1.0, -2.0, 2.0], [-1.0, 2.0, -2.0]])  # (intercept, w₁, w₂) per unit
_L2 = 1e-4  # keeps the coefficients finite on separable points
_LEARNING_RATE, _MAX_STEPS = 2.0, 4_096
_HIDDEN_UNIT_COUNTS, _SEED_COUNT = (2, 3, 4, 8), 50


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the four fits, the success counts by width and claims xor.*. `inputs` is not used."""
    distances = np.sqrt(np.square(_CORNERS[:, None] - _CORNERS[[0, 3]]).sum(axis=2))
    activations = _compute_activations(_FIXED_UNITS)
    (middle, _), (high, low) = activations[:2]
    successful_seeds = {
        unit_count: [
            seed for seed in range(_SEED_COUNT) if _is_solved(_fit_network(unit_count, seed))
        ]
        for unit_count in _HIDDEN_UNIT_COUNTS
    }
    return {
        "corners": _CORNERS,
        "xor": _XOR,
        "plain": _fit_output_unit(_CORNERS),
        "distances": _fit_output_unit(distances),
        "cascade": _fit_output_unit(activations) | {"unit_coefficients": _FIXED_UNITS},
        "learned": _describe_training(seed=min(successful_seeds[2], default=0)),
        "seed_count": _SEED_COUNT,
        "success_counts": [
            {"hidden_unit_count": unit_count, "success_count": len(seeds)}
            for unit_count, seeds in successful_seeds.items()
        ],
        "claims": {"xor.high": high, "xor.middle": middle, "xor.low": low},
    }


def _compute_activations(coefficients: np.ndarray) -> np.ndarray:
    """Return the sigmoid of each row (intercept, w₁, w₂) of `coefficients` at each corner."""
    return sigmoid(coefficients[:, 0] + (_CORNERS[:, None] * coefficients[:, 1:]).sum(axis=2))


def _fit_output_unit(features: np.ndarray) -> LessonResult:
    model = fit_arrays(features, _XOR, "logistic", l2=_L2, standardize=False)
    return {
        "features": features,
        "coefficients": compute_linear_coefficients(model),
        "probabilities": predict_arrays(model, features)[:, 1],
    }


def _fit_network(hidden_unit_count: int, seed: int, max_steps: int = _MAX_STEPS) -> Model:
    return fit_arrays(
        _CORNERS,
        _XOR,
        "network",
        hidden=hidden_unit_count,
        seed=seed,
        l2=_L2,
        standardize=False,
        solver="gradient_descent",
        learning_rate=_LEARNING_RATE,
        max_steps=max_steps,
    )


def _is_solved(model: Model) -> bool:
    return bool((predict_class_codes(model, _CORNERS) == _XOR).all())


def _describe_training(seed: int) -> LessonResult:
    """Return the features, predictions and loss curve of the network with two hidden units."""
    model = _fit_network(2, seed)
    assert isinstance(model.predictor, NetworkPredictor)
    hidden_layer = model.predictor.coefficients[: _FIXED_UNITS.size].reshape(_FIXED_UNITS.shape)
    step_indices = [root * root for root in range(1, 65) if root * root <= model.step_count]
    # The fit is deterministic, so a refit with a smaller max_steps gives an earlier iterate.
    iterates = (_fit_network(2, seed, max_steps) for max_steps in step_indices)
    return {
        "seed": seed,
        "step_count": model.step_count,
        "is_solved": _is_solved(model),
        "features": _compute_activations(hidden_layer),
        "probabilities": predict_arrays(model, _CORNERS)[:, 1],
        "step_indices": step_indices,
        "losses": [compute_log_loss(iterate, _CORNERS, _XOR) for iterate in iterates],
        "boundary": compute_boundary_grid(model, _CORNERS, _XOR),
    }
