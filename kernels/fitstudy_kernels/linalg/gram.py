"""Gram matrices and moments of the terms, in one pass over the table.

Terms are shifted by a center that is estimated from 64 rows. That avoids cancellation without a
second pass, and row 0 of a Gram matrix (the products with the constant) gives the exact means.
All sums are weighted by the design's `sample_weights`, if it has any.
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
    load_weights,
)
from fitstudy_kernels.linalg.inner_products import add_inner_products
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
    sum_chunks,
)
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros, pad_length
from fitstudy_kernels.simd.double_double import allocate_zeros_like, join_parts
from fitstudy_kernels.simd.load_store import load_row
from fitstudy_kernels.simd.vectors import reduce_sum


@jit_internal
def _estimate_center(
    design: DesignMatrixSpec, responses: np.ndarray, row_indices: np.ndarray, center: np.ndarray
) -> None:
    """Set `center`, initially zero, to the means of 64 evenly spaced rows; exact for constants."""
    sampled_rows = np.empty(TILE_WIDTH, np.int64)
    for lane in range(TILE_WIDTH):
        sampled_rows[lane] = row_indices[lane * len(row_indices) // TILE_WIDTH]
    reader, term_count = create_reader(design, sampled_rows), len(design.factors)
    tile = allocate_aligned_zeros(len(center), TILE_WIDTH)
    fill_tile(reader, 0, center, tile)
    fill_responses(reader, 0, responses, center[term_count:], tile[term_count:])
    for term in range(1, len(center)):
        center[term] = tile[term, 0] + reduce_sum(load_row(tile, term) - tile[term, 0]) / TILE_WIDTH


@jit_inline
def _estimate_gram_row_cost(design: DesignMatrixSpec, size: int) -> int:
    return estimate_row_cost(design) + size * size // 2


@jit_internal
def _accumulate_gram_chunk(
    chunk: int,
    chunk_count: int,
    design: DesignMatrixSpec,
    responses: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    sums: Any,
) -> None:
    term_count, size = len(design.factors), len(center)
    reader = create_reader(design, row_indices)
    tile = allocate_zeros_like(sums, size + PADDING_TERMS, TILE_WIDTH)[:size]
    is_weighted = len(design.sample_weights) > 0
    weighted = allocate_zeros_like(sums, size, TILE_WIDTH) if is_weighted else tile
    chunk_sums, response_tile = sums[chunk * size :], tile[term_count:]
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(row_indices))):
        if is_interrupted(tile_index, TILE_WIDTH * _estimate_gram_row_cost(design, size)):
            break
        fill_tile(reader, tile_index, center, tile)
        fill_responses(reader, tile_index, responses, center[term_count:], response_tile)
        if is_weighted:
            apply_weights(reader, tile, weighted)
        add_inner_products(weighted, tile, True, chunk_sums)


_accumulate_gram_chunks = make_parallel_for(_accumulate_gram_chunk)


@jit_internal
def _compute_gram(
    design: DesignMatrixSpec,
    responses: np.ndarray,
    row_indices: np.ndarray,
    center: np.ndarray,
    out: Any,
) -> None:
    size, row_count = len(center), len(row_indices)
    cost = row_count * _estimate_gram_row_cost(design, size)
    chunk_count = compute_chunk_count(cost, count_tiles(row_count), size * size)
    sums = allocate_zeros_like(out, chunk_count * size, pad_length(size))
    _accumulate_gram_chunks(chunk_count, (design, responses, row_indices, center, sums))
    sum_chunks(sums, chunk_count, size, size)
    for i in range(size):
        if is_interrupted(i, size):
            break
        for j in range(i + 1):
            out[i, j] = out[j, i] = sums[i, j]


@jit_entry_point
def compute_gram_matrices(
    design: DesignMatrixSpec,
    responses: np.ndarray,
    row_indices: np.ndarray,
    group_ends: np.ndarray,
    is_centered: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute Σ (z - c)(z - c)ᵀ for each group of rows, where z is the terms and the responses.

    Parameters
    ----------
    design : DesignMatrixSpec
    responses : ndarray of shape (table_row_count, response_count)
    row_indices : ndarray of shape (row_count,)
    group_ends : ndarray of shape (group_count,)
        Group g is row_indices[group_ends[g - 1] : group_ends[g]].
    is_centered : bool
        Whether c is near the group's mean, rather than zero.

    Returns
    -------
    centers : ndarray of shape (group_count, size)
        size is term_count + response_count.
    grams : ndarray of shape (group_count, size, size)
    """
    size, group_count = len(design.factors) + responses.shape[1], len(group_ends)
    centers, grams = np.zeros((group_count, size)), np.empty((group_count, size, size))
    for group in range(group_count):
        if is_interrupted(group, TILE_WIDTH * _estimate_gram_row_cost(design, size)):
            break
        group_rows = row_indices[group_ends[group - 1] if group else 0 : group_ends[group]]
        if is_centered:
            _estimate_center(design, responses, group_rows, centers[group])
        _compute_gram(design, responses, group_rows, centers[group], grams[group])
    return centers, grams


@jit_entry_point
def compute_precise_gram(
    design: DesignMatrixSpec, responses: np.ndarray, row_indices: np.ndarray, center: np.ndarray
) -> np.ndarray:
    """Compute one Gram matrix about `center`, with terms and sums in double-double.

    Returns the high and low parts, shape (2, size, size). See `compute_gram_matrices`.
    """
    parts = np.empty((2, len(center), len(center)))
    _compute_gram(design, responses, row_indices, center, join_parts(parts[0], parts[1]))
    return parts


@jit_internal
def _accumulate_moments_chunk(
    chunk: int,
    chunk_count: int,
    design: DesignMatrixSpec,
    row_indices: np.ndarray,
    center: np.ndarray,
    sums: np.ndarray,
) -> None:
    reader = create_reader(design, row_indices)
    tile = allocate_aligned_zeros(len(center), TILE_WIDTH)
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(row_indices))):
        if is_interrupted(tile_index, TILE_WIDTH * estimate_row_cost(design)):
            break
        fill_tile(reader, tile_index, center, tile)
        for term in range(len(center)):
            x = load_row(tile, term)
            weighted = load_weights(reader) * x
            sums[2 * chunk, term] += reduce_sum(weighted)
            sums[2 * chunk + 1, term] += reduce_sum(weighted * x)


_accumulate_moments_chunks = make_parallel_for(_accumulate_moments_chunk)


@jit_entry_point
def compute_moments(
    design: DesignMatrixSpec, row_indices: np.ndarray, group_ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's mean and variance (ddof=0) in each group of rows.

    Both have shape (group_count, term_count), and are 0 for the constant term. Groups are defined
    as in `compute_gram_matrices`.
    """
    term_count, group_count = len(design.factors), len(group_ends)
    means, variances = np.zeros((group_count, term_count)), np.zeros((group_count, term_count))
    row_cost = estimate_row_cost(design)
    for group in range(group_count):
        if is_interrupted(group, TILE_WIDTH * row_cost):
            break
        group_rows = row_indices[group_ends[group - 1] if group else 0 : group_ends[group]]
        row_count = len(group_rows)
        _estimate_center(design, np.empty((0, 0)), group_rows, means[group])
        chunk_count = compute_chunk_count(
            row_count * row_cost, count_tiles(row_count), 2 * term_count
        )
        sums = allocate_aligned_zeros(2 * chunk_count, pad_length(term_count))
        _accumulate_moments_chunks(chunk_count, (design, group_rows, means[group], sums))
        sum_chunks(sums, chunk_count, 2, term_count)
        total_weight = sums[0, 0]
        for term in range(1, term_count):
            shift = sums[0, term] / total_weight
            means[group, term] += shift
            variances[group, term] = max(sums[1, term] / total_weight - shift * shift, 0.0)
    return means, variances
