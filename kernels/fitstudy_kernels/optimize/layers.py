"""Forward and backward passes through sigmoid layers and a linear output layer.

A linear model is the case with no sigmoid layer. All layers' coefficients are in one flat array.
Activations are in one tile with a row per unit, where a constant precedes each layer's units.
"""

from functools import cache
from itertools import pairwise

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH
from fitstudy_kernels.elementary import compute_sigmoid
from fitstudy_kernels.linalg.inner_products import add_inner_products
from fitstudy_kernels.linalg.matmul import multiply_tile
from fitstudy_kernels.runtime.jit import jit_inline
from fitstudy_kernels.simd.load_store import load_row, load_vector, slice_from, store_vectors
from fitstudy_kernels.simd.vectors import LANES

LAYER_DTYPE = np.dtype(
    [
        ("input_count", np.int64),  # including the constant, which is input 0
        ("output_count", np.int64),
        ("first_coefficient", np.int64),  # the start of its (output_count, input_count) matrix
        ("first_unit", np.int64),  # the row of its first output in the activations
    ],
    align=True,
)


@cache
def build_layers(term_count: int, *layer_sizes: int) -> np.ndarray:
    """Return one LAYER_DTYPE record per layer. The last of `layer_sizes` is the score count."""
    layers, first_coefficient, first_unit = [], 0, 1
    for previous_size, size in pairwise((term_count - 1, *layer_sizes)):
        layers.append((previous_size + 1, size, first_coefficient, first_unit))
        first_coefficient += (previous_size + 1) * size
        first_unit += size + 1
    return np.array(layers, LAYER_DTYPE)


@jit_inline
def count_units(layers: np.ndarray) -> int:
    """Return the number of rows of the activations, constants included."""
    return layers[-1].first_unit + layers[-1].output_count


@jit_inline
def run_forward_pass(
    layers: np.ndarray, coefficients: np.ndarray, tile: np.ndarray, activations: np.ndarray
) -> None:
    """Fill `activations`, shape (unit_count, 64), for `tile`. The last rows are the scores."""
    inputs = tile
    for layer in layers:
        outputs = slice_from(activations, layer.first_unit)[: layer.output_count]
        matrix = slice_from(coefficients, layer.first_coefficient)
        multiply_tile(matrix, (layer.input_count, 1), inputs, layer.input_count, outputs)
        if layer.first_unit < layers[-1].first_unit:
            inputs = activations[layer.first_unit - 1 :]
            store_vectors(inputs, 0, 0, load_row(tile, 0))
            for unit in range(layer.output_count):
                for lane in range(0, TILE_WIDTH, LANES):
                    activation = compute_sigmoid(load_vector(outputs, unit, lane))
                    store_vectors(outputs, unit, lane, activation)


@jit_inline
def run_backward_pass(
    layers: np.ndarray,
    coefficients: np.ndarray,
    tile: np.ndarray,
    activations: np.ndarray,
    unit_gradients: np.ndarray,
    sums: np.ndarray,
    next_tile: np.ndarray,
) -> None:
    """Add the gradient with respect to each unit's coefficients to sums[unit].

    `unit_gradients` has the layout of `activations`, and its last rows hold ∂loss/∂score on entry.
    `next_tile` is prefetched.
    """
    for depth in range(len(layers) - 1, -1, -1):
        layer = layers[depth]
        first_unit, input_count = layer.first_unit, layer.input_count
        output_gradients = slice_from(unit_gradients, first_unit)[: layer.output_count]
        inputs = activations[first_unit - 1 - input_count :] if depth else tile
        layer_sums = slice_from(sums, first_unit)
        add_inner_products(output_gradients, inputs[:input_count], False, layer_sums, next_tile)
        if depth:
            input_gradients = unit_gradients[first_unit - input_count : first_unit - 1]
            matrix = coefficients[layer.first_coefficient + 1 :]
            multiply_tile(
                matrix, (1, input_count), output_gradients, len(output_gradients), input_gradients
            )
            for unit in range(len(input_gradients)):
                activation = load_row(inputs, unit + 1)
                gradient = load_row(input_gradients, unit) * activation * (1.0 - activation)
                store_vectors(input_gradients, unit, 0, gradient)
