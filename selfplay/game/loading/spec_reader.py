"""Reads a game's spec and the type of its state from its file, and refuses what cannot work."""

import inspect
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dual_net.spec import GRID_SYMMETRIES, GameSpec, Symmetry
from kosumi_support.checks import checked
from kosumi_support.errors import UserError
from kosumi_support.types import Array

REQUIRED = (
    *("BOARD_SHAPE", "PLANES"),
    *("start", "is_legal", "play", "is_over", "result", "encode", "write_move"),
)
# Each function that a file may define, with its parameters.
FUNCTIONS = {
    **dict.fromkeys(("start", "move_limit"), ("height", "width")),
    **dict.fromkeys(("is_legal", "play", "write_move"), ("state", "move")),
    **dict.fromkeys(("is_over", "result", "score", "ownership", "pieces"), ("state",)),
    "encode": ("state", "planes"),
    "read_move": ("state", "text"),
    "drop_pointless_moves": ("state", "in_selfplay", "allowed"),
}
# After a game's own planes come one of ones, which shows the convolutions where the board ends,
# and one that tells whose turn it is.
ADDED_PLANES = 2
SIDES, PLANES, MOVES_PER_POINT, EXTRA_MOVES = (2, 25), (1, 126), (1, 256), (0, 256)
MOVE_LIMITS = (1, 1_000_000)


def as_state(position: Any) -> Any:
    """What a game's `start` returns, as the record that compiled code works on."""
    if isinstance(position, np.void):
        return position
    if not isinstance(position, Mapping):
        raise UserError('`start` must return a dict of arrays and numbers, as in {"board": board}.')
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
        raise UserError(f"`start` must give numbers or arrays of numbers, and {name} is none.")
    if array.dtype == bool and array.ndim:
        raise UserError(f"Numba cannot keep {name} as an array of bool. Use np.uint8.")
    return array


def move_limit_of(definition: Any, spec: GameSpec) -> int:
    limit = definition.move_limit(spec.height, spec.width)
    limit = int(limit) if isinstance(limit, float) and math.isfinite(limit) else limit
    return int(checked("What `move_limit` returns", limit, int, MOVE_LIMITS))


def spec_of(definition: Any, name: str, board_size: int | None) -> GameSpec:
    if missing := [required for required in REQUIRED if not hasattr(definition, required)]:
        raise UserError(f"{name} does not define {', '.join(missing)}. See docs/games.md.")
    _check_constants(definition)
    _check_functions(definition)
    height, width = _board_shape(definition, name, board_size)
    planes = checked("PLANES", definition.PLANES, int, PLANES) + ADDED_PLANES
    kinds = checked(
        "MOVES_PER_POINT", getattr(definition, "MOVES_PER_POINT", 1), int, MOVES_PER_POINT
    )
    return GameSpec(
        name,
        height,
        width,
        planes,
        plane_set=name,
        trunk_planes=planes,
        moves_per_point=kinds,
        extra_moves=checked("EXTRA_MOVES", getattr(definition, "EXTRA_MOVES", 0), int, EXTRA_MOVES),
        symmetries=_symmetries(getattr(definition, "SYMMETRIES", ()), height, width, kinds),
        has_score=hasattr(definition, "score"),
        has_ownership=hasattr(definition, "ownership"),
    )


def _check_functions(definition: Any) -> None:
    for name, parameters in FUNCTIONS.items():
        if not hasattr(definition, name):
            continue
        rules = getattr(definition, "RULES", {}) if name == "start" else {}
        try:
            inspect.signature(getattr(definition, name)).bind(*parameters, **rules)
        except (TypeError, ValueError):
            listed = ", ".join([*parameters, *rules])
            raise UserError(
                f"`{name}` must be a function, as in: def {name}({listed}): ..."
            ) from None


def _check_constants(definition: Any) -> None:
    if not _has_length(definition.BOARD_SHAPE, 2):
        raise UserError("BOARD_SHAPE must be the board's height and width, as in 6, 7.")
    if not _has_length(getattr(definition, "PLAYERS", "XO"), 2):
        raise UserError('PLAYERS must be the names of the two sides, as in "Red", "Blue".')
    if not isinstance(getattr(definition, "DEFAULTS", {}), Mapping):
        raise UserError('DEFAULTS must be a dict of settings, as in {"candidates": 16}.')
    rules = getattr(definition, "RULES", {})
    if not (isinstance(rules, dict) and all(map(_is_rule, rules, rules.values()))):
        raise UserError('RULES must be a dict of numbers or bools, as in {"in_a_row": 5}.')
    for name in ("BOARD_SIZES", "SYMMETRIES"):
        if not isinstance(getattr(definition, name, ()), Collection):
            raise UserError(f"{name} must be a list. See docs/games.md.")


def _is_rule(name: Any, value: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and type(value) in (bool, int, float)


def _has_length(value: Any, length: int) -> bool:
    return isinstance(value, Collection) and len(value) == length


def _board_shape(definition: Any, name: str, board_size: int | None) -> tuple[int, int]:
    height, width = definition.BOARD_SHAPE
    if board_size not in (None, width):
        sizes = list(getattr(definition, "BOARD_SIZES", ()))
        if not sizes:
            raise UserError(f"{name} is always played on {width}x{height}. Leave out --board_size.")
        if board_size not in sizes:
            choices = ", ".join(map(str, sizes))
            raise UserError(f"board_size must be one of {choices} for {name}, not {board_size}.")
        height = width = board_size
    return checked("The board's height", height, int, SIDES), checked(
        "Its width", width, int, SIDES
    )


def _symmetries(listed: Any, height: int, width: int, kinds: int) -> tuple[Symmetry, ...]:
    same_kinds = tuple(range(kinds))
    names = [listed] if isinstance(listed, str) else listed
    orders = listed if isinstance(listed, Mapping) else dict.fromkeys(names, same_kinds)
    for grid, order in orders.items():
        if grid not in GRID_SYMMETRIES:
            raise UserError(f"SYMMETRIES may name {', '.join(GRID_SYMMETRIES)}, but not {grid!r}.")
        if GRID_SYMMETRIES[grid](np.zeros((height, width))).shape != (height, width):
            raise UserError(f"The symmetry {grid} needs a square board.")
        if np.ndim(order) != 1 or tuple(sorted(order)) != same_kinds:
            raise UserError(f"SYMMETRIES must give {grid} the numbers {same_kinds} in some order.")
    with_identity = {"identity": same_kinds, **orders}
    return tuple(Symmetry(grid, tuple(map(int, order))) for grid, order in with_identity.items())
