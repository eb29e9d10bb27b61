"""A design matrix stored by columns, for solvers that use a few terms at a time or have many.

A category with many levels is stored as one code per row, so its cost does not depend on the
number of levels. Arguments named `terms` are sorted int64 arrays of term indices.
"""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.design_matrix import (
    PADDING_TERMS,
    TILE_WIDTH,
    DesignMatrixSpec,
    count_tiles,
    create_reader,
    estimate_row_cost,
    fill_tile,
)
from fitstudy_kernels.linalg.inner_products import add_inner_products
from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, dot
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
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros, pad_length
from fitstudy_kernels.simd.load_store import load_row, load_vector, store_vectors
from fitstudy_kernels.simd.vectors import LANES, broadcast_vector, fma, reduce_sum

_ELEMENT_COST = 4  # reading one element of a column, in multiplications
_SEGMENT_LENGTH = 2048  # the number of scores that stay in the first-level cache


class TermColumns(NamedTuple):
    """The dense terms, followed by the indicator terms of each category."""

    dense: np.ndarray  # (dense_count, row_count)
    codes: np.ndarray  # uint32 (category_count, row_count): the term that is 1, or else term_count
    starts: np.ndarray  # (category_count + 1,): each category's first term, and then term_count


@jit_internal
def _fill_chunk(
    chunk: int,
    chunk_count: int,
    design: DesignMatrixSpec,
    row_indices: np.ndarray,
    dense: np.ndarray,
) -> None:
    reader, center = create_reader(design, row_indices), np.zeros(len(dense))
    tile = allocate_aligned_zeros(len(dense), TILE_WIDTH)
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(row_indices))):
        if is_interrupted(tile_index, TILE_WIDTH * estimate_row_cost(design)):
            break
        fill_tile(reader, tile_index, center, tile)
        start = tile_index * TILE_WIDTH
        for term in range(len(dense)):
            if start + TILE_WIDTH <= len(row_indices):
                store_vectors(dense, term, start, load_row(tile, term))
            else:
                for lane in range(len(row_indices) - start):
                    dense[term, start + lane] = tile[term, lane]


_fill_chunks = make_parallel_for(_fill_chunk)


@jit_entry_point
def fill_dense_columns(
    design: DesignMatrixSpec, row_indices: np.ndarray, dense: np.ndarray
) -> None:
    """Set `dense`, shape (term_count, row_count), to the terms of the rows `row_indices`."""
    cost = len(row_indices) * estimate_row_cost(design)
    chunk_count = compute_chunk_count(cost, count_tiles(len(row_indices)), 0)
    _fill_chunks(chunk_count, (design, row_indices, dense))


@jit_no_allocation
def _sum_weighted_squares(column: np.ndarray, weights: np.ndarray) -> float:
    vectorized_length, sums = len(column) // LANES * LANES, broadcast_vector(0.0)
    for row in range(0, vectorized_length, LANES):
        x = load_vector(column, 0, row)
        sums = fma(x * x, load_vector(weights, 0, row), sums)
    result = reduce_sum(sums)
    for row in range(vectorized_length, len(column)):
        result = fma(column[row] * column[row], weights[row], result)
    return result


@jit_no_allocation
def _center_chunk(
    chunk: int,
    chunk_count: int,
    dense: np.ndarray,
    fractions: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    for term in get_chunk_range(chunk, chunk_count, len(dense)):
        if is_interrupted(term, 3 * _ELEMENT_COST * len(fractions)):
            break
        column = dense[term]
        for _ in range(2):  # the second pass removes the rounding error of the first
            shift = dot(column, fractions)
            means[term] += shift
            for row in range(len(column)):
                column[row] -= shift
        variances[term] = _sum_weighted_squares(column, fractions)


_center_chunks = make_parallel_for(_center_chunk)


@jit_entry_point
def center_columns(dense: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Subtract each term's mean from `dense`, and return the means and the variances.

    `fractions`, shape (row_count,), are the weights of the rows, and sum to 1.
    """
    means, variances = np.zeros(len(dense)), np.zeros(len(dense))
    chunk_count = compute_chunk_count(_ELEMENT_COST * dense.size, len(dense), 0)
    _center_chunks(chunk_count, (dense, fractions, means, variances))
    return means, variances


@jit_no_allocation
def _add_category_scores(codes: np.ndarray, coefficients: np.ndarray, scores: np.ndarray) -> None:
    """Set scores += coefficients[codes]."""
    for row in range(len(codes)):
        scores[row] += coefficients[codes[row]]


@jit_no_allocation
def sum_by_code(codes: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Add each of `values` to the element of `sums` that `codes` gives."""
    for row in range(len(codes)):
        sums[codes[row]] += values[row]


@jit_no_allocation
def _multiply_chunk(
    chunk: int,
    chunk_count: int,
    columns: TermColumns,
    terms: np.ndarray,
    coefficients: np.ndarray,
    scores: np.ndarray,
) -> None:
    rows = get_chunk_range(chunk, chunk_count, len(scores))
    for start in range(rows.start, rows.stop, _SEGMENT_LENGTH):
        if is_interrupted(start // _SEGMENT_LENGTH, _ELEMENT_COST * _SEGMENT_LENGTH * len(terms)):
            break
        stop = min(start + _SEGMENT_LENGTH, rows.stop)
        segment = scores[start:stop]
        for term in terms:
            if term < len(columns.dense) and coefficients[term]:
                add_scaled_vector(segment, coefficients[term], columns.dense[term][start:stop])
        for category in range(len(columns.codes)):
            _add_category_scores(columns.codes[category][start:stop], coefficients, segment)


_multiply_chunks = make_parallel_for(_multiply_chunk)


@jit_entry_point
def add_scores(
    columns: TermColumns, terms: np.ndarray, coefficients: np.ndarray, scores: np.ndarray
) -> None:
    """Set scores += X[:, terms]·coefficients. `scores` has shape (row_count,)."""
    all_coefficients = np.zeros(columns.starts[-1] + 1)
    for index in range(len(terms)):
        all_coefficients[terms[index]] = coefficients[index]
    column_count = min(len(terms), len(columns.dense)) + len(columns.codes)
    chunk_count = compute_chunk_count(
        _ELEMENT_COST * column_count * len(scores), count_tiles(len(scores)), 0
    )
    _multiply_chunks(chunk_count, (columns, terms, all_coefficients, scores))


@jit_no_allocation
def _sum_products_chunk(
    chunk: int,
    chunk_count: int,
    columns: TermColumns,
    terms: np.ndarray,
    values: np.ndarray,
    is_squared: bool,
    sums: np.ndarray,
) -> None:
    for index in get_chunk_range(chunk, chunk_count, len(terms)):
        if terms[index] >= len(columns.dense) or is_interrupted(index, _ELEMENT_COST * len(values)):
            break
        column = columns.dense[terms[index]]
        sums[index] = _sum_weighted_squares(column, values) if is_squared else dot(column, values)


_sum_products_chunks = make_parallel_for(_sum_products_chunk)


@jit_entry_point
def sum_products(
    columns: TermColumns, terms: np.ndarray, values: np.ndarray, is_squared: bool
) -> np.ndarray:
    """Return X[:, terms]ᵀ·values, with the elements of X squared if `is_squared`."""
    sums, dense_count = np.zeros(len(terms)), len(columns.dense)
    cost = _ELEMENT_COST * min(len(terms), dense_count) * len(values)
    chunk_count = compute_chunk_count(cost, len(terms), 0)
    _sum_products_chunks(chunk_count, (columns, terms, values, is_squared, sums))
    if len(terms) and terms[-1] >= dense_count:
        indicator_sums = np.zeros(columns.starts[-1] + 1)
        for category in range(len(columns.codes)):
            sum_by_code(columns.codes[category], values, indicator_sums)
        for index in range(len(terms)):
            if terms[index] >= dense_count:
                sums[index] = indicator_sums[terms[index]]
    return sums


@jit_inline
def _count_lanes(columns: TermColumns, start: int) -> int:
    return min(TILE_WIDTH, columns.dense.shape[1] - start)


@jit_no_allocation
def _copy_to_tile(columns: TermColumns, terms: np.ndarray, start: int, tile: np.ndarray) -> None:
    """Copy `terms` of up to 64 rows from `start` on. Any further lanes keep their values."""
    category, lane_count = 0, _count_lanes(columns, start)
    for index in range(len(terms)):
        term, row = terms[index], tile[index]
        if term < len(columns.dense):
            column = columns.dense[term][start:]
            for lane in range(lane_count):
                row[lane] = column[lane]
        else:
            while term >= columns.starts[category + 1]:
                category += 1
            codes = columns.codes[category][start:]
            for lane in range(lane_count):
                row[lane] = codes[lane] == term


@jit_internal
def _accumulate_gram_chunk(
    chunk: int,
    chunk_count: int,
    columns: TermColumns,
    left_terms: np.ndarray,
    right_terms: np.ndarray,
    weights: np.ndarray,
    is_symmetric: bool,
    sums: np.ndarray,
) -> None:
    height, width = len(left_terms), len(right_terms)
    left = allocate_aligned_zeros(height, TILE_WIDTH)
    right = allocate_aligned_zeros(width + PADDING_TERMS, TILE_WIDTH)[:width]
    tile_weights = np.zeros(TILE_WIDTH)
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(len(weights))):
        if is_interrupted(tile_index, TILE_WIDTH * height * width):
            break
        start = tile_index * TILE_WIDTH
        for lane in range(TILE_WIDTH):
            tile_weights[lane] = weights[start + lane] if start + lane < len(weights) else 0.0
        _copy_to_tile(columns, right_terms, start, right)
        if not is_symmetric:
            _copy_to_tile(columns, left_terms, start, left)
        source = right if is_symmetric else left
        for index in range(height):
            store_vectors(left, index, 0, load_row(source, index) * load_row(tile_weights, 0))
        add_inner_products(left, right, is_symmetric, sums[chunk * height :])


_accumulate_gram_chunks = make_parallel_for(_accumulate_gram_chunk)


@jit_entry_point
def compute_weighted_gram(
    columns: TermColumns,
    left_terms: np.ndarray,
    right_terms: np.ndarray,
    weights: np.ndarray,
    is_symmetric: bool,
) -> np.ndarray:
    """Return X[:, left_terms]ᵀ·diag(weights)·X[:, right_terms].

    `is_symmetric` states that both arrays of terms are equal, which halves the work.
    """
    height, width = len(left_terms), len(right_terms)
    cost = len(weights) * height * width // 2
    chunk_count = compute_chunk_count(cost, count_tiles(len(weights)), height * width)
    sums = allocate_aligned_zeros(chunk_count * height, pad_length(width))
    _accumulate_gram_chunks(
        chunk_count, (columns, left_terms, right_terms, weights, is_symmetric, sums)
    )
    sum_chunks(sums, chunk_count, height, width)
    gram = np.empty((height, width))
    for i in range(height):
        for j in range(width):
            gram[i, j] = sums[j, i] if is_symmetric and j > i else sums[i, j]
    return gram
