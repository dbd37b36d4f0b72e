"""Compile a helper only as far as its callers need it.

Numba would optimise each helper and make machine code of it, and then do both again as part of
every caller above it. Doing so once, for the whole kernel, takes half the time.
"""

import gc
import logging
from functools import cache
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

from cartserve.compiled import COMPILING


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    _codegen: Any
    _final_module: Any

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Numba stores the helper's environment in a global, so that alone is made real."""
        names = [
            each.name for each in self._final_module.global_variables if "NumbaEnv" in each.name
        ]
        stub = binding.parse_assembly(
            "\n".join(f'@"{name}" = common global ptr null' for name in names)
        )
        stub.triple, stub.data_layout = self._final_module.triple, self._codegen._data_layout
        self._codegen._add_module(stub)
        self._finalize_specific()
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):
    _codegen: Any

    def _optimize_final_module(self) -> None:
        """Numba optimises twice, to drop reference counts in between. Kernels have none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class HelperCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


@cache
def _announce_once() -> None:
    logging.getLogger("cartserve").warning(COMPILING)


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        """Compiling makes millions of objects that all stay, so collecting is a waste meanwhile."""
        _announce_once()
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_enabled:
                gc.enable()
