"""Loading and storing vectors in C-contiguous float64 arrays, without bounds checks.

A one-dimensional array is treated as a single row. These functions exist in compiled code only.
The parameters `count`, `height` and `repeats` are compile-time constants.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fitstudy_kernels.runtime.c_api import INT64, call_function
from fitstudy_kernels.simd.vectors import (
    LANES,
    LLVM_VECTOR,
    Vector,
    VectorType,
    define_intrinsic,
    emit_broadcast,
    emit_shuffle,
)


def load_vector(array: Any, row: int, column: int) -> Vector:
    """Return array[row, column : column + 8]."""


def load_vectors(array: Any, row: int, column: int, count: int) -> Vector:
    """Return the `count` vectors array[row, column : column + 8·count]."""


def load_like(array: Any, row: int, column: int, prototype: Vector) -> Vector:
    """Return as many lanes of array[row, column:] as `prototype` has."""


def load_quadruples(array: Any, first_row: int, second_row: int, column: int) -> Vector:
    """Return array[first_row, column : column + 4], then the same columns of `second_row`."""


def load_rows(array: Any, row: int, column: int, height: int, count: int) -> Vector:
    """Return `count` vectors of each row of array[row : row + height, column:]."""


def load_scalars(array: Any, start: int, stride: int, count: int, repeats: int) -> Vector:
    """Return `repeats` vectors filled with array.flat[start + i·stride], for each i < `count`."""


def load_row(array: Any, row: int) -> Vector:
    """Return array[row, :64] as a block."""


def load_square(array: Any, row: int, column: int) -> Vector:
    """Return array[row : row + 8, column : column + 8] as a block."""


def load_half_square(array: Any, row: int, column: int) -> Vector:
    """Return the 4 vectors array[row : row + 4, column : column + 8]."""


def gather_vectors(array: Any, starts: Any, offset: int) -> Vector:
    """Return the block whose vector i is array.flat[starts[i] + offset :][:8]."""


def store_vectors(array: Any, row: int, column: int, value: Vector) -> None:
    """Write all lanes of `value` to array[row, column:]."""


def store_quadruples(
    array: Any, first_row: int, second_row: int, column: int, value: Vector
) -> None:
    """Invert `load_quadruples`."""


def store_rows(array: Any, row: int, column: int, value: Vector, height: int) -> None:
    """Write `value`, in `height` equal parts, to array[row : row + height, column:]."""


def slice_from(array: Any, start: int) -> Any:
    """Return array[start:] unchecked. It counts no reference, so `jit_internal` cannot use it."""


def prefetch_element(array: Any, index: int) -> None:
    """Start loading array.flat[index] into the cache. `index` may be out of bounds."""


def _emit_pointers(
    builder: Any, array: Any, row: Any, column: Any, count: int, is_vertical: bool
) -> list[Any]:
    """Return the addresses of `count` vectors from array[row, column], down or along the rows."""
    width = builder.extract_value(array.shape, array.shape.type.count - 1)
    start = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
    stride = width if is_vertical else INT64(LANES)
    return [builder.gep(start, [builder.mul(stride, INT64(index))]) for index in range(count)]


def _emit_row_pointers(
    builder: Any, array: Any, row: Any, column: Any, height: int, count: int
) -> list[Any]:
    rows = (builder.add(row, INT64(index)) for index in range(height))
    return [
        each for row in rows for each in _emit_pointers(builder, array, row, column, count, False)
    ]


def _emit_loads(builder: Any, pointers: list[Any]) -> list[Any]:
    pointer_type = LLVM_VECTOR.as_pointer()
    return [builder.load(builder.bitcast(pointer, pointer_type), align=8) for pointer in pointers]


def _emit_strided_load(
    builder: Any, array: Any, row: Any, column: Any = None, *, count: int, is_vertical: bool = False
) -> list[Any]:
    pointers = _emit_pointers(builder, array, row, column or INT64(0), count, is_vertical)
    return _emit_loads(builder, pointers)


def _emit_quadruple_pointers(builder: Any, array: Any, *index: Any) -> list[Any]:
    *rows, column = index
    pointers = (_emit_pointers(builder, array, row, column, 1, False)[0] for row in rows)
    pointer_type = ir.VectorType(LLVM_VECTOR.element, LANES // 2).as_pointer()
    return [builder.bitcast(pointer, pointer_type) for pointer in pointers]


def _emit_quadruple_loads(builder: Any, array: Any, *index: Any) -> list[Any]:
    pointers = _emit_quadruple_pointers(builder, array, *index)
    first, second = (builder.load(pointer, align=8) for pointer in pointers)
    return [emit_shuffle(builder, first, second, range(LANES))]


def _emit_quadruple_stores(builder: Any, array: Any, *index_and_value: Any) -> None:
    *index, [vector] = index_and_value
    pointers = _emit_quadruple_pointers(builder, array, *index)
    for start, pointer in zip((0, LANES // 2), pointers, strict=True):
        quadruple = emit_shuffle(builder, vector, vector, range(start, start + LANES // 2))
        builder.store(quadruple, pointer, align=8)


def _emit_scalars(
    builder: Any, array: Any, start: Any, stride: Any, count: int, repeats: int
) -> list[Any]:
    vectors = []
    for index in range(count):
        offset = builder.add(start, builder.mul(stride, INT64(index)))
        scalar = builder.load(builder.gep(array.data, [offset]))
        vectors += [emit_broadcast(builder, scalar)] * repeats
    return vectors


def _emit_store(
    builder: Any, array: Any, row: Any, column: Any, vectors: list[Any], height: int = 1
) -> None:
    pointers = _emit_row_pointers(builder, array, row, column, height, len(vectors) // height)
    for vector, pointer in zip(vectors, pointers, strict=True):
        builder.store(vector, builder.bitcast(pointer, LLVM_VECTOR.as_pointer()), align=8)


def _emit_gather(builder: Any, array: Any, starts: Any, offset: Any) -> list[Any]:
    base = builder.gep(array.data, [offset])
    indices = [builder.load(builder.gep(starts.data, [INT64(index)])) for index in range(LANES)]
    return _emit_loads(builder, [builder.gep(base, [index]) for index in indices])


def _emit_prefetch(builder: Any, array: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    is_write, cache_level, is_data = map(ir.IntType(32), (0, 2, 1))
    call_function(
        builder, "llvm.prefetch.p0", ir.VoidType(), address, is_write, cache_level, is_data
    )


def _emit_slice(builder: Any, array: Any, start: Any) -> Any:
    length, *inner_shape = cgutils.unpack_tuple(builder, array.shape)
    array.data = builder.gep(array.data, [reduce(builder.mul, inner_shape, start)])
    array.shape = cgutils.pack_array(builder, [builder.sub(length, start), *inner_shape])
    return array._getvalue()


def _require_contiguous(result_type: Any) -> Callable[..., Any]:
    return lambda array, *_: result_type if getattr(array, "layout", None) == "C" else None


_get_block_type = _require_contiguous(VectorType(LANES))
_get_none_type = _require_contiguous(types.none)
define_intrinsic(
    load_vector, _require_contiguous(VectorType(1)), partial(_emit_strided_load, count=1)
)
define_intrinsic(
    load_vectors,
    lambda array, row, column, count: _require_contiguous(VectorType(count))(array),
    lambda builder, array, row, column, count: _emit_strided_load(
        builder, array, row, column, count=count
    ),
    constant_count=1,
)
define_intrinsic(
    load_scalars,
    lambda array, start, stride, count, repeats: _require_contiguous(VectorType(count * repeats))(
        array
    ),
    _emit_scalars,
    constant_count=2,
)
define_intrinsic(
    load_like,
    lambda array, row, column, prototype: _require_contiguous(prototype)(array),
    lambda builder, array, row, column, prototype: _emit_strided_load(
        builder, array, row, column, count=len(prototype)
    ),
)
define_intrinsic(load_quadruples, _require_contiguous(VectorType(1)), _emit_quadruple_loads)
define_intrinsic(store_quadruples, _get_none_type, _emit_quadruple_stores)
define_intrinsic(
    load_rows,
    lambda array, row, column, height, count: _require_contiguous(VectorType(height * count))(
        array
    ),
    lambda builder, *operands: _emit_loads(builder, _emit_row_pointers(builder, *operands)),
    constant_count=2,
)
define_intrinsic(load_row, _get_block_type, partial(_emit_strided_load, count=LANES))
define_intrinsic(
    load_square, _get_block_type, partial(_emit_strided_load, count=LANES, is_vertical=True)
)
define_intrinsic(
    load_half_square,
    _require_contiguous(VectorType(LANES // 2)),
    partial(_emit_strided_load, count=LANES // 2, is_vertical=True),
)
define_intrinsic(gather_vectors, _get_block_type, _emit_gather)
define_intrinsic(store_vectors, _get_none_type, _emit_store)
define_intrinsic(store_rows, _get_none_type, _emit_store, constant_count=1)
define_intrinsic(slice_from, lambda array, _: _require_contiguous(array)(array), _emit_slice)
define_intrinsic(prefetch_element, _get_none_type, _emit_prefetch)
