"""Loads the file that defines a game, and reads the game's spec from it."""

import functools
import importlib
import types
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dual_net.spec import GameSpec, Symmetry
from dual_net.support.errors import UserError

BUILT_IN = {
    "go": "selfplay.games.go.definition",
    "connect_four": "selfplay.games.connect_four",
}
# After a game's own planes come one of ones, which shows the convolutions where the board ends,
# and one that tells whose turn it is.
ADDED_PLANES = 2


class GameFile(NamedTuple):
    """A user's file. Its text travels with it, so that a worker needs no shared disk."""

    path: str
    source: str


@functools.cache
def load(game: str | GameFile) -> types.ModuleType:
    assert isinstance(game, str)
    return importlib.import_module(BUILT_IN[game])


def as_state(position: Any) -> Any:
    """What a game's `start` returns, as the record that compiled code works on."""
    if not isinstance(position, Mapping):
        return position
    values = {name: np.asarray(value) for name, value in {"to_play": 1, **position}.items()}
    fields = np.dtype([(name, v.dtype, v.shape) for name, v in values.items()], align=True)
    state = np.zeros(1, np.dtype((np.record, fields)))[0]
    for name, value in values.items():
        state[name] = value
    return state


def spec_of(definition: Any, name: str, board_size: int | None) -> GameSpec:
    height, width = _board_shape(definition, name, board_size)
    moves_per_point = getattr(definition, "MOVES_PER_POINT", 1)
    same_kinds = tuple(range(moves_per_point))
    listed = getattr(definition, "SYMMETRIES", ())
    kinds = listed if isinstance(listed, Mapping) else dict.fromkeys(listed, same_kinds)
    symmetries = {"identity": same_kinds, **kinds}
    planes = definition.PLANES + ADDED_PLANES
    return GameSpec(
        name,
        height,
        width,
        planes,
        plane_set=name,
        trunk_planes=planes,
        moves_per_point=moves_per_point,
        extra_moves=getattr(definition, "EXTRA_MOVES", 0),
        symmetries=tuple(Symmetry(grid, tuple(order)) for grid, order in symmetries.items()),
        has_score=hasattr(definition, "score"),
        has_ownership=hasattr(definition, "ownership"),
    )


def _board_shape(definition: Any, name: str, board_size: int | None) -> tuple[int, int]:
    height, width = definition.BOARD_SHAPE
    if board_size in (None, width):
        return height, width
    sizes = list(getattr(definition, "BOARD_SIZES", ()))
    if not sizes:
        raise UserError(f"{name} is always played on {width}x{height}. Leave out --board_size.")
    if board_size not in sizes:
        choices = ", ".join(map(str, sizes))
        raise UserError(f"board_size must be one of {choices} for {name}, not {board_size}.")
    return board_size, board_size
