"""Decorators that compile a function with numba."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from numba import typeof
from numba.core.typing.templates import infer_global
from numba.np.ufunc import parallel as numba_threading

from fitstudy_kernels.runtime.dispatcher import KernelDispatcher
from fitstudy_kernels.runtime.linking import CalleeCompiler, CalleeDispatcher
from fitstudy_kernels.runtime.state import register_numba_thread_count

# With error_model="numpy", division by zero follows IEEE 754, which also lets loops vectorize.
_COMMON_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
INTERNAL_OPTIONS: Any = {
    **_COMMON_OPTIONS,
    "no_cpython_wrapper": True,
    "_nrt": True,
    "pipeline_class": CalleeCompiler,
}
# Reference counts are atomic, so threads that share an array would contend for its count.
NO_ALLOCATION_OPTIONS: Any = {**INTERNAL_OPTIONS, "_nrt": False}
INLINE_OPTIONS: Any = {**NO_ALLOCATION_OPTIONS, "forceinline": True}


def jit_entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel that Python calls, on first use, and cache it on disk.

    The kernel runs without the GIL. If `is_interrupted` returned True during the call, the result
    is discarded and the signal handler's exception is raised.
    """
    dispatcher = KernelDispatcher(function, {**_COMMON_OPTIONS, "nogil": True})

    @wraps(function)
    def call_kernel(*arguments: Any, **keywords: Any) -> Any:
        if numba_threading._is_initialized:
            register_numba_thread_count()
        return dispatcher(*arguments, **keywords)

    vars(call_kernel)["entry_dispatcher"] = dispatcher
    callee_dispatcher = CalleeDispatcher(function, **INTERNAL_OPTIONS)
    return _register_dispatcher(cast(Function, call_kernel), callee_dispatcher)


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _register_dispatcher(function, CalleeDispatcher(function, **INTERNAL_OPTIONS))


def jit_no_allocation[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_internal`, without reference counting. `function` cannot allocate arrays."""
    return _register_dispatcher(function, CalleeDispatcher(function, **NO_ALLOCATION_OPTIONS))


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_no_allocation`, and always inlined, so that its vectors stay in registers."""
    return _register_dispatcher(function, CalleeDispatcher(function, **INLINE_OPTIONS))


def _register_dispatcher[Function: Callable[..., Any]](
    function: Function, dispatcher: Any
) -> Function:
    """Resolve `function` to `dispatcher` in compiled code. In Python it stays a plain function."""
    vars(function)["dispatcher"] = dispatcher
    infer_global(function, typeof(dispatcher))
    return function
