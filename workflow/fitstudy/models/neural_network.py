"""A multilayer perceptron: sigmoid hidden layers and a softmax output layer."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import Field
lazy import numpy as np

from fitstudy.models.hyperparameters import (
    ClassWeightMixin,
    FirstOrderSolverName,
    PenaltyMixin,
    PenaltyStrength,
    Seed,
    SolverMixin,
    TermHyperparameters,
)
from fitstudy.models.predictors import Array, parse_array
from fitstudy.models.registry import ModelSpec
lazy from fitstudy.features.expansion import Expansion
lazy from fitstudy.models.iterative_solver import SOLVER_DEFAULTS, run_solver, summarize_convergence
lazy from fitstudy.models.model import FitResult
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.design_matrix import DesignMatrixSpec
lazy from fitstudy_kernels.models.prediction import predict_layered
lazy from fitstudy_kernels.optimize.layers import build_layers
lazy from fitstudy_kernels.optimize.losses import SOFTMAX, Loss
lazy from fitstudy_kernels.optimize.objective import Objective
lazy from fitstudy_kernels.optimize.search_directions import NO_PRECONDITIONER
lazy from fitstudy_kernels.optimize.solvers import SolverOptions
lazy from fitstudy_kernels.randomness import draw_uniform

# A mean gradient of 1e-5. The minimum is only local, so a tighter tolerance has no benefit.
_TOLERANCE_PER_ROW = 1e-10
_DEFAULT_MAX_STEPS = 5_000
_DEFAULT_LEARNING_RATE = 0.5


class NetworkHyperparameters(ClassWeightMixin, SolverMixin, PenaltyMixin, TermHyperparameters):
    """The options of a neural network. The solver `auto` is L-BFGS.

    Parameters
    ----------
    hidden : int
        The number of units in each hidden layer.
    layers : int
        The number of hidden layers.
    seed : int
        The seed of the initial coefficients.
    """

    l2: PenaltyStrength = 0.01  # without a penalty, the coefficients usually diverge
    solver: Literal["auto", FirstOrderSolverName] = "auto"
    hidden: int = Field(8, ge=1, le=1024)
    layers: int = Field(1, ge=1, le=8)
    seed: Seed = 0


@dataclass(eq=False, slots=True)
class NetworkPredictor:
    """Computes the scores by a forward pass from terms - `center`.

    Parameters
    ----------
    center : array of shape (term_count,)
    layer_sizes : tuple of int
        The number of units in each hidden layer and in the output layer.
    coefficients : 1-D array
        Ordered by layer and then by unit, with each unit's bias first.
    """

    stored_form: ClassVar[str] = "network"

    center: Array
    layer_sizes: tuple[int, ...]
    coefficients: Array

    def predict(
        self, inputs: DesignMatrixSpec, row_indices: Array, output_transform: int, out: Array
    ) -> bool:
        layers = build_layers(len(self.center), *self.layer_sizes)
        return predict_layered(
            inputs, row_indices, output_transform, out, self.center, layers, self.coefficients
        )

    def to_json(self) -> dict[str, Any]:
        return {"centre": self.center, "units": self.layer_sizes, "weights": self.coefficients}

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        layer_sizes = tuple(map(int, stored["units"]))
        if min(layer_sizes) < 1 or layer_sizes[-1] != score_count:
            raise ValueError(f"layer sizes {layer_sizes} do not produce {score_count} scores.")
        input_count, _, first_coefficient, _ = build_layers(term_count, *layer_sizes)[-1].tolist()
        coefficients = parse_array(stored["weights"], first_coefficient + input_count * score_count)
        return cls(parse_array(stored["centre"], term_count), layer_sizes, coefficients)


def fit_network(
    training_set: TrainingSet, expansion: Expansion, hyperparameters: NetworkHyperparameters
) -> FitResult:
    """Find a local minimum of the penalized cross-entropy by backpropagation."""
    row_count, term_count = training_set.row_count, len(expansion.terms)
    hidden_size, l2 = hyperparameters.hidden, hyperparameters.l2
    layer_sizes = (hidden_size,) * hyperparameters.layers + (len(training_set.classes),)
    layers = build_layers(term_count, *layer_sizes)
    center, scale = training_set.compute_standardization(expansion, hyperparameters.standardize)
    tiles = training_set.pack_tiles(expansion, center, scale)
    penalty, weights = np.full(term_count, l2), training_set.pack_weights()
    objective = Objective(
        tiles, row_count, layers, Loss(SOFTMAX), penalty, l2, sample_weights=weights
    )
    solver_name = "lbfgs" if hyperparameters.solver == "auto" else hyperparameters.solver
    options = SolverOptions(
        SOLVER_DEFAULTS[solver_name].method,
        _TOLERANCE_PER_ROW * training_set.total_weight,
        hyperparameters.max_steps or _DEFAULT_MAX_STEPS,
        (hyperparameters.learning_rate or _DEFAULT_LEARNING_RATE) / training_set.mean_weight,
    )
    initial_coefficients = _draw_initial_coefficients(layers, hyperparameters.seed)
    preconditioner = NO_PRECONDITIONER._replace(curvature=training_set.mean_weight)
    solution = run_solver(objective, preconditioner, options, initial_coefficients)
    # Absorb `scale` into the first layer, so that the predictor takes unscaled terms.
    solution.coefficients[: hidden_size * term_count] *= np.tile(scale, hidden_size)
    predictor = NetworkPredictor(center, layer_sizes, solution.coefficients)
    return FitResult(predictor, *summarize_convergence([solution]))


def _draw_initial_coefficients(layers: np.ndarray, seed: int) -> np.ndarray:
    """Return the Glorot uniform initialization, which keeps the sigmoids from saturating."""
    blocks = []
    for layer_index, (input_count, output_count, _, _) in enumerate(layers.tolist()):
        bound = math.sqrt(6 / (input_count + output_count))
        blocks.append(bound * (2 * draw_uniform(input_count * output_count, seed, layer_index) - 1))
    return np.concatenate(blocks)


NETWORK = ModelSpec(
    title="neural network",
    task="classification",
    hyperparameter_class=NetworkHyperparameters,
    fit=fit_network,
    predictor_class=NetworkPredictor,
    is_probabilistic=True,
    supports_sample_weights=True,
    compilation_group="iterative",
)
