"""The kernel that evaluates positions, a chunk at a time through the whole network.

Only the inputs of the 3x3 convolutions and their weights may be integers. Numba compiles the
kernel for whichever type it is given.
"""

from typing import NamedTuple

from numba import types
from numba.extending import overload

from dual_net.support.types import Array
from dual_net.trunk import integers, pooling, winograd
from dual_net.trunk.compiled import INNER_OPTIONS, LANES, inner, kernel
from dual_net.trunk.layout import Grid
from dual_net.trunk.products import multiply
from dual_net.trunk.vectors import if_greater, load, store, zeros
from dual_net.trunk.winograd import Room


class Network(NamedTuple):
    """The weights. The first six arrays are of the layers with a 3x3 kernel."""

    stem: Array  # U, or packed integers,
    blocks: Array  # and the same for each later layer.
    affine: Array  # [layers, 2, groups, LANES]: a factor and a bias for the convolution's sums.
    coding: Array  # [layers, 3]: the next layer reads max(output * [0] + [1], [2]).
    pool_of: Array  # [layers]: an index of `pools`, or -1.
    pools: Array
    head: Array  # The 1x1 convolution,
    head_bias: Array
    policy: Array  # and the dense layers after it.
    hidden: Array  # This reads the scalars, the means and the peaks.
    board: Array


class Scratch(NamedTuple):
    room: Room
    plain: Grid
    x: Array  # Framed: a convolution's input,
    sums: Array  # and its output.
    trunk: Array  # Plain: the output of the last whole block,
    y: Array  # and that of any other layer.
    pooled: Array
    biases: Array
    summary: Array  # These two have a row for each position of the batch.
    hidden: Array


def _convolve(x: Array, weights: Array, sums: Array, boards: int, room: Room) -> None:
    """Stands for one of the two functions below."""


@overload(_convolve, jit_options=INNER_OPTIONS)  # type: ignore[untyped-decorator]
def _convolution_for(x, weights, sums, boards, room):  # type: ignore[no-untyped-def]
    def in_integers(x, weights, sums, boards, room):  # type: ignore[no-untyped-def]
        integers.convolve(x, weights, sums, boards, room.grid)

    def in_floats(x, weights, sums, boards, room):  # type: ignore[no-untyped-def]
        winograd.convolve(x, weights, weights.shape[2], sums, boards, room)

    return in_integers if x.dtype == types.uint8 else in_floats


@inner
def _through_blocks(
    net: Network, scalars: Array, first: int, boards: int, scratch: Scratch
) -> None:
    """From the planes in `scratch.x` to `scratch.trunk`."""
    x, sums, trunk, y = scratch.x, scratch.sums, scratch.trunk, scratch.y
    cells, points, groups = scratch.room.grid.cells, scratch.plain.points, len(net.head)
    for layer in range(len(net.affine)):
        _convolve(x, net.blocks[layer - 1] if layer else net.stem, sums, boards, scratch.room)
        factor, zero, least = net.coding[layer, 0], net.coding[layer, 1], net.coding[layer, 2]
        if layer and zero != net.coding[layer - 1, 1]:
            x[:] = zero  # The frame must stand for 0.
        ends_block, pool = layer % 2 == 0, net.pool_of[layer]
        for group in range(groups):
            scale, bias = load(net.affine, (layer, 0, group)), load(net.affine, (layer, 1, group))
            for row in range(boards * points):
                cell = group, cells[row]
                value = load(sums, cell) * scale + bias
                if ends_block and layer:
                    value += load(trunk, (group, row))
                value = if_greater(value, 0.0, value, 0.0)
                if ends_block:
                    store(trunk, (group, row), value)
                if pool < 0:
                    store(x, cell, value * factor)
                else:
                    store(y, (group, row), value)
        if pool >= 0:
            dense = net.pools[pool], scratch.pooled, scratch.biases
            pooling.find_biases(y, scalars, first, boards, scratch.plain, *dense)
            for group in range(groups):
                for board in range(boards):
                    bias = load(scratch.biases, (group, board)) * factor + zero
                    for row in range(board * points, (board + 1) * points):
                        value = load(y, (group, row)) * factor + bias
                        store(x, (group, cells[row]), if_greater(value, least, value, least))


@kernel
def evaluate(
    net: Network, planes: Array, scalars: Array, scratch: Scratch, logits: Array, outputs: Array
) -> None:
    """Fills `logits` [B, points, moves at a point], and the matrix `outputs` of `board`.

    Neither gets its bias. `planes` is [B * points, P], with LANES to spare after it.
    """
    plain, y, summary = scratch.plain, scratch.y, scratch.summary
    size, points, groups, chunk = (
        len(logits),
        plain.points,
        len(net.head),
        len(plain.cells) // plain.points,
    )
    for first in range(0, size, chunk):
        boards = min(chunk, size - first)
        for group in range(min(len(scratch.x), -(-planes.shape[1] // LANES))):
            for row in range(boards * points):
                value = load(planes, (first * points + row, group * LANES))
                store(scratch.x, (group, scratch.room.grid.cells[row]), value)
        _through_blocks(net, scalars, first, boards, scratch)
        multiply(scratch.trunk, net.head, y, boards * points, net.head.shape[1])
        for group in range(groups):
            bias = load(net.head_bias, (group,))
            for board in range(boards):
                total = peak = zeros()
                for row in range(board * points, (board + 1) * points):
                    value = load(y, (group, row)) + bias
                    value = if_greater(value, 0.0, value, 0.0)
                    store(y, (group, row), value)
                    total, peak = total + value, if_greater(value, peak, value, peak)
                store(summary, (len(scalars) + group, first + board), total * (1 / points))
                store(summary, (len(scalars) + groups + group, first + board), peak)
        multiply(y, net.policy, scratch.sums, boards * points, net.policy.shape[1])
        for kind in range(logits.shape[2]):
            for board in range(boards):
                for point in range(points):
                    logit = scratch.sums[kind // LANES, board * points + point, kind % LANES]
                    logits[first + board, point, kind] = logit
    for group in range(len(scalars)):
        for position in range(size):
            store(summary, (group, position), load(scalars, (group, position)))
    multiply(summary, net.hidden, scratch.hidden, size, net.hidden.shape[1])
    for group in range(len(net.hidden)):
        for position in range(size):
            value = load(scratch.hidden, (group, position))
            store(scratch.hidden, (group, position), if_greater(value, 0.0, value, 0.0))
    multiply(scratch.hidden, net.board, outputs, size, net.board.shape[1])
