"""Convolutions by Winograd's F(3x3, 3x3), in the notation of Lavin and Gray (2016).

A tile of 3x3 outputs is Y = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A, for a kernel g and a patch d of 5x5
inputs. That takes 25 products in place of 81. Summed over the channels, they become 25 matrix
products M = V U, where U = G g Gᵀ and V = Bᵀ d B. A 1x1 convolution is one product as it stands.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.core import cgutils

from dual_net.trunk.arithmetic.compiled import LANES, inner, intrinsic, kernel
from dual_net.trunk.arithmetic.layout import PATCH, Grid, aligned, grouped, matrices
from dual_net.trunk.arithmetic.products import add_gradient, multiply, multiply_and_fetch
from dual_net.trunk.arithmetic.vectors import (
    FLOATS,
    FUSABLE,
    INDEX,
    address,
    moved,
    read,
    store,
    write,
    zeros,
)
from kosumi_support.types import Array

# They interpolate at the points 0, 1, -1, 2 and infinity.
A_T = np.array([[1, 1, 1, 1, 0], [0, 1, -1, 2, 0], [0, 1, 1, 4, 1]])
B_T = np.array(
    [[2, -1, -2, 1, 0], [0, -2, -1, 1, 0], [0, 2, -3, 1, 0], [0, -1, 0, 1, 0], [0, 2, -1, -2, 1]]
)
G = np.array([[3, 0, 0], [-3, -3, -3], [-1, 1, -1], [1, 2, 4], [0, 0, 6]]) / 6
PRODUCTS = PATCH**2
CHUNK_TILES = 36  # So many keep a chunk and its transforms in the second-level cache.


def boards_in_chunk(height: int, width: int) -> int:
    return max(1, CHUNK_TILES // Grid.framed(height, width, 1).tiles)


def _transform_by(matrix: Array) -> Any:
    """An intrinsic that writes `matrix @ source @ matrix.T`, for small grids of vectors.

    Each grid is given by its first vector's address, and the vectors to its next row and column.
    """

    def dot(builder: Any, factors: Array, vectors: Any) -> Any:
        terms = [(float(f), vector) for f, vector in zip(factors, vectors, strict=True) if f]
        terms.sort(key=lambda term: term[0] != 1)  # Starting with a factor of 1 saves a product.
        total, *others = (builder.fmul(v, FLOATS(f), flags=FUSABLE) for f, v in terms)
        for term in others:
            total = builder.fadd(total, term, flags=FUSABLE)
        return total

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        source, source_steps, target, target_steps = arguments

        def cell(first: Any, steps: Any, *place: int) -> Any:
            for step, count in zip(cgutils.unpack_tuple(builder, steps), place, strict=True):
                first = moved(builder, first, builder.mul(step, INDEX(count * LANES)))
            return first

        side, halfway = range(matrix.shape[1]), []
        for row in side:
            vectors = [read(builder, cell(source, source_steps, row, column)) for column in side]
            halfway.append([dot(builder, factors, vectors) for factors in matrix])
        for column, terms in enumerate(zip(*halfway, strict=True)):
            for row, factors in enumerate(matrix):
                place = cell(target, target_steps, row, column)
                write(builder, place, dot(builder, factors, terms))

    @intrinsic
    def transform(_: Any, source: Any, source_steps: Any, target: Any, target_steps: Any) -> Any:
        steps = types.UniTuple(types.intp, 2)
        return types.none(source, steps, target, steps), generate

    return transform


_by_a, _by_a_t, _by_b_t, _by_g, _by_g_t = map(_transform_by, (A_T.T, A_T, B_T, G, G.T))


class Room(NamedTuple):
    """What convolutions on one grid work in."""

    grid: Grid
    v: Array  # [25, groups, tiles, LANES]
    m: Array
    ahead: Array  # [5, 5]: for each product, the address of what it fetches into the cache.

    @classmethod
    def of(cls, grid: Grid, groups: int) -> Self:
        v, m = (matrices(PRODUCTS, groups, rows=len(grid.corners)) for _ in "vm")
        return cls(grid, v, m, np.full((PATCH, PATCH), v.ctypes.data))


@inner
def fetch_ahead(room: Room, chunk: int, arrays: tuple[Array, ...]) -> None:
    """Has the next convolution fetch a chunk of up to five arrays, while it multiplies.

    A batch's activations do not fit in the cache, and the steps between the convolutions would
    mostly wait for them. A product lasts about long enough for a fifth of a chunk.
    """
    for index in range(PATCH):
        start, size = np.intp(room.v.ctypes.data), 0  # That is in the cache already.
        if index < len(arrays) and chunk < len(arrays[index]):
            size = arrays[index].strides[0]
            start = np.intp(arrays[index].ctypes.data) + chunk * size
        for part in range(PATCH):
            room.ahead[index, part] = start + part * size // PATCH


@inner
def _steps(array: Array, side: int) -> tuple[int, int]:
    """In vectors: to the next row and column of a square grid that is the array's first axis."""
    step = array.shape[1] * array.shape[2]
    return side * step, step


def g_of(kernel: Array, multiple: int = 1) -> Array:
    """[9 or 1, groups, depth, LANES], from [size, size, inputs, outputs]. See `grouped`."""
    size, _, inputs, outputs = kernel.shape
    return grouped(kernel.reshape(size**2, inputs, outputs), multiple)


def room_for_u(g: Array) -> Array:
    """[25 or 1, groups, depth, LANES]. A 1x1 kernel is its own U."""
    return g if len(g) == 1 else aligned(PRODUCTS, *g.shape[1:])


@kernel
def transform_kernel(g: Array, u: Array) -> None:
    for group in range(g.shape[1] if len(g) > 1 else 0):
        for k in range(g.shape[2]):
            first = 0, group, k
            _by_g(address(g, first), _steps(g, 3), address(u, first), _steps(u, PATCH))


@inner
def transform_gradient(d_u: Array, d_g: Array) -> None:
    """The gradient of a kernel from that of its U, which it leaves at zero for the next."""
    for group in range(d_g.shape[1] if len(d_g) > 1 else 0):
        for k in range(d_g.shape[2]):
            first = 0, group, k
            _by_g_t(address(d_u, first), _steps(d_u, PATCH), address(d_g, first), _steps(d_g, 3))
            for product in range(PRODUCTS):
                store(d_u, (product, group, k), zeros())


@inner
def _fill_v(d: Array, depth: int, boards: int, room: Room) -> None:
    grid, v, steps = room.grid, room.v, _steps(room.v, PATCH)
    for group in range(-(-depth // LANES)):
        for tile in range(boards * grid.tiles):
            patch = address(d, (group, grid.corners[tile]))
            _by_b_t(patch, (grid.pitch, 1), address(v, (0, group, tile)), steps)


@inner
def _convolve_v(u: Array, depth: int, out: Array, boards: int, room: Room) -> None:
    grid, m, steps = room.grid, room.m, _steps(room.m, PATCH)
    for product in range(PRODUCTS):
        ahead = room.ahead[product // PATCH, product % PATCH]
        multiply_and_fetch(
            room.v[product], u[product], m[product], boards * grid.tiles, depth, ahead
        )
    for group in range(u.shape[1]):
        for tile in range(boards * grid.tiles):
            y = address(out, (group, grid.corners[tile] + grid.pitch + 1))
            _by_a_t(address(m, (0, group, tile)), steps, y, (grid.pitch, 1))


@inner
def convolve(x: Array, u: Array, depth: int, out: Array, boards: int, room: Room) -> None:
    """`u` is [25 or 1, groups, depth, LANES]. Only the cells of `out` on a board mean anything."""
    if len(u) == 1:
        multiply(x, u[0], out, boards * room.grid.size, depth)
    else:
        _fill_v(x, depth, boards, room)
        _convolve_v(u, depth, out, boards, room)


@inner
def convolve_back(
    x: Array, d_out: Array, u_back: Array, d_u: Array, d_x: Array, boards: int, room: Room
) -> None:
    """Adds to `d_u`, and fills `d_x` unless `u_back` has no groups.

    `d_x` is itself a convolution of `d_out`, by the kernel turned half round and transposed, whose
    U is `u_back`. Both gradients then start from one V, and `d_u` is that of the turned kernel.
    """
    grid, depth = room.grid, u_back.shape[2]
    if len(d_u) == 1:
        add_gradient(x, d_out, d_u[0], boards * grid.size)
        multiply(d_out, u_back[0], d_x, boards * grid.size, depth)
        return
    _fill_v(d_out, depth, boards, room)
    steps = _steps(room.m, PATCH)
    for group in range(-(-d_u.shape[2] // LANES)):
        for tile in range(boards * grid.tiles):
            inputs = address(x, (group, grid.corners[tile] + grid.pitch + 1))
            _by_a(inputs, (grid.pitch, 1), address(room.m, (0, group, tile)), steps)
    for product in range(PRODUCTS):
        add_gradient(room.m[product], room.v[product], d_u[product], boards * grid.tiles)
    _convolve_v(u_back, depth, d_x, boards, room)
