"""The objective Σ weight·loss(scores + offset, y) + ½·Σ penalty·w², with its derivatives.

Scores, loss and derivatives are computed together per tile, so an evaluation reads the tiles once.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.design_matrix import PADDING_TERMS, TILE_WIDTH, count_tiles
from fitstudy_kernels.optimize.hessian import accumulate_hessian, buffer_rows, flush_rows, is_sparse
from fitstudy_kernels.optimize.layers import count_units, run_backward_pass, run_forward_pass
from fitstudy_kernels.optimize.losses import HINGE, Loss, evaluate_loss
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_inline,
    jit_internal,
    jit_no_allocation,
)
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
    sum_chunks,
)
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros, make_unsigned_range, pad_length
from fitstudy_kernels.simd.load_store import load_row, slice_from, store_vectors
from fitstudy_kernels.simd.vectors import LANES, broadcast_vector

_MIN_PREFETCH_SIZE = 2**17  # elements; fewer stay in the L2 cache, where prefetching is overhead
NO_ROW_VALUES = np.empty((0, TILE_WIDTH))


class Objective(NamedTuple):
    """The data, model structure, loss and penalty of one minimization."""

    tiles: np.ndarray  # from `pack_tiles`
    row_count: int
    layers: np.ndarray  # from `build_layers`
    loss: Loss
    penalty: np.ndarray  # (term_count,): for each input of the first layer
    deep_penalty: float = 0.0  # for the coefficients of later layers, except their intercepts
    fit_intercept: bool = True
    sample_weights: np.ndarray = NO_ROW_VALUES  # from `pack_row_values`; by default, all 1
    offsets: np.ndarray = NO_ROW_VALUES  # from `pack_row_values`; added to the first score


class Workspace(NamedTuple):
    """Buffers that evaluations reuse. Each chunk has its own rows of `scratch` and `sums`."""

    chunk_count: int
    scratch: np.ndarray  # tiles of activations, unit gradients, buffered and weighted terms
    sums: np.ndarray  # the loss, a gradient row per unit, and a Hessian block per pair of scores
    scratch_height: int  # rows per chunk
    sums_height: int  # rows per chunk
    row_cost: int  # multiplications per table row
    with_hessian: bool


@jit_internal
def create_workspace(objective: Objective, with_hessian: bool) -> Workspace:
    """Allocate the buffers for `evaluate_objective`. Only linear models support `with_hessian`."""
    layers, row_count = objective.layers, objective.row_count
    term_count, score_count = layers[0].input_count, layers[-1].output_count
    unit_count, width, row_cost = count_units(layers), 0, 0
    for layer in layers:
        width = max(width, pad_length(layer.input_count))
        row_cost += (2 * layer.input_count + 30) * max(2, layer.output_count)
    hessian_height = score_count * (score_count + 1) // 2 * term_count if with_hessian else 0
    row_cost += hessian_height * term_count // 2
    sums_height = unit_count + hessian_height
    chunk_count = compute_chunk_count(
        row_count * row_cost, count_tiles(row_count), sums_height * width
    )
    scratch_height = 2 * unit_count + (2 * term_count + 1 if with_hessian else 0) + PADDING_TERMS
    scratch = allocate_aligned_zeros(chunk_count * scratch_height, TILE_WIDTH)
    sums = allocate_aligned_zeros(chunk_count * sums_height, width)
    return Workspace(
        chunk_count, scratch, sums, scratch_height, sums_height, row_cost, with_hessian
    )


@jit_internal
def skip_hessian(workspace: Workspace) -> Workspace:
    """Return `workspace` with the same buffers and with_hessian=False."""
    return Workspace(*workspace[:-1], False)


@jit_no_allocation
def _evaluate_chunk(
    chunk: int,
    chunk_count: int,
    objective: Objective,
    coefficients: np.ndarray,
    workspace: Workspace,
) -> None:
    layers, loss = objective.layers, objective.loss
    term_count, unit_count = layers[0].input_count, count_units(layers)
    scratch = slice_from(workspace.scratch, chunk * workspace.scratch_height)
    activations, unit_gradients = scratch[:unit_count], slice_from(scratch, unit_count)
    buffer, buffered_count = slice_from(scratch, 2 * unit_count)[: term_count + 1], 0
    weighted = slice_from(scratch, 2 * unit_count + len(buffer))[:term_count]
    scores = slice_from(activations, layers[-1].first_unit)
    score_gradients = slice_from(unit_gradients, layers[-1].first_unit)
    sums = slice_from(workspace.sums, chunk * workspace.sums_height)
    for row in range(workspace.sums_height):
        for column in range(0, sums.shape[1], LANES):
            store_vectors(sums, row, column, broadcast_vector(0.0))
    is_weighted = len(objective.sample_weights) > 0
    prefetch_height = term_count + 1 if objective.tiles.size > _MIN_PREFETCH_SIZE else 0
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(objective.row_count)):
        if is_interrupted(tile_index, TILE_WIDTH * workspace.row_cost):
            break
        tile = slice_from(objective.tiles, tile_index * (term_count + 1))
        target, next_tile = slice_from(tile, term_count), slice_from(tile, term_count + 1)
        run_forward_pass(layers, coefficients, tile, activations)
        if len(objective.offsets):
            store_vectors(
                scores, 0, 0, load_row(scores, 0) + load_row(objective.offsets, tile_index)
            )
        weights = slice_from(objective.sample_weights, tile_index) if is_weighted else tile
        sums[0, 0] += evaluate_loss(loss, weights, is_weighted, target, scores, score_gradients)
        run_backward_pass(
            layers,
            coefficients,
            tile,
            activations,
            unit_gradients,
            sums,
            next_tile[:prefetch_height],
        )
        if not workspace.with_hessian:
            continue
        terms, hessian = tile[:term_count], sums[unit_count:]
        if loss.kind == HINGE and is_sparse(scores, term_count):  # few rows are near the margin
            buffered_count = buffer_rows(
                loss, terms, scores, buffer, buffered_count, weighted, hessian
            )
        else:
            accumulate_hessian(loss, terms, weights, scores, weighted, hessian)
    if buffered_count:
        flush_rows(loss, buffer, buffered_count, weighted, sums[unit_count:])


_evaluate_chunks = make_parallel_for(_evaluate_chunk)


@jit_inline
def _add_penalty(
    objective: Objective, coefficients: np.ndarray, sums: np.ndarray, gradient: np.ndarray
) -> float:
    """Return the penalized value and fill `gradient`, from the loss and its gradient in `sums`."""
    penalty_sum = 0.0
    for depth in range(len(objective.layers)):
        layer = objective.layers[depth]
        for unit in range(layer.output_count):
            start = layer.first_coefficient + unit * layer.input_count
            w, g = slice_from(coefficients, start), slice_from(gradient, start)
            loss_gradient = sums[layer.first_unit + unit]
            g[0] = loss_gradient[0] if objective.fit_intercept else 0.0
            for j in make_unsigned_range(1, layer.input_count):
                strength = objective.deep_penalty if depth else objective.penalty[j]
                penalty_gradient = strength * w[j]
                g[j] = loss_gradient[j] + penalty_gradient
                penalty_sum += penalty_gradient * w[j]
    return sums[0, 0] + 0.5 * penalty_sum


@jit_inline
def evaluate_objective(
    objective: Objective, coefficients: np.ndarray, workspace: Workspace, gradient: np.ndarray
) -> float:
    """Return the objective's value at `coefficients`, and fill `gradient`."""
    _evaluate_chunks(workspace.chunk_count, (objective, coefficients, workspace))
    sums = workspace.sums
    sum_chunks(sums, workspace.chunk_count, workspace.sums_height, sums.shape[1])
    return _add_penalty(objective, coefficients, sums, gradient)


@jit_no_allocation
def assemble_hessian(objective: Objective, workspace: Workspace, hessian: np.ndarray) -> None:
    """Fill `hessian` for a linear model, at the coefficients that were last evaluated."""
    term_count, score_count = objective.layers[0].input_count, objective.layers[0].output_count
    for k in range(score_count):
        for m in range(k + 1):
            block = workspace.sums[score_count + 1 + (k * (k + 1) // 2 + m) * term_count :]
            for i in range(term_count):
                if is_interrupted(i, term_count):
                    return
                for j in range(term_count):
                    row, column = k * term_count + i, m * term_count + j
                    hessian[row, column] = hessian[column, row] = block[max(i, j), min(i, j)]
        for j in range(term_count):
            hessian[k * term_count + j, k * term_count + j] += objective.penalty[j]


@jit_entry_point
def compute_derivatives(
    objective: Objective, coefficients: np.ndarray, with_hessian: bool
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the objective's value, gradient and Hessian at `coefficients`, shape (size,).

    The Hessian has shape (size, size) if `with_hessian` is true, and otherwise (0, 0).
    """
    size = len(coefficients) if with_hessian else 0
    gradient, hessian = np.empty(len(coefficients)), np.empty((size, size))
    workspace = create_workspace(objective, with_hessian)
    value = evaluate_objective(objective, coefficients, workspace, gradient)
    if with_hessian:
        assemble_hessian(objective, workspace, hessian)
    return value, gradient, hessian
