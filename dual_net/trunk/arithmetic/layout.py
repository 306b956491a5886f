"""How boards and weights lie in memory.

Channels come in groups of LANES, and the last group is filled up with zeros. A batch is worked
through in chunks of a few boards, which stay in the cache. A chunk is [groups, rows, LANES], with a
row for each point. For a convolution it is framed: each board lies among cells of zeros, which
reach to the end of its last tile and one cell further on each side.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from dual_net.trunk.arithmetic.compiled import LANES
from dual_net.trunk.arithmetic.products import ROWS
from dual_net.trunk.arithmetic.vectors import CACHE_LINE
from kosumi_support.types import Array

TILE = 3  # The side of the outputs that Winograd's algorithm computes together.
PATCH = TILE + 2  # That of the inputs which they depend on.


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def groups_for(channels: int) -> int:
    return -(-channels // LANES)


def aligned(*shape: int, dtype: Any = np.float32) -> Array:
    """Zeros that begin at a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return np.reshape(room[start : start + size].view(dtype), shape)


def matrices(*leading: int, rows: int, dtype: Any = np.float32) -> Array:
    """[*leading, rows, LANES], with room for whole blocks of rows.

    Their number is made odd, or the groups would compete for the same few places in the cache.
    """
    return aligned(*leading, round_up(rows, ROWS) | 1, LANES, dtype=dtype)


def grouped(matrix: Array, multiple: int = 1) -> Array:
    """[..., rows, columns] as [..., groups, rows, LANES], with zeros up to a multiple of rows."""
    *leading, rows, columns = matrix.shape
    shape = *leading, groups_for(columns), round_up(rows, multiple), LANES
    result = aligned(*shape, dtype=matrix.dtype)
    for group, first in enumerate(range(0, columns, LANES)):
        result[..., group, :rows, : columns - first] = matrix[..., first : first + LANES]
    return result


def ungrouped(matrix: Array, columns: int) -> Array:
    """The reverse of `grouped`."""
    by_row = matrix.swapaxes(-3, -2)
    return by_row.reshape(*by_row.shape[:-2], -1)[..., :columns]


class Grid(NamedTuple):
    """Where the points and the tiles of a chunk's boards are."""

    points: int  # Of one board,
    tiles: int  # as are these, which are 0 if it has no frame,
    size: int  # and its cells.
    pitch: int  # The cells from one line of a board to the next.
    cells: Array  # [boards * points, and some to spare]: the cell of each row.
    corners: Array  # [boards * tiles]: the first cell of each tile's patch.

    @classmethod
    def framed(cls, height: int, width: int, boards: int) -> Self:
        lines, pitch = round_up(height, TILE) + 2, round_up(width, TILE) + 2
        numbers = np.arange(boards * lines * pitch).reshape(boards, lines, pitch)
        cells, corners = numbers[:, 1:, 1:][:, :height, :width], numbers[:, :-2:TILE, :-2:TILE]
        cells = np.pad(cells.ravel(), (0, ROWS), "edge")  # A last block may have too many rows.
        return cls(height * width, corners[0].size, lines * pitch, pitch, cells, corners.flatten())

    @classmethod
    def plain(cls, height: int, width: int, boards: int) -> Self:
        points = height * width
        return cls(points, 0, points, width, np.arange(boards * points), np.arange(0))
