"""The decorator of every compiled function, and random numbers for them."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from kosumi_support.kernel_cache import cached_kernel
from kosumi_support.types import Array

Function = TypeVar("Function", bound=Callable[..., Any])


DEFINES_KERNEL = re.compile(rb"^ *@(kernel|inlined|macro|game_kernel)$", re.MULTILINE)


def _source_digest() -> str:
    """A digest of every source that kernels are made of."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        text = source.read_bytes()
        if DEFINES_KERNEL.search(text) or source.name == "spec.py":  # It has constants.
            digest.update(text)
    return digest.hexdigest()[:16]


SOURCE_DIGEST = _source_digest()


def kernel(function: Function, variant: str = "", **options: Any) -> Function:
    """A `cached_kernel` of the search or of the rules.

    A function that is compiled with several closures needs a `variant` that names each.
    """
    if variant:
        function.__qualname__ += f"_{variant}"
    return cast(Function, cached_kernel(function, SOURCE_DIGEST, **options))


def inlined(function: Function) -> Function:
    """A kernel that runs for every point of a board, where a call would cost more than its work."""
    return kernel(function, forceinline=True)


def macro(function: Function) -> Function:
    """A kernel that is pasted into its callers, and so may return a tuple with a record in it."""
    return kernel(function, inline="always")


def record_type(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A structure whose fields are attributes, in Python as in kernels."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


@kernel
def uniform(state: Array) -> float:
    """The next number in (0, 1) of the SplitMix64 generator whose uint64 state is `state[0]`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return (float(bits >> np.uint64(12)) + 0.5) / 2.0**52
