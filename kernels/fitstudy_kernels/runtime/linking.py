"""Compiling the functions that kernels call to LLVM IR only.

numba optimizes every function and generates its machine code, and does both again in each caller.
A function that Python never calls needs neither until it is linked into an entry point.
"""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_SYMBOL_PREFIX = "_ZN16fitstudy_kernels"  # the package's name, as numba mangles it


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only shrink each function. The entry point that it is linked into optimizes it."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                manager, builder = self._codegen._function_pass_manager(opt=1)
                manager.run(function, builder)


class EntryPointLibrary(_KernelLibrary):
    """The machine code of an entry point, with private copies of the functions that it calls."""

    def _optimize_final_module(self) -> None:
        # LLVM may change the signature of a private function, such as to drop unused arguments.
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()

    def _get_module_for_linking(self) -> Any:
        """Return empty functions with the exported names, which a cache entry stores for lookup.

        Nothing links to an entry point, and parsing its real IR would take most of loading it.
        """
        module = ir.Module()
        for function in self.get_defined_functions():
            if function.linkage == llvm.Linkage.external:
                stub = ir.Function(module, ir.FunctionType(ir.VoidType(), []), function.name)
                ir.IRBuilder(stub.append_basic_block()).ret_void()
        return llvm.parse_assembly(str(module))


class _CalleeLibrary(_KernelLibrary):
    def add_ir_module(self, module: Any) -> None:
        """Inline only on request. LLVM would copy and vectorize a short loop for every call."""
        for function in module.functions:
            is_kernel = function.name.startswith(_SYMBOL_PREFIX) and not function.is_declaration
            if is_kernel and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class CalleeCompiler(Compiler):
    """Compiles a function that only compiled code calls."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _CalleeLibrary(context.codegen(), function.__qualname__)
        self.state.targetctx = context.subtarget(get_executable=_get_placeholder)
        return super().compile_extra(function)


def _get_placeholder(library: Any, descriptor: Any, environment: Any) -> Any:
    """numba needs a distinct built-in method for each compiled function, as the key of its code."""
    library._ensure_finalized()
    return library.__sizeof__


class CalleeDispatcher(CPUDispatcher):
    """Compiles `function` once for all calls whose arguments differ only in constant values."""

    def __init__(self, function: Any, pipeline_class: Any, **options: Any) -> None:
        super().__init__(function, {}, {**options, "nopython": True}, pipeline_class)

    def get_call_template(self, argument_types: Any, keyword_types: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, argument_types)), keyword_types)
