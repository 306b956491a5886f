"""What a position gets from its whole board: the mean, the maximum, and the bias of a block.

A dense layer reads a matrix with a row for each board. Its first groups hold the position's
scalars, followed by a 1 for the layer's bias, and its later groups hold what was pooled.
"""

import numpy as np

from dual_net.trunk.arithmetic.compiled import LANES, inner
from dual_net.trunk.arithmetic.layout import Grid, grouped, round_up
from dual_net.trunk.arithmetic.products import multiply
from dual_net.trunk.arithmetic.vectors import if_greater, load, store, zeros
from kosumi_support.types import Array


def grouped_scalars(scalars: Array) -> Array:
    """[groups, B, LANES], from [B, S]."""
    with_one = np.ones((len(scalars), scalars.shape[1] + 1), np.float32)
    with_one[:, :-1] = scalars
    return grouped(with_one)


def grouped_dense(weights: Array, bias: Array, scalars: int) -> Array:
    """A layer whose `weights` [S + C, units] read so many scalars, and then the channels."""
    first, channels = round_up(scalars + 1, LANES), len(weights) - scalars
    matrix = np.zeros((first + round_up(channels, LANES), len(bias)), weights.dtype)
    matrix[:scalars], matrix[scalars] = weights[:scalars], bias
    matrix[first : first + channels] = weights[scalars:]
    return grouped(matrix)


@inner
def mean_of(x: Array, group: int, board: int, grid: Grid):  # type: ignore[no-untyped-def]
    even, odd, first = zeros(), zeros(), board * grid.points
    for row in range(first, first + grid.points):  # Two sums do not wait for each other.
        even, odd = odd, even + load(x, (group, grid.cells[row]))
    return (even + odd) * (1 / grid.points)


@inner
def peak_of(x: Array, group: int, board: int, grid: Grid):  # type: ignore[no-untyped-def]
    """`x` is not negative."""
    even, odd, first = zeros(), zeros(), board * grid.points
    for row in range(first, first + grid.points):
        value = load(x, (group, grid.cells[row]))
        even, odd = odd, if_greater(value, even, value, even)
    return if_greater(even, odd, even, odd)


@inner
def find_biases(
    x: Array,
    scalars: Array,
    first: int,
    boards: int,
    grid: Grid,
    dense: Array,
    pooled: Array,
    biases: Array,
) -> None:
    """Fills `pooled`, and `biases` from it. `x` has the batch's boards from `first` on."""
    for board in range(boards):
        for group in range(len(scalars)):
            store(pooled, (group, board), load(scalars, (group, first + board)))
        for group in range(len(dense)):
            store(pooled, (len(scalars) + group, board), mean_of(x, group, board, grid))
    multiply(pooled, dense, biases, boards, dense.shape[1])


@inner
def add_biases(x: Array, biases: Array, boards: int, grid: Grid) -> None:
    for group in range(len(biases)):
        for board in range(boards):
            bias = load(biases, (group, board))
            for row in range(board * grid.points, (board + 1) * grid.points):
                cell = group, grid.cells[row]
                store(x, cell, load(x, cell) + bias)
