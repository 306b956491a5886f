"""What a training position consists of, in a record file and in memory.

In memory, positions are the rows of a structured array. Targets are from the first player's side.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dual_net.spec import GameSpec
from kosumi_support.errors import UserError
from kosumi_support.types import Array

Rows: TypeAlias = Array

FORMAT_VERSION = 1  # Of the records.
LAYOUT = "layout"  # A feature that gives the type and shape of those stored as bytes, as JSON.
NO_MOVE = -1  # Fills up a list of moves.
POSITION = "position"  # A feature of one example in a game: its position, as the game writes it.


class Column(NamedTuple):
    stored_type: str
    memory_type: str
    absent: float | None  # What it reads as in an example that lacks it; None if none may.
    is_array: bool = False  # An array is stored as its bytes, and a number as a float feature.


COLUMNS = {
    "x": Column("uint8", "uint8", None, is_array=True),  # The planes.
    "pi": Column("float32", "float32", 0.0, is_array=True),  # The policy target.
    # Where `pi` covers the legal moves alone: which those are.
    "pi_moves": Column("int32", "int32", NO_MOVE, is_array=True),
    "ownership": Column("int8", "float16", math.nan, is_array=True),
    "outcome": Column("float32", "float32", math.nan),
    "score": Column("float32", "float32", math.nan),
    "search_value": Column("float32", "float32", math.nan),
    "custom_value": Column("float32", "float32", math.nan),  # It replaces the usual value target.
    "weight": Column("float32", "float32", 1.0),
}
TARGETS = tuple(name for name in COLUMNS if name not in ("x", "pi_moves", "weight"))


def array_shapes(input_shape: Sequence[int], policy_width: int) -> dict[str, tuple[int, ...]]:
    height, width, _ = input_shape
    of_policy = dict.fromkeys(("pi", "pi_moves"), (policy_width,))
    return {"x": tuple(input_shape), **of_policy, "ownership": (height * width,)}


def shapes_of(spec: GameSpec) -> dict[str, tuple[int, ...]]:
    """The columns that this game has, with the shape of each for one position."""
    has = {"score": spec.has_score, "ownership": spec.has_ownership}
    has["pi_moves"] = spec.most_legal_moves > 0
    arrays = array_shapes(spec.input_shape, spec.policy_width)
    return {name: arrays.get(name, ()) for name in COLUMNS if has.get(name, True)}


def column_of(name: str, spec: GameSpec) -> Column:
    """The planes are floats in a game that has numbers beside them."""
    column, dtype = COLUMNS[name], spec.plane_type
    return column._replace(stored_type=dtype, memory_type=dtype) if name == "x" else column


@functools.cache
def row_type(spec: GameSpec) -> np.dtype[Any]:
    shapes = shapes_of(spec).items()
    fields = [(name, column_of(name, spec).memory_type, shape) for name, shape in shapes]
    return np.dtype(fields, align=True)


def blank_rows(count: int, spec: GameSpec) -> Rows:
    """Rows with no targets, of weight one."""
    rows = np.zeros(count, row_type(spec))
    for name, column in columns(rows).items():
        if absent := COLUMNS[name].absent:
            column[...] = absent
    return rows


def join(parts: Sequence[Rows]) -> Rows:
    return np.concatenate(parts, dtype=parts[0].dtype)


def columns(rows: Rows) -> dict[str, Array]:
    return {name: rows[name] for name in rows.dtype.names or ()}


def from_columns(arrays: Mapping[str, Any], spec: GameSpec) -> Rows:
    """Rows from named arrays whose first axis counts positions. Other names are left out."""
    found = np.shape(arrays["x"])[1:] if "x" in arrays else "none"
    if found != spec.input_shape:
        raise UserError(
            f"The network takes an x of shape {spec.input_shape}; the examples have {found}."
        )
    if not any(name in arrays for name in TARGETS):
        raise UserError(f"The examples have none of the targets {', '.join(TARGETS)}.")
    if spec.most_legal_moves and "pi" in arrays and "pi_moves" not in arrays:
        raise UserError(f"In {spec.name}, an example with a pi must list its moves in pi_moves.")
    rows = blank_rows(len(arrays["x"]), spec)
    for name, column in columns(rows).items():
        if name in arrays:
            if np.size(arrays[name]) != column.size:
                raise UserError(f"An example's {name} must have shape {column.shape[1:]}.")
            column[...] = values = np.reshape(arrays[name], column.shape)
            if column.dtype == np.uint8 and not np.array_equal(column, values):
                raise UserError("An example's x must hold whole numbers from 0 to 255.")
    return rows
