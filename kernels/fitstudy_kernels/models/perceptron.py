"""The perceptron: w += y·x for each row with y·(w·x) ≤ 0, where y is ±1."""

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH, count_tiles
from fitstudy_kernels.linalg.vector_operations import add_scaled_vector, copy_scaled_vector, dot
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_no_allocation
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros, pad_length
from fitstudy_kernels.simd.load_store import load_square, store_rows
from fitstudy_kernels.simd.vectors import LANES, transpose_block


@jit_no_allocation
def _transpose_tile(
    tile: np.ndarray, term_count: int, fit_intercept: bool, rows: np.ndarray
) -> None:
    """Fill `rows`, shape (64, padded term_count). Updates are sequential, so lanes are terms."""
    for lane in range(0, TILE_WIDTH, LANES):
        for term in range(0, term_count, LANES):
            store_rows(rows, lane, term, transpose_block(load_square(tile, term, lane)), LANES)
    for lane in range(TILE_WIDTH):
        rows[lane, 0] = fit_intercept
        for term in range(term_count, rows.shape[1]):
            rows[lane, term] = 0.0


@jit_no_allocation
def _train_on_rows(
    rows: np.ndarray,
    labels: np.ndarray,
    positive_class: float,
    first_step: int,
    coefficients: np.ndarray,
    weighted_updates: np.ndarray,
) -> int:
    """Apply the update rule to each row in turn, and return the number of mistakes."""
    mistake_count = 0
    for row in range(len(labels)):
        sign = 1.0 if labels[row] == positive_class else -1.0
        if not sign * dot(rows[row], coefficients) > 0.0:
            add_scaled_vector(coefficients, sign, rows[row])
            add_scaled_vector(weighted_updates, sign * (first_step + row), rows[row])
            mistake_count += 1
    return mistake_count


@jit_entry_point
def train_perceptron(
    tiles: np.ndarray,
    row_count: int,
    term_count: int,
    positive_classes: np.ndarray,
    max_epochs: int,
    fit_intercept: bool,
) -> tuple[np.ndarray, int, bool]:
    """Train one perceptron for each of `positive_classes` against the rest, on `pack_tiles`.

    Returns
    -------
    coefficients : ndarray of shape (len(positive_classes), term_count)
        For a class that still has mistakes after `max_epochs`, the average over all steps.
    epoch_count : int
    converged : bool
        Whether every class had an epoch without mistakes.
    """
    class_count, width = len(positive_classes), pad_length(term_count)
    coefficients = allocate_aligned_zeros(class_count, width)
    weighted_updates = allocate_aligned_zeros(class_count, width)  # Σ update·(its step index)
    rows, active_classes = allocate_aligned_zeros(TILE_WIDTH, width), list(range(class_count))
    epoch, tile_count = 0, count_tiles(row_count)
    while active_classes and epoch < max_epochs:
        mistake_counts = np.zeros(class_count)
        for tile_index in range(tile_count):
            if is_interrupted(epoch * tile_count + tile_index, TILE_WIDTH * coefficients.size):
                return coefficients, epoch, False
            tile = tiles[tile_index * (term_count + 1) :]
            first_step = epoch * row_count + tile_index * TILE_WIDTH
            _transpose_tile(tile, term_count, fit_intercept, rows)
            labels = tile[term_count][: row_count - tile_index * TILE_WIDTH]
            for k in active_classes:
                mistake_counts[k] += _train_on_rows(
                    rows,
                    labels,
                    positive_classes[k],
                    first_step,
                    coefficients[k],
                    weighted_updates[k],
                )
        active_classes = [k for k in active_classes if mistake_counts[k]]
        epoch += 1
    for k in active_classes:
        add_scaled_vector(coefficients[k], -1.0 / (epoch * row_count), weighted_updates[k])
    result = np.empty((class_count, term_count))
    for k in range(class_count):
        copy_scaled_vector(result[k], 1.0, coefficients[k])
    return result, epoch, len(active_classes) == 0
