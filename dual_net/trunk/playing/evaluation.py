"""The kernel that evaluates positions, a chunk at a time through the whole network.

Only the inputs of the 3x3 convolutions and their weights may be integers. Numba compiles the
kernel for whichever type it is given.
"""

from typing import NamedTuple

from numba import types
from numba.extending import overload

from dual_net.trunk.arithmetic import integers, pooling, winograd
from dual_net.trunk.arithmetic.compiled import INNER_OPTIONS, LANES, inner, kernel
from dual_net.trunk.arithmetic.layout import Grid
from dual_net.trunk.arithmetic.products import multiply
from dual_net.trunk.arithmetic.vectors import if_greater, load, store, zeros
from dual_net.trunk.arithmetic.winograd import Room
from kosumi_support.types import Array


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
    policy_bias: Array
    hidden: Array  # This reads the scalars, the means and the peaks.
    board: Array
    board_bias: Array


class Scratch(NamedTuple):
    room: Room
    offsets: Array  # For `integers`.
    plain: Grid
    x: Array  # Framed: a convolution's input,
    sums: Array  # and its output.
    trunk: Array  # Plain: the output of the last whole block,
    y: Array  # and that of any other layer.
    pooled: Array
    biases: Array
    summary: Array  # These three have a row for each position of the batch.
    hidden: Array
    board: Array


def _convolve(weights: Array, boards: int, scratch: Scratch) -> None:
    """From `scratch.x` to `scratch.sums`. It stands for one of the two functions below."""


@overload(_convolve, jit_options=INNER_OPTIONS)
def _convolution_for(weights, boards, scratch):  # type: ignore[no-untyped-def]
    def in_integers(weights, boards, scratch):  # type: ignore[no-untyped-def]
        integers.convolve(
            scratch.x, scratch.offsets, weights, scratch.sums, boards, scratch.room.grid
        )

    def in_floats(weights, boards, scratch):  # type: ignore[no-untyped-def]
        winograd.convolve(scratch.x, weights, weights.shape[2], scratch.sums, boards, scratch.room)

    return in_floats if weights.dtype == types.float32 else in_integers


@inner
def _through_blocks(net: Network, first: int, boards: int, scratch: Scratch) -> None:
    """From the planes in `scratch.x` to `scratch.trunk`."""
    x, sums, trunk, y = scratch.x, scratch.sums, scratch.trunk, scratch.y
    cells, points, groups = scratch.room.grid.cells, scratch.plain.points, len(net.head)
    for layer in range(len(net.affine)):
        _convolve(net.blocks[layer - 1] if layer else net.stem, boards, scratch)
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
            scalars = scratch.summary[: len(scratch.summary) - 2 * groups]
            dense = net.pools[pool], scratch.pooled, scratch.biases
            pooling.find_biases(y, scalars, first, boards, scratch.plain, *dense)
            for group in range(groups):
                for board in range(boards):
                    bias = load(scratch.biases, (group, board)) * factor + zero
                    for row in range(board * points, (board + 1) * points):
                        value = load(y, (group, row)) * factor + bias
                        store(x, (group, cells[row]), if_greater(value, least, value, least))


@inner
def _through_head(net: Network, first: int, boards: int, scratch: Scratch, policy: Array) -> None:
    """From `scratch.trunk` to the logits of the moves at points, and the means and the peaks."""
    y, points, groups, kinds = scratch.y, scratch.plain.points, len(net.head), net.policy_bias.size
    multiply(scratch.trunk, net.head, y, boards * points, net.head.shape[1])
    for group in range(groups):
        bias, means = load(net.head_bias, (group,)), len(scratch.summary) - 2 * groups + group
        for board in range(boards):
            total = peak = zeros()
            for row in range(board * points, (board + 1) * points):
                value = load(y, (group, row)) + bias
                value = if_greater(value, 0.0, value, 0.0)
                store(y, (group, row), value)
                total, peak = total + value, if_greater(value, peak, value, peak)
            store(scratch.summary, (means, first + board), total * (1 / points))
            store(scratch.summary, (means + groups, first + board), peak)
    multiply(y, net.policy, scratch.sums, boards * points, net.policy.shape[1])
    for kind in range(kinds):
        for board in range(boards):
            for point in range(points):
                logit = scratch.sums[kind // LANES, board * points + point, kind % LANES]
                policy[first + board, point * kinds + kind] = logit + net.policy_bias[kind]


@inner
def _through_summary(net: Network, size: int, scratch: Scratch, answers: Array) -> None:
    """From `scratch.summary` to the rest of each row of `answers`."""
    hidden, units = scratch.hidden, net.board_bias.size
    multiply(scratch.summary, net.hidden, hidden, size, net.hidden.shape[1])
    for group in range(len(hidden)):
        for position in range(size):
            value = load(hidden, (group, position))
            store(hidden, (group, position), if_greater(value, 0.0, value, 0.0))
    multiply(hidden, net.board, scratch.board, size, net.board.shape[1])
    for unit in range(units):
        for position in range(size):
            output = scratch.board[unit // LANES, position, unit % LANES] + net.board_bias[unit]
            answers[position, answers.shape[1] - units + unit] = output


@kernel
def evaluate(net: Network, planes: Array, scratch: Scratch, answers: Array) -> None:
    """Fills each row of `answers` with the logits of the moves and of the value, and any score.

    `planes` is [B * points, P], with LANES to spare after it. `scratch.summary` has the scalars.
    """
    size, points = len(answers), scratch.plain.points
    chunk = len(scratch.plain.cells) // points
    for first in range(0, size, chunk):
        boards = min(chunk, size - first)
        for group in range(min(len(scratch.x), -(-planes.shape[1] // LANES))):
            for row in range(boards * points):
                value = load(planes, (first * points + row, group * LANES))
                store(scratch.x, (group, scratch.room.grid.cells[row]), value)
        _through_blocks(net, first, boards, scratch)
        _through_head(net, first, boards, scratch, answers)
    _through_summary(net, size, scratch, answers)
