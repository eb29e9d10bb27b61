"""Iterative refinement of least-squares coefficients for an ill-conditioned design matrix.

The gradient is summed in double-double, and the float64 factor turns it into a correction. A pass
takes row_count · term_count double-double products; a Gram matrix takes row_count · term_count².
"""

from typing import Any

import numpy as np

from fitstudy_kernels.design_matrix import (
    PADDING_TERMS,
    TILE_WIDTH,
    DesignMatrixSpec,
    apply_weights,
    count_tiles,
    create_reader,
    estimate_row_cost,
    fill_responses,
    fill_tile,
)
from fitstudy_kernels.linalg.inner_products import add_inner_products
from fitstudy_kernels.linalg.ldl import solve_ldl
from fitstudy_kernels.linalg.normal_equation import GramFactorization
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
    sum_chunks,
)
from fitstudy_kernels.simd.arrays import pad_length
from fitstudy_kernels.simd.double_double import (
    allocate_zeros_like,
    cast_to_precision,
    join_parts,
    round_to_float64,
)
from fitstudy_kernels.simd.load_store import load_row, store_vectors
from fitstudy_kernels.simd.vectors import fma

_MAX_PASSES = 4
_DOUBLE_DOUBLE_COST = 10  # relative to float64


@jit_internal
def _accumulate_residual_chunk(
    chunk: int,
    chunk_count: int,
    design: DesignMatrixSpec,
    responses: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    factor: np.ndarray,
    sums: Any,
) -> None:
    """Sum the products of each response's residual with the terms and with the residuals."""
    term_count, size = len(design.factors), len(center)
    reader = create_reader(design, row_indices)
    tile = allocate_zeros_like(sums, size + PADDING_TERMS, TILE_WIDTH)[:size]
    residuals, chunk_sums = tile[term_count:], sums[chunk * (size - term_count) :]
    weighted = allocate_zeros_like(sums, size - term_count, TILE_WIDTH)
    tile_cost = _DOUBLE_DOUBLE_COST * TILE_WIDTH * estimate_row_cost(design)
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(row_indices))):
        if is_interrupted(tile_index, tile_cost):
            break
        fill_tile(reader, tile_index, center, tile)
        fill_responses(reader, tile_index, responses, center[term_count:], residuals)
        for k in range(term_count, size):
            residual = load_row(tile, k)
            for term in range(term_count):
                negated_coefficient = cast_to_precision(tile, factor[k, term])
                residual = fma(load_row(tile, term), negated_coefficient, residual)
            store_vectors(tile, k, 0, residual)
        apply_weights(reader, residuals, weighted)
        add_inner_products(weighted, tile, False, chunk_sums)


_accumulate_residual_chunks = make_parallel_for(_accumulate_residual_chunk)


@jit_entry_point
def refine_coefficients(
    design: DesignMatrixSpec,
    responses: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    factorization: GramFactorization,
) -> bool:
    """Correct the responses' rows of `factorization.factor` in place.

    The other arguments are those of its Gram matrix. Returns whether the corrections converged to
    float64 precision.
    """
    factor, standard_deviations, penalty, relative_error_bound = factorization
    term_count, size, row_count = len(penalty), len(center), len(row_indices)
    response_count = size - term_count
    gradient, correction = np.empty(term_count), np.empty(term_count)
    cost = _DOUBLE_DOUBLE_COST * row_count * estimate_row_cost(design)
    chunk_count = compute_chunk_count(cost, count_tiles(row_count), response_count * size)
    for _ in range(_MAX_PASSES):
        sums = allocate_zeros_like(
            join_parts(factor, factor), chunk_count * response_count, pad_length(size)
        )
        _accumulate_residual_chunks(
            chunk_count, (design, responses, row_indices, center, factor, sums)
        )
        sum_chunks(sums, chunk_count, response_count, size)
        converged = True
        for k in range(response_count):
            if is_interrupted(k, factor.size):
                return False
            row = factor[term_count + k]  # the negated coefficients
            row[term_count + k] = round_to_float64(sums[k, term_count + k])
            for j in range(term_count):
                gradient[j] = round_to_float64(sums[k, j]) + penalty[j] * row[j]
                row[term_count + k] += penalty[j] * row[j] * row[j]
            solve_ldl(factor, gradient, correction)
            max_correction = max_coefficient = 0.0
            for j in range(term_count):
                row[j] -= correction[j]
                max_correction = max(max_correction, abs(correction[j]) * standard_deviations[j])
                max_coefficient = max(max_coefficient, abs(row[j]) * standard_deviations[j])
            # Each pass multiplies the error by about relative_error_bound.
            next_correction = max_correction * relative_error_bound
            converged = converged and next_correction <= 2.0**-53 * max_coefficient
        if converged:
            return True
    return False
