"""What the processor offers, and the decorator of the trunk's compiled functions."""

import hashlib
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core import codegen

from kosumi_support.kernel_cache import OPTIONS, cached_kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config
# Those that Numba compiles for, which NUMBA_CPU_FEATURES may limit.
_features = (
    codegen.get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
)
FEATURES = frozenset(name[1:] for name in _features.split(",") if name.startswith("+"))

# The floats in a vector. LLVM makes do with any number, so the tests can choose it.
LANES = int(os.environ.get("KOSUMI_LANES", 0)) or (
    16 if "avx512f" in FEATURES else 8 if "avx" in FEATURES else 4
)
IS_ARM = platform.machine() in ("arm64", "aarch64")
HAS_32_REGISTERS = "avx512f" in FEATURES or IS_ARM

_sources = b"".join(
    path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))
)
SOURCE_DIGEST = f"trunk-{LANES}-{hashlib.sha256(_sources).hexdigest()[:16]}"

# A function compiles sooner if it needs no way in from Python.
INNER_OPTIONS = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles on first use, for all shapes at once. It checks no index, and holds no GIL."""
    return cast(Function, cached_kernel(function, SOURCE_DIGEST))


def inner(function: Function) -> Function:
    """A kernel that only kernels call."""
    return cast(Function, numba.njit(function, **INNER_OPTIONS))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that writes LLVM's code into the kernel which calls it.

    It takes a context and the types of its arguments, and returns a signature and the writer.
    """
    return cast(Callable[..., Any], extending.intrinsic(function))
