"""Reads a game's spec and the type of its state from its file, and refuses what cannot work."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dual_net.spec import GRID_SYMMETRIES, GameSpec, Symmetry
from dual_net.support.checks import checked
from dual_net.support.errors import UserError

REQUIRED = (
    *("BOARD_SHAPE", "PLANES"),
    *("start", "is_legal", "play", "is_over", "result", "encode", "write_move"),
)
# After a game's own planes come one of ones, which shows the convolutions where the board ends,
# and one that tells whose turn it is.
ADDED_PLANES = 2
SIDES, PLANES, MOVES_PER_POINT, EXTRA_MOVES = (2, 25), (1, 126), (1, 256), (0, 256)


def as_state(position: Any) -> Any:
    """What a game's `start` returns, as the record that compiled code works on."""
    if isinstance(position, np.void):
        return position
    if not isinstance(position, Mapping):
        raise UserError('`start` must return a dict of arrays and numbers, as in {"board": board}.')
    values = {name: np.asarray(value) for name, value in {"to_play": 1, **position}.items()}
    for name, value in values.items():
        if hasattr(np.record, name) or not name.isidentifier():
            raise UserError(f"`start` cannot call a field {name!r}, which NumPy takes otherwise.")
        if value.dtype.kind not in "biuf":
            raise UserError(f"`start` must give numbers or arrays of numbers, and {name} is none.")
    fields = np.dtype([(name, v.dtype, v.shape) for name, v in values.items()], align=True)
    state = np.zeros(1, np.dtype((np.record, fields)))[0]
    for name, value in values.items():
        state[name] = value
    return state


def spec_of(definition: Any, name: str, board_size: int | None) -> GameSpec:
    if missing := [required for required in REQUIRED if not hasattr(definition, required)]:
        raise UserError(f"{name} does not define {', '.join(missing)}. See docs/games.md.")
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


def _board_shape(definition: Any, name: str, board_size: int | None) -> tuple[int, int]:
    if np.shape(definition.BOARD_SHAPE) != (2,):
        raise UserError("BOARD_SHAPE must be the board's height and width, as in 6, 7.")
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
