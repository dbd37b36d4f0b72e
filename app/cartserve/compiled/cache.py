"""Where the kernels' machine code is kept.

Numba's own cache trusts its files and must be able to write. This one compiles again in place of
a damaged file, and works from a folder that is full or read-only.
"""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from numba.core import caching

_DIGEST_BYTES = hashlib.sha256().digest_size
_PACKAGES = Path(__file__).parents[2]
_IMPORTED = re.compile(rb"^from (cartserve[\w.]+) import", re.MULTILINE)
_parts_in_use: dict[Any, frozenset[str]] = {}
_choosing_parts = threading.Lock()


def sources_of(package: Path) -> list[Path]:
    """Give the files of a package of kernels, and all whose functions or constants they can use.

    Numba misses a change to such a file, although it compiles them in.
    """
    found, left = set[Path](), list(package.glob("*.py"))
    while left:
        if (path := left.pop()) in found or not path.is_file():
            continue
        found.add(path)
        if path.parent.name in (package.name, "kernels", "compiled"):
            names = _IMPORTED.findall(path.read_bytes())
            left += (_PACKAGES / f"{name.decode().replace('.', '/')}.py" for name in names)
    return sorted(found)


@cache
def _folder_for(package: Path) -> Path:
    sources = b"".join(path.read_bytes() for path in sources_of(package))
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("CARTSERVE_KERNEL_DIR") or Path(user_cache, "cartserve"))
    folder = root / hashlib.sha256(sources).hexdigest()[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def cache_lacks(kernel: Any) -> bool:
    """The cache can be written to, and this kernel is not yet in it."""
    folder = Path(kernel.stats.cache_path)
    return os.access(folder, os.W_OK) and not any(folder.glob(f"*.{kernel.__name__}-*.nbi"))


def parts_to_compile(kernel: Any, needed: frozenset[str], every: frozenset[str]) -> frozenset[str]:
    """Choose the optional parts of a large kernel, so that it is compiled twice at most.

    The first job gets just those that it needs, and so waits least. Any later job that needs
    another gets every part.
    """
    with _choosing_parts:
        parts = _parts_in_use.get(kernel)
        if parts is not None and needed <= parts:
            return parts
        with suppress(OSError, ValueError):  # Another process may have chosen meanwhile.
            parts = frozenset(_note_of(kernel).read_text("ascii").split()) & every
        if parts is None or not needed <= parts:
            parts = needed if parts is None else every
            note_parts(kernel, parts)
        _parts_in_use[kernel] = parts
        return parts


def note_parts(kernel: Any, parts: frozenset[str]) -> None:
    """Have this and later processes use the kernel with these parts."""
    _parts_in_use[kernel], note = parts, _note_of(kernel)
    draft = note.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        draft.write_text(" ".join(sorted(parts)), "ascii")
        draft.replace(note)


def _note_of(kernel: Any) -> Path:
    return Path(kernel.stats.cache_path, f"{kernel.__name__}.parts")


def _is_whole(path: str) -> bool:
    with suppress(OSError):
        content = Path(path).read_bytes()
        return hashlib.sha256(content[:-_DIGEST_BYTES]).digest() == content[-_DIGEST_BYTES:]
    return False


class _CheckedFiles(caching.IndexDataCacheFile):
    """Each file ends in a digest of the rest, which Numba's reader never gets to."""

    _index_path: str

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[BytesIO]:
        yield (content := BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(content.getvalue() + hashlib.sha256(content.getvalue()).digest())


class _Locator(caching.UserProvidedCacheLocator):
    _py_file: str

    def get_cache_path(self) -> str:
        return str(_folder_for(Path(self._py_file).parent))

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_Locator":
        return cls(py_func, py_file)


class _CompiledKernels(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class KernelCache(caching.FunctionCache):
    _impl_class = _CompiledKernels

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # The kernel runs all the same, and the next start compiles it too.
            super().save_overload(sig, data)
