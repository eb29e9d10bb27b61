"""A numba type for vectors of 8 × float64, with ordinary arithmetic operators.

LLVM lowers a vector to each processor's native width. Every lane undergoes the same operations in
the same order at any width, so results do not depend on the processor.

A value is one vector (8 lanes) or several; a *block* is 8 vectors (64 lanes). In elementwise
operations, a scalar or a single vector is broadcast to the longest operand. Comparisons give 1.0 or
0.0 in each lane. The functions without a body exist in compiled code only.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from fitstudy_kernels.runtime.c_api import call_function

type Vector = Any  # a scalar, a vector or a block

LANES = 8
# The number of vectors that fit in the target's registers. It may select the shape of a loop, but
# never the order of a sum.
REGISTER_VECTORS = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
_FLOAT64, _INT64, _INT32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
LLVM_VECTOR = ir.VectorType(_FLOAT64, LANES)


class VectorType(types.Type):
    """The numba type of `vector_count` vectors."""

    def __init__(self, vector_count: int) -> None:
        self.vector_count = vector_count
        super().__init__(f"Vector({vector_count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        super().__init__(manager, vector_type, ir.ArrayType(LLVM_VECTOR, vector_type.vector_count))


def broadcast_vector(scalar: float) -> Vector:
    """Return `scalar` in 8 lanes."""


def broadcast_vectors(scalar: float, count: int) -> Vector:
    """Return `scalar` in all lanes of `count` vectors. `count` is a compile-time constant."""


def broadcast_like(prototype: Vector, scalar: float) -> Vector:
    """Return `scalar` in as many lanes as `prototype` has."""


def concatenate_vectors(a: Vector, b: Vector) -> Vector:
    """Return the lanes of `a`, followed by those of `b`."""


def select_first_half(value: Vector) -> Vector:
    """Return the first half of an even number of vectors."""


def select_second_half(value: Vector) -> Vector:
    """Return the second half of an even number of vectors."""


def interleave_singles(value: Vector) -> Vector:
    """For adjacent vectors a and b, return all a₀b₀a₂b₂a₄b₄a₆b₆, then all a₁b₁a₃b₃a₅b₅a₇b₇."""


def interleave_pairs(value: Vector) -> Vector:
    """For adjacent vectors a and b, return all a₀a₁b₀b₁a₄a₅b₄b₅, then all a₂a₃b₂b₃a₆a₇b₆b₇."""


def interleave_quadruples(value: Vector) -> Vector:
    """For adjacent vectors a and b, return all a₀a₁a₂a₃b₀b₁b₂b₃, then all a₄a₅a₆a₇b₄b₅b₆b₇."""


def transpose_block(block: Vector) -> Vector:
    """Return the transpose of `block` as an 8 × 8 matrix."""


def reduce_sum(value: Vector) -> Any:
    """Return the sum of all lanes: adjacent vectors pairwise, then lanes 4, 2 and 1 apart."""


def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    """Return a·b + c, rounded once."""


def where(condition: Vector, a: Vector, b: Vector) -> Vector:
    """Return `a` in the lanes where `condition` is nonzero, and `b` in the others."""


def compute_power_of_two(k: Vector) -> Vector:
    """Return 2ᵏ for an integer-valued float k from -1022 to 1023."""


def extract_exponent(x: Vector) -> Vector:
    """Return e in x = m·2ᵉ with 1 ≤ m < 2, for a positive normal x."""


def extract_mantissa(x: Vector) -> Vector:
    """Return m in x = m·2ᵉ with 1 ≤ m < 2, for a positive normal x."""


def define_intrinsic(
    function: Any,
    get_result_type: Callable[..., Any],
    emit_code: Callable[..., Any],
    constant_count: int = 0,
) -> None:
    """Implement `function` for compiled code.

    Parameters
    ----------
    function
        A placeholder function or an operator.
    get_result_type
        Maps the argument types to the result type, or to None if they are not supported.
    emit_code
        `emit_code(builder, *operands)` emits the LLVM instructions. Operands and results of
        `VectorType` are lists of LLVM vectors.
    constant_count
        The number of last arguments that are compile-time integers, and are passed as values.
    """

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = []
        for value_type, value in zip(signature.args, values, strict=True):
            if isinstance(value_type, VectorType):
                value = cgutils.unpack_tuple(builder, value, value_type.vector_count)
            elif isinstance(value_type, types.Array):
                value = context.make_array(value_type)(context, builder, value)
            elif isinstance(value_type, types.IntegerLiteral):
                value = value_type.literal_value
            operands.append(value)
        result = emit_code(builder, *operands)
        if isinstance(signature.return_type, VectorType):
            return cgutils.pack_array(builder, result)
        return context.get_dummy_value() if signature.return_type == types.none else result

    def resolve_signature(template: Any, argument_types: Any, keywords: Any) -> Any:
        variable_count = len(argument_types) - constant_count
        variables = [types.unliteral(argument) for argument in argument_types[:variable_count]]
        constants = argument_types[variable_count:]
        if not all(isinstance(constant, types.IntegerLiteral) for constant in constants):
            return None
        result_type = get_result_type(*variables, *(each.literal_value for each in constants))
        if result_type is None:
            return None
        lower_builtin(function, *variables, *constants)(lower_call)
        return result_type(*variables, *constants)

    @infer_global(function)
    class IntrinsicTemplate(AbstractTemplate):
        key = function
        generic = resolve_signature
        prefer_literal = constant_count > 0


def emit_shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """Emit the LLVM vector that has the `lanes` of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes)))


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    """Emit the LLVM vector that has `scalar` in every lane."""
    vector = builder.insert_element(ir.Constant(LLVM_VECTOR, None), scalar, _INT32(0))
    return emit_shuffle(builder, vector, vector, [0] * LANES)


def _define_elementwise(
    function: Any, emit_code: Callable[..., Any], supports_scalars: bool = True
) -> None:
    """Implement `function` with broadcasting, from `emit_code` for one vector or scalar."""

    def get_result_type(*operand_types: Any) -> Any:
        vector_types = [operand for operand in operand_types if isinstance(operand, VectorType)]
        if not set(operand_types) <= {*vector_types, types.float64, types.boolean}:
            return None
        if vector_types:
            return max(vector_types, key=lambda operand: operand.vector_count)
        return types.float64 if supports_scalars else None

    def emit_each_vector(builder: Any, *operands: Any) -> Any:
        if not any(isinstance(operand, list) for operand in operands):
            return emit_code(builder, *operands)
        values = [x if isinstance(x, list) else [emit_broadcast(builder, x)] for x in operands]
        return [
            emit_code(builder, *(value[index % len(value)] for value in values))
            for index in range(max(map(len, values)))
        ]

    define_intrinsic(function, get_result_type, emit_each_vector)


def _make_constant(x: Any, element_type: Any, value: Any) -> Any:
    """Return the constant `value` with as many lanes as `x`."""
    if x.type == LLVM_VECTOR:
        return ir.Constant(ir.VectorType(element_type, LANES), [value] * LANES)
    return element_type(value)


def _emit_bit_pattern(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, _make_constant(x, _INT64, 0).type)


def _emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    name = "llvm.fma.v8f64" if a.type == LLVM_VECTOR else "llvm.fma.f64"
    return call_function(builder, name, a.type, a, b, c)


def _emit_where(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    if condition.type == LLVM_VECTOR:
        condition = builder.fcmp_ordered("!=", condition, _make_constant(condition, _FLOAT64, 0.0))
    return builder.select(condition, a, b)


def _emit_power_of_two(builder: Any, k: Any) -> Any:
    # Adding 2⁵² moves the biased exponent k + 1023 into the lowest bits of the mantissa.
    biased = _emit_bit_pattern(
        builder, builder.fadd(k, _make_constant(k, _FLOAT64, 2.0**52 + 1023))
    )
    return builder.bitcast(builder.shl(biased, _make_constant(k, _INT64, 52)), k.type)


def _emit_exponent(builder: Any, x: Any) -> Any:
    biased = builder.lshr(_emit_bit_pattern(builder, x), _make_constant(x, _INT64, 52))
    return builder.sitofp(builder.sub(biased, _make_constant(x, _INT64, 1023)), x.type)


def _emit_mantissa(builder: Any, x: Any) -> Any:
    fraction = builder.and_(_emit_bit_pattern(builder, x), _make_constant(x, _INT64, 2**52 - 1))
    return builder.bitcast(builder.or_(fraction, _make_constant(x, _INT64, 1023 << 52)), x.type)


def _make_comparison(symbol: str) -> Callable[..., Any]:
    def emit_comparison(builder: Any, a: Any, b: Any) -> Any:
        one, zero = (_make_constant(a, _FLOAT64, value) for value in (1.0, 0.0))
        return builder.select(builder.fcmp_ordered(symbol, a, b), one, zero)

    return emit_comparison


for _operator, _emit_code in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.imul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    operator.neg: ir.IRBuilder.fneg,
    operator.lt: _make_comparison("<"),
    operator.gt: _make_comparison(">"),
    operator.eq: _make_comparison("=="),
}.items():
    _define_elementwise(_operator, _emit_code, supports_scalars=False)
_define_elementwise(broadcast_like, lambda builder, prototype, scalar: scalar)
_define_elementwise(fma, _emit_fma)
_define_elementwise(where, _emit_where)
_define_elementwise(compute_power_of_two, _emit_power_of_two)
_define_elementwise(extract_exponent, _emit_exponent)
_define_elementwise(extract_mantissa, _emit_mantissa)


def _emit_interleave(builder: Any, vectors: list[Any], width: int) -> list[Any]:
    """On AVX2, each of these shuffles is at most one instruction per register."""
    even_lanes = [lane + LANES - width if lane & width else lane for lane in range(LANES)]
    return [
        emit_shuffle(builder, a, b, [lane + offset for lane in even_lanes])
        for offset in (0, width)
        for a, b in zip(vectors[::2], vectors[1::2], strict=True)
    ]


def _emit_transpose(builder: Any, block: list[Any]) -> list[Any]:
    for width in (1, 2, 4):
        block = _emit_interleave(builder, block, width)
    return block


def _emit_sum(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        vectors = [builder.fadd(a, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    [sums] = vectors
    for distance in (4, 2, 1):
        swapped_lanes = [lane ^ distance for lane in range(LANES)]
        sums = builder.fadd(sums, emit_shuffle(builder, sums, sums, swapped_lanes))
    return builder.extract_element(sums, _INT32(0))


def _require_vector(get_result_type: Callable[[VectorType], Any]) -> Callable[..., Any]:
    return lambda operand: get_result_type(operand) if isinstance(operand, VectorType) else None


_get_same_type = _require_vector(lambda operand: operand)
_get_half_type = _require_vector(lambda operand: VectorType(operand.vector_count // 2))
define_intrinsic(select_first_half, _get_half_type, lambda _, x: x[: len(x) // 2])
define_intrinsic(select_second_half, _get_half_type, lambda _, x: x[len(x) // 2 :])
define_intrinsic(interleave_singles, _get_same_type, partial(_emit_interleave, width=1))
define_intrinsic(interleave_pairs, _get_same_type, partial(_emit_interleave, width=2))
define_intrinsic(interleave_quadruples, _get_same_type, partial(_emit_interleave, width=4))
define_intrinsic(transpose_block, _get_same_type, _emit_transpose)
define_intrinsic(reduce_sum, _require_vector(lambda _: types.float64), _emit_sum)
define_intrinsic(
    broadcast_vector, lambda _: VectorType(1), lambda builder, x: [emit_broadcast(builder, x)]
)
define_intrinsic(
    broadcast_vectors,
    lambda _, count: VectorType(count),
    lambda builder, x, count: [emit_broadcast(builder, x)] * count,
    constant_count=1,
)
define_intrinsic(
    concatenate_vectors,
    lambda a, b: VectorType(a.vector_count + b.vector_count) if isinstance(a, VectorType) else None,
    lambda _, a, b: [*a, *b],
)
