"""Training positions in memory: a structured array, one row to a position."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from dual_net.support.errors import UserError
from dual_net.support.types import Array

Rows: TypeAlias = Array
Shape: TypeAlias = tuple[int, int, int]

# One number a position, from Black's side. NaN marks a target that is absent.
SCALAR_TARGETS = ("outcome", "score", "search_value")
TARGETS = ("pi", "ownership", *SCALAR_TARGETS)


@functools.cache
def row_type(input_shape: Shape) -> np.dtype[Any]:
    points = input_shape[0] * input_shape[1]
    return np.dtype(
        [
            ("x", np.uint8, input_shape),
            ("pi", np.float32, (points + 1,)),
            ("ownership", np.float16, (points,)),
            *((name, np.float32) for name in SCALAR_TARGETS),
            ("weight", np.float32),
        ],
        align=True,
    )


def blank_rows(count: int, input_shape: Shape) -> Rows:
    """Rows with no targets, of weight one."""
    rows = np.zeros(count, row_type(input_shape))
    for name in ("ownership", *SCALAR_TARGETS):
        rows[name] = np.nan
    rows["weight"] = 1
    return rows


def join(parts: Sequence[Rows]) -> Rows:
    return np.concatenate(parts, dtype=parts[0].dtype)


def columns(rows: Rows) -> dict[str, Array]:
    return {name: rows[name] for name in rows.dtype.names or ()}


def from_columns(arrays: Mapping[str, Any], input_shape: Shape) -> Rows:
    """Rows from named arrays whose first axis counts positions. Other names are left out."""
    if "x" not in arrays or np.shape(arrays["x"])[1:] != input_shape:
        found = np.shape(arrays["x"])[1:] if "x" in arrays else "none"
        raise UserError(
            f"The network takes an x of shape {input_shape}; the examples have {found}."
        )
    if not any(name in arrays for name in TARGETS):
        raise UserError(f"The examples have none of the targets {', '.join(TARGETS)}.")
    rows = blank_rows(len(arrays["x"]), input_shape)
    for name, column in columns(rows).items():
        if name in arrays:
            if np.size(arrays[name]) != column.size:
                raise UserError(f"An example's {name} must have shape {column.shape[1:]}.")
            column[...] = values = np.reshape(arrays[name], column.shape)
            if name == "x" and not np.array_equal(column, values):
                raise UserError("An example's x must hold whole numbers from 0 to 255.")
    return rows
