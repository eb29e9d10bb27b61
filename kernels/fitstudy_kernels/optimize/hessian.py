"""Summing the Hessian of a linear model's loss, tile by tile."""

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH
from fitstudy_kernels.linalg.inner_products import add_inner_products
from fitstudy_kernels.optimize.losses import SOFTMAX, Loss
from fitstudy_kernels.runtime.jit import jit_inline, jit_no_allocation
from fitstudy_kernels.simd.arrays import make_unsigned_range
from fitstudy_kernels.simd.load_store import load_row, store_vectors
from fitstudy_kernels.simd.vectors import reduce_sum


@jit_no_allocation
def accumulate_hessian(
    loss: Loss,
    tile: np.ndarray,
    sample_weights: np.ndarray,
    curvatures: np.ndarray,
    weighted: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add a weighted Gram matrix per pair of scores k ≥ m. SOFTMAX weights are pₖ·(δₖₘ - pₘ)."""
    for k in range(len(curvatures)):
        for m in range(k + 1):
            weight = load_row(curvatures, k)
            if loss.kind == SOFTMAX:
                weight *= (1.0 if k == m else 0.0) - load_row(curvatures, m)
                weight *= load_row(sample_weights, 0)
            if reduce_sum(weight) != 0.0:
                for term in range(len(tile)):
                    store_vectors(weighted, term, 0, weight * load_row(tile, term))
                block = sums[(k * (k + 1) // 2 + m) * len(tile) :]
                add_inner_products(weighted, tile, True, block)


@jit_inline
def is_sparse(curvatures: np.ndarray, term_count: int) -> bool:
    """Return whether copying the rows with curvature takes less time than the tile's products."""
    return reduce_sum(load_row(curvatures, 0) > 0.0) <= min(term_count, TILE_WIDTH // 2)


@jit_no_allocation
def flush_rows(
    loss: Loss, buffer: np.ndarray, row_count: int, weighted: np.ndarray, sums: np.ndarray
) -> None:
    """Add the first `row_count` rows of `buffer` to the Hessian; see `buffer_rows`."""
    terms, curvatures = buffer[: len(buffer) - 1], buffer[len(buffer) - 1 :]
    for lane in make_unsigned_range(row_count, TILE_WIDTH):
        curvatures[0, lane] = 0.0
    accumulate_hessian(loss, terms, curvatures, curvatures, weighted, sums)


@jit_no_allocation
def buffer_rows(
    loss: Loss,
    tile: np.ndarray,
    curvatures: np.ndarray,
    buffer: np.ndarray,
    row_count: int,
    weighted: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Append the rows of `tile` that have curvature to `buffer`, and return its new `row_count`.

    `buffer` is a tile of the terms and then the curvature of one score. It is flushed when full.
    """
    for lane in make_unsigned_range(0, TILE_WIDTH):
        if curvatures[0, lane] > 0.0:
            index = np.uint64(row_count)
            for term in make_unsigned_range(0, len(tile)):
                buffer[term, index] = tile[term, lane]
            buffer[len(tile), index] = curvatures[0, lane]
            row_count += 1
            if row_count == TILE_WIDTH:
                flush_rows(loss, buffer, row_count, weighted, sums)
                row_count = 0
    return row_count
