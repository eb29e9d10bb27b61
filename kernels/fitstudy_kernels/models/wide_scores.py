"""Linear scores of so many numeric columns that a tile of them would exceed the cache."""

import numpy as np

from fitstudy_kernels.linalg.vector_operations import dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_internal
from fitstudy_kernels.runtime.parallel import (
    compute_exact_chunk_count,
    get_chunk_range,
    make_parallel_for,
)
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.vectors import where

_VALUE_COST = 4  # reading one value of the table, in multiplications


@jit_inline
def _center_terms(values: np.ndarray, statistics: np.ndarray, out: np.ndarray) -> None:
    for index in make_unsigned_range(0, len(out)):
        x, imputation_value = values[index], statistics[0, index]
        out[index] = where(x == x, x, imputation_value) - statistics[1, index]


@jit_internal
def _score_chunk(
    chunk: int,
    chunk_count: int,
    values: np.ndarray,
    row_starts: np.ndarray,
    offsets: np.ndarray,
    statistics: np.ndarray,
    coefficients: np.ndarray,
    scores: np.ndarray,
) -> None:
    gathered, terms, is_contiguous = np.empty(len(offsets)), np.empty(len(offsets)), True
    for term in range(1, len(offsets)):
        is_contiguous &= offsets[term] == offsets[term - 1] + 1
    for row in get_chunk_range(chunk, chunk_count, len(row_starts)):
        if is_interrupted(row, _VALUE_COST * coefficients.size):
            break
        if is_contiguous:
            _center_terms(values[row_starts[row] + offsets[0] :], statistics, terms)
        else:
            for index in make_unsigned_range(0, len(offsets)):
                gathered[index] = values[np.uint64(row_starts[row] + offsets[index])]
            _center_terms(gathered, statistics, terms)
        for k in range(len(coefficients)):
            scores[row, k] = dot(coefficients[k], terms)


_score_chunks = make_parallel_for(_score_chunk)


@jit_entry_point
def score_wide_rows(
    values: np.ndarray,
    row_starts: np.ndarray,
    offsets: np.ndarray,
    statistics: np.ndarray,
    coefficients: np.ndarray,
) -> np.ndarray:
    """Return `coefficients` · (terms - center), shape (row_count, score_count), row by row.

    Term j of row i is values[row_starts[i] + offsets[j]]. `statistics`, shape (2, term_count), has
    the values that replace NaN, and the center. There is at least one term.
    """
    scores = np.empty((len(row_starts), len(coefficients)))
    cost = _VALUE_COST * len(row_starts) * len(offsets)
    chunk_count = compute_exact_chunk_count(cost, len(row_starts))
    _score_chunks(chunk_count, (values, row_starts, offsets, statistics, coefficients, scores))
    return scores
