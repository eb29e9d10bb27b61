"""The product of a matrix and a tile of shape (term_count, 64).

The sums of a product stay in registers while all its terms are added. The target's registers
determine how many sums that are, but not the order of the terms, so the results are the same.
"""

from collections.abc import Callable

import numpy as np

from fitstudy_kernels.design_matrix import TILE_WIDTH
from fitstudy_kernels.runtime.jit import jit_inline
from fitstudy_kernels.simd.load_store import (
    load_rows,
    load_scalars,
    load_vectors,
    store_rows,
    store_vectors,
)
from fitstudy_kernels.simd.vectors import (
    LANES,
    REGISTER_VECTORS,
    Vector,
    broadcast_vectors,
    fma,
    select_first_half,
    select_second_half,
)

_MAX_SUM_VECTORS = REGISTER_VECTORS * 3 // 4  # The other registers hold the operands.
_BLOCK_TERMS = 32  # These rows of a tile stay in the L1 cache for all passes.
_NORM_WIDTH = _MAX_SUM_VECTORS // 6  # vectors, for three pairs of rows
_PAIR_VECTORS = 2 * _NORM_WIDTH


def _make_panel_product(height: int) -> Callable[..., int]:
    """Return a kernel that adds `terms` to the rows of `out` from `row` on, `height` at a time.

    The kernel returns the first row that remains. See `multiply_tile`.
    """
    width = max(count for count in (1, 2, 4, 8) if height * count <= _MAX_SUM_VECTORS)
    sum_count = height * width

    def multiply_panels(
        matrix: np.ndarray,
        strides: tuple[int, int],
        tile: np.ndarray,
        terms: range,
        out: np.ndarray,
        row: int,
    ) -> int:
        while row + height <= len(out):
            for lane in range(0, TILE_WIDTH, width * LANES):
                sums = broadcast_vectors(0.0, sum_count)
                if terms.start:
                    sums = load_rows(out, row, lane, height, width)
                for term in range(terms.start, terms.stop):
                    start = row * strides[0] + term * strides[1]
                    factors = load_scalars(matrix, start, strides[0], height, width)
                    sums = fma(factors, load_vectors(tile, term, lane, width), sums)
                store_rows(out, row, lane, sums, height)
            row += height
        return row

    # numba derives symbol names from __qualname__, which must differ between the heights.
    multiply_panels.__name__ = multiply_panels.__qualname__ = f"multiply_panels_of_{height}"
    return jit_inline(multiply_panels)


_multiply_sixes, _multiply_fours, _multiply_twos, _multiply_ones = map(
    _make_panel_product, (6, 4, 2, 1)
)


@jit_inline
def multiply_tile(
    matrix: np.ndarray, strides: tuple[int, int], tile: np.ndarray, term_count: int, out: np.ndarray
) -> None:
    """Set out = A·tile[:term_count], where A[k, j] = matrix.flat[k·strides[0] + j·strides[1]]."""
    start = 0
    while start < term_count:
        is_last = term_count - start < 3 * _BLOCK_TERMS // 2  # A few more terms need no new block.
        terms = range(start, term_count if is_last else start + _BLOCK_TERMS)
        row = _multiply_sixes(matrix, strides, tile, terms, out, 0)
        row = _multiply_fours(matrix, strides, tile, terms, out, row)
        row = _multiply_twos(matrix, strides, tile, terms, out, row)
        _multiply_ones(matrix, strides, tile, terms, out, row)
        start = terms.stop


@jit_inline
def _add_term(
    matrix: np.ndarray, row: int, tile: np.ndarray, term: int, lane: int, sums: Vector
) -> Vector:
    """Add one term of the products of matrix[row] and matrix[row + 1] with some lanes."""
    factors = load_scalars(matrix, row * len(tile) + term, len(tile), 2, _NORM_WIDTH)
    return fma(factors, load_vectors(tile, term, lane, _NORM_WIDTH), sums)


@jit_inline
def _add_squares(pair: Vector, lane: int, out: np.ndarray) -> None:
    first, second = select_first_half(pair), select_second_half(pair)
    total = load_vectors(out, 0, lane, _NORM_WIDTH)
    store_vectors(out, 0, lane, fma(second, second, fma(first, first, total)))


@jit_inline
def add_squared_norms(matrix: np.ndarray, tile: np.ndarray, out: np.ndarray) -> None:
    """Add each lane's ‖matrix·tile‖² to out[0]. `matrix` is lower triangular, with a zero row 0."""
    zeros = broadcast_vectors(0.0, _PAIR_VECTORS)
    for stop in range(len(tile), 5, -6):
        for lane in range(0, TILE_WIDTH, _NORM_WIDTH * LANES):
            upper = middle = lower = zeros  # pairs of rows, each with two terms more than the last
            for term in range(stop - 4):
                upper = _add_term(matrix, stop - 6, tile, term, lane, upper)
                middle = _add_term(matrix, stop - 4, tile, term, lane, middle)
                lower = _add_term(matrix, stop - 2, tile, term, lane, lower)
            for offset in range(2):
                middle = _add_term(matrix, stop - 4, tile, stop - 4 + offset, lane, middle)
            for offset in range(4):
                lower = _add_term(matrix, stop - 2, tile, stop - 4 + offset, lane, lower)
            _add_squares(lower, lane, out)
            _add_squares(middle, lane, out)
            _add_squares(upper, lane, out)
    for stop in range(len(tile) % 6, 1, -2):
        for lane in range(0, TILE_WIDTH, _NORM_WIDTH * LANES):
            pair = zeros
            for term in range(stop):
                pair = _add_term(matrix, stop - 2, tile, term, lane, pair)
            _add_squares(pair, lane, out)
