"""Finds the global values that a game's functions use, which Numba builds into its kernels.

The text of a file does not settle them: they may be random, or come from another file.
"""

import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np


def digests_of(definition: ModuleType) -> dict[str, str]:
    """A digest of each such value, by the name of the global variable that holds it."""
    functions = [python_function(value) for value in vars(definition).values()]
    own = [f for f in functions if inspect.isfunction(f) and f.__module__ == definition.__name__]
    used = {name for function in own for name in _names_in(function.__code__)}
    used |= {function.__name__ for function in own}
    return {
        name: hashlib.sha256(repr(_contents(value, used, definition, set())).encode()).hexdigest()
        for name, value in vars(definition).items()
        if name in used and not name.startswith("__")
    }


def python_function(value: Any) -> Any:
    """The function that `numba.njit` was given, or any other value as it is."""
    return value.py_func if type(value).__module__.startswith("numba.core.registry") else value


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _contents(value: Any, used: set[str], definition: ModuleType, seen: set[int]) -> Any:
    """What can be compiled of a value. Of a module, that is its attributes with `used` names."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, int | float | str | bytes):
        return value
    if isinstance(value, tuple):
        return [_contents(part, used, definition, seen) for part in value]
    if id(value) in seen:
        return None
    seen.add(id(value))
    if isinstance(value, ModuleType):
        parts = [part for name, part in sorted(vars(value).items()) if name in used]
        return _contents(tuple(parts), used, definition, seen)
    function = python_function(value)
    if not inspect.isfunction(function):
        return None
    parts = [function.__defaults__, *(cell.cell_contents for cell in function.__closure__ or ())]
    if function is not value and function.__module__ != definition.__name__:
        # It is compiled into the game, but the game's text does not show an edit to it.
        used = set(_names_in(function.__code__))
        parts += [function.__code__.co_code, function.__code__.co_consts]
        parts += [function.__globals__.get(name) for name in sorted(used)]
    return _contents(tuple(parts), used, definition, seen)
