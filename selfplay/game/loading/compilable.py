"""Makes the plain functions of a game's file callable from kernels.

A user's functions check every index. Without that, a slip would overwrite the states of other
games, in silence.
"""

import hashlib
import inspect
import operator
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, register_jitable
from numba.np import arrayobj

from kosumi_support.types import Array
from selfplay.game.loading import constants


def variant_of(definition: ModuleType, state_type: np.dtype[Any]) -> str:
    """Tells this game's kernels from all others in the cache, and from its own before an edit."""
    source = getattr(definition, "__source__", None) or Path(str(definition.__file__)).read_text()
    facts = state_type, source, getattr(definition, "__constants__", None)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def copy_of(definition: ModuleType, variant: str, compiled: bool) -> SimpleNamespace:
    """The file's names, with a default for `copy_state`.

    Numba names compiled code by counters that start again in each process. Two sizes of one game,
    cached by two processes, would then share their names, and one would run the other's code. So
    each variant has its own copy of the functions, under names of its own.
    """
    names: dict[str, Any] = {"copy_state": _copy_whole_state} | vars(definition)
    is_users = hasattr(definition, "__source__")
    for name, value in list(names.items()):
        # What a user has compiled is compiled anew, since it checks no index.
        function = constants.python_function(value) if is_users else value
        if inspect.isfunction(function) and function.__module__ in (definition.__name__, __name__):
            code, closure = function.__code__, function.__closure__
            names[name] = copy = FunctionType(code, names, name, function.__defaults__, closure)
            copy.__qualname__ = f"{name}_{variant}"
            if compiled:
                # With Numba's runtime, a game's own functions may allocate arrays.
                is_the_games = function.__module__ == definition.__name__
                register_jitable(_nrt=is_the_games, boundscheck=is_users and is_the_games)(copy)
    return SimpleNamespace(**names)


def _copy_whole_state(states: Array, index: int, target: Array) -> None:
    target[0] = states[index]


def _with_checked_index(unchecked: Any) -> Any:
    """Numba's `array.flat[index]` checks no index, and counts none from the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flat_type, index_type, *_ = signature.args
        flat, index, *rest = arguments
        iterator = arrayobj.make_array_flat_cls(flat_type)(context, builder, value=flat)
        size = context.make_array(flat_type.array_type)(context, builder, iterator.array).nitems
        index = context.cast(builder, index, index_type, types.intp)
        index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, size), index)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, size)
        return unchecked(context, builder, signature, (flat, index, *rest))

    return generate


for _index_type in types.integer_domain:
    lower_builtin(operator.getitem, types.NumpyFlatType, _index_type)(
        _with_checked_index(arrayobj.iternext_numpy_getitem)
    )
    lower_builtin(operator.setitem, types.NumpyFlatType, _index_type, types.Any)(
        _with_checked_index(arrayobj.iternext_numpy_getitem_any)
    )
