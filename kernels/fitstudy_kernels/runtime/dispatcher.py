"""The boundary between Python and a kernel, made safe for signal handlers that raise.

Python runs a signal handler whenever it executes bytecode. numba executes bytecode in two places
that do not check for an exception: while it converts a result to Python objects, where an exception
crashes the process, and in LLVM's callbacks during compilation, where it is lost.
"""

import atexit
import os
import threading
from concurrent.futures import Future
from functools import partial
from typing import Any

from llvmlite.binding import ffi
from numba import types
from numba.core import boxing, cgutils
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.pythonapi import PythonAPI, _BoxContext
from numba.core.registry import CPUDispatcher

from fitstudy_kernels.runtime.code_cache import CodeCache
from fitstudy_kernels.runtime.linking import EntryPointLibrary
from fitstudy_kernels.runtime.state import emit_clear_interrupt


class _ResultBoxer(PythonAPI):
    """Emits the conversion of a result to Python objects, using C functions only."""

    def __init__(self, context: Any, builder: Any, environment: Any) -> None:
        super().__init__(context, builder)
        self._environment = environment

    def serialize_object(self, constant: Any) -> Any:
        """Store `constant` with the compiled function instead of unpickling it on every call."""
        return self._environment.add_const(constant)

    def unserialize(self, index: Any) -> Any:
        constant = self._environment.read_const(index)
        self.incref(constant)
        return constant

    def from_native_value(self, value_type: Any, value: Any, environment: Any = None) -> Any:
        if not isinstance(value_type, types.NamedTuple | types.NamedUniTuple):
            return super().from_native_value(value_type, value, environment)
        # A named tuple's own __new__ is Python code, so call tuple.__new__(cls, items).
        box_context = _BoxContext(self.context, self.builder, self, environment)
        items = boxing.box_tuple(value_type, value, box_context)
        constructor, tuple_class = (
            environment.read_const(environment.add_const(constant))
            for constant in (tuple.__new__, value_type.instance_class)
        )
        result = self.call_function_objargs(constructor, (tuple_class, items))
        self.decref(items)
        return result


class _WrapperAPI(PythonAPI):
    """Makes a kernel's Python wrapper raise the exception that `is_interrupted` left pending."""

    def restore_thread(self, thread_state: Any) -> None:
        super().restore_thread(thread_state)
        with self._emit_if_exception_pending():
            emit_clear_interrupt(self.builder)

    def from_native_return(self, value_type: Any, value: Any, environment: Any) -> Any:
        with self._emit_if_exception_pending():
            self.context.nrt.decref(self.builder, value_type, value)
            self.builder.ret(self.get_null_object())
        boxer = _ResultBoxer(self.context, self.builder, environment)
        return boxer.from_native_return(value_type, value, environment)

    def _emit_if_exception_pending(self) -> Any:
        is_pending = cgutils.is_not_null(self.builder, self.err_occurred())
        return cgutils.if_unlikely(self.builder, is_pending)


class _KernelCompiler(Compiler):
    """Uses `_WrapperAPI` in a copy of the target context, so other numba code is unaffected."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = EntryPointLibrary(context.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        self.state.targetctx = context.subtarget(get_python_api=partial(_WrapperAPI, context))
        return super().compile_extra(function)


class KernelDispatcher(CPUDispatcher):
    """Compiles `function` with the numba `options` for each signature, and caches it on disk."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, {}, {**options, "nopython": True}, _KernelCompiler)
        if function.__closure__ is None:  # The cache key does not cover captured variables.
            self._cache = CodeCache(function)

    def compile(self, signature: Any) -> Any:
        """Compile or load outside the main thread, which stays free to run signal handlers."""
        compile_signature = partial(super().compile, signature)
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not is_main_thread or global_compiler_lock.is_locked():
            return compile_signature()
        future: Future[Any] = Future()

        def run_compiler() -> None:
            try:
                future.set_result(compile_signature())
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(target=run_compiler, name="fitstudy-compiler", daemon=True)
        try:
            thread.start()
            thread.join()
        except BaseException:
            # The thread continues. Keep it out of LLVM while exit() destroys LLVM's globals.
            atexit.register(ffi.lib._lock.__enter__)
            raise
        return future.result()


# A child that is forked while another thread compiles would inherit a lock that nobody releases.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)
