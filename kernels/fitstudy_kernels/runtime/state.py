"""The process-wide record through which kernels share interrupt and thread pool state.

Compiled code refers to it by a linker symbol rather than by address, and so remains cacheable.
"""

import ctypes
import os
import threading
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numba.np.ufunc import parallel as numba_threading

MAX_THREADS = 64

_STATE_DTYPE = np.dtype(
    [
        ("is_interrupted", np.int64),  # 1 while the main thread has an exception from a handler
        ("main_thread", np.int64),
        ("next_signal_check", np.int64),  # monotonic time in nanoseconds
        ("default_thread_count", np.int64),
        ("thread_count_function", np.int64),  # address of numba's get_num_threads, or 0
        ("pool_lock", np.int64),  # held by the thread whose loop the workers run
        ("pool_owner", np.int64),  # that thread
        ("worker_count", np.int64),
        # Indexed by partition. Element 0 is unused: the pool's owner runs partition 0.
        ("worker_threads", np.int64, MAX_THREADS),
        ("start_locks", np.int64, MAX_THREADS),
        ("finish_locks", np.int64, MAX_THREADS),
        # The current parallel loop.
        ("chunk_function", np.int64),
        ("chunk_count", np.int64),
        ("arguments", np.int64),
        ("partition_count", np.int64),
        ("has_failed", np.int64),
    ],
    align=True,
)
_STATE = np.zeros((), _STATE_DTYPE)
_STATE_TYPE = numba.from_dtype(_STATE_DTYPE)
_SYMBOL = "fitstudy_kernels_state"
_allocate_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))


def _emit_state_pointer(builder: Any) -> Any:
    module = builder.module
    return module.globals.get(_SYMBOL) or ir.GlobalVariable(module, ir.IntType(8), _SYMBOL)


def emit_clear_interrupt(builder: Any) -> None:
    """Emit `state.is_interrupted = 0`, which is the first field."""
    zero = ir.IntType(64)(0)
    builder.store(zero, builder.bitcast(_emit_state_pointer(builder), zero.type.as_pointer()))


def _define_get_state(typing_context: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(_emit_state_pointer(builder), context.get_value_type(_STATE_TYPE))

    return _STATE_TYPE(), emit_code


get_state: Any = intrinsic(_define_get_state)  # returns the record, in compiled code only


@cache
def register_numba_thread_count() -> None:
    """Make kernels follow `numba.set_num_threads`. numba's threading layer must be initialized."""
    function = vars(numba_threading)["_get_num_threads"]
    _STATE["thread_count_function"] = ctypes.cast(function, ctypes.c_void_p).value


def get_thread_count() -> int:
    """Return the number of threads that kernels use in the calling thread."""
    if numba_threading._is_initialized:
        return numba.get_num_threads()
    return int(_STATE["default_thread_count"])


def set_thread_count(thread_count: int) -> None:
    """Limit kernels to `thread_count` threads, without initializing numba's threading layer."""
    _STATE["default_thread_count"] = thread_count
    if numba_threading._is_initialized:
        numba.set_num_threads(thread_count)


def _reset_state(main_thread: int | None) -> None:
    """Start with an empty thread pool, as a forked child inherits none of the workers."""
    _STATE["is_interrupted"] = _STATE["worker_count"] = _STATE["pool_owner"] = 0
    _STATE["main_thread"] = main_thread
    _STATE["pool_lock"] = _allocate_lock()


_STATE["default_thread_count"] = vars(numba.config)["NUMBA_NUM_THREADS"]
_reset_state(threading.main_thread().ident)
os.register_at_fork(after_in_child=lambda: _reset_state(threading.get_ident()))
llvm.add_symbol(_SYMBOL, _STATE.ctypes.data)
# Daemon threads may run kernels during interpreter shutdown, so the record is never freed.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_STATE))
