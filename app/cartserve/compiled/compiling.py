"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from cartserve.compiled.cache import KernelCache
from cartserve.compiled.linking import HelperCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it breaks tests for NaN. No reference counts: threads would contend for them.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}
_njit: Any = numba.njit  # Its stubs lack some of these options.


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    compiled = _njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)  # Numba has no public way to give it a cache.
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _njit(**_HELPER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that becomes part of its caller, since a call copies each array's description."""
    return cast(Function, _njit(forceinline=True, **_HELPER_OPTIONS)(function))
