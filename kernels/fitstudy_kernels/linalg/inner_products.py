"""The inner products of the rows of two tiles, for Gram matrices and gradients.

A product adds its 64 terms in 8 lanes, and then adjacent lanes pairwise. The target's registers
determine which products are computed side by side, but not that order.
"""

from typing import Any

from fitstudy_kernels.design_matrix import TILE_WIDTH
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_inline
from fitstudy_kernels.simd.arrays import pad_length
from fitstudy_kernels.simd.double_double import cast_to_precision, prefetch_cell
from fitstudy_kernels.simd.load_store import (
    load_half_square,
    load_quadruples,
    load_vector,
    prefetch_element,
    store_quadruples,
    store_vectors,
)
from fitstudy_kernels.simd.vectors import (
    LANES,
    REGISTER_VECTORS,
    Vector,
    broadcast_vector,
    broadcast_vectors,
    concatenate_vectors,
    fma,
    interleave_pairs,
    interleave_quadruples,
    interleave_singles,
    select_first_half,
    select_second_half,
)

_HALF_LANES = LANES // 2
_PANEL_HEIGHT = 32  # These rows of `right` stay in the L1 cache while `left` passes by.
_MAX_PREFETCHED_LINES = 16  # after each block of products


@jit_inline
def _add_halves(value: Vector) -> Vector:
    return select_first_half(value) + select_second_half(value)


@jit_inline
def _multiply_half_square(left: Any, i: int, k: int, right: Any, j: int) -> tuple[Vector, Vector]:
    """Like `_multiply_two_rows` for right[j : j + 4]. Product m is the sum of lanes m and m + 4."""
    a = b = cast_to_precision(left, broadcast_vectors(0.0, _HALF_LANES))
    for lane in range(0, TILE_WIDTH, LANES):
        half_square = load_half_square(right, j, lane)
        a = fma(load_vector(left, i, lane), half_square, a)
        b = fma(load_vector(left, k, lane), half_square, b)
    a, b = _add_halves(interleave_singles(a)), _add_halves(interleave_singles(b))
    return _add_halves(interleave_pairs(a)), _add_halves(interleave_pairs(b))


@jit_inline
def _multiply_two_rows(left: Any, i: int, k: int, right: Any, j: int) -> tuple[Vector, Vector]:
    """Return the inner products of left[i], and of left[k], with each of right[j : j + 8]."""
    first_a, first_b = last_a, last_b = _multiply_half_square(left, i, k, right, j)
    if j + _HALF_LANES < len(right):
        last_a, last_b = _multiply_half_square(left, i, k, right, j + _HALF_LANES)
    a, b = concatenate_vectors(first_a, last_a), concatenate_vectors(first_b, last_b)
    return _add_halves(interleave_quadruples(a)), _add_halves(interleave_quadruples(b))


@jit_inline
def _add_block_by_vectors(left: Any, i: int, has_pair: bool, right: Any, j: int, sums: Any) -> None:
    """Add the products of left[i], and if `has_pair` of left[i + 1], with right[j : j + 8]."""
    if has_pair:
        a, b = _multiply_two_rows(left, i, i + 1, right, j)
        store_vectors(sums, i + 1, j, load_vector(sums, i + 1, j) + b)
    else:  # The compiler eliminates the unused second sum.
        a, _ = _multiply_two_rows(left, i, i, right, j)
    store_vectors(sums, i, j, load_vector(sums, i, j) + a)


@jit_inline
def _multiply_quadruples(left: Any, i: int, k: int, right: Any, j: int, m: int) -> Vector:
    """Return the products of left[i] with right[j : j + 4], then of left[k] with right[m : m + 4].

    Lanes 0 to 3 of all products are summed before lanes 4 to 7, which takes half the registers.
    """
    first_sum = last_sum = cast_to_precision(left, broadcast_vector(0.0))
    for first_lane in range(0, LANES, _HALF_LANES):
        a = b = c = d = cast_to_precision(left, broadcast_vector(0.0))
        for lane in range(first_lane, first_lane + TILE_WIDTH, LANES):
            x = load_quadruples(left, i, k, lane)
            a = fma(x, load_quadruples(right, j, m, lane), a)
            b = fma(x, load_quadruples(right, j + 1, m + 1, lane), b)
            c = fma(x, load_quadruples(right, j + 2, m + 2, lane), c)
            d = fma(x, load_quadruples(right, j + 3, m + 3, lane), d)
        sums = concatenate_vectors(concatenate_vectors(a, b), concatenate_vectors(c, d))
        first_sum = last_sum
        last_sum = _add_halves(interleave_pairs(_add_halves(interleave_singles(sums))))
    return first_sum + last_sum


@jit_inline
def _add_block_by_quadruples(
    left: Any, i: int, has_pair: bool, right: Any, j: int, sums: Any
) -> None:
    """As `_add_block_by_vectors`, with the same result, for registers of 4 lanes."""
    if not has_pair:
        products = _multiply_quadruples(left, i, i, right, j, j + _HALF_LANES)
        store_vectors(sums, i, j, load_vector(sums, i, j) + products)
        return
    for column in range(j, min(j + LANES, len(right)), _HALF_LANES):
        products = _multiply_quadruples(left, i, i + 1, right, column, column)
        store_quadruples(sums, i, i + 1, column, load_quadruples(sums, i, i + 1, column) + products)


_add_block = _add_block_by_vectors if REGISTER_VECTORS > LANES else _add_block_by_quadruples


@jit_inline
def add_inner_products(
    left: Any, right: Any, is_symmetric: bool, sums: Any, next_tile: Any = None
) -> None:
    """Set sums += left·rightᵀ for tiles `left` and `right`, in float64 or double-double.

    With `is_symmetric`, only the lower triangle is guaranteed. The rows of `right` are read, and
    the columns of `sums` written, up to the next multiple of 8. The start of `next_tile` is
    prefetched, as much of it as the memory delivers meanwhile.
    """
    prefetch_index, block_count = 0, (len(left) + 1) // 2 * (pad_length(len(right)) // LANES)
    line_count = 0
    if next_tile is not None:  # An even spread stalls least.
        line_count = min(next_tile.size // LANES // block_count + 1, _MAX_PREFETCHED_LINES)
    for start in range(0, len(left) if is_symmetric else len(right), _PANEL_HEIGHT):
        # Only a symmetric product can have thousands of rows on both sides.
        cost = len(left) * _PANEL_HEIGHT * TILE_WIDTH
        if is_symmetric and is_interrupted(start // _PANEL_HEIGHT, cost):
            break
        for i in range(start if is_symmetric else 0, len(left), 2):
            stop = min(start + _PANEL_HEIGHT, i + 1 if is_symmetric else len(right))
            for j in range(start, stop, LANES):
                if next_tile is not None and prefetch_index < next_tile.size:
                    for line in range(line_count):
                        prefetch_element(next_tile, prefetch_index + line * LANES)
                    prefetch_index += line_count * LANES
                if next_tile is None:  # The next pair of rows of a large `sums` is not cached.
                    prefetch_cell(sums, i + 2, j)
                    prefetch_cell(sums, i + 3, j)
                _add_block(left, i, i + 1 < len(left), right, j, sums)
