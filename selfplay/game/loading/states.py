"""A game's positions: NumPy records where the game is compiled, and any objects where it is not."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from kosumi_support.errors import UserError
from kosumi_support.types import Array

State: TypeAlias = Any  # It has the fields that `start` gave, and `to_play`.

WITHOUT_COMPILING = "To run the file as plain Python, which is slower, add: COMPILE = False"


def as_record(position: Any) -> State:
    """What a game's `start` returns, as the record that compiled code works on."""
    if isinstance(position, np.void):
        return position
    if not isinstance(position, Mapping):
        raise UserError(
            '`start` must return a dict of arrays and numbers, as in {"board": board}. '
            + WITHOUT_COMPILING
        )
    values = {name: _field(name, value) for name, value in {"to_play": 1, **position}.items()}
    fields = np.dtype([(name, v.dtype, v.shape) for name, v in values.items()], align=True)
    state = np.zeros(1, np.dtype((np.record, fields)))[0]
    for name, value in values.items():
        state[name] = value
    return state


def _field(name: Any, value: Any) -> Array:
    if not (isinstance(name, str) and name.isidentifier()) or hasattr(np.record, name):
        raise UserError(f"`start` cannot call a field {name!r}, which NumPy takes otherwise.")
    try:
        array = np.asarray(value)
    except ValueError:  # Its rows differ in length.
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise UserError(
            f"`start` must give numbers or arrays of numbers, and {name} is none. "
            + WITHOUT_COMPILING
        )
    if array.dtype == bool and array.ndim:
        raise UserError(f"Numba cannot keep {name} as an array of bool. Use np.uint8.")
    return array


def as_object(position: Any) -> State:
    """What the `start` of a game in plain Python returns, with a `to_play`."""
    if isinstance(position, Mapping):
        return SimpleNamespace(**{"to_play": 1, **position})
    if not hasattr(position, "to_play"):
        try:
            position.to_play = 1
        except AttributeError:
            raise UserError(
                "`start` must return a dict, or an object that can have the attribute `to_play`, "
                f"and not a {type(position).__name__}."
            ) from None
    return position


def fields_of(state: State) -> dict[str, Any]:
    if isinstance(state, np.void):
        return {name: state[name] for name in state.dtype.names or ()}
    return dict(getattr(state, "__dict__", {}))


def as_text(state: State) -> str:
    """For a game that neither has pieces nor writes its positions itself."""
    writes_itself = any("__str__" in vars(kind) for kind in type(state).__mro__[:-1])
    if writes_itself and not isinstance(state, np.void):
        return str(state)
    shown = {name: v for name, v in fields_of(state).items() if name != "to_play"}
    return "\n".join(f"{name}: {value}" for name, value in shown.items())
