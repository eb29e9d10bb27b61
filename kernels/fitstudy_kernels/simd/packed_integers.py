"""Loading pairs of int32 that are packed in int64 elements, in compiled code only."""

from functools import partial
from typing import Any

from llvmlite import ir

from fitstudy_kernels.simd.vectors import LANES, LLVM_VECTOR, Vector, VectorType, define_intrinsic

_INT32 = ir.IntType(32)
_PACKED_VECTOR = ir.VectorType(ir.IntType(64), LANES)


def load_high_halves(array: Any, start: int) -> Vector:
    """Return the signed upper 32 bits of the contiguous array[start : start + 8] as floats."""


def load_low_halves(array: Any, start: int) -> Vector:
    """Return the signed lower 32 bits of the contiguous array[start : start + 8] as floats."""


def _emit_halves(builder: Any, array: Any, start: Any, shift: int) -> list[Any]:
    pointer = builder.bitcast(builder.gep(array.data, [start]), _PACKED_VECTOR.as_pointer())
    shifted = builder.lshr(builder.load(pointer, align=8), _PACKED_VECTOR([shift] * LANES))
    return [builder.sitofp(builder.trunc(shifted, ir.VectorType(_INT32, LANES)), LLVM_VECTOR)]


define_intrinsic(load_high_halves, lambda *_: VectorType(1), partial(_emit_halves, shift=32))
define_intrinsic(load_low_halves, lambda *_: VectorType(1), partial(_emit_halves, shift=0))
