"""The loss and its derivatives for stored scores, in solvers that update the scores of all rows."""

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH, count_tiles
from fitstudy_kernels.optimize.losses import Loss, evaluate_loss
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_internal, jit_no_allocation
from fitstudy_kernels.runtime.parallel import (
    compute_chunk_count,
    get_chunk_range,
    make_parallel_for,
    sum_chunks,
)
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros
from fitstudy_kernels.simd.load_store import load_row, store_vectors
from fitstudy_kernels.simd.vectors import where

_SCORE_COST = 32  # in multiplications


@jit_no_allocation
def _copy_prefix(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(min(len(source), len(target))):
        target[index] = source[index]


@jit_internal
def _evaluate_chunk(
    chunk: int,
    chunk_count: int,
    loss: Loss,
    rows: np.ndarray,
    is_weighted: bool,
    scores: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
    sums: np.ndarray,
) -> None:
    score_count = len(scores)
    tile = allocate_aligned_zeros(2 + 2 * score_count, TILE_WIDTH)
    tile_scores, tile_gradients = tile[2 : 2 + score_count], tile[2 + score_count :]
    for tile_index in get_chunk_range(chunk, chunk_count, count_tiles(scores.shape[1])):
        if is_interrupted(tile_index, _SCORE_COST * TILE_WIDTH * score_count):
            break
        start = tile_index * TILE_WIDTH
        store_vectors(tile, 0, 0, load_row(tile, 0) * 0.0)
        _copy_prefix(rows[0][start:], tile[0])
        _copy_prefix(rows[1][start:], tile[1])
        for k in range(score_count):
            _copy_prefix(scores[k][start:], tile_scores[k])
            # The score of a row without weight is arbitrary, and its loss could overflow.
            store_vectors(
                tile_scores, k, 0, where(load_row(tile, 0), load_row(tile_scores, k), 0.0)
            )
        sums[chunk, 0] += evaluate_loss(
            loss, tile, is_weighted, tile[1:], tile_scores, tile_gradients
        )
        for k in range(score_count):
            _copy_prefix(tile_gradients[k], gradients[k][start:])
            _copy_prefix(tile_scores[k], curvatures[k][start:])


_evaluate_chunks = make_parallel_for(_evaluate_chunk)


@jit_entry_point
def evaluate_rows(
    loss: Loss,
    rows: np.ndarray,
    is_weighted: bool,
    scores: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """Return the weighted sum of the rows' losses, and store their derivatives.

    Parameters
    ----------
    loss : Loss
    rows : ndarray of shape (2, row_count)
        The weights and the target.
    is_weighted : bool
        Whether any weight is neither 0 nor 1.
    scores : ndarray of shape (score_count, row_count)
    gradients, curvatures : ndarray of shape (score_count, row_count)
        Receive the weighted derivatives. For SOFTMAX, `curvatures` receives the probabilities.
    """
    chunk_count = compute_chunk_count(_SCORE_COST * scores.size, count_tiles(scores.shape[1]), 1)
    sums = np.zeros((chunk_count, 1))
    _evaluate_chunks(chunk_count, (loss, rows, is_weighted, scores, gradients, curvatures, sums))
    sum_chunks(sums, chunk_count, 1, 1)
    return sums[0, 0]
