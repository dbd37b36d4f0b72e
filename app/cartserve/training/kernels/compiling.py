"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it breaks tests for NaN. No reference counts: threads would contend for them.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

_njit: Any = numba.njit  # Its stubs lack some of these options.


def _cache_folder() -> Path | None:
    # Numba misses a change to a callee in another file, so all sources name the folder.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("CARTSERVE_KERNEL_DIR") or Path(user_cache, "cartserve"))
    folder = root / hashlib.sha256(sources).hexdigest()[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder if os.access(folder, os.W_OK) else None


_CACHE_FOLDER = _cache_folder()


def cache_lacks(name: str) -> bool:
    """There is a cache, and this kernel is not yet in it."""
    return _CACHE_FOLDER is not None and not any(_CACHE_FOLDER.rglob(f"*.{name}-*.nbi"))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    config: Any = numba.config
    others_folder, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE_FOLDER or "")
    try:
        return cast(Function, _njit(cache=_CACHE_FOLDER is not None, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = others_folder


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that becomes part of its one caller.

    Numba optimises a callee again for each caller above it, and a call copies every array's
    description, so fewer layers both compile and run faster.
    """
    return cast(Function, _njit(inline="always", **_OPTIONS)(function))
