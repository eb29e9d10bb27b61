"""Computing scores, probabilities or class indices from table rows, in one pass.

Each `predict_*` function scores z = terms - center for the rows `row_indices` of `design`, applies
`transform`, and fills `out`, shape (row_count, score_count), or (row_count, 1) for ARGMAX. It
returns whether all terms and scores were finite.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitstudy_kernels.design_matrix import (
    TILE_WIDTH,
    DesignMatrixSpec,
    count_tiles,
    create_reader,
    estimate_row_cost,
    fill_tile,
)
from fitstudy_kernels.elementary import compute_exp, compute_log
from fitstudy_kernels.linalg.matmul import add_squared_norms
from fitstudy_kernels.optimize.layers import count_units, run_forward_pass
from fitstudy_kernels.optimize.losses import EXP_VECTORS, softmax
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import (
    jit_entry_point,
    jit_inline,
    jit_internal,
    jit_no_allocation,
)
from fitstudy_kernels.runtime.parallel import (
    compute_exact_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros, make_unsigned_range
from fitstudy_kernels.simd.load_store import (
    load_row,
    load_vectors,
    slice_from,
    store_vectors,
)
from fitstudy_kernels.simd.vectors import (
    LANES,
    REGISTER_VECTORS,
    broadcast_like,
    broadcast_vectors,
    fma,
    reduce_sum,
    where,
)

# Transforms of the scores z: z itself, softmax(z), sigmoid(z) / Σ sigmoid(z), or argmax(z).
SCORES, SOFTMAX, NORMALIZED_SIGMOIDS, ARGMAX = range(4)
_STRIP_VECTORS = min(LANES, REGISTER_VECTORS // 2)  # of a tile's row, summed side by side


@jit_no_allocation
def _transform_tile(transform: int, scores: np.ndarray) -> None:
    for lane in range(0, TILE_WIDTH, EXP_VECTORS * LANES):
        if transform == ARGMAX:
            maximum = load_vectors(scores, 0, lane, EXP_VECTORS)
            argmax = broadcast_like(maximum, 0.0)
            for k in range(1, len(scores)):
                z = load_vectors(scores, k, lane, EXP_VECTORS)
                argmax = where(z > maximum, float(k), argmax)
                maximum = where(z > maximum, z, maximum)
            store_vectors(scores, 0, lane, argmax)
            continue
        if transform == NORMALIZED_SIGMOIDS:  # as softmax(ln sigmoid(z)), since all may underflow
            for k in range(len(scores)):
                z = load_vectors(scores, k, lane, EXP_VECTORS)
                odds = compute_exp(where(z > 0.0, -z, z))
                store_vectors(scores, k, lane, where(z > 0.0, 0.0, z) - compute_log(1.0 + odds))
        softmax(scores, lane, load_vectors(scores, 0, lane, EXP_VECTORS), scores)


@jit_inline
def _are_finite(scores: np.ndarray) -> bool:
    nonfinite_accumulator = broadcast_vectors(0.0, _STRIP_VECTORS)
    for index in range(0, scores.size, _STRIP_VECTORS * LANES):
        strip = load_vectors(scores, 0, index, _STRIP_VECTORS)
        nonfinite_accumulator = fma(strip, 0.0, nonfinite_accumulator)
    return reduce_sum(nonfinite_accumulator) == 0.0


@jit_no_allocation
def _write_transposed(scores: np.ndarray, out: np.ndarray) -> None:
    if out.shape == (TILE_WIDTH, 1):
        store_vectors(out, 0, 0, load_row(scores, 0))
        return
    for k in range(out.shape[1]):
        for lane in range(len(out)):
            out[lane, k] = scores[k, lane]


@jit_entry_point
def transform_scores(scores: np.ndarray, transform: int, out: np.ndarray) -> None:
    """Fill `out` from finished `scores`, which have shape (row_count, score_count)."""
    tile = allocate_aligned_zeros(scores.shape[1], TILE_WIDTH)
    for start in range(0, len(scores), TILE_WIDTH):
        if is_interrupted(start // TILE_WIDTH, 20 * tile.size):
            break
        for lane in range(min(TILE_WIDTH, len(scores) - start)):
            for k in range(len(tile)):
                tile[k, lane] = scores[start + lane, k]
        if transform != SCORES:
            _transform_tile(transform, tile)
        _write_transposed(tile, out[start : start + TILE_WIDTH])


def _make_prediction_loop(score_tile: Callable[..., None]) -> Callable[..., None]:
    """Return a parallel loop over `score_tile(model, tile, scratch)`.

    `score_tile` writes the scores to the last rows of `scratch`.
    """

    def predict_chunk(
        chunk: int,
        chunk_count: int,
        design: DesignMatrixSpec,
        row_indices: np.ndarray,
        center: np.ndarray,
        model: Any,
        sizes: tuple[int, int, int],
        transform: int,
        out: np.ndarray,
        is_finite: np.ndarray,
    ) -> None:
        scratch_height, score_count, row_cost = sizes
        reader = create_reader(design, row_indices)
        tile = allocate_aligned_zeros(len(design.factors), TILE_WIDTH)
        scratch = allocate_aligned_zeros(scratch_height, TILE_WIDTH)
        scores = scratch[-score_count:]
        for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(row_indices))):
            if is_interrupted(tile_index, TILE_WIDTH * row_cost):
                break
            is_tile_finite = fill_tile(reader, tile_index, center, tile)
            score_tile(model, tile, scratch)
            if not (is_tile_finite and _are_finite(scores)):
                is_finite[0] = False
            if transform != SCORES:
                _transform_tile(transform, scores)
            _write_transposed(scores, out[tile_index * TILE_WIDTH : (tile_index + 1) * TILE_WIDTH])

    # numba derives symbol names from __qualname__, which must differ between the three loops.
    predict_chunk.__name__ = predict_chunk.__qualname__ = f"{score_tile.__name__}_chunk"
    return make_parallel_for(jit_internal(predict_chunk))


@jit_no_allocation
def _score_layered(model: tuple[np.ndarray, ...], tile: np.ndarray, scratch: np.ndarray) -> None:
    layers, coefficients = model
    run_forward_pass(layers, coefficients, tile, scratch)


@jit_no_allocation
def _score_gaussian(model: tuple[np.ndarray, ...], tile: np.ndarray, scores: np.ndarray) -> None:
    whitening, offsets = model
    for k in range(len(offsets)):
        store_vectors(scores, k, 0, broadcast_vectors(0.0, LANES))
        add_squared_norms(whitening[k], tile, slice_from(scores, k))
        store_vectors(scores, k, 0, fma(-0.5, load_row(scores, k), offsets[k]))


@jit_no_allocation
def _score_diagonal(model: tuple[np.ndarray, ...], tile: np.ndarray, scores: np.ndarray) -> None:
    means, scales, offsets = model
    for k in range(len(offsets)):
        for lane in range(0, TILE_WIDTH, _STRIP_VECTORS * LANES):
            squared_norm = broadcast_vectors(0.0, _STRIP_VECTORS)
            for term in make_unsigned_range(1, len(tile)):
                x = load_vectors(tile, term, lane, _STRIP_VECTORS)
                z = (x - means[k, term]) * scales[k, term]
                squared_norm = fma(z, z, squared_norm)
            store_vectors(scores, k, lane, fma(-0.5, squared_norm, offsets[k]))


_predict_layered_chunks = _make_prediction_loop(_score_layered)
_predict_gaussian_chunks = _make_prediction_loop(_score_gaussian)
_predict_diagonal_chunks = _make_prediction_loop(_score_diagonal)


@jit_internal
def _prepare_loop(
    design: DesignMatrixSpec, row_count: int, model_cost: int
) -> tuple[int, int, np.ndarray]:
    """Return the chunk count, the cost per row, and the flag that chunks clear if not finite."""
    row_cost = estimate_row_cost(design) + model_cost
    chunk_count = compute_exact_chunk_count(row_count * row_cost, count_tiles(row_count))
    return chunk_count, row_cost, np.ones(1, np.bool_)


@jit_entry_point
def predict_layered(
    design: DesignMatrixSpec,
    row_indices: np.ndarray,
    transform: int,
    out: np.ndarray,
    center: np.ndarray,
    layers: np.ndarray,
    coefficients: np.ndarray,
) -> bool:
    """Predict with a linear model or a network, given `build_layers` and flat `coefficients`."""
    model_cost = len(coefficients) + 20 * count_units(layers)
    chunk_count, row_cost, is_finite = _prepare_loop(design, len(row_indices), model_cost)
    model, sizes = (layers, coefficients), (count_units(layers), layers[-1].output_count, row_cost)
    _predict_layered_chunks(
        chunk_count, (design, row_indices, center, model, sizes, transform, out, is_finite)
    )
    return is_finite[0]


@jit_entry_point
def predict_gaussian(
    design: DesignMatrixSpec,
    row_indices: np.ndarray,
    transform: int,
    out: np.ndarray,
    center: np.ndarray,
    whitening: np.ndarray,
    offsets: np.ndarray,
) -> bool:
    """Predict with the scores offsets[k] - ½‖whitening[k]·z‖².

    `whitening` has shape (class_count, term_count, term_count) and is lower triangular.
    """
    chunk_count, row_cost, is_finite = _prepare_loop(design, len(row_indices), whitening.size // 2)
    model, sizes = (whitening, offsets), (len(offsets), len(offsets), row_cost)
    _predict_gaussian_chunks(
        chunk_count, (design, row_indices, center, model, sizes, transform, out, is_finite)
    )
    return is_finite[0]


@jit_entry_point
def predict_diagonal_gaussian(
    design: DesignMatrixSpec,
    row_indices: np.ndarray,
    transform: int,
    out: np.ndarray,
    center: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    offsets: np.ndarray,
) -> bool:
    """Predict with the scores offsets[k] - ½‖(z - means[k])·scales[k]‖².

    `means` and `scales` (inverse standard deviations) have shape (class_count, term_count).
    """
    chunk_count, row_cost, is_finite = _prepare_loop(design, len(row_indices), 3 * means.size)
    model, sizes = (means, scales, offsets), (len(offsets), len(offsets), row_cost)
    _predict_diagonal_chunks(
        chunk_count, (design, row_indices, center, model, sizes, transform, out, is_finite)
    )
    return is_finite[0]
