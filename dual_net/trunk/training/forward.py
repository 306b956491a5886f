"""The forward pass of training, a layer at a time.

Batch norm needs a layer's convolution z of the whole batch before it can normalise any of it. So a
layer stores only z, and the next one works out its own input from that, a chunk at a time.
"""

from typing import NamedTuple

import numpy as np

from dual_net.trunk.arithmetic import pooling, winograd
from dual_net.trunk.arithmetic.compiled import LANES, inner, kernel
from dual_net.trunk.arithmetic.vectors import if_greater, load, store, zeros
from dual_net.trunk.arithmetic.winograd import Room
from dual_net.trunk.plan import NORM_EPSILON
from kosumi_support.types import Array

# The rows of a layer's `norm`. Its output is z * SCALE + SHIFT. The last two are sums over the
# batch: forwards of z and its square, and backwards of g and of g times z's distance from its mean.
MEAN, VARIANCE, PRECISION, SCALE, SHIFT, TOTAL, MOMENT = range(NORM_ROWS := 7)


class Layer(NamedTuple):
    """What a layer holds during a step. An array is empty if the layer has no use for it.

    The first four are [chunks, groups, rows, LANES].
    """

    z: Array
    skip: Array  # The `y` of the layer that is added before the ReLU.
    y: Array  # The output, if a later layer adds it.
    g: Array  # The gradient before the ReLU.
    norm: Array  # [NORM_ROWS, groups, LANES]
    pool: Array  # The dense layer of a bias from the whole board.


class Kernel(NamedTuple):
    """A convolution's kernel g, its turned form for the way back, and its gradient.

    Beside each is room for Winograd's form of it, which is in use only while the layer is.
    """

    g: Array
    u: Array
    g_back: Array
    u_back: Array
    d_g: Array
    d_u: Array


class Batch(NamedTuple):
    planes: Array  # [B * points * P, and LANES to spare]
    plane_count: int
    scalars: Array  # [groups, B, LANES]
    size: int
    chunk: int  # The boards in a chunk. The last may have fewer.


class Scratch(NamedTuple):
    """One chunk, on the grid of one size of kernel."""

    room: Room
    x: Array  # A convolution's input,
    out: Array  # its output or the gradient of its input,
    d_out: Array  # and the gradient of its output.
    pooled: Array
    biases: Array


@inner
def boards_in(batch: Batch, chunk: int) -> int:
    return min(batch.chunk, batch.size - chunk * batch.chunk)


@inner
def fill_input(below: Layer, batch: Batch, chunk: int, scratch: Scratch, keeps: bool) -> None:
    """Puts the output of the layer below into `scratch.x`. Below the stem are the planes.

    With `keeps`, it also stores that output in any `y`. Callers work the flag out, since Numba
    would compile this once for each literal.
    """
    grid, x, boards = scratch.room.grid, scratch.x, boards_in(batch, chunk)
    rows, first = boards * grid.points, chunk * batch.chunk
    if not len(below.z):
        # The last group also gets some of the next point's planes, but has no weights for them.
        for group in range(min(len(x), -(-batch.plane_count // LANES))):
            for row in range(rows):
                start = (first * grid.points + row) * batch.plane_count + group * LANES
                store(x, (group, grid.cells[row]), load(batch.planes, (start,)))
        return
    for group in range(below.z.shape[1]):
        scale, shift = load(below.norm, (SCALE, group)), load(below.norm, (SHIFT, group))
        for row in range(rows):
            value = load(below.z, (chunk, group, row)) * scale + shift
            if len(below.skip):
                value += load(below.skip, (chunk, group, row))
            value = if_greater(0.0, value, 0.0, value)  # This way round, it keeps a NaN.
            store(x, (group, grid.cells[row]), value)
            if keeps and len(below.y):
                store(below.y, (chunk, group, row), value)
    if len(below.pool):
        pooled, biases = scratch.pooled, scratch.biases
        pooling.find_biases(x, batch.scalars, first, boards, grid, below.pool, pooled, biases)
        pooling.add_biases(x, biases, boards, grid)


@kernel
def through_layer(
    below: Layer, layer: Layer, weights: Kernel, affine: Array, batch: Batch, scratch: Scratch
) -> None:
    """Fills the layer's `z`, and its `norm` from the statistics of that and from gamma and beta."""
    grid, norm, u = scratch.room.grid, layer.norm, weights.u
    winograd.transform_kernel(weights.g, u)
    for chunk in range(-(-batch.size // batch.chunk)):
        boards = boards_in(batch, chunk)
        fill_input(below, batch, chunk, scratch, len(layer.z) > 0)
        winograd.fetch_ahead(scratch.room, chunk + 1, (below.z, below.skip, below.y, layer.z))
        winograd.convolve(scratch.x, u, u.shape[2], scratch.out, boards, scratch.room)
        for group in range(norm.shape[1]):
            total, squares = zeros(), zeros()
            for row in range(boards * grid.points):
                z = load(scratch.out, (group, grid.cells[row]))
                store(layer.z, (chunk, group, row), z)
                total, squares = total + z, squares + z * z
            store(norm, (TOTAL, group), load(norm, (TOTAL, group)) + total)
            store(norm, (MOMENT, group), load(norm, (MOMENT, group)) + squares)
    count = batch.size * grid.points
    for group in range(norm.shape[1]):
        for lane in range(LANES):
            mean = norm[TOTAL, group, lane] / count
            variance = max(norm[MOMENT, group, lane] / count - mean * mean, 0.0)
            precision = 1 / (variance + NORM_EPSILON)
            scale = affine[0, group, lane] * np.sqrt(precision)
            norm[MEAN, group, lane], norm[VARIANCE, group, lane] = mean, variance
            norm[PRECISION, group, lane], norm[SCALE, group, lane] = precision, scale
            norm[SHIFT, group, lane] = affine[1, group, lane] - scale * mean


@kernel
def through_top(
    below: Layer, u: Array, batch: Batch, scratch: Scratch, outputs: Array, summary: Array
) -> None:
    """Fills `outputs` [B * points, K], and `summary` [2, groups, B, LANES] with means and peaks."""
    grid = scratch.room.grid
    for chunk in range(-(-batch.size // batch.chunk)):
        boards, first = boards_in(batch, chunk), chunk * batch.chunk
        fill_input(below, batch, chunk, scratch, len(outputs) > 0)
        winograd.convolve(scratch.x, u, u.shape[2], scratch.out, boards, scratch.room)
        for k in range(outputs.shape[1]):
            for row in range(boards * grid.points):
                outputs[first * grid.points + row, k] = scratch.out[k // LANES, row, k % LANES]
        for group in range(summary.shape[1]):
            for board in range(boards):
                mean = pooling.mean_of(scratch.x, group, board, grid)
                peak = pooling.peak_of(scratch.x, group, board, grid)
                store(summary, (0, group, first + board), mean)
                store(summary, (1, group, first + board), peak)
