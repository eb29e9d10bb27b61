"""Double-double arithmetic: a value is the unevaluated sum high + low, with about 31 digits.

A double-double holds two scalars, two vectors or two arrays, and supports the operations of its
parts. A kernel that receives double-doubles instead of arrays therefore compiles to an
extended-precision version of the same source code.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_model

from fitstudy_kernels.runtime.jit import INLINE_OPTIONS, INTERNAL_OPTIONS, jit_inline
from fitstudy_kernels.simd.arrays import allocate_aligned_zeros
from fitstudy_kernels.simd.load_store import (
    load_half_square,
    load_quadruples,
    load_row,
    load_vector,
    prefetch_element,
    store_quadruples,
    store_vectors,
)
from fitstudy_kernels.simd.vectors import (
    Vector,
    concatenate_vectors,
    fma,
    interleave_pairs,
    interleave_quadruples,
    interleave_singles,
    select_first_half,
    select_second_half,
)


class DoubleDoubleType(types.Type):
    """The numba type of two values of `part_type`, with the attributes `high` and `low`."""

    def __init__(self, part_type: Any) -> None:
        self.part_type = part_type
        super().__init__(f"DoubleDouble({part_type})")


@register_model(DoubleDoubleType)
class _DoubleDoubleModel(models.StructModel):
    def __init__(self, manager: Any, value_type: DoubleDoubleType) -> None:
        part_type = value_type.part_type
        super().__init__(manager, value_type, [("high", part_type), ("low", part_type)])


make_attribute_wrapper(DoubleDoubleType, "high", "high")
make_attribute_wrapper(DoubleDoubleType, "low", "low")


def _define_join_parts(typing_context: Any, high: Any, low: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, parts: Any) -> Any:
        value = context.make_tuple(builder, signature.return_type, parts)
        if context.enable_nrt:
            context.nrt.incref(builder, signature.return_type, value)
        return value

    return DoubleDoubleType(high)(high, high), emit_code


join_parts: Any = intrinsic(_define_join_parts)  # join_parts(high, low) makes a double-double


def _register_overload(
    function: Any, for_float64: Any = None, options: Any = INLINE_OPTIONS
) -> Callable[[Any], None]:
    """Implement `function` by the decorated function if its first argument is a double-double.

    For other arguments, `for_float64` is used if it is given.
    """

    def register_implementation(implementation: Any) -> None:
        overload(function, jit_options=options, strict=False)(
            lambda *types_: (
                implementation if isinstance(types_[0], DoubleDoubleType) else for_float64
            )
        )

    return register_implementation


def round_to_float64(x: Vector) -> Vector:
    """Return the float64 value nearest to `x`, which may already be float64."""


def cast_to_precision(prototype: Any, x: Vector) -> Vector:
    """Return the float64 value `x` as a double-double if `prototype` is one, else unchanged."""


def prefetch_cell(matrix: Any, row: int, column: int) -> None:
    """Prefetch matrix[row, column], or its high part. The indices may be out of bounds."""


def allocate_zeros_like(prototype: Any, row_count: int, column_count: int) -> Any:
    """Return an aligned matrix of zeros with the precision of `prototype`."""


_register_overload(
    allocate_zeros_like, lambda _, m, n: allocate_aligned_zeros(m, n), INTERNAL_OPTIONS
)(lambda _, m, n: join_parts(allocate_aligned_zeros(m, n), allocate_aligned_zeros(m, n)))
_register_overload(prefetch_cell, lambda x, i, j: prefetch_element(x, i * x.shape[1] + j))(
    lambda x, i, j: prefetch_cell(x.high, i, j)
)
_register_overload(round_to_float64, lambda x: x)(lambda x: x.high + x.low)
_register_overload(cast_to_precision, lambda _, x: x)(lambda _, x: join_parts(x, x - x))


@jit_inline
def _normalize_parts(high: Vector, low: Vector) -> Vector:
    rounded_sum = high + low
    return join_parts(rounded_sum, low - (rounded_sum - high))


@_register_overload(operator.add)
def _add_values(a: Vector, b: Vector) -> Vector:
    high = a.high + b.high
    virtual_b = high - a.high
    error = (a.high - (high - virtual_b)) + (b.high - virtual_b)  # exact, by Knuth's two-sum
    return _normalize_parts(high, error + (a.low + b.low))


@_register_overload(operator.mul)
def _multiply_values(a: Vector, b: Vector) -> Vector:
    high = a.high * b.high
    error = fma(a.high, b.high, -high)  # exact
    return join_parts(high, fma(a.high, b.low, fma(a.low, b.high, error)))


@_register_overload(operator.truediv)
def _compute_quotient(a: Vector, b: Vector) -> Vector:
    estimate = a.high / b.high
    return _normalize_parts(estimate, round_to_float64(a - b * join_parts(estimate, 0.0)) / b.high)


@_register_overload(operator.setitem)
def _set_item(a: Any, index: Any, value: Vector) -> None:
    a.high[index] = value.high
    a.low[index] = value.low


@_register_overload(store_vectors)
def _store_vectors(a: Any, row: int, column: int, value: Vector) -> None:
    store_vectors(a.high, row, column, value.high)
    store_vectors(a.low, row, column, value.low)


@_register_overload(store_quadruples)
def _store_quadruples(a: Any, first_row: int, second_row: int, column: int, value: Vector) -> None:
    store_quadruples(a.high, first_row, second_row, column, value.high)
    store_quadruples(a.low, first_row, second_row, column, value.low)


def _register_shuffle(shuffle: Callable[[Vector], Vector]) -> None:
    def shuffle_parts(a: Vector) -> Vector:
        return join_parts(shuffle(a.high), shuffle(a.low))

    _register_overload(shuffle)(shuffle_parts)


_register_overload(operator.neg)(lambda a: join_parts(-a.high, -a.low))
_register_overload(operator.sub)(lambda a, b: a + -b)
_register_overload(fma)(lambda a, b, c: a * b + c)
_register_overload(len)(lambda a: len(a.high))
for _shuffle in (
    interleave_singles,
    interleave_pairs,
    interleave_quadruples,
    select_first_half,
    select_second_half,
):
    _register_shuffle(_shuffle)
# A slice shares its array, so indexing inherits reference counting from its caller.
_register_overload(
    operator.getitem, options={key: value for key, value in INLINE_OPTIONS.items() if key != "_nrt"}
)(lambda a, index: join_parts(a.high[index], a.low[index]))
_register_overload(load_vector)(
    lambda a, i, j: join_parts(load_vector(a.high, i, j), load_vector(a.low, i, j))
)
_register_overload(load_quadruples)(
    lambda a, i, k, j: join_parts(load_quadruples(a.high, i, k, j), load_quadruples(a.low, i, k, j))
)
_register_overload(load_row)(lambda a, i: join_parts(load_row(a.high, i), load_row(a.low, i)))
_register_overload(load_half_square)(
    lambda a, i, j: join_parts(load_half_square(a.high, i, j), load_half_square(a.low, i, j))
)
_register_overload(concatenate_vectors)(
    lambda a, b: join_parts(concatenate_vectors(a.high, b.high), concatenate_vectors(a.low, b.low))
)
