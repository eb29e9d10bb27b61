"""Calls between compiled code and C. Pointers and thread identifiers are passed as int64.

All CPython functions declared here, except `check_signals`, may be called without the GIL.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

INT64 = ir.IntType(64)
_int32, _int64 = types.int32, types.int64


def _define_c_function(name: str, result_type: Any, *argument_types: Any) -> Any:
    return types.ExternalFunction(name, result_type(*argument_types))


acquire_gil = _define_c_function("PyGILState_Ensure", _int32)
release_gil = _define_c_function("PyGILState_Release", types.void, _int32)
check_signals = _define_c_function("PyErr_CheckSignals", _int32)
get_thread_id = _define_c_function("PyThread_get_thread_ident", _int64)
start_thread = _define_c_function("PyThread_start_new_thread", _int64, _int64, _int64)
allocate_lock = _define_c_function("PyThread_allocate_lock", _int64)
# (lock, timeout in microseconds or -1 for none, 0); returns 1 if the lock was acquired.
acquire_lock = _define_c_function("PyThread_acquire_lock_timed", _int32, _int64, _int64, _int32)
release_lock = _define_c_function("PyThread_release_lock", types.void, _int64)
yield_processor = _define_c_function("sched_yield", _int32)


def _define_get_monotonic_time(typing_context: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = cgutils.alloca_once(builder, INT64)
        call_function(builder, "PyTime_MonotonicRaw", ir.IntType(32), result)
        return builder.load(result)

    return _int64(), emit_code


get_monotonic_time: Any = intrinsic(_define_get_monotonic_time)  # in nanoseconds


def call_function(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    """Emit a call to the C function or LLVM intrinsic `name`."""
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define_call_address(typing_context: Any, address: Any, arguments: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(ir.IntType(32), [INT64] * len(arguments))
        function = builder.inttoptr(values[0], function_type.as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, values[1], len(arguments)))

    return _int32(_int64, arguments), emit_code


# call_address(address, arguments) calls a C function that takes int64 arguments and returns int.
call_address: Any = intrinsic(_define_call_address)


def emit_callback(
    context: Any,
    builder: Any,
    compiled: Any,
    parameter_count: int,
    unpack_arguments: Callable[..., Any] = lambda builder, *parameters: parameters,
) -> Any:
    """Emit a C function that calls the compilation result `compiled`, and return its address.

    The C function has `parameter_count` int64 parameters, from which
    `unpack_arguments(builder, *parameters)` emits the arguments of `compiled`. It returns 1 if
    `compiled` raised an exception, and otherwise 0.
    """
    module = builder.module
    function_type = ir.FunctionType(ir.IntType(32), [INT64] * parameter_count)
    callback = ir.Function(module, function_type, module.get_unique_name("callback"))
    callback.linkage = "internal"
    body = ir.IRBuilder(callback.append_basic_block())
    context.add_linking_libs([compiled.library])
    status, _ = context.call_internal_no_propagate(
        body, compiled.fndesc, compiled.signature, unpack_arguments(body, *callback.args)
    )
    body.ret(body.zext(status.is_error, function_type.return_type))
    return builder.ptrtoint(callback, INT64)
