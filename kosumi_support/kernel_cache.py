"""Keeps what Numba has compiled, one file for each kernel, signature and processor.

Numba's own cache misses a change to a function in another file, fails for ever on a damaged file,
and does not read from a directory that it cannot write to, such as one in a container image.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from kosumi_support import files

# Without Numba's runtime, passing a tuple of arrays costs no reference counting.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def cached_kernel(function: Callable[..., Any], source_digest: str, **options: Any) -> Any:
    """Compiles on first use, and caches. A kernel holds no GIL and cannot allocate arrays."""
    compiled = numba.njit(function, nogil=True, **OPTIONS | options)
    compiled._cache = KernelCache(function, source_digest)
    return compiled


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one function. `source_digest` covers all the source that it uses."""

    def __init__(self, function: Callable[..., Any], source_digest: str) -> None:
        self._function, self._source_digest = function, source_digest

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with contextlib.suppress(Exception):  # Damaged bytes can raise nearly anything.
                return compiler.CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        for path in self._paths(signature, result.codegen):
            with contextlib.suppress(OSError):
                files.write(path, serialize.dumps(result._reduce()))
                break

    def _paths(self, signature: Any, codegen: Any) -> Iterator[Path]:
        """In the user's cache and then, for what could not be written there, in a spare one."""
        function = self._function
        place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        key = place, signature, codegen.magic_tuple(), numba.__version__, sys.version
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        name = Path(self._source_digest, f"{function.__name__}-{digest}.kernel")
        yield Path(os.environ.get("NUMBA_CACHE_DIR") or files.cache_home(), "kosumi", name)
        if spare := _spare_directory():
            yield spare / name


@functools.cache
def _spare_directory() -> Path | None:
    """The same for all of a user's processes. It holds code, so nobody else may write to it."""
    try:
        directory = Path(tempfile.gettempdir(), f"kosumi-kernels-{os.getuid()}")
        directory.mkdir(mode=0o700, exist_ok=True)
        status = directory.lstat()
    except OSError:
        return None
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return directory if is_private else None
